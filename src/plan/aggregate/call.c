/*
 * call.c
 *	  Aggregate calls as AccelAggregate computes them, in one phase or several.
 *
 * Phases exchange ordinary values, not transition states: a count is the sum of
 * partial counts, and an average the sum of partial sums over that of counts.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/equality.h"
#include "expr/make_expr.h"
#include "plan/aggregate/call.h"

static bool
kind_of(Oid function, AggKind *kind)
{
	static const char *const names[] = {[AGG_COUNT] = "count",
										[AGG_SUM] = "sum",
										[AGG_AVG] = "avg",
										[AGG_MIN] = "min",
										[AGG_MAX] = "max"};
	char *name = function < FirstGenbkiObjectId ? get_func_name(function) : NULL;

	for (*kind = 0; name != NULL && *kind < lengthof(names); (*kind)++)
	{
		if (strcmp(name, names[*kind]) == 0)
			return true;
	}
	return false;
}

Refusal
describe_agg_call(Aggref *aggref, AggCall *call)
{
	Oid type;

	*call = (AggCall){.label = aggref};
	if (!kind_of(aggref->aggfnoid, &call->kind))
		return "it has an aggregate other than count, sum, avg, min and max";
	if (aggref->aggorder != NIL)
		return "an aggregate has an ORDER BY";

	if (aggref->args != NIL)
		call->value = linitial_node(TargetEntry, aggref->args)->expr;
	type = call->value ? getBaseType(exprType((Node *) call->value)) : InvalidOid;
	if ((call->kind == AGG_SUM || call->kind == AGG_AVG) && !type_is_summable(type))
		return "it sums a type other than integers, floats and numeric";
	if (aggref->aggdistinct != NIL)
		call->distinct = linitial(aggref->aggdistinct);

	/* Stock adds distinct floats in sorted order, which rounding makes visible. */
	if (call->distinct != NULL &&
		(!call->distinct->hashable ||
		 !key_can_be_hashed(call->distinct->eqop, type,
							exprCollation((Node *) call->value)) ||
		 (call->kind != AGG_COUNT && !type_orders_as_integer(type))))
		return "it has a DISTINCT aggregate of an unsupported type";

	if (call->kind == AGG_AVG && type == FLOAT4OID)
		call->value =
			(Expr *) makeFuncExpr(F_FLOAT8_FLOAT4, FLOAT8OID, list_make1(call->value),
								  InvalidOid, InvalidOid, COERCE_IMPLICIT_CAST);
	if (aggref->aggfilter != NULL)
		call->value =
			expr_if(aggref->aggfilter,
					call->value ? call->value : (Expr *) makeBoolConst(true, false));
	return NULL;
}

static void
label_as_sum(Aggref *label, Oid type)
{
	switch (getBaseType(type))
	{
		case INT2OID:
			label->aggfnoid = F_SUM_INT2;
			break;
		case INT4OID:
			label->aggfnoid = F_SUM_INT4;
			break;
		case INT8OID:
			label->aggfnoid = F_SUM_INT8;
			break;
		case NUMERICOID:
			label->aggfnoid = F_SUM_NUMERIC;
			break;
		default:
			label->aggfnoid = F_SUM_FLOAT8;
			break;
	}
	label->aggtype = get_func_rettype(label->aggfnoid);
}

/* Add "kind" of the call's value to the first phase, and return its label. */
static Expr *
first_phase(List **phase, const AggCall *call, AggKind kind, AggSplit mark)
{
	AggCall *first = palloc(sizeof(AggCall));
	ListCell *cell;

	*first = (AggCall){kind, call->value, NULL, copyObject(call->label)};
	first->label->aggsplit = mark;
	first->label->aggno = first->label->aggtransno = -1;
	first->label->aggtranstype = InvalidOid;
	if (call->kind == AGG_AVG && kind == AGG_SUM)
		label_as_sum(first->label, exprType((Node *) call->value));
	else if (call->kind == AGG_AVG)
	{
		first->label->aggfnoid = F_COUNT_ANY;
		first->label->aggtype = INT8OID;
	}

	foreach(cell, *phase)
	{
		if (equal(((AggCall *) lfirst(cell))->label, first->label))
			return (Expr *) first->label;
	}
	*phase = lappend(*phase, first);
	return (Expr *) first->label;
}

List *
split_agg_calls(List **calls, AggSplit mark)
{
	List *first = NIL;
	List *second = NIL;
	ListCell *cell;

	foreach(cell, *calls)
	{
		const AggCall *call = lfirst(cell);
		AggCall *combining = palloc(sizeof(AggCall));

		*combining = (AggCall){call->kind, call->value, NULL, call->label};
		second = lappend(second, combining);
		if (call->distinct != NULL)
			continue;

		if (call->kind == AGG_AVG)
		{
			combining->value = first_phase(&first, call, AGG_SUM, mark);
			combining->count = first_phase(&first, call, AGG_COUNT, mark);
		}
		else
			combining->value = first_phase(&first, call, call->kind, mark);
		if (call->kind == AGG_COUNT)
			combining->kind = AGG_SUM_OF_COUNTS;
	}
	*calls = second;
	return first;
}

const AggCall *
distinct_call(List *calls)
{
	ListCell *cell;

	foreach(cell, calls)
	{
		if (((AggCall *) lfirst(cell))->distinct != NULL)
			return lfirst(cell);
	}
	return NULL;
}
