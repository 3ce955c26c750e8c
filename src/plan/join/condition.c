/*
 * condition.c
 *	  The conjuncts of a join that a hash table or a search can answer.
 *
 * A key replaces its conjunct.  A search (exec/join/search.c) does not: it needs only
 * comparisons that the filter implies.  So it can use what stands behind other
 * spellings, such as "hi IS NULL OR hi > x", the overlap of two ranges, or OVERLAPS.
 *
 * A search computes an operand for whole sides, where stock does so only for the pairs
 * that get that far.  An operand is "certain" if that can raise no new error.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/equality.h"
#include "expr/expr.h"
#include "expr/functions.h"
#include "expr/make_expr.h"
#include "expr/ordering.h"
#include "plan/force.h"
#include "plan/join/condition.h"
#include "settings.h"

/* Each arm is a table to build, and a lookup for every probe row. */
#define MAX_ARMS 8

#define BOTH_CERTAIN (1 << PROBE_SIDE | 1 << BUILD_SIDE)

/* A copy of a comparison between the sides with its probe operand first, or NULL. */
static OpExpr *
oriented(const OpExpr *comparison, JoinSides sides)
{
	OpExpr *result;
	int left;

	if (list_length(comparison->args) != 2)
		return NULL;
	left = sides.side_of(linitial(comparison->args), sides.context);
	if (left == NEITHER_SIDE ||
		sides.side_of(lsecond(comparison->args), sides.context) != 1 - left)
		return NULL;
	result = (OpExpr *) make_opclause(
		left == PROBE_SIDE ? comparison->opno : get_commutator(comparison->opno),
		BOOLOID, false, list_nth(comparison->args, left),
		list_nth(comparison->args, 1 - left), InvalidOid, comparison->inputcollid);
	if (!OidIsValid(result->opno))
		return NULL;
	set_opfuncid(result);
	return result;
}

/* A null key matches nothing here, but may under an operator that is not strict. */
static OpExpr *
hashable(const OpExpr *comparison, JoinSides sides)
{
	OpExpr *equality = oriented(comparison, sides);

	return equality != NULL &&
				   op_hashjoinable(equality->opno,
								   exprType(linitial(equality->args))) &&
				   op_strict(equality->opno) && comparison_can_be_hashed(equality)
			   ? equality
			   : NULL;
}

OpExpr *
as_equality(Node *conjunct, JoinSides sides)
{
	return is_opclause(conjunct) ? hashable((OpExpr *) conjunct, sides) : NULL;
}

static bool
tests_for_null(Node *test, Expr *value)
{
	return IsA(test, NullTest) && ((NullTest *) test)->nulltesttype == IS_NULL &&
		   !((NullTest *) test)->argisrow &&
		   equal(without_relabeling(((NullTest *) test)->arg),
				 without_relabeling(value));
}

static bool
tests_both_for_null(Node *test, const OpExpr *equality)
{
	List *tests = is_andclause(test) ? ((BoolExpr *) test)->args : NIL;

	for (int i = 0; i < 2 && list_length(tests) == 2; i++)
	{
		if (tests_for_null(list_nth(tests, i), linitial(equality->args)) &&
			tests_for_null(list_nth(tests, 1 - i), lsecond(equality->args)))
			return true;
	}
	return false;
}

OpExpr *
as_null_safe_equality(Node *conjunct, JoinSides sides)
{
	List *arms = is_orclause(conjunct) ? ((BoolExpr *) conjunct)->args : NIL;

	if (is_notclause(conjunct) && IsA(get_notclausearg(conjunct), DistinctExpr))
		return hashable((OpExpr *) get_notclausearg(conjunct), sides);
	for (int i = 0; i < 2 && list_length(arms) == 2; i++)
	{
		OpExpr *equality = as_equality(list_nth(arms, i), sides);

		if (equality != NULL && tests_both_for_null(list_nth(arms, 1 - i), equality))
			return equality;
	}
	return NULL;
}

OpExpr *
as_inequality(Node *conjunct, JoinSides sides)
{
	OpExpr *inequality =
		is_opclause(conjunct) ? oriented((OpExpr *) conjunct, sides) : NULL;
	Ordering ordering;

	return inequality != NULL && ordering_of(inequality, &ordering) ? inequality : NULL;
}

