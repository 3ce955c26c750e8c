/*
 * step.h
 *	  What the parts of the expression engine share.
 *
 * A compiled expression is a tree of steps, each a struct that begins with a
 * VecExpr.  A step is given one or more rows of a batch.  It asks each child about
 * those of the rows that reach the child, and answers with one value for each row
 * that it was given, in their order.
 *
 * After asking a child, a step must look at context->gave_up.  If that is set, the
 * child's answer is meaningless and its cells must not be followed.  The step then
 * returns the buffers that it borrowed, and may itself answer anything.
 *
 * A new kind of step is a row of step_kinds[] in expr.c.
 */
#ifndef EXPR_STEP_H
#define EXPR_STEP_H

#include "expr/expr.h"
#include "expr/permission.h"

/* A subtree nested deeper than this is left to PostgreSQL's evaluator. */
#define MAX_STEP_DEPTH 40

/* No batch has this column.  An inner CASE hides the subject of an outer one. */
#define SUBJECT_COLUMN (PG_INT16_MAX - 1)

/*
 * The answer to a test: a flag for each row, which is false for a NULL.  Unlike a
 * Vector it is always in the buffer that was given, so the caller may change it.
 */
typedef struct Truth
{
	bool *flags; /* buffer_flags(out) */
	bool *nulls; /* out->nulls, or NULL if none is null */
} Truth;

static inline bool *
buffer_flags(VectorBuffer *buffer)
{
	return (bool *) buffer->cells;
}

/* A step sets "eval" or, if it is boolean, "test"; the others have defaults. */
struct VecExpr
{
	Vector (*eval)(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out);
	Truth (*test)(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out);
	int (*select)(VecExpr *step, Batch *batch, Rows rows, RowId *kept);
	RangeVerdict (*judge_ranges)(VecExpr *step, Batch *batch); /* or NULL */
	VecContext *context;
	ValueType type;
	bool is_scalar; /* the same for all rows: see scalar_value() */
};

/* For assertions: whether a step's answer keeps the promises of Truth. */
static inline bool
truth_is_valid(Truth truth, int count, VectorBuffer *out)
{
	for (int i = 0; truth.nulls != NULL && i < count; i++)
	{
		if (truth.nulls[i] && truth.flags[i])
			return false;
	}
	return truth.flags == buffer_flags(out) &&
		   (truth.nulls == NULL || truth.nulls == out->nulls);
}

static inline Truth
vexpr_test(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	Truth truth;

	Assert(batch_has_rows(batch, rows) && buffer_can_take(out, rows.count));
	truth = step->test(step, batch, rows, out);
	Assert(step->context->gave_up || truth_is_valid(truth, rows.count, out));
	return truth;
}

typedef struct StepKind
{
	NodeTag tag;
	bool (*accepts)(Expr *expr); /* NULL for every node with that tag */
	VecExpr *(*compile)(Expr *expr, VecContext *context);
	double cost; /* for a row, without children, in units of cpu_operator_cost */
} StepKind;

/* expr.c */

/* NULL if PostgreSQL's evaluator must do it. */
extern const StepKind *step_kind(Expr *expr);

/* Like vexpr_compile, but this very node is not shared. */
extern VecExpr *compile_unshared(Expr *expr, VecContext *context);

/* Nor does it get a by-code step. */
extern VecExpr *compile_step(Expr *expr, VecContext *context);

/* The default way to select. */
extern int select_by_test(VecExpr *step, Batch *batch, Rows rows, RowId *kept);

/* The column that the step merely fetches, or -1. */
extern int step_column(const VecExpr *step);

/* False if the step is no column, or the batch does not know its range. */
static inline bool
step_find_range(const VecExpr *step, Batch *batch, CellRange *range)
{
	return step_column(step) >= 0 && batch_find_range(batch, step_column(step), range);
}

/* Allocate a zeroed step of "size" bytes that computes "expr". */
extern void *step_create(Size size, Expr *expr, VecContext *context);

/* Call before what might raise.  If this returns false, evaluation has given up. */
static inline bool
may_raise_now(VecContext *context)
{
	context->gave_up |= context->speculative;
	return !context->speculative;
}

/* Call after putting something into context->values.  This may give up. */
extern void limit_kept_values(VecContext *context);

/* The cell of a datum, with what it points to copied into context->values. */
extern Cell step_keep_datum(VecExpr *step, Datum datum);

/* A datum to pass to a function.  An expanded object is made read-only. */
extern Datum argument_from_cell(ValueType type, Cell cell, DatumSpace *space);

/* subset.c */

/* Those of a step's rows that are still undecided. */
typedef struct Subset
{
	Rows rows;
	Rows positions; /* of each, among the step's rows */
	VectorBuffer *buffer;
} Subset;

/* All the rows.  The caller returns the subset's buffer. */
extern Subset subset_begin(BufferPool *pool, Rows rows);

/* Make "to", which may be "from", those rows of "from" whose flag is as wanted. */
extern void subset_select(const Subset *from, const bool *flags, bool wanted,
						  Subset *to);

