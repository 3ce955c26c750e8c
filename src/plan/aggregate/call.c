/*
 * call.c
 *	  Aggregate calls as AccelAggregate computes them, in one phase or several.
 *
 * The phases of an aggregate with a kernel exchange ordinary values: a count is the sum
 * of partial counts, and an average the sum of partial sums over that of counts.  Any
 * other exchanges its transition state, as in stock.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/equality.h"
#include "expr/expr.h"
#include "expr/magnitude.h"
#include "expr/make_expr.h"
#include "plan/aggregate/call.h"
#include "rows/transition.h"

typedef struct KnownAggregate
{
	Oid function;
	AggKind kind;
} KnownAggregate;

/* clang-format off */
#define FOR_EXACT_TYPES(name, kind) \
	{F_##name##_INT2, kind}, {F_##name##_INT4, kind}, {F_##name##_INT8, kind}, \
	{F_##name##_NUMERIC, kind}
#define FOR_SUMMED_TYPES(name, kind) \
	FOR_EXACT_TYPES(name, kind), \
	{F_##name##_FLOAT4, kind}, {F_##name##_FLOAT8, kind}, {F_##name##_INTERVAL, kind}
#define FOR_ORDERED_TYPES(name, kind) \
	FOR_SUMMED_TYPES(name, kind), \
	{F_##name##_ANYARRAY, kind}, {F_##name##_ANYENUM, kind}, {F_##name##_BPCHAR, kind}, \
	{F_##name##_DATE, kind}, {F_##name##_INET, kind}, {F_##name##_MONEY, kind}, \
	{F_##name##_OID, kind}, {F_##name##_PG_LSN, kind}, {F_##name##_TEXT, kind}, \
	{F_##name##_TID, kind}, {F_##name##_TIME, kind}, {F_##name##_TIMESTAMP, kind}, \
	{F_##name##_TIMESTAMPTZ, kind}, {F_##name##_TIMETZ, kind}, {F_##name##_XID8, kind}

static const KnownAggregate known_aggregates[] = {
	{F_COUNT_, AGG_COUNT},
	{F_COUNT_ANY, AGG_COUNT},
	FOR_SUMMED_TYPES(SUM, AGG_SUM),
	FOR_SUMMED_TYPES(AVG, AGG_AVG),
	FOR_ORDERED_TYPES(MIN, AGG_MIN),
	FOR_ORDERED_TYPES(MAX, AGG_MAX),
	{F_BOOL_AND, AGG_MIN},
	{F_EVERY, AGG_MIN},
	{F_BOOL_OR, AGG_MAX},
	FOR_EXACT_TYPES(VAR_POP, AGG_VAR_POP),
	FOR_EXACT_TYPES(VAR_SAMP, AGG_VAR_SAMP),
	FOR_EXACT_TYPES(VARIANCE, AGG_VAR_SAMP),
	FOR_EXACT_TYPES(STDDEV_POP, AGG_STDDEV_POP),
	FOR_EXACT_TYPES(STDDEV_SAMP, AGG_STDDEV_SAMP),
	FOR_EXACT_TYPES(STDDEV, AGG_STDDEV_SAMP),
};
/* clang-format on */

static AggKind
kind_of(Oid function)
{
	for (Size i = 0; i < lengthof(known_aggregates); i++)
	{
		if (known_aggregates[i].function == function)
			return known_aggregates[i].kind;
	}
	return AGG_CATALOG;
}

static Expr *
call_of(Oid function, List *args)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), args, InvalidOid,
								 InvalidOid, COERCE_IMPLICIT_CAST);
}

/* NULL if it might overflow, or the value must not be computed twice. */
static Expr *
square_of(Expr *value, Oid type)
{
	Expr *square;

	if (contain_subplans((Node *) value))
		return NULL;
	if (type == INT2OID || type == INT4OID)
	{
		value = call_of(type == INT2OID ? F_INT8_INT2 : F_INT8_INT4, list_make1(value));
		return call_of(F_INT8MUL, list_make2(value, value));
	}
	if (type == INT8OID)
		value = call_of(F_NUMERIC_INT8, list_make1(value));
	square = call_of(F_NUMERIC_MUL, list_make2(value, value));
	return numeric_is_bounded((Node *) square) ? square : NULL;
}

/* Stock adds distinct floats in sorted order, which rounding makes visible. */
static bool
can_group_by_value(const AggCall *call, Oid type)
{
	return has_one_total(call->kind) && call->distinct->hashable &&
		   key_can_be_hashed(call->distinct->eqop, type,
							 exprCollation(linitial(call->args))) &&
		   (call->kind == AGG_COUNT || type_orders_as_integer(type));
}

AggCall
describe_catalog_call(Aggref *aggref)
{
	AggCall call = {AGG_CATALOG, list_copy(aggref->aggdirectargs), aggref};
	ListCell *cell;

	foreach(cell, aggref->args)
	{
		Expr *value = lfirst_node(TargetEntry, cell)->expr;

		if (aggref->aggfilter != NULL && expr_can_raise((Node *) value))
			value = expr_if(aggref->aggfilter, value);
		call.args = lappend(call.args, value);
	}
	if (aggref->aggfilter != NULL)
		call.args = lappend(call.args, aggref->aggfilter);
	return call;
}

AggCall
describe_agg_call(Aggref *aggref)
{
	AggCall call = {kind_of(aggref->aggfnoid), get_tlist_exprs(aggref->args, true),
					aggref, aggref->aggdistinct ? linitial(aggref->aggdistinct) : NULL};
	Expr *value = call.args ? linitial(call.args) : NULL;
	Oid type = value ? getBaseType(exprType((Node *) value)) : InvalidOid;
	ListCell *cell;

	if (call.kind == AGG_CATALOG || aggref->aggorder != NIL ||
		(call.distinct != NULL && !can_group_by_value(&call, type)))
		return describe_catalog_call(aggref);
	if (!has_one_total(call.kind) &&
		llast(call.args = lappend(call.args, square_of(value, type))) == NULL)
		return describe_catalog_call(aggref);

	if (call.kind == AGG_AVG && type == FLOAT4OID)
		call.args = list_make1(call_of(F_FLOAT8_FLOAT4, call.args));
	if (aggref->aggfilter != NULL && call.args == NIL)
		call.args = list_make1(makeBoolConst(true, false));
	foreach(cell, aggref->aggfilter ? call.args : NIL)
		lfirst(cell) = expr_if(aggref->aggfilter, lfirst(cell));
	return call;
}

bool
call_can_be_split(PlannerInfo *root, const AggCall *call)
{
	return has_kernel(call->kind) ||
		   (has_combine_function(call->label) &&
			(call->label->aggtranstype != INTERNALOID || has_small_state(call->label) ||
			 !root->hasNonSerialAggs));
}

static bool
is_commutative(const AggCall *call)
{
	return has_kernel(call->kind) || (call->label->aggfnoid < FirstGenbkiObjectId &&
									  has_small_state(call->label));
}

bool
call_depends_on_order(const AggCall *call)
{
	Oid type = call->label->aggtype;

	return !is_commutative(call) || (call->kind != AGG_MIN && call->kind != AGG_MAX &&
									 (type == FLOAT4OID || type == FLOAT8OID));
}

bool
call_shows_order(const AggCall *call)
{
	return !is_commutative(call) && call->label->aggorder == NIL &&
		   call->label->aggdistinct == NIL;
}

static Oid
sum_function(Oid type)
{
	switch (getBaseType(type))
	{
		case INT2OID:
			return F_SUM_INT2;
		case INT4OID:
			return F_SUM_INT4;
		case INT8OID:
			return F_SUM_INT8;
		case INTERVALOID:
			return F_SUM_INTERVAL;
		case NUMERICOID:
			return F_SUM_NUMERIC;
		default:
			return F_SUM_FLOAT8;
	}
}

/* Add the call to the first phase, and return its label. */
static Expr *
add_to_phase(List **phase, AggCall call)
{
	AggCall *added = palloc(sizeof(AggCall));
	ListCell *cell;

	foreach(cell, *phase)
	{
		if (equal(((AggCall *) lfirst(cell))->label, call.label))
			return (Expr *) call.label;
	}
	*added = call;
	*phase = lappend(*phase, added);
	return (Expr *) call.label;
}

static AggCall
first_phase_of(const AggCall *call, AggSplit mark)
{
	AggCall first = {call->kind, call->args, copyObject(call->label)};

	first.label->aggsplit = mark;
	first.label->aggno = -1;
	if (has_kernel(call->kind))
	{
		first.label->aggtransno = -1;
		first.label->aggtranstype = InvalidOid;
	}
	else
	{
		first.label->aggtype = partial_state_type(call->label);
		if (!type_is_collatable(first.label->aggtype))
			first.label->aggcollid = InvalidOid;
	}
	return first;
}

/* A sum or count of one of the call's arguments. */
static AggCall
part_of(const AggCall *call, AggKind kind, int argument, AggSplit mark)
{
	AggCall part = first_phase_of(call, mark);
	Expr *value = list_nth(call->args, argument);

	part.kind = kind;
	part.args = list_make1(value);
	part.label->aggfnoid =
		kind == AGG_SUM ? sum_function(exprType((Node *) value)) : F_COUNT_ANY;
	part.label->aggtype = get_func_rettype(part.label->aggfnoid);
	if (argument > 0)
	{
		part.label->args = tlist_of(part.args);
		part.label->aggargtypes = list_make1_oid(exprType((Node *) value));
	}
	return part;
}

/* Returns the arguments of the call that combines them. */
static List *
add_first_phases(List **phase, const AggCall *call, AggSplit mark)
{
	List *results = NIL;

	if (!has_kernel(call->kind) || (has_one_total(call->kind) && call->kind != AGG_AVG))
		return list_make1(add_to_phase(phase, first_phase_of(call, mark)));
	for (int i = 0; i < list_length(call->args); i++)
		results =
			lappend(results, add_to_phase(phase, part_of(call, AGG_SUM, i, mark)));
	return lappend(results, add_to_phase(phase, part_of(call, AGG_COUNT, 0, mark)));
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

		*combining = (AggCall){call->kind, call->args, call->label};
		second = lappend(second, combining);
		if (call->distinct != NULL)
			continue;
		combining->args = add_first_phases(&first, call, mark);
		if (call->kind == AGG_COUNT)
			combining->kind = AGG_SUM_OF_COUNTS;
		else if (call->kind == AGG_CATALOG)
			combining->kind = AGG_COMBINING;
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