void
add_join_key(JoinCondition *on, const OpExpr *equality, bool is_null_safe)
{
	if (is_null_safe)
		on->null_safe = lappend_int(on->null_safe, list_length(on->operators));
	for (int side = 0; side < 2; side++)
		on->keys[side] = lappend(on->keys[side], list_nth(equality->args, side));
	on->operators = lappend_oid(on->operators, equality->opno);
	on->collations = lappend_oid(on->collations, equality->inputcollid);
}

static bool
is_certain(Node *expr, SearchRules rules)
{
	return !expr_can_raise(expr) || list_member(rules.computed, expr);
}

/* The bits of JoinSearch.certain, for operands that cannot fail on these arguments. */
static int
certainty_of(List *arguments, JoinSides sides, SearchRules rules)
{
	int certain = BOTH_CERTAIN;
	ListCell *cell;

	foreach(cell, arguments)
	{
		int side = sides.side_of(lfirst(cell), sides.context);

		if (!is_certain(lfirst(cell), rules))
			certain &= side == NEITHER_SIDE ? 0 : ~(1 << side);
	}
	return certain;
}

static bool
choose_arms(JoinSearch *search, Node *conjunct, JoinSides sides, SearchRules rules)
{
	List *arms = NIL;
	List *certain = NIL;
	ListCell *arm;
	ListCell *cell;

	if (!is_orclause(conjunct) || list_length(((BoolExpr *) conjunct)->args) > MAX_ARMS)
		return false;
	foreach(arm, ((BoolExpr *) conjunct)->args)
	{
		List *equalities = NIL;

		foreach(cell, make_ands_implicit(lfirst(arm)))
		{
			OpExpr *equality = as_equality(lfirst(cell), sides);

			if (equality == NULL)
				continue;
			equalities = lappend(equalities, equality);
			certain = lappend_int(certain, certainty_of(equality->args, sides, rules));
		}
		if (equalities == NIL)
			return false;
		arms = lappend(arms, equalities);
	}
	search->arms = arms;
	search->certain = certain;
	return true;
}

/* "low <= high", where both are of the type and in its default order. */
static Node *
at_most(Expr *low, Expr *high, Oid type, Oid collation)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);

	return (Node *) make_opclause(
		get_opfamily_member(entry->btree_opf, entry->btree_opintype,
							entry->btree_opintype, BTLessEqualStrategyNumber),
		BOOLOID, false, low, high, InvalidOid, collation);
}

