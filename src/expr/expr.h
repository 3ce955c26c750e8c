/*
 * expr.h
 *	  Expressions over batches.
 *
 * Any scalar expression can be compiled.  A part without a kernel goes to
 * PostgreSQL's function or evaluator, for the rows that reach it.  A Var,
 * whatever its varno, reads column varattno - 1 of the batch.
 *
 * A part is evaluated for exactly the rows for which PostgreSQL would evaluate
 * it, unless it cannot raise an error.  Kernels never raise: they leave a
 * value that overflows to PostgreSQL's function.
 */
#ifndef EXPR_EXPR_H
#define EXPR_EXPR_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "vector/batch.h"

/* What a set of expressions shares.  Its owner zeroes it and sets three fields. */
typedef struct VecContext
{
	PlanState *parent;
	BufferPool *pool;
	MemoryContext values; /* holds by-reference results; the owner resets it */

	/*
	 * While "speculative" is set, the rows may be ones that PostgreSQL would never
	 * reach, so they must not raise an error.  A step that might raise one sets
	 * "gave_up" instead, and evaluation unwinds with meaningless results.  The
	 * owner clears the flag, and tries again with rows that are certain to be
	 * reached.
	 */
	bool speculative;
	bool gave_up;

	/*
	 * Set if the owner can retry with fewer rows.  Evaluation then also gives up
	 * when "values" grows beyond MAX_BATCH_VALUES.
	 */
	bool divisible;

	/* The owner advances this at each rescan, when parameters may have changed. */
	uint64 generation;

	/* The expressions of columns, if any, that are computed only when fetched. */
	List *lazy_columns;
	int first_lazy_column;

	/*
	 * For vexpr_find_repetitions.  Row i of the batch that the owner shows stands for
	 * origins[i], and the same origin is the same row until the owner advances "round".
	 */
	Batch *shown;
	const Rows *origins;
	uint64 round;

	/* The rest is the engine's own. */
	List *shared_steps;
	ExprContext *econtext;	  /* its per-tuple memory lasts for one value */
	int depth;				  /* of the node being compiled */
	Bitmapset *coded_columns; /* of the nearest by-code step above that */
	bool is_within_codes;	  /* such a step is computing */
} VecContext;

typedef struct VecExpr VecExpr;

/* Before compiling a list of expressions: have the parts that repeat computed once. */
extern void vexpr_find_repetitions(List *exprs, VecContext *context);

extern VecExpr *vexpr_compile(Expr *expr, VecContext *context);

/* The value for each of one or more rows; in "out" or elsewhere, as for a fetch. */
extern Vector vexpr_eval(VecExpr *expr, Batch *batch, Rows rows, VectorBuffer *out);

/*
 * Keep those of one or more rows for which the expression is true, and return
 * their number.  "kept" may be rows.ids.
 */
extern int vexpr_select(VecExpr *expr, Batch *batch, Rows rows, RowId *kept);

/*
 * What the ranges of a batch's columns tell of a condition, without looking at a row.
 */
typedef enum RangeVerdict
{
	RANGE_UNKNOWN,
	RANGE_MAY_PASS,	 /* and it will raise no error */
	RANGE_RULED_OUT, /* likewise */
} RangeVerdict;

extern RangeVerdict vexpr_judge_ranges(VecExpr *expr, Batch *batch);

/*
 * If the expression is likely to be computed by codes, a column whose codes also stand
 * for its values; else -1.
 */
extern int vexpr_coded_column(VecExpr *expr, Batch *batch);

/* For the planner as well: these take an expression or a list of them. */

/* False only if no input makes it raise an error. */
extern bool expr_can_raise(Node *expr);

/* The same for one call, leaving its arguments aside. */
extern bool call_can_raise(Node *call);

/*
 * Whether it may be compiled more than once, by us or by PostgreSQL, and each copy
 * run.  Of the copies of a hashed SubPlan only the first to run learns that its
 * parameters have changed; the others would keep their old tables.
 */
extern bool expr_can_be_repeated(Node *expr);

/* The cost of evaluating it in batches, in the planner's units. */
extern QualCost expr_batch_cost(PlannerInfo *root, Node *expr);

/*
 * The planner flattens (a, b) NOT IN (...) into the AND around it, with a conjunct
 * for each row of the list, and IN likewise into an OR.  This gathers each such
 * stretch of operands into a single operand again.
 */
extern List *merge_row_lists(List *args, BoolExprType boolop);
extern bool expr_is_row_list(Expr *expr);

/* For EXPLAIN: its outermost parts that PostgreSQL computes, a row at a time. */
extern List *expr_parts_without_kernel(Node *expr);

/* For EXPLAIN: the name of the strategy of each IN list in it, as C strings. */
extern List *expr_in_strategies(Node *expr);

#endif
