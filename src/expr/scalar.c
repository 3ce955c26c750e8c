/*
 * scalar.c
 *	  Subexpressions that have one value for all rows.
 *
 * PostgreSQL's evaluator computes such a value when the first row of a
 * generation reaches it, and no sooner: it may raise, or run an initplan.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "expr/step.h"

typedef struct ScalarStep
{
	VecExpr base;
	Scalar value;
	ExprState *state; /* NULL for a constant */
	bool can_raise;
	bool computed;
	uint64 generation;
} ScalarStep;

static bool
varies_by_row(Node *node, void *unused)
{
	if (node == NULL)
		return false;

	/* A subplan may hide a volatile function. */
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) ||
		IsA(node, GroupingFunc) || IsA(node, WindowFunc) || IsA(node, SubLink) ||
		IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, CurrentOfExpr))
		return true;
	return expression_tree_walker(node, varies_by_row, unused);
}

bool
expr_is_scalar(Node *expr)
{
	return !varies_by_row(expr, NULL);
}

static Cell
untoasted_cell(ValueType type, Datum datum)
{
	if (type.length == -1)
		datum = PointerGetDatum(PG_DETOAST_DATUM_PACKED(datum));
	return cell_from_datum(type, datum);
}

/* Reading a parameter is safe unless that has an initplan to run. */
static bool
is_ready_parameter(Expr *expr, ExprContext *econtext)
{
	return IsA(expr, Param) && ((Param *) expr)->paramkind == PARAM_EXEC &&
		   econtext->ecxt_param_exec_vals[((Param *) expr)->paramid].execPlan == NULL;
}

static void
compute_scalar(ScalarStep *step)
{
	VecContext *context = step->base.context;
	ExprContext *econtext = context->econtext;
	ValueType type = step->base.type;
	MemoryContext caller;
	Scalar value = {0};
	Datum datum;

	if (step->can_raise && !is_ready_parameter(step->state->expr, econtext) &&
		!may_raise_now(context))
		return;

	caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	datum = ExecEvalExpr(step->state, econtext, &value.is_null);
	if (!value.is_null)
	{
		value.cell = untoasted_cell(type, datum);
		MemoryContextSwitchTo(econtext->ecxt_per_query_memory);
		value.cell = cell_copy(type, value.cell);
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);

	if (!step->value.is_null && cell_is_reference(type, step->value.cell))
		pfree(unconstify(char *, cell_pointer(step->value.cell)));
	step->value = value;
	step->computed = true;
	step->generation = context->generation;
}

const Scalar *
scalar_value(VecExpr *base)
{
	ScalarStep *step = (ScalarStep *) base;

	Assert(base->is_scalar);
	if (step->state != NULL &&
		(!step->computed || step->generation != base->context->generation))
		compute_scalar(step);
	return &step->value;
}

const Scalar *
known_scalar_value(VecExpr *base)
{
	ScalarStep *step = (ScalarStep *) base;

	return base->is_scalar &&
				   (step->state == NULL ||
					(step->computed && step->generation == base->context->generation))
			   ? &step->value
			   : NULL;
}

static Vector
eval_scalar(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	Scalar value = *scalar_value(step);
	Cell *cells = out->cells;

	if (value.is_null)
		return (Vector){cells, memset(out->nulls, true, rows.count)};
	for (int i = 0; i < rows.count; i++)
		cells[i] = value.cell;
	return (Vector){cells, NULL};
}

VecExpr *
compile_scalar(Expr *expr, VecContext *context)
{
	ScalarStep *step = step_create(sizeof(ScalarStep), expr, context);

	step->base.eval = eval_scalar;
	step->base.is_scalar = true;
	step->value.is_null = true;
	if (!IsA(expr, Const))
	{
		step->state = evaluator_prepare(expr, context);
		step->can_raise = expr_can_raise((Node *) expr);
	}
	else if (!((Const *) expr)->constisnull)
		step->value = (Scalar){
			untoasted_cell(step->base.type, ((Const *) expr)->constvalue), false};
	return &step->base;
}
