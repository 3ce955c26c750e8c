/*
 * spec.h
 *	  The description of each kind of node, which the planner hands to the executor.
 *
 * A node first produces rows of its scan tuple type; its qual and target list are then
 * applied to those.  A scan's scan tuple is the table's row, or else its first columns
 * followed by ctid and tableoid.  That of any other node is the output of its children,
 * one after the other, and for an aggregate or a window then its results.  A mark or
 * null-aware anti join reads its outer plan and a subplan, whose columns are followed
 * by the mark.
 *
 * Each kind has a struct of its own that starts with a NodeSpec, as each kind of
 * Plan starts with a Plan.  Every field must be named in a table in spec.c.
 */
#ifndef TREE_SPEC_H
#define TREE_SPEC_H

#include "nodes/extensible.h"
#include "nodes/plannodes.h"

#include "rows/quota.h"

typedef enum NodeKind
{
	NODE_SCAN,
	NODE_HASH_JOIN,
	NODE_AGGREGATE,
	NODE_MARK_JOIN,
	NODE_NULL_AWARE_ANTI,
	NODE_APPLY,
	NODE_SUBQUERY_SCAN,
	NODE_CTE_SCAN,
	NODE_SORT,
	NODE_WINDOW,
	NODE_SET_OP,
	NODE_OUTER_ROWS, /* that a node above lends to one of its children */
	NODE_KINDS
} NodeKind;

/* The rows of one side that a join returns on their own, beside any pairs. */
typedef enum SideRows
{
	SIDE_NO_ROWS,
	SIDE_UNMATCHED_ROWS,
	SIDE_MATCHED_ROWS,
} SideRows;

/* How a join's sides meet, see plan/partition/distribution.c. */
typedef enum Distribution
{
	DISTRIBUTION_NONE,
	DISTRIBUTION_BROADCAST,
	DISTRIBUTION_COLOCATED,
} Distribution;

/* The sides in which a join looks for a row before it builds, as stock would. */
typedef enum Peeks
{
	PEEK_NEITHER,
	PEEK_PROBE_ROW,
	PEEK_PROBE_KEYS, /* a row without a NULL in its keys */
	PEEK_BOTH_SIDES, /* the same, after a row of the build side */
} Peeks;

/* A join's children. */
#define PROBE_SIDE 0
#define BUILD_SIDE 1

/* The largest LIMIT for which a Sort is spared rows, see top_n.c. */
#define MAX_TOP_N 10000

/* The ctid and the tableoid, if a scan reads either. */
#define SCAN_SYSTEM_COLUMNS 2

#define MAX_COMPARED_COLUMNS 8

/* The largest LIMIT of a LATERAL subquery whose rows an apply remembers. */
#define MAX_APPLY_ROWS 100

/* What any kind of node may have. */
typedef struct NodeSpec
{
	NodeKind kind;

	/* Over partitioned tables, see exec/core/buckets.c. */
	int bucket_groups;			/* 0 unless the node goes through them one by one */
	bool claims_buckets;		/* each parallel worker takes some of them */
	List *partition_buckets[2]; /* for a child that is an Append */

	/* The last child of an adaptive node is stock's way of running it. */
	int batch_price; /* of the other way, in microseconds; 0 if it is not adaptive */
	List *stock_columns; /* where that child's columns go in the scan tuple */
} NodeSpec;

typedef struct ScanSpec
{
	NodeSpec node;
	bool replaces_index;
	bool always_asks_index; /* even if it may not be read to its end */

	/* B-trees that may find the pages for a runtime filter, and their SearchLimits. */
	List *indexes;
	int max_search_cost;
	int max_pages_found;
} ScanSpec;

/* Two rows match if their keys are equal and the pair passes the filter. */
typedef struct JoinCondition
{
	List *keys[2]; /* expressions over each side */
	List *operators;
	List *collations;
	List *null_safe; /* the numbers of the keys on which NULL equals NULL */
	List *filter;
} JoinCondition;

/*
 * Comparisons that the filter implies, by which a join passes over pairs without making
 * them; see exec/join/search.c.  Each is an OpExpr of a probe and a build operand.
 */
typedef struct JoinSearch
{
	List *arms;	  /* lists of equalities; all of one list hold for a matching pair */
	List *bounds; /* or one or two inequalities; under IS NOT FALSE if a NULL passes */

	/* For each comparison, a bit for each side whose operand stock computes too. */
	List *certain;

	/* If not 0: a probe row needs only so many pairs next to its bound, and ties. */
	int nearest;
	bool is_optional; /* stock would make all pairs of equal keys too */
	bool is_eager;	  /* the index is built however few the pairs are */
} JoinSearch;

