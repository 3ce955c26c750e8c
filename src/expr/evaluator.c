/*
 * evaluator.c
 *	  Subexpressions that are left to PostgreSQL's evaluator, a row at a time.
 *
 * This is the step for any subtree that has no other.  It fetches the columns that
 * the subtree reads, for all its rows.  Then it stores each row in a virtual slot,
 * runs the ExprState, and copies the result out of the per-tuple memory.
 *
 * For that the subtree's Vars are renumbered as the columns of an inner tuple.
 * Our nodes have no inner plan, so ExecInitExpr assumes nothing about its slot.
 *
 * We cannot see which parts the evaluator will reach for a row, which has two
 * consequences.  If any part can raise an error, a speculative evaluation gives up
 * at once.  And a lazy column that can raise must not be fetched beforehand, so
 * its expression is put back into the subtree, under whatever guards it there.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "jit/jit.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "expr/step.h"

typedef struct Input
{
	Var *var; /* as the expression had it */
	ValueType type;
	VectorBuffer *buffer;
	DatumSpace space;
} Input;

typedef struct EvaluatorStep
{
	VecExpr base;
	ExprState *state;
	bool can_raise;
	List *inputs;
	Vector *values; /* of each input */
	RowByRow loop;
	TupleTableSlot *slot;
} EvaluatorStep;

/* Without JIT: an expression that runs once, or for few rows, never repays it. */
ExprState *
evaluator_prepare(Expr *expr, VecContext *context)
{
	EState *estate = context->parent->state;
	int jit_flags = estate->es_jit_flags;
	ExprState *state;

	estate->es_jit_flags = PGJIT_NONE;
	state = ExecInitExpr(expr, context->parent);
	estate->es_jit_flags = jit_flags;
	return state;
}

/* Counted from 1.  The input is added if it is new. */
static AttrNumber
input_number(EvaluatorStep *step, Var *var)
{
	Input *input;
	ListCell *lc;

	foreach(lc, step->inputs)
	{
		input = lfirst(lc);
		if (input->var->varattno == var->varattno &&
			input->var->vartype == var->vartype)
			return foreach_current_index(lc) + 1;
	}
	input = palloc0(sizeof(Input));
	input->var = var;
	input->type = value_type(var->vartype);
	step->inputs = lappend(step->inputs, input);
	return list_length(step->inputs);
}

static Node *
renumber_columns(Node *node, EvaluatorStep *step)
{
	if (node != NULL && IsA(node, Var))
	{
		Var *var = (Var *) node;

		return (Node *) makeVar(INNER_VAR, input_number(step, var), var->vartype,
								var->vartypmod, var->varcollid, 0);
	}
	return expression_tree_mutator(node, renumber_columns, step);
}

static Datum
evaluate_row(VecExpr *base, int i, bool *result_is_null)
{
	EvaluatorStep *step = (EvaluatorStep *) base;
	TupleTableSlot *slot = step->slot;
	ListCell *lc;

	ExecClearTuple(slot);
	foreach(lc, step->inputs)
	{
		Input *input = lfirst(lc);
		int column = foreach_current_index(lc);
		bool is_null = vector_is_null(step->values[column], i);

		slot->tts_isnull[column] = is_null;
		slot->tts_values[column] =
			is_null ? (Datum) 0
					: argument_from_cell(input->type, step->values[column].cells[i],
										 &input->space);
	}
	base->context->econtext->ecxt_innertuple = ExecStoreVirtualTuple(slot);
	return ExecEvalExpr(step->state, base->context->econtext, result_is_null);
}

static Vector
eval_rows(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	EvaluatorStep *step = (EvaluatorStep *) base;
	VecContext *context = base->context;
	Vector result = {out->cells, NULL};
	ListCell *lc;

	if (step->can_raise && !may_raise_now(context))
		return result;

	foreach(lc, step->inputs)
	{
		Input *input = lfirst(lc);

		input->buffer = buffer_borrow(context->pool);
		step->values[foreach_current_index(lc)] =
			batch_fetch(batch, input->var->varattno - 1, rows, input->buffer);
	}

	if (!context->gave_up &&
		compute_row_by_row(&step->loop, step->values, first_rows(rows.count), out))
		result.nulls = out->nulls;

	foreach(lc, step->inputs)
		buffer_return(context->pool, ((Input *) lfirst(lc))->buffer);
	return result;
}

/* The expression behind a Var, if that is a lazy column that can raise; else NULL. */
static Node *
risky_column(Node *node, const VecContext *context)
{
	int lazy;

	if (node == NULL || !IsA(node, Var))
		return NULL;

	/* The subject of a CASE is a column too, numbered beyond the lazy ones. */
	lazy = ((Var *) node)->varattno - 1 - context->first_lazy_column;
	if (lazy < 0 || lazy >= list_length(context->lazy_columns))
		return NULL;
	node = list_nth(context->lazy_columns, lazy);
	return expr_can_raise(node) ? node : NULL;
}

bool
reads_risky_column(Node *node, VecContext *context)
{
	return context->lazy_columns != NIL &&
		   (risky_column(node, context) != NULL ||
			expression_tree_walker(node, reads_risky_column, context));
}

/* Inputs are fetched for all rows, even those that a CASE keeps from reading them. */
static Node *
inline_risky_columns(Node *node, VecContext *context)
{
	Node *expr = risky_column(node, context);

	return expr ? expr : expression_tree_mutator(node, inline_risky_columns, context);
}

VecExpr *
compile_for_evaluator(Expr *expr, VecContext *context)
{
	EvaluatorStep *step = step_create(sizeof(EvaluatorStep), expr, context);
	TupleDesc columns;
	ValueType *types;
	ListCell *lc;

	if (context->lazy_columns != NIL)
		expr = (Expr *) inline_risky_columns((Node *) expr, context);
	step->base.eval = eval_rows;
	step->can_raise = expr_can_raise((Node *) expr);
	step->state =
		evaluator_prepare((Expr *) renumber_columns((Node *) expr, step), context);

	columns = CreateTemplateTupleDesc(list_length(step->inputs));
	types = palloc(sizeof(ValueType) * list_length(step->inputs));
	foreach(lc, step->inputs)
	{
		Var *var = ((Input *) lfirst(lc))->var;

		types[foreach_current_index(lc)] = ((Input *) lfirst(lc))->type;
		TupleDescInitEntry(columns, foreach_current_index(lc) + 1, NULL, var->vartype,
						   var->vartypmod, 0);
	}
	TupleDescFinalize(columns);
	step->slot = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	step->values = palloc(sizeof(Vector) * list_length(step->inputs));
	step->loop = (RowByRow){&step->base, evaluate_row, step->base.type};
	if (expr_can_be_remembered((Node *) expr))
		step->loop.memo = memo_create(list_length(step->inputs), types);
	return &step->base;
}
