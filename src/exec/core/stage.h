/*
 * stage.h
 *	  A filter and a projection over batches.
 */
#ifndef EXEC_CORE_STAGE_H
#define EXEC_CORE_STAGE_H

#include "exec/core/runtime_filter.h"
#include "expr/expr.h"
#include "rows/row_store.h"

/* A column that is computed, or read, once for all rows of a slice. */
typedef struct StageColumn
{
	VecExpr *expr; /* NULL for a column of the source */
	int source;
	bool reused;  /* read often enough to be kept */
	uint64 slice; /* for which "vector" holds */
	Vector vector;
	VectorBuffer *buffer;
	ValueType copied; /* see stage_expect_copying; else of length 0 */
} StageColumn;

typedef struct Stage
{
	Batch output;
	Batch view; /* the selected rows, as expressions see them */
	VecContext context;

	int nconjuncts;
	VecExpr **conjuncts;
	bool conjuncts_can_raise; /* then they must see every row, as in stock */
	Bitmapset *risky_conjuncts;
	List *runtime_filters; /* of RuntimeFilterUse */
	int first_column;	   /* what the Vars call the source's first column */
	int nsources;		   /* the columns read; computed ones follow in "columns" */
	int ncolumns;
	StageColumn *columns;
	int *outputs; /* a place in "columns" for each */

	/* Whether every row will be asked for, so that any may raise an error. */
	bool drained;

	Batch *source;
	int position; /* in the source */
	int slice_size;
	uint64 slice;
	Rows selected;
	VectorBuffer *selection[2];

	/* Rows left to go on one at a time, from a conjunct that might raise. */
	Rows deferred;
	int deferred_conjunct;
	VectorBuffer *deferral;

	int64 nfiltered; /* by conjuncts; the owner takes and clears these */
	int64 ndropped;	 /* by runtime filters */
} Stage;

extern void stage_init(Stage *stage, PlanState *parent, BufferPool *pool,
					   List *conjuncts, List *outputs, int first_column);

/* The consumer copies the outputs, of this type: keep them to MAX_BATCH_VALUES. */
extern void stage_expect_copying(Stage *stage, RowType type);

/*
 * Whether the ranges of a table's batch show that no row passes.  They are then
 * counted.
 */
extern bool stage_rules_out(Stage *stage, Batch *source);

extern void stage_feed(Stage *stage, Batch *source);

/* The next output from the source that was fed last, or NULL. */
extern Batch *stage_next(Stage *stage);

/* Whether that would be NULL because the source is used up. */
static inline bool
stage_needs_source(const Stage *stage)
{
	return stage->source == NULL ||
		   (stage->deferred.count == 0 && stage->position >= stage->source->nrows);
}

/* Forget the source and return the buffers; parameters may change after this. */
extern void stage_reset(Stage *stage);

/* The column of the source that an output passes on unchanged, or -1. */
extern int stage_source_column(const Stage *stage, int output);

/* The next number of rows to evaluate at once, given the memory that the last took. */
extern int adapt_slice(int size, const VecContext *context);

#define FIRST_SLICE_SIZE 4

/* The columns that expressions read, numbered from 0. */
extern Bitmapset *columns_read(Node *exprs);

#endif