static Expr *
call_on(Oid function, Expr *arg, Oid type, Oid collation)
{
	return (Expr *) makeFuncExpr(function, type, list_make1(arg), collation, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* The greatest or least value of a type that is stored as an integer; else NULL. */
static Expr *
extreme_value(Oid type, bool greatest)
{
	if (type == INT4OID || type == DATEOID)
		return (Expr *) makeConst(type, -1, InvalidOid, sizeof(int32),
								  Int32GetDatum(greatest ? PG_INT32_MAX : PG_INT32_MIN),
								  false, true);
	if (type == INT8OID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		return (Expr *) makeConst(type, -1, InvalidOid, sizeof(int64),
								  Int64GetDatum(greatest ? PG_INT64_MAX : PG_INT64_MIN),
								  false, FLOAT8PASSBYVAL);
	return NULL;
}

/*
 * A value that stands for a range is both of its ends.  An end that is NULL passes
 * every bound, as an infinite one must.  So what matches nothing gets ends that enclose
 * nothing: that is a NULL, and an empty range unless it is the contained one.
 */
static Expr *
end_of(Expr *value, bool is_lower, bool is_contained, const TypeCacheEntry *range)
{
	Oid type = range->rngelemtype->type_id;
	Expr *never = extreme_value(type, is_lower);
	Expr *may_match = is_not_null(value);
	Expr *end = value;
	CaseExpr *result;

	if (getBaseType(exprType((Node *) value)) == range->type_id)
	{
		end = call_on(is_lower ? F_LOWER_ANYRANGE : F_UPPER_ANYRANGE, value, type,
					  range->rng_collation);
		if (!is_contained)
			may_match =
				make_notclause(call_on(F_ISEMPTY_ANYRANGE, value, BOOLOID, InvalidOid));
	}
	if (never == NULL || exprType((Node *) end) != type)
		return end;
	result = (CaseExpr *) expr_if(may_match, end);
	result->defresult = never;
	return (Expr *) result;
}

/* Two ranges, or a range and a value, that have something in common. */
static List *
bounds_of_ranges(const CallSite *call, Node *a_range)
{
	TypeCacheEntry *range =
		lookup_type_cache(getBaseType(exprType(a_range)), TYPECACHE_RANGE_INFO);
	Oid type = range->rngelemtype->type_id;
	int contained = call->function == F_RANGE_CONTAINS		 ? 1
					: call->function == F_RANGE_CONTAINED_BY ? 0
															 : -1;
	List *bounds = NIL;

	if (range->rng_cmp_proc_finfo.fn_oid !=
		lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc)
		return NIL;

	/* An empty range contains another, whose ends are NULL and so pass. */
	for (int i = 0; i < 2; i++)
		bounds = lappend(bounds, at_most(end_of(list_nth(call->args, i), true,
												i == contained, range),
										 end_of(list_nth(call->args, 1 - i), false,
												1 - i == contained, range),
										 type, range->rng_collation));
	return bounds;
}

static Expr *
extreme_of(MinMaxOp op, List *args, int first)
{
	MinMaxExpr *extreme = makeNode(MinMaxExpr);

	extreme->op = op;
	extreme->args = list_make2(list_nth(args, first), list_nth(args, first + 1));
	extreme->minmaxtype = exprType(linitial(args));
	extreme->location = -1;
	return (Expr *) extreme;
}

/* OVERLAPS takes the ends of a period in either order, and one of them may be NULL. */
static List *
bounds_of_periods(List *args)
{
	List *bounds = NIL;

	for (int first = 0; first <= 2; first += 2)
		bounds = lappend(bounds, at_most(extreme_of(IS_LEAST, args, first),
										 extreme_of(IS_GREATEST, args, 2 - first),
										 exprType(linitial(args)), InvalidOid));
	return bounds;
}

/* The inequality of "a < b OR a IS NULL OR b IS NULL", with either test or both. */
static List *
bounds_unless_null(List *arms)
{
	ListCell *arm;
	ListCell *cell;

	foreach(arm, arms)
	{
		List *args = is_opclause(lfirst(arm)) ? ((OpExpr *) lfirst(arm))->args : NIL;
		int ntests = 0;

		foreach(cell, list_length(args) == 2 ? arms : NIL)
			ntests += tests_for_null(lfirst(cell), linitial(args)) ||
					  tests_for_null(lfirst(cell), lsecond(args));
		if (ntests == list_length(arms) - 1)
			return list_make1(lfirst(arm));
	}
	return NIL;
}

/*
 * Inequalities that are not false where the conjunct is true.  Their operands can fail
 * only where *arguments do.
 */
static List *
implied_bounds(Node *conjunct, List **arguments)
{
	CallSite call;
	List *bounds;

	if (is_orclause(conjunct))
	{
		bounds = bounds_unless_null(((BoolExpr *) conjunct)->args);
		*arguments = bounds ? linitial_node(OpExpr, bounds)->args : NIL;
		return bounds;
	}
	if ((!is_opclause(conjunct) && !is_funcclause(conjunct)) ||
		!call_site_of(conjunct, &call))
		return NIL;
	*arguments = call.args;
	switch (call.function)
	{
		case F_RANGE_OVERLAPS:
		case F_RANGE_CONTAINS:
		case F_RANGE_CONTAINED_BY:
		case F_RANGE_CONTAINS_ELEM:
			return bounds_of_ranges(&call, linitial(call.args));
		case F_ELEM_CONTAINED_BY_RANGE:
			return bounds_of_ranges(&call, lsecond(call.args));
		case F_OVERLAPS_TIME_TIME_TIME_TIME:
		case F_OVERLAPS_TIMESTAMP_TIMESTAMP_TIMESTAMP_TIMESTAMP:
		case F_OVERLAPS_TIMESTAMPTZ_TIMESTAMPTZ_TIMESTAMPTZ_TIMESTAMPTZ:
			return bounds_of_periods(call.args);
		default:
			return NIL;
	}
}

/* A bound that the filter offers. */
typedef struct Offer
{
	OpExpr *inequality;
	int conjunct;
	bool is_exact; /* it is the conjunct; else a NULL passes it */
	int certain;
} Offer;

static List *
offers_of(List *filter, JoinSides sides, SearchRules rules)
{
	List *offers = NIL;
	ListCell *conjunct;
	ListCell *cell;

	foreach(conjunct, filter)
	{
		OpExpr *exact = as_inequality(lfirst(conjunct), sides);
		List *arguments = exact ? exact->args : NIL;

		foreach(cell, exact ? list_make1(exact)
							: implied_bounds(lfirst(conjunct), &arguments))
		{
			Offer offer = {as_inequality(lfirst(cell), sides),
						   foreach_current_index(conjunct), exact != NULL,
						   certainty_of(arguments, sides, rules)};

			if (offer.inequality != NULL)
				offers = lappend(offers,
								 memcpy(palloc(sizeof(Offer)), &offer, sizeof(Offer)));
		}
	}
	return offers;
}

static bool
left_is_less(const Offer *offer)
{
	Ordering ordering = {0};

	return ordering_of(offer->inequality, &ordering) && ordering.left_is_less;
}

/*
 * The first two that bound from either end, which enclose the fewest rows; else the
 * first.
 */
static List *
best_offers(List *offers)
{
	ListCell *cell;

	foreach(cell, offers)
	{
		if (left_is_less(lfirst(cell)) != left_is_less(linitial(offers)))
			return list_make2(linitial(offers), lfirst(cell));
	}
	return list_truncate(offers, 2);
}

static void
choose_bounds(JoinSearch *search, List *filter, JoinSides sides, SearchRules rules)
{
	bool follows_filter = true;
	ListCell *cell;

	foreach(cell, best_offers(offers_of(filter, sides, rules)))
	{
		Offer *offer = lfirst(cell);

		/* A probe row that has come this far has a pair that stock brings here too. */
		follows_filter &=
			offer->is_exact && offer->conjunct == foreach_current_index(cell);
		if (follows_filter && rules.matched_once != BUILD_SIDE)
			offer->certain |= 1 << PROBE_SIDE;
		search->certain = lappend_int(search->certain, offer->certain);
		search->bounds = lappend(
			search->bounds, offer->is_exact
								? (Expr *) offer->inequality
								: truth_test((Expr *) offer->inequality, IS_NOT_FALSE));
	}
}

/*
 * A search tries a row's pairs in another order, and so some that lie beyond stock's
 * first match.  That is harmless if all that can fail is the same for all of the row's
 * pairs.
 */
static bool
order_of_pairs_matters(List *filter, JoinSides sides, int side)
{
	ListCell *cell;

	foreach(cell, filter)
	{
		OpExpr *inequality = as_inequality(lfirst(cell), sides);

		if (expr_can_raise(inequality ? list_nth(inequality->args, 1 - side)
									  : lfirst(cell)))
			return true;
	}
	return false;
}

void
choose_search(JoinSearch *search, List *filter, JoinSides sides, SearchRules rules)
{
	ListCell *cell;

	/* The operands are compiled a second time. */
	if (contain_subplans((Node *) filter) ||
		(rules.matched_once != NEITHER_SIDE &&
		 order_of_pairs_matters(filter, sides, rules.matched_once)))
		return;
	search->is_eager = pays_off(false);
	foreach(cell, accel_settings.enable_or_join ? filter : NIL)
	{
		if (choose_arms(search, lfirst(cell), sides, rules))
			return;
	}
	if (accel_settings.enable_range_join)
		choose_bounds(search, filter, sides, rules);
}

int
count_certain_comparisons(const JoinSearch *search)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, search->certain)
		count += lfirst_int(cell) == BOTH_CERTAIN;
	return count;
}
