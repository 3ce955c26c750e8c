/*
 * extreme.c
 *	  LEAST and GREATEST, for types whose comparison has a kernel.
 *
 * Every operand is evaluated for all rows, as PostgreSQL does.  Each then challenges
 * the best value so far, in a comparison that reads the two as the columns of a batch.
 * Of equal values the first stays.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/typcache.h"

#include "expr/make_expr.h"
#include "expr/step.h"

typedef struct ExtremeStep
{
	VecExpr base;
	List *operands;
	VecExpr *is_beaten;
} ExtremeStep;

typedef struct Contest
{
	Batch batch;
	Vector columns[2]; /* the best so far, and its challenger */
} Contest;

static Vector
fetch_contestant(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	return vector_gather(((Contest *) batch)->columns[column], rows, out);
}

static Vector
eval_extreme(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	ExtremeStep *step = (ExtremeStep *) base;
	VecContext *context = base->context;
	VectorBuffer *values = buffer_borrow(context->pool);
	VectorBuffer *verdicts = buffer_borrow(context->pool);
	Contest contest = {{rows.count, fetch_contestant},
					   {vector_of_nulls(rows.count, out)}};
	bool *beaten = memset(buffer_flags(verdicts), false, rows.count);
	ListCell *lc;

	foreach(lc, step->operands)
	{
		Vector challenger = contest.columns[1] =
			vexpr_eval(lfirst(lc), batch, rows, values);

		if (!context->gave_up && foreach_current_index(lc) > 0)
			vexpr_test(step->is_beaten, &contest.batch, first_rows(rows.count),
					   verdicts);
		if (context->gave_up)
			break;
		for (int i = 0; i < rows.count; i++)
		{
			out->cells[i] =
				(beaten[i] | out->nulls[i]) ? challenger.cells[i] : out->cells[i];
			out->nulls[i] &= vector_is_null(challenger, i);
		}
		contest.columns[0].nulls =
			memchr(out->nulls, true, rows.count) ? out->nulls : NULL;
	}
	buffer_return(context->pool, verdicts);
	buffer_return(context->pool, values);
	return contest.columns[0];
}

/* NULL if the type has no order. */
static Expr *
beaten_condition(const MinMaxExpr *node)
{
	TypeCacheEntry *type =
		lookup_type_cache(node->minmaxtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid opno = node->op == IS_LEAST ? type->gt_opr : type->lt_opr;

	if (!OidIsValid(opno))
		return NULL;
	return make_opclause(opno, BOOLOID, false, column_var(0, (Expr *) node),
						 column_var(1, (Expr *) node), InvalidOid, node->inputcollid);
}

bool
accepts_extreme(Expr *expr)
{
	Node *condition = (Node *) beaten_condition(castNode(MinMaxExpr, expr));

	return condition != NULL && !expr_lacks_kernel(condition) &&
		   !expr_can_raise(condition);
}

VecExpr *
compile_extreme(Expr *expr, VecContext *context)
{
	MinMaxExpr *node = castNode(MinMaxExpr, expr);
	ExtremeStep *step = step_create(sizeof(ExtremeStep), expr, context);
	ListCell *lc;

	step->base.eval = eval_extreme;
	foreach(lc, node->args)
		step->operands = lappend(step->operands, vexpr_compile(lfirst(lc), context));
	step->is_beaten = compile_implied_call(beaten_condition(node), context);
	return &step->base;
}
