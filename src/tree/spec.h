/*
 * spec.h
 *	  The description of a node, which the planner hands to the executor.
 *
 * A node first produces rows of its scan tuple type; its qual and target list
 * are then applied to those.  A scan's scan tuple is the table's row.  That of
 * any other node is the output of its children, one after the other, and for an
 * aggregate then its results.  A mark or null-aware anti join reads its outer
 * plan and a subplan, whose columns are followed by the mark.
 */
#ifndef TREE_SPEC_H
#define TREE_SPEC_H

#include "nodes/extensible.h"
#include "nodes/plannodes.h"

typedef enum NodeKind
{
	NODE_SCAN,
	NODE_HASH_JOIN,
	NODE_AGGREGATE,
	NODE_MARK_JOIN,
	NODE_NULL_AWARE_ANTI,
	NODE_OUTER_ROWS, /* of an adaptive join's loop */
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

#define MAX_COMPARED_COLUMNS 8

/* Each field is an int or a list, and is named in a table in spec.c. */
typedef struct NodeSpec
{
	int kind; /* NodeKind */

	/* Keys: expressions over the first and second child, and their equality. */
	List *keys[2];
	List *key_operators;
	List *key_collations;

	/* Partitioned tables, see buckets.c. */
	int bucket_groups;			/* 0 unless the node goes group by group */
	int claims_groups;			/* each parallel worker takes some of them */
	List *partition_buckets[2]; /* for a child that is an Append */

	/* An adaptive scan or join, whose last child is stock's way of running it. */
	int batch_price; /* of the other way, in microseconds; 0 if it is not adaptive */
	List *stock_columns; /* where that child's columns go in the scan tuple */
	int outer_side;		 /* of a join: the child that has the loop's outer rows */
	int expected_rent;	 /* of one lookup at most, in nanoseconds */
	int row_price;		 /* of holding and hashing one outer row, likewise */
	int trial_rent;		 /* what the loop costs before these are counted */

	/* Scan: B-trees that may find the pages for a runtime filter, and SearchLimits. */
	List *indexes;
	int max_search_cost;
	int max_pages_found;
	int replaces_index;

	/* Join */
	int distribution; /* Distribution */
	int returns_pairs;
	int side_rows[2]; /* SideRows */
	int shares_build; /* parallel workers build one table together */
	int peeks;		  /* Peeks */
	List *join_filter;

	/* Mark and null-aware anti join; these have a join filter too. */
	int subplan_id;
	int ncompared; /* the last keys, for which a NULL gives unknown and not false */
	int builds_outer;
	int subquery_can_raise;
	int reads_sparingly; /* no further into the subquery than some outer row needs */
	List *guard;		 /* conjuncts, never null; else the mark is not read */

	/* Until so many pages are visited, see mark/rent.c, it calls or streams. */
	int rent_limit;
	List *stock_call; /* the correlated SubPlan, or nothing */
	int call_uses_index;
	int streams_first;
	int replaces_hash_table; /* of a SubPlan, which PostgreSQL never spills */

	/* Aggregate: one entry for each result. */
	int is_partial;	   /* a group may come out more than once */
	int shares_groups; /* parallel workers each finish some groups */
	int expected_groups;
	List *agg_kinds;  /* AggKind */
	List *agg_values; /* NULL for count(*) */
	List *agg_counts; /* for an average of partial sums, else NULL */
} NodeSpec;

/* Expressions go into custom_exprs, where the planner finds and fixes them. */
extern void spec_encode(const NodeSpec *spec, List **private, List **exprs);
extern NodeSpec spec_decode(List *private, List *exprs);

static inline NodeSpec
plan_spec(const Plan *plan)
{
	return spec_decode(((const CustomScan *) plan)->custom_private,
					   ((const CustomScan *) plan)->custom_exprs);
}

/* node.c */
extern const CustomScanMethods *node_plan_methods(NodeKind kind);
extern bool plan_is_accelerated(const Plan *plan);

/* plan_risk.c */

/* False only if no expression in the plan can raise an error or be volatile. */
extern bool plan_can_raise(Plan *plan);

/* Whether reading more than its first row can go unnoticed. */
extern bool plan_allows_read_ahead(Plan *plan);

#endif