typedef struct HashJoinSpec
{
	NodeSpec node;
	JoinCondition on;
	JoinSearch search;
	bool returns_pairs;
	bool returns_match; /* a semi join, with each of its rows */
	SideRows side_rows[2];
	Peeks peeks;
	bool ends_when_matched; /* once every build row has a match, none has another */
	Distribution distribution;
	bool shares_build; /* parallel workers build one table together */

	/* If it is adaptive; see exec/join/adaptive.c. */
	int outer_side;	   /* the child that has the loop's outer rows */
	int expected_rent; /* of one lookup at most, in nanoseconds */
	int row_price;	   /* of holding and hashing one outer row, likewise */
	int trial_rent; /* in microseconds: what the loop costs before rows are counted */
} HashJoinSpec;

/*
 * For NODE_MARK_JOIN and NODE_NULL_AWARE_ANTI.  A custom plan, if there is one, is the
 * subquery divided among parallel workers.
 */
typedef struct MarkJoinSpec
{
	NodeSpec node;
	JoinCondition on;
	int subplan_id;
	int ncompared; /* the last keys, for which a NULL gives unknown and not false */
	List *guard;   /* conjuncts, never null; the mark is read only where they hold */
	bool builds_outer;
	bool subquery_can_raise;
	bool reads_sparingly; /* no further into the subquery than some outer row needs */
	bool replaces_hash_table; /* of a SubPlan, which PostgreSQL never spills */

	/* It calls or streams the subquery until it has visited so many pages. */
	int rent_limit;
	List *stock_call; /* the correlated SubPlan, or nothing */
	bool call_uses_index;
	bool streams_first;
} MarkJoinSpec;

/* What an apply makes of the rows that its unnested plan returns for some arguments. */
typedef enum RowRule
{
	RULE_ONLY_ROW,			 /* a second is an error */
	RULE_BEST_ROWS,			 /* the first in its order; of equals, the earliest */
	RULE_BEST_ROWS_BACKWARD, /* the same, but the latest */
} RowRule;

/*
 * A correlated subquery or a LATERAL join; see exec/apply/apply.h.  Its scan tuple is
 * the outer plan's row and then the subquery's.  Its custom plans are a LATERAL join's
 * nested loop, and the unnested plan, as far as it has them.
 */
typedef struct ApplySpec
{
	NodeSpec node;
	List *arguments; /* all that the subquery's rows depend on */
	List *guard;	 /* as for a mark join */
	int max_rows;	 /* for one outer row */
	bool keeps_unmatched;
	bool is_test; /* so that no row gives the following, and not NULL */
	bool is_true_if_empty;

	List *stock_call;	  /* the SubPlan, or nothing */
	List *loop_arguments; /* else the outer columns that the loop reads */

	/* The unnested plan returns an entry's number, the values, and the sort keys. */
	int price;		   /* of running it, in microseconds; 0 if there is none */
	int spill_price;   /* more if the entries do not fit in memory, likewise */
	int ahead_price;   /* the rent before it reads ahead of a consumer; 0 for never */
	int least_rent;	   /* of one call, likewise */
	int expected_rent; /* at most, likewise */
	int row_price;	   /* of holding an outer row, in nanoseconds */
	int entry_price;   /* of an entry in that plan, likewise */
	bool call_uses_index;
	bool skips_calls; /* it runs whatever the rent */
	int rescan_param; /* tells it that the arguments have changed */
	RowRule rule;
	List *sort_operators;
	List *sort_collations;
	List *nulls_first;
} ApplySpec;

/* Its scan tuple has those of the CTE's columns that any of its scans reads. */
typedef struct CteScanSpec
{
	NodeSpec node;
	int subplan_id;
	List *columns; /* their numbers in the CTE, from 0 */

	/* Where the scans find the rows that they share; -1 if they need not be stored. */
	int store_param;
} CteScanSpec;

typedef struct OuterRowsSpec
{
	NodeSpec node;
	int lender; /* the plan_node_id of an apply; 0 in an adaptive join */
} OuterRowsSpec;

typedef struct AggregateSpec
{
	NodeSpec node;
	List *keys;
	List *operators;
	List *collations;
	bool is_partial;	/* a group may come out more than once */
	bool shares_groups; /* parallel workers each finish some groups */
	int expected_groups;

	/* If it has grouping sets, its first key stands for their number. */
	List *sets;		 /* for each, the numbers of its keys */
	List *groupings; /* for each call of GROUPING, its result in each set */

	/* One entry for each aggregate. */
	List *kinds;	 /* AggKind */
	List *arguments; /* a list, as that type describes it */
} AggregateSpec;

/* This and the next two kinds read their outer plan. */
typedef struct SortSpec
{
	NodeSpec node;
	List *keys;
	List *operators;
	List *collations;
	List *nulls_first;

	/*
	 * If not 0, it returns only so many rows; for each group, if it has keys for those.
	 */
	int quota;
	QuotaUnit quota_unit;
	int ngroup_keys;
} SortSpec;

