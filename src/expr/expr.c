/*
 * expr.c
 *	  Compiling an expression into steps, and the ways to ask a step.
 *
 * vexpr_compile turns an expression into a tree of steps, from the top down.  A
 * subtree that is the same for all rows becomes a scalar step (scalar.c).  Any
 * other node gets the first entry of step_kinds[] that accepts it, and that entry
 * compiles the node's children in turn.  If there is none, or the tree is too deep,
 * the whole subtree goes to PostgreSQL's evaluator (evaluator.c).  So compiling
 * never fails for want of a kernel.  A costly step is wrapped in one that remembers its
 * results by dictionary codes (by_code.c), and one that repeats is shared (shared.c).
 * estimate.c and in_list/values.c walk an expression in the same way, and must follow
 * any change to these rules.
 *
 * A step can be asked in three ways:
 *
 *	eval	for a vector of cells;
 *	test	for a flag for each row, if it is boolean;
 *	select	for the list of the rows for which it is true.
 *
 * A step implements the way that is natural to it, and step_create fills in the
 * others by converting.  It must implement eval or test, since the default for
 * each calls the other.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/expandeddatum.h"
#include "utils/memutils.h"

#include "expr/step.h"
#include "kernel/gather.h"
#include "kernel/select.h"

typedef struct ColumnStep
{
	VecExpr base;
	int column;
} ColumnStep;

static Vector
eval_column(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	return batch_fetch(batch, ((ColumnStep *) step)->column, rows, out);
}

int
step_column(const VecExpr *step)
{
	return step->eval == eval_column ? ((const ColumnStep *) step)->column : -1;
}

static VecExpr *
compile_column(Expr *expr, VecContext *context)
{
	ColumnStep *step = step_create(sizeof(ColumnStep), expr, context);

	step->base.eval = eval_column;
	step->column = castNode(Var, expr)->varattno - 1;
	return &step->base;
}

/* Types with the same datums may differ in their cells, as citext and text do. */
static bool
accepts_relabel(Expr *expr)
{
	RelabelType *relabel = castNode(RelabelType, expr);

	return value_type(exprType((Node *) relabel->arg)).form ==
		   value_type(relabel->resulttype).form;
}

static VecExpr *
compile_relabel(Expr *expr, VecContext *context)
{
	return vexpr_compile(castNode(RelabelType, expr)->arg, context);
}

/* The cost of a call depends on its function: see functions.h. */
static const StepKind step_kinds[] = {
	{T_Var, NULL, compile_column, 0},
	{T_OpExpr, accepts_call, compile_call, 0},
	{T_FuncExpr, accepts_call, compile_call, 0},
	{T_DistinctExpr, accepts_call, compile_call, 0},
	{T_NullIfExpr, accepts_call, compile_call, 0},
	{T_CoerceViaIO, accepts_input_cast, compile_input_cast, 0.5},
	{T_MinMaxExpr, accepts_extreme, compile_extreme, 0.3},
	{T_RelabelType, accepts_relabel, compile_relabel, 0},
	{T_ScalarArrayOpExpr, accepts_in_list, compile_in_list, 0.2},
	{T_ScalarArrayOpExpr, accepts_opclass_in_list, compile_in_list, 2},
	{T_BoolExpr, expr_is_row_list, compile_row_list, 1},
	{T_BoolExpr, NULL, compile_bool_expr, 0},
	{T_NullTest, accepts_null_test, compile_null_test, 0},
	{T_BooleanTest, NULL, compile_boolean_test, 0},
	{T_CaseExpr, accepts_case, compile_case, 0.1},
	{T_CoalesceExpr, NULL, compile_coalesce, 0.1},
	{T_SubscriptingRef, accepts_subscript, compile_subscript, 0.2},
};

const StepKind *
step_kind(Expr *expr)
{
	for (size_t i = 0; i < lengthof(step_kinds); i++)
	{
		const StepKind *kind = &step_kinds[i];

		if (kind->tag == nodeTag(expr) &&
			(kind->accepts == NULL || kind->accepts(expr)))
			return kind;
	}
	return NULL;
}

VecExpr *
compile_step(Expr *expr, VecContext *context)
{
	const StepKind *kind = step_kind(expr);
	VecExpr *step;

	if ((kind == NULL && !call_has_shared_argument(expr, context)) ||
		(context->depth >= MAX_STEP_DEPTH && !IsA(expr, Var)))
		return compile_for_evaluator(expr, context);

	context->depth++;
	step = kind ? kind->compile(expr, context) : compile_call(expr, context);
	context->depth--;
	return step;
}

