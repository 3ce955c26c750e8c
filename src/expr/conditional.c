/*
 * conditional.c
 *	  CASE and COALESCE.
 *
 * Each arm is evaluated for the rows that take it, and its values are scattered
 * to their positions.  The subject of "CASE subject WHEN ..." is computed once
 * and shown to the conditions as one more column.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "expr/make_expr.h"
#include "expr/step.h"
#include "kernel/gather.h"

typedef struct CaseStep
{
	VecExpr base;
	VecExpr *subject; /* or NULL */
	List *conditions;
	List *results;
	VecExpr *otherwise;
} CaseStep;

typedef struct CoalesceStep
{
	VecExpr base;
	List *operands;
} CoalesceStep;

/* Evaluate an arm for some rows, and put its values into "out" as well. */
static Vector
eval_arm(VecExpr *arm, Batch *batch, const Subset *subset, VectorBuffer *buffer,
		 VectorBuffer *out)
{
	Vector values = vexpr_eval(arm, batch, subset->rows, buffer);

	if (arm->context->gave_up)
		return (Vector){buffer->cells, NULL};
	scatter_cells(values.cells, subset->positions, out->cells, sizeof(Cell));
	return values;
}

/* Returns whether any of the values is null. */
static bool
eval_final_arm(VecExpr *arm, Batch *batch, const Subset *subset, VectorBuffer *buffer,
			   VectorBuffer *out)
{
	const bool *nulls;

	if (subset->rows.count == 0 || arm->context->gave_up)
		return false;
	nulls = eval_arm(arm, batch, subset, buffer, out).nulls;
	if (nulls != NULL)
		scatter_flags(nulls, subset->positions, out->nulls);
	return nulls != NULL;
}

static Vector
eval_arms(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	CaseStep *step = (CaseStep *) base;
	VecContext *context = base->context;
	Subset undecided = subset_begin(context->pool, rows);
	Subset taken = subset_begin(context->pool, rows);
	VectorBuffer *buffer = buffer_borrow(context->pool);
	bool any_null = false;
	ListCell *condition;
	ListCell *result;

	memset(out->nulls, false, rows.count);
	forboth(condition, step->conditions, result, step->results)
	{
		Truth truth = vexpr_test(lfirst(condition), batch, undecided.rows, buffer);

		if (context->gave_up)
			break;
		subset_select(&undecided, truth.flags, true, &taken);
		subset_select(&undecided, truth.flags, false, &undecided);
		any_null |= eval_final_arm(lfirst(result), batch, &taken, buffer, out);
		if (undecided.rows.count == 0 || context->gave_up)
			break;
	}
	any_null |= eval_final_arm(step->otherwise, batch, &undecided, buffer, out);

	buffer_return(context->pool, buffer);
	buffer_return(context->pool, taken.buffer);
	buffer_return(context->pool, undecided.buffer);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

static Vector
eval_subject_and_arms(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	BufferPool *pool = base->context->pool;
	VectorBuffer *buffer = buffer_borrow(pool);
	Vector subject = vexpr_eval(((CaseStep *) base)->subject, batch, rows, buffer);
	BoundBatch bound = bind_column(pool, batch, rows, SUBJECT_COLUMN, subject);
	Vector result = {out->cells, NULL};

	if (!base->context->gave_up)
		result = eval_arms(base, &bound.batch, first_rows(rows.count), out);
	buffer_return(pool, buffer);
	return result;
}

/*
 * Other kinds of node use CaseTestExpr for purposes of their own.  This looks for
 * one that lies below anything but calls and casts, and so might not stand for the
 * subject of our CASE.
 */
static bool
has_foreign_placeholder(Node *node, void *inside_other)
{
	if (node == NULL)
		return false;
	if (IsA(node, CaseTestExpr))
		return inside_other != NULL;
	if (!IsA(node, OpExpr) && !IsA(node, FuncExpr) && !IsA(node, RelabelType) &&
		!IsA(node, List))
		inside_other = node;
	return expression_tree_walker(node, has_foreign_placeholder, inside_other);
}

static Node *
replace_placeholder(Node *node, void *unused)
{
	if (node != NULL && IsA(node, CaseTestExpr))
		return (Node *) column_var(SUBJECT_COLUMN, (Expr *) node);
	return expression_tree_mutator(node, replace_placeholder, unused);
}

bool
accepts_case(Expr *expr)
{
	CaseExpr *node = castNode(CaseExpr, expr);
	ListCell *lc;

	if (node->arg == NULL)
		return true;
	foreach(lc, node->args)
	{
		if (has_foreign_placeholder((Node *) lfirst_node(CaseWhen, lc)->expr, NULL))
			return false;
	}
	return true;
}

VecExpr *
compile_case(Expr *expr, VecContext *context)
{
	CaseExpr *node = castNode(CaseExpr, expr);
	CaseStep *step = step_create(sizeof(CaseStep), expr, context);
	ListCell *lc;

	step->base.eval = node->arg != NULL ? eval_subject_and_arms : eval_arms;
	if (node->arg != NULL)
		step->subject = vexpr_compile(node->arg, context);
	foreach(lc, node->args)
	{
		CaseWhen *arm = lfirst_node(CaseWhen, lc);
		Expr *condition = arm->expr;

		if (node->arg != NULL)
			condition = (Expr *) replace_placeholder((Node *) condition, NULL);
		step->conditions = lappend(step->conditions, vexpr_compile(condition, context));
		step->results = lappend(step->results, vexpr_compile(arm->result, context));
	}
	step->otherwise = vexpr_compile(node->defresult, context);
	return &step->base;
}

static Vector
eval_coalesce(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	BufferPool *pool = base->context->pool;
	Subset undecided = subset_begin(pool, rows);
	VectorBuffer *buffer = buffer_borrow(pool);
	Vector result = {out->cells, NULL};
	ListCell *lc;

	foreach(lc, ((CoalesceStep *) base)->operands)
	{
		const bool *nulls = eval_arm(lfirst(lc), batch, &undecided, buffer, out).nulls;

		if (nulls != NULL)
			subset_select(&undecided, nulls, true, &undecided);
		else
			undecided.rows.count = 0;
		if (undecided.rows.count == 0)
			break;
	}

	if (undecided.rows.count > 0)
		result.nulls = memset(out->nulls, false, rows.count);
	for (int i = 0; i < undecided.rows.count; i++)
		out->nulls[row_at(undecided.positions, i)] = true;
	buffer_return(pool, buffer);
	buffer_return(pool, undecided.buffer);
	return result;
}

VecExpr *
compile_coalesce(Expr *expr, VecContext *context)
{
	CoalesceStep *step = step_create(sizeof(CoalesceStep), expr, context);
	ListCell *lc;

	step->base.eval = eval_coalesce;
	foreach(lc, castNode(CoalesceExpr, expr)->args)
		step->operands = lappend(step->operands, vexpr_compile(lfirst(lc), context));
	return &step->base;
}
