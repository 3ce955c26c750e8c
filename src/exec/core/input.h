/*
 * input.h
 *	  A child of one of our nodes, as a source of batches.
 */
#ifndef EXEC_CORE_INPUT_H
#define EXEC_CORE_INPUT_H

#include "exec/core/buckets.h"

/* Rows of a stock node, gathered into a batch. */
typedef struct RowGatherer
{
	Batch batch;
	int ncolumns;	  /* up to the last that is needed */
	ValueType *types; /* of length 0 for a column that is not needed */
	Columns columns;
	MemoryContext values;
	int limit;	   /* of rows for the next batch */
	int max_limit; /* 0 until known */
} RowGatherer;

typedef struct Input
{
	PlanState *child;
	List *partition_buckets;
	PartitionReader *partitions; /* reads the child, once a group was selected */
	double expected_rows;		 /* of the selected group, or else of all */
	List *producers;			 /* our nodes that hand batches to it */
	RowGatherer gatherer;
	Stage stage;	/* computes the owner's expressions */
	RowType type;	/* of those */
	Batch *waiting; /* a producer's batch that came after some rows */
	Batch *peeked;
	Batch *unread;	   /* an output of the stage, to be returned again */
	SpoolReader *held; /* rows that were read ahead, and come first */
	bool exhausted;
	bool reads_parameters; /* in the owner's expressions */

	/* If set, called after each row that is gathered. */
	void (*on_row)(void *context);
	void *on_row_context;
} Input;

/*
 * The batches have a column for each of "exprs", whose Vars are the owner's.  An outer
 * plan is the first child.
 */
extern void input_init(Input *input, AccelNode *owner, int child_number, List *exprs);

/* The same for any plan, whose columns the Vars number from "first_column". */
extern void input_init_over(Input *input, AccelNode *owner, PlanState *child,
							int first_column, List *exprs);

/* For making that list: the place of an expression in it, which is added if new. */
extern int input_column_for(List **exprs, Expr *expr);
extern Expr *scan_tuple_var(AccelNode *owner, int column);

/* Adds those of the scan tuple's first columns that the owner's stage reads. */
extern int *input_columns_read(AccelNode *owner, int ncolumns, List **exprs);

/* The owner copies the values of the rows. */
extern void input_expect_copying(Input *input);

extern Batch *input_next(Input *input);

/* For an owner that takes rows for other uses: the child's batches, as they are. */
extern void input_gather_columns(Input *input, RowType type);
extern Batch *input_next_unevaluated(Input *input);

/* The child's next row; NULL if it has a batch instead, or nothing. */
extern TupleTableSlot *input_next_row(Input *input);

/*
 * Give back a batch and a spool of such rows, or NULLs.  The spool is cleared at its
 * end.
 */
extern void input_read_first(Input *input, Batch *first, SpoolReader *rows);

/* Whether the child has a next row.  None of the owner's expressions is computed. */
extern bool input_peek(Input *input);

/* Have the next call of input_next return its last batch again. */
static inline void
input_unread(Input *input, Batch *batch)
{
	input->unread = batch;
}

/* During a rescan: whether the input might now give other rows. */
extern bool input_changed(const Input *input);

/* Start on the rows of one bucket group.  The plan says where that is possible. */
extern void input_select_buckets(Input *input, BucketGroup group);

/* Before its first batch: whether the selected group has no partition to read. */
extern bool input_is_pruned(Input *input);

extern void input_rescan(Input *input);
extern void input_pass_demand(Input *input, bool drained);

/* For an owner that learns only as it runs that it will read all rows. */
static inline void
input_drain(Input *input)
{
	if (!input->stage.drained)
		input_pass_demand(input, true);
}

/* Offer a filter on one of the input's columns; false if no scan took it. */
extern bool input_push_filter(Input *input, int column, const RuntimeFilter *filter);

#endif