/* The second input is its custom plan, whose columns have the places of the first's. */
typedef struct SetOpSpec
{
	NodeSpec node;
	List *keys;
	List *operators;
	List *collations;
	bool intersects; /* else it is an EXCEPT */
	bool keeps_duplicates;
	int expected_groups;
} SetOpSpec;

/* In the order of how much they need to know. */
typedef enum WindowKind
{
	/* The rows before. */
	WINDOW_ROW_NUMBER,
	WINDOW_RANK,
	WINDOW_DENSE_RANK,

	/* The size of the partition. */
	WINDOW_PERCENT_RANK,
	WINDOW_CUME_DIST,
	WINDOW_NTILE,

	/* Another row: lag and lead. */
	WINDOW_SHIFTED,

	/* The frame. */
	WINDOW_NTH_VALUE,
	WINDOW_LAST_VALUE,
	WINDOW_AGGREGATE,
} WindowKind;

typedef enum BoundKind
{
	BOUND_PARTITION,
	BOUND_PEERS,
	BOUND_ROW,
} BoundKind;

/* Where a frame starts or ends. */
typedef struct FrameBound
{
	BoundKind kind;
	int offset; /* from the current row */
} FrameBound;

typedef struct WindowSpec
{
	NodeSpec node;
	List *keys;		 /* those of the partition, and then those of the order */
	List *operators; /* for sorting, of which only the equality matters */
	List *collations;
	int npartition_keys;
	FrameBound start;
	FrameBound end;

	/* One entry for each function. */
	List *kinds;
	List *numbers;	 /* its constant argument, or an AggKind */
	List *arguments; /* a list of the others */
} WindowSpec;

/* A spec of the kind's own struct, in which all else is zero. */
extern void *make_spec(NodeKind kind);
extern void *copy_spec(const NodeSpec *spec);

/* The spec of one of our plans is a new copy; a change to it must be stored again. */
extern NodeSpec *plan_spec(const Plan *plan);
extern void store_spec(Plan *plan, const NodeSpec *spec);

/* All of them, as custom_exprs would hold them. */
extern List *spec_expressions(const NodeSpec *spec);

/* NULL unless the node is a join. */
extern const JoinCondition *spec_join_condition(const NodeSpec *spec);

/* The keys, spelled as conjuncts. */
extern List *key_conditions(const JoinCondition *on);

/* The executor fills in the rest of these when the library is loaded. */
extern CustomScanMethods *plan_methods_of(NodeKind kind);

extern bool plan_is_accelerated(const Plan *plan);
extern NodeKind plan_kind(const Plan *plan); /* of one that is */
extern bool plan_is_of_kind(const Plan *plan, NodeKind kind);

/* Whether the child is an adaptive node's way of running as stock would. */
extern bool is_stock_way(Plan *parent, Plan *child);

static inline bool
is_mark_join(const Plan *plan)
{
	return plan_is_of_kind(plan, NODE_MARK_JOIN) ||
		   plan_is_of_kind(plan, NODE_NULL_AWARE_ANTI);
}

/* Whether the node stands where a subquery was called, over its outer rows. */
static inline bool
is_subquery_join(const Plan *plan)
{
	return is_mark_join(plan) || plan_is_of_kind(plan, NODE_APPLY);
}

#define DEFINE_SPEC_CAST(name, type, condition)                                        \
	static inline type *name(NodeSpec *spec)                                           \
	{                                                                                  \
		Assert(condition);                                                             \
		return (type *) spec;                                                          \
	}

/* Checked casts, like castNode. */
DEFINE_SPEC_CAST(scan_spec, ScanSpec, spec->kind == NODE_SCAN)
DEFINE_SPEC_CAST(hash_join_spec, HashJoinSpec, spec->kind == NODE_HASH_JOIN)
DEFINE_SPEC_CAST(apply_spec, ApplySpec, spec->kind == NODE_APPLY)
DEFINE_SPEC_CAST(cte_scan_spec, CteScanSpec, spec->kind == NODE_CTE_SCAN)
DEFINE_SPEC_CAST(outer_rows_spec, OuterRowsSpec, spec->kind == NODE_OUTER_ROWS)
DEFINE_SPEC_CAST(aggregate_spec, AggregateSpec, spec->kind == NODE_AGGREGATE)
DEFINE_SPEC_CAST(sort_spec, SortSpec, spec->kind == NODE_SORT)
DEFINE_SPEC_CAST(set_op_spec, SetOpSpec, spec->kind == NODE_SET_OP)
DEFINE_SPEC_CAST(window_spec, WindowSpec, spec->kind == NODE_WINDOW)
DEFINE_SPEC_CAST(mark_join_spec, MarkJoinSpec,
				 spec->kind == NODE_MARK_JOIN || spec->kind == NODE_NULL_AWARE_ANTI)

#endif