VecExpr *
compile_unshared(Expr *expr, VecContext *context)
{
	VecExpr *step = compile_by_code(expr, context);

	return step ? step : compile_step(expr, context);
}

VecExpr *
vexpr_compile(Expr *expr, VecContext *context)
{
	VecExpr *step;

	check_stack_depth();
	if (context->econtext == NULL)
		context->econtext = CreateExprContext(context->parent->state);

	if (expr_is_scalar((Node *) expr))
		return compile_scalar(expr, context);
	step = IsA(expr, Var) ? NULL : compile_shared(expr, context);
	return step ? step : compile_unshared(expr, context);
}

RangeVerdict
vexpr_judge_ranges(VecExpr *expr, Batch *batch)
{
	return expr->judge_ranges ? expr->judge_ranges(expr, batch) : RANGE_UNKNOWN;
}

Vector
vexpr_eval(VecExpr *expr, Batch *batch, Rows rows, VectorBuffer *out)
{
	Assert(batch_has_rows(batch, rows) && buffer_can_take(out, rows.count));
	return expr->eval(expr, batch, rows, out);
}

int
vexpr_select(VecExpr *expr, Batch *batch, Rows rows, RowId *kept)
{
	Assert(batch_has_rows(batch, rows));
	return expr->select(expr, batch, rows, kept);
}

static Vector
eval_by_test(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	VectorBuffer *buffer = buffer_borrow(step->context->pool);
	Truth truth = vexpr_test(step, batch, rows, buffer);
	Vector result = {out->cells, NULL};

	if (!step->context->gave_up)
	{
		gather_cells(truth.flags, sizeof(bool), first_rows(rows.count), out->cells);
		if (truth.nulls != NULL)
			result.nulls = memcpy(out->nulls, truth.nulls, rows.count);
	}
	buffer_return(step->context->pool, buffer);
	return result;
}

static Truth
test_by_eval(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	VectorBuffer *buffer = buffer_borrow(step->context->pool);
	Vector vector = vexpr_eval(step, batch, rows, buffer);
	Truth result = {buffer_flags(out), NULL};

	if (!step->context->gave_up)
	{
		for (int i = 0; i < rows.count; i++)
			result.flags[i] = (vector.cells[i] != 0) & !vector_is_null(vector, i);
		if (vector.nulls != NULL)
			result.nulls = memcpy(out->nulls, vector.nulls, rows.count);
	}
	buffer_return(step->context->pool, buffer);
	return result;
}

int
select_by_test(VecExpr *step, Batch *batch, Rows rows, RowId *kept)
{
	VectorBuffer *buffer = buffer_borrow(step->context->pool);
	Truth truth = vexpr_test(step, batch, rows, buffer);
	int nkept = step->context->gave_up ? 0 : select_rows(truth.flags, true, rows, kept);

	buffer_return(step->context->pool, buffer);
	return nkept;
}

void *
step_create(Size size, Expr *expr, VecContext *context)
{
	VecExpr *step = palloc0(size);

	step->eval = eval_by_test;
	step->test = test_by_eval;
	step->select = select_by_test;
	step->context = context;
	step->type = value_type(exprType((Node *) expr));
	return step;
}

void
limit_kept_values(VecContext *context)
{
	if (context->divisible &&
		MemoryContextMemAllocated(context->values, false) > MAX_BATCH_VALUES)
		context->gave_up = true;
}

Cell
step_keep_datum(VecExpr *step, Datum datum)
{
	Cell cell = cell_from_datum(step->type, datum);

	if (cell_is_reference(step->type, cell))
	{
		VecContext *context = step->context;
		MemoryContext caller = MemoryContextSwitchTo(context->values);

		cell = cell_copy(step->type, cell);
		limit_kept_values(context);
		MemoryContextSwitchTo(caller);
	}
	return cell;
}

Datum
argument_from_cell(ValueType type, Cell cell, DatumSpace *space)
{
	Datum datum = datum_from_cell(type, cell, space);

	return type.form == FORM_POINTER
			   ? MakeExpandedObjectReadOnly(datum, false, type.length)
			   : datum;
}
