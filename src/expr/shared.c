/*
 * shared.c
 *	  Computing a subexpression once for a row, however often it stands.
 *
 * All its occurrences compile to one step, which keeps its results by row until the
 * owner resets its memory.  A row's result is computed when the first occurrence is
 * reached for that row, so no guard is bypassed.
 *
 * A jsonb column that several kernels look into is shared in the same way, in order to
 * be detoasted once.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "expr/functions.h"
#include "expr/step.h"
#include "expr/subexpr.h"
#include "kernel/gather.h"

/* Finding repetitions takes quadratic time. */
#define MAX_CANDIDATES 256
#define MAX_SURVEYED 1024

/* Keeping a result costs about so much, in units of cpu_operator_cost. */
#define SHARING_COST 0.5

typedef struct SharedStep
{
	VecExpr base;
	Expr *expr;
	VecExpr *inner; /* NULL until the first occurrence is compiled */

	/* By row of the owner's source. */
	uint64 round;
	bool *known;
	Cell *cells;
	bool *nulls;
	bool any_null;
} SharedStep;

typedef struct Survey
{
	VecContext *context;
	List *seen;
	int nsurveyed;
} Survey;

static SharedStep *
find_shared(VecContext *context, Expr *expr)
{
	ListCell *lc;

	foreach(lc, context->shared_steps)
	{
		if (equal(((SharedStep *) lfirst(lc))->expr, expr))
			return lfirst(lc);
	}
	return NULL;
}

/* Returns whether it is shared. */
static bool
note_occurrence(Survey *survey, Expr *expr)
{
	VecContext *context = survey->context;
	SharedStep *step;

	if (!list_member(survey->seen, expr))
	{
		if (list_length(survey->seen) < MAX_CANDIDATES)
			survey->seen = lappend(survey->seen, expr);
		return false;
	}
	if (find_shared(context, expr) != NULL)
		return true;
	if (!expr_can_be_remembered((Node *) expr) ||
		(!IsA(expr, Var) && expr_batch_cost(NULL, (Node *) expr).per_tuple <=
								SHARING_COST * cpu_operator_cost))
		return false;
	step = step_create(sizeof(SharedStep), expr, context);
	step->expr = expr;
	context->shared_steps = lappend(context->shared_steps, step);
	return true;
}

static Expr *
survey_subexpression(Expr *expr, void *context)
{
	CallSite site;

	if (((Survey *) context)->nsurveyed++ >= MAX_SURVEYED ||
		expr_is_scalar((Node *) expr) || note_occurrence(context, expr))
		return expr;
	if (call_site_of((Node *) expr, &site) && site.args != NIL &&
		IsA(linitial(site.args), Var) && exprType(linitial(site.args)) == JSONBOID)
		note_occurrence(context, linitial(site.args));
	return NULL;
}

void
vexpr_find_repetitions(List *exprs, VecContext *context)
{
	Assert(context->shown != NULL);
	replace_subexpressions(exprs, survey_subexpression, &(Survey){context});
}

static void
detoast_values(SharedStep *step, Rows origins)
{
	VecContext *context = step->base.context;
	MemoryContext previous = MemoryContextSwitchTo(context->values);

	for (int k = 0; k < origins.count && !context->gave_up; k++)
	{
		RowId row = row_at(origins, k);
		struct varlena *value = (struct varlena *) cell_pointer(step->cells[row]);

		if (!step->nulls[row] &&
			(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)))
		{
			CHECK_FOR_INTERRUPTS();
			step->cells[row] = cell_from_pointer(detoast_attr(value));
			limit_kept_values(context);
		}
	}
	MemoryContextSwitchTo(previous);
}

static void
compute_unknown(SharedStep *step, Batch *batch, Rows rows, Rows origins)
{
	VecContext *context = step->base.context;
	VectorBuffer *lists = buffer_borrow(context->pool);
	VectorBuffer *buffer = buffer_borrow(context->pool);
	RowId *unknown_origins = (RowId *) lists->cells;
	int count = 0;

	for (int k = 0; k < rows.count; k++)
	{
		lists->ids[count] = row_at(rows, k);
		unknown_origins[count] = row_at(origins, k);
		count += !step->known[row_at(origins, k)];
	}
	if (count > 0)
	{
		Vector values =
			vexpr_eval(step->inner, batch,
					   count == rows.count ? rows : (Rows){lists->ids, count}, buffer);

		for (int k = 0; k < count && !context->gave_up; k++)
		{
			step->known[unknown_origins[k]] = true;
			step->cells[unknown_origins[k]] = values.cells[k];
			step->nulls[unknown_origins[k]] = vector_is_null(values, k);
		}
		step->any_null |= values.nulls != NULL;
		if (IsA(step->expr, Var))
			detoast_values(step, (Rows){unknown_origins, count});
	}
	buffer_return(context->pool, buffer);
	buffer_return(context->pool, lists);
}

static Vector
eval_shared(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	SharedStep *step = (SharedStep *) base;
	VecContext *context = base->context;
	Vector result = {out->cells};
	VectorBuffer *list;
	Rows origins;

	/* Some steps show their children a batch with other row numbers. */
	if (batch != context->shown)
		return vexpr_eval(step->inner, batch, rows, out);
	if (step->round != context->round)
	{
		memset(step->known, false, context->pool->batch_size);
		step->round = context->round;
		step->any_null = false;
	}
	list = buffer_borrow(context->pool);
	origins = rows_within(*context->origins, rows, list->ids);
	compute_unknown(step, batch, rows, origins);
	if (!context->gave_up)
		result = vector_gather(
			(Vector){step->cells, step->any_null ? step->nulls : NULL}, origins, out);
	buffer_return(context->pool, list);
	return result;
}

bool
call_has_shared_argument(Expr *expr, VecContext *context)
{
	CallSite site;
	ListCell *lc;

	if (!(IsA(expr, OpExpr) || IsA(expr, FuncExpr)) ||
		!call_site_of((Node *) expr, &site))
		return false;
	foreach(lc, site.args)
	{
		if (!IsA(lfirst(lc), Var) && find_shared(context, lfirst(lc)) != NULL)
			return true;
	}
	return false;
}

VecExpr *
step_behind_sharing(VecExpr *step)
{
	return step->eval == eval_shared ? ((SharedStep *) step)->inner : step;
}

VecExpr *
compile_shared(Expr *expr, VecContext *context)
{
	SharedStep *step = find_shared(context, expr);
	Bitmapset *above = context->coded_columns;
	int size = context->pool->batch_size + KERNEL_PADDING;

	if (step == NULL || step->inner != NULL)
		return (VecExpr *) step;
	context->coded_columns = NULL;
	step->inner = compile_unshared(expr, context);
	context->coded_columns = above;
	step->base.eval = eval_shared;
	step->known = palloc0(size);
	step->nulls = palloc0(size);
	step->cells = palloc0(sizeof(Cell) * size);
	return &step->base;
}