/*
 * A view of some rows of a batch, renumbered from 0, in which one column comes from
 * a vector that is already computed.
 */
typedef struct BoundBatch
{
	Batch batch;
	Batch *source;
	Rows rows;
	int column;
	Vector values;
	BufferPool *pool;
} BoundBatch;

extern BoundBatch bind_column(BufferPool *pool, Batch *source, Rows rows, int column,
							  Vector values);

/* scalar.c */

typedef struct Scalar
{
	Cell cell; /* never toasted */
	bool is_null;
} Scalar;

extern bool expr_is_scalar(Node *expr);
extern VecExpr *compile_scalar(Expr *expr, VecContext *context);

/* Computed on first use in each generation, which may give up. */
extern const Scalar *scalar_value(VecExpr *base);

/* The same if that takes no computing, else NULL. */
extern const Scalar *known_scalar_value(VecExpr *base);

/* by_code.c */

/* NULL unless the expression is worth computing once for each code of its columns. */
extern VecExpr *compile_by_code(Expr *expr, VecContext *context);

/* shared.c */

/* NULL unless it repeats.  The step of a Var detoasts its values. */
extern VecExpr *compile_shared(Expr *expr, VecContext *context);
extern VecExpr *step_behind_sharing(VecExpr *step);

/* Its values are kept anyway, so such a call gains nothing by the evaluator. */
extern bool call_has_shared_argument(Expr *expr, VecContext *context);

/* row_by_row.c */

typedef struct Memo Memo;

typedef struct RowByRow
{
	VecExpr *step;
	Datum (*compute)(VecExpr *step, int position, bool *is_null);
	ValueType type;	 /* of its results */
	bool sets_flags; /* and not cells */
	Memo *memo;		 /* or NULL */
} RowByRow;

/* Whether equal inputs are known to give equal results within a statement. */
extern bool expr_can_be_remembered(Node *expr);

/* For the inputs that vary.  NULL if they are too many. */
extern Memo *memo_create(int ninputs, const ValueType *types);

/* Fills "out", nulls too, at those positions.  Returns whether any result is null. */
extern bool compute_row_by_row(const RowByRow *loop, const Vector *inputs,
							   Rows positions, VectorBuffer *out);

/* remembered.c */

/* Memory in which a step keeps results from one batch to the next. */
typedef struct Remembered
{
	MemoryContext memory; /* NULL while it holds nothing */
	Size charged;		  /* to the query's allowance */
	uint64 generation;
} Remembered;

extern void remembered_start(Remembered *remembered, VecContext *context);

/* The values that were handed out last as long as those in context->values. */
extern void remembered_forget(Remembered *remembered, VecContext *context);

/* Charge what it holds now.  Returns whether so much more would be allowed. */
extern bool remembered_has_room(Remembered *remembered, VecContext *context, Size more);

/* estimate.c */

/* Whether some part is left to PostgreSQL, to be computed row by row. */
extern bool expr_lacks_kernel(Node *expr);

/* evaluator.c */
extern ExprState *evaluator_prepare(Expr *expr, VecContext *context);
extern VecExpr *compile_for_evaluator(Expr *expr, VecContext *context);

/*
 * A lazy column appears as a Var, which expr_can_raise takes to be safe, although
 * fetching it runs an expression.  A step that evaluates a part for more rows than
 * PostgreSQL would must therefore ask this as well.
 */
extern bool reads_risky_column(Node *node, VecContext *context);

/* call.c */
extern bool accepts_call(Expr *expr);
extern VecExpr *compile_call(Expr *expr, VecContext *context);
extern bool accepts_input_cast(Expr *expr);
extern VecExpr *compile_input_cast(Expr *expr, VecContext *context);

/* For a call that the query does not make itself, and so needs no permission for. */
extern VecExpr *compile_implied_call(Expr *expr, VecContext *context);

/* extreme.c */
extern bool accepts_extreme(Expr *expr);
extern VecExpr *compile_extreme(Expr *expr, VecContext *context);

/* logic.c */
extern VecExpr *compile_bool_expr(Expr *expr, VecContext *context);
extern bool accepts_null_test(Expr *expr);
extern VecExpr *compile_null_test(Expr *expr, VecContext *context);
extern VecExpr *compile_boolean_test(Expr *expr, VecContext *context);

/* in_list/values.c */
extern bool accepts_in_list(Expr *expr);
extern bool accepts_opclass_in_list(Expr *expr);
extern VecExpr *compile_in_list(Expr *expr, VecContext *context);

/* in_list/rows.c */
extern VecExpr *compile_row_list(Expr *expr, VecContext *context);

/* in_list/match.c */

/* A node with the children that its step would have. */
extern Node *step_children(Node *node);

/* subscript.c */
extern bool accepts_subscript(Expr *expr);
extern VecExpr *compile_subscript(Expr *expr, VecContext *context);

/* conditional.c */
extern bool accepts_case(Expr *expr);
extern VecExpr *compile_case(Expr *expr, VecContext *context);
extern VecExpr *compile_coalesce(Expr *expr, VecContext *context);

#endif
