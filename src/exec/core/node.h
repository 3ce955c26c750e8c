/*
 * node.h
 *	  What all of our executor nodes have in common.
 */
#ifndef EXEC_CORE_NODE_H
#define EXEC_CORE_NODE_H

#include "access/parallel.h"

#include "exec/core/budget.h"
#include "exec/core/repeats.h"
#include "exec/core/row_output.h"
#include "exec/core/stage.h"
#include "rows/spool.h"
#include "tree/spec.h"

typedef struct AccelNode AccelNode;

/* The buckets whose numbers leave this remainder. */
typedef struct BucketGroup
{
	int modulus;
	int remainder;
} BucketGroup;

/* What makes a kind of node.  The methods after "rescan" may be NULL. */
typedef struct NodeMethods
{
	const char *name;
	bool shares_name;	  /* with another kind; the spec tells them apart */
	bool starts_children; /* itself, those among its custom plans */
	bool holds_no_rows;	  /* so EXPLAIN shows no memory */
	Size size;

	/* The next rows of the scan tuple type, or NULL; then not called until a rescan. */
	Batch *(*next)(AccelNode *node);

	/* The children already know which parameters changed. */
	void (*rescan)(AccelNode *node);

	/*
	 * An adaptive node first returns rows of its target list, one at a time.  After
	 * the last it is exhausted, or goes on with batches.
	 */
	TupleTableSlot *(*next_stock_row)(AccelNode *node);

	void (*begin)(AccelNode *node);
	void (*end)(AccelNode *node);
	void (*explain)(AccelNode *node, List *deparse_context, ExplainState *es);

	/* An input with a row for each of the node's, to peek at in its place; or NULL. */
	struct Input *(*same_rows)(AccelNode *node);

	/* Tell the inputs whether they are drained; node->stage.drained is set. */
	void (*pass_demand)(AccelNode *node);

	/* Offer a filter on a column of the scan tuple; false if no scan took it. */
	bool (*push_filter)(AccelNode *node, int column, const RuntimeFilter *filter);

	/* Start anew, for the rows of node->selection. */
	void (*select_buckets)(AccelNode *node);

	/* A run of the executor has ended; another may follow. */
	void (*pause)(AccelNode *node);

	/* Parallel query.  node->shared is the node's part of the segment, or NULL. */
	Size (*shared_size)(AccelNode *node, ParallelContext *pcxt);
	void (*shared_start)(AccelNode *node, ParallelContext *pcxt);
	void (*shared_restart)(AccelNode *node);
	void (*shared_leave)(AccelNode *node);
} NodeMethods;

/* Each is defined in its kind's folder, and listed in custom_scan.c. */
extern const NodeMethods scan_methods;
extern const NodeMethods hash_join_methods;
extern const NodeMethods aggregate_methods;
extern const NodeMethods mark_join_methods;
extern const NodeMethods null_aware_anti_methods;
extern const NodeMethods apply_methods;
extern const NodeMethods subquery_scan_methods;
extern const NodeMethods cte_scan_methods;
extern const NodeMethods sort_methods;
extern const NodeMethods window_methods;
extern const NodeMethods set_op_methods;
extern const NodeMethods outer_rows_methods;

/* The figures of EXPLAIN ANALYZE.  All but the first add up over workers. */
typedef enum NodeCounter
{
	COUNT_PEAK_MEMORY,
	COUNT_SPILLED,
	COUNT_SCANNED,
	COUNT_RUNTIME_DROPPED,
	COUNT_PAGES_SKIPPED,
	COUNT_PAGES_CACHED,
	COUNT_PAGES_RULED_OUT,
	COUNT_STOCK_RUNS, /* of an adaptive node */
	COUNT_BATCH_RUNS,
	COUNT_CALLS, /* of a subquery */
	COUNT_TOP_N_DROPPED,
	COUNT_REPEATS_DROPPED,
	COUNT_DIRECT_TABLES,
	COUNT_HASH_TABLES,
	COUNT_SWAPPED,
	COUNT_SEARCHED, /* probe rows, in a range or arm index */
	COUNT_PAIRS_REMOVED,
	COUNT_PAIRS /* and one more for each further conjunct of the join filter */
} NodeCounter;

struct AccelNode
{
	CustomScanState css;
	const NodeMethods *methods;
	NodeSpec *spec;	 /* of the kind's own type */
	int child_flags; /* for ExecInitNode */
	BufferPool *pool;
	Stage stage;	/* qual and target list */
	Budget *budget; /* or NULL */
	bool exhausted;
	bool runs_stock_way; /* see next_stock_row */

	BucketGroup selection; /* all buckets, unless the parent goes group by group */
	int nbucket_groups_begun;

	/* For a parent of ours: the token that stands for a batch, see input.c. */
	bool hands_batches;
	TupleTableSlot token;
	bool token_is_out; /* it was returned, and no input has taken it yet */
	List *relays;	   /* the Append nodes that pass the token up */

	RowOutput *rows;	   /* for any other parent */
	RepeatFilter *repeats; /* if that is an UPDATE or DELETE, or NULL */

	int ncounters;
	int64 *counters;
	struct SharedCounters *shared_counters;
	void *shared;
};

/* The node, if it is one of ours. */
static inline AccelNode *
as_accel_node(PlanState *state)
{
	return plan_is_accelerated(state->plan) ? (AccelNode *) state : NULL;
}

/* Initializes a plan, and adds it to the children. */
extern PlanState *node_start_child(AccelNode *node, Plan *plan);

/* For a node whose children are initialized; the kind's "begin" method comes after. */
extern void node_init(AccelNode *node, BufferPool *pool);

/* What ExecProcNode returns: a row, a token for a parent of ours, or NULL. */
extern TupleTableSlot *node_next_slot(AccelNode *node);

/* The row that was returned last, as a row of the kind's batch; NO_ROW if none. */
extern RowId node_current_row(const AccelNode *node);

/* The target list for a row of an adaptive node's last child. */
extern TupleTableSlot *node_project_stock_row(AccelNode *node, TupleTableSlot *row);

/* Forget the rows that are on their way out, and expect more. */
extern void node_restart(AccelNode *node);

/* The batch that a child's slot stands for, or NULL if it is a row. */
extern Batch *redeem_token(TupleTableSlot *slot);

static inline PlanState *
node_child(AccelNode *node, int number)
{
	return list_nth(node->css.custom_ps, number);
}

static inline CustomScan *
node_plan(AccelNode *node)
{
	return (CustomScan *) node->css.ss.ps.plan;
}

static inline Spool
node_create_spool(AccelNode *node, RowType type, Size limit)
{
	return spool_create(node->pool, &node->counters[COUNT_SPILLED], type, limit);
}

static inline void
node_note_memory(AccelNode *node, Size size)
{
	node->counters[COUNT_PEAK_MEMORY] =
		Max(node->counters[COUNT_PEAK_MEMORY], (int64) size);
}

#endif
