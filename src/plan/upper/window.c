/*
 * window.c
 *	  AccelWindow in place of a WindowAgg.
 *
 * Stock computes a function's argument only for the rows that it asks for, and we
 * compute it for all.  So an argument must not be able to raise an error, unless it is
 * an aggregate's that stock would compute for every row too.
 *
 * A run condition ends stock's work on a partition early.  For us it is a filter, since
 * it never turns true again; and if it bounds a rank, the sort below drops the rest.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/aggregate/call.h"
#include "plan/force.h"
#include "plan/subquery/plan_tree.h"
#include "plan/upper/replace.h"
#include "settings.h"
#include "tree/risk.h"

/* Beyond this, stock's taking a row out of a sum beats our adding up the frame anew. */
#define MAX_REFOLDED_ROWS 64
#define MAX_SLOWLY_REFOLDED_ROWS 8

/* A numeric of up to so many digits is inline. */
#define INLINE_DIGITS 17

#define FRAME_REFUSAL "its frame has an EXCLUDE, or an offset other than constant ROWS"
#define RISK_REFUSAL "it would compute values ahead, which may raise an error"

typedef struct WindowFunction
{
	Oid function;
	WindowKind kind;
	int number; /* by which that of the argument is multiplied, if it has one */
	int number_argument; /* from 1, or 0 */
} WindowFunction;

static const WindowFunction window_functions[] = {
	{F_CUME_DIST_, WINDOW_CUME_DIST},
	{F_DENSE_RANK_, WINDOW_DENSE_RANK},
	{F_FIRST_VALUE, WINDOW_NTH_VALUE, 1},
	{F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE, WINDOW_SHIFTED, -1, 2},
	{F_LAG_ANYELEMENT, WINDOW_SHIFTED, -1},
	{F_LAG_ANYELEMENT_INT4, WINDOW_SHIFTED, -1, 2},
	{F_LAST_VALUE, WINDOW_LAST_VALUE},
	{F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE, WINDOW_SHIFTED, 1, 2},
	{F_LEAD_ANYELEMENT, WINDOW_SHIFTED, 1},
	{F_LEAD_ANYELEMENT_INT4, WINDOW_SHIFTED, 1, 2},
	{F_NTH_VALUE, WINDOW_NTH_VALUE, 1, 2},
	{F_NTILE, WINDOW_NTILE, 1, 1},
	{F_PERCENT_RANK_, WINDOW_PERCENT_RANK},
	{F_RANK_, WINDOW_RANK},
	{F_ROW_NUMBER, WINDOW_ROW_NUMBER},
};

typedef struct WindowPlan
{
	const UpperSite *site;
	WindowAgg *stock;
	WindowSpec *spec;
	List *functions; /* the distinct WindowFuncs */
	List *labels;
	bool has_all_frames; /* stock computes that of every row */
} WindowPlan;

/* False unless it is a constant that is not null, and far from overflowing. */
static bool
small_constant(Node *expr, int *value)
{
	const Const *constant = (Const *) expr;
	int64 wide;

	if (!IsA(constant, Const) || constant->constisnull ||
		(constant->consttype != INT4OID && constant->consttype != INT8OID))
		return false;
	wide = constant->consttype == INT4OID ? DatumGetInt32(constant->constvalue)
										  : DatumGetInt64(constant->constvalue);
	*value = (int) wide;
	return wide > -PG_INT32_MAX && wide < PG_INT32_MAX;
}

static bool
describe_bound(int options, bool is_end, Node *offset, FrameBound *bound)
{
	bool is_rows = (options & FRAMEOPTION_ROWS) != 0;

	if (options & (is_end ? FRAMEOPTION_END_UNBOUNDED_FOLLOWING
						  : FRAMEOPTION_START_UNBOUNDED_PRECEDING))
		bound->kind = BOUND_PARTITION;
	else
		bound->kind = is_rows ? BOUND_ROW : BOUND_PEERS;
	if (offset == NULL)
		return true;
	if (!is_rows || !small_constant(offset, &bound->offset) || bound->offset < 0)
		return false;
	if (options & (is_end ? FRAMEOPTION_END_OFFSET_PRECEDING
						  : FRAMEOPTION_START_OFFSET_PRECEDING))
		bound->offset = -bound->offset;
	return true;
}

static Refusal
add_keys(WindowSpec *spec, Plan *input, int count, const AttrNumber *columns,
		 const Oid *equalities, const Oid *collations)
{
	for (int i = 0; i < count; i++)
	{
		Oid ordering = get_ordering_op_for_equality_op(equalities[i], true);

		if (!OidIsValid(ordering))
			return "a key has no order";
		spec->keys = lappend(spec->keys, input_column(input, columns[i]));
		spec->operators = lappend_oid(spec->operators, ordering);
		spec->collations = lappend_oid(spec->collations, collations[i]);
	}
	return NULL;
}

static void
add_call(WindowPlan *plan, WindowKind kind, int number, List *arguments, void *label)
{
	plan->spec->kinds = lappend_int(plan->spec->kinds, kind);
	plan->spec->numbers = lappend_int(plan->spec->numbers, number);
	plan->spec->arguments =
		lappend(plan->spec->arguments, over_scan_tuple((Node *) arguments));
	plan->labels = lappend(plan->labels, label);
}

/* EXPLAIN can print a WindowFunc only within a WindowAgg, so labels are plain calls. */
static Refusal
add_function(WindowPlan *plan, WindowFunc *call)
{
	const WindowFunction *known = window_functions;
	List *arguments = list_copy(call->args);
	int factor = 1;

	if (has_null_treatment(call))
		return "it has IGNORE NULLS or RESPECT NULLS";
	while (known->function != call->winfnoid)
	{
		if (++known == window_functions + lengthof(window_functions))
			return "it has a window function that is not built in";
	}
	if (known->number_argument > 0)
	{
		if (!small_constant(list_nth(arguments, known->number_argument - 1), &factor) ||
			(factor <= 0 && known->kind != WINDOW_SHIFTED))
			return "an offset, or a number of buckets, is not a valid constant";
		arguments = list_delete_nth_cell(arguments, known->number_argument - 1);
	}
	if (expr_can_raise((Node *) arguments))
		return RISK_REFUSAL;
	add_call(plan, known->kind, known->number * factor, arguments,
			 makeFuncExpr(call->winfnoid, call->wintype, call->args, call->wincollid,
						  call->inputcollid, COERCE_EXPLICIT_CALL));
	return NULL;
}

static Aggref *
as_plain_aggregate(WindowFunc *call)
{
	Aggref *aggref = makeNode(Aggref);
	ListCell *cell;

	aggref->aggfnoid = call->winfnoid;
	aggref->aggtype = call->wintype;
	aggref->aggcollid = call->wincollid;
	aggref->inputcollid = call->inputcollid;
	aggref->args = tlist_of(call->args);
	aggref->aggfilter = call->aggfilter;
	aggref->aggstar = call->winstar;
	aggref->aggkind = AGGKIND_NORMAL;
	aggref->location = -1;
	foreach(cell, call->args)
		aggref->aggargtypes = lappend_oid(aggref->aggargtypes, exprType(lfirst(cell)));
	return aggref;
}

static bool
has_kernel_for_each(Node *value)
{
	int32 typmod = exprTypmod(value);
	Oid type = getBaseTypeAndTypmod(exprType(value), &typmod);

	if (type == NUMERICOID)
		return typmod >= 0 && (typmod - VARHDRSZ) >> 16 <= INLINE_DIGITS;
	return type != INTERVALOID;
}

static bool
slides_far(const WindowSpec *spec, Node *value)
{
	int most =
		has_kernel_for_each(value) ? MAX_REFOLDED_ROWS : MAX_SLOWLY_REFOLDED_ROWS;

	if (spec->start.kind == BOUND_PARTITION || spec->end.kind == BOUND_PEERS)
		return false;
	return spec->end.kind == BOUND_PARTITION ||
		   (int64) spec->end.offset - spec->start.offset >= most;
}

static Refusal
add_aggregate(WindowPlan *plan, WindowFunc *function)
{
	Aggref *aggref = as_plain_aggregate(function);
	AggCall call = describe_agg_call(aggref);

	if (!has_one_total(call.kind))
		return "it has an aggregate other than count, sum, avg, min, max, bool_and and bool_or";
	if (expr_can_raise((Node *) call.args)
			? !plan->has_all_frames || plan->spec->start.offset > 0 ||
				  plan->spec->end.offset < 0
			: !plan->has_all_frames && total_can_raise(call.kind, aggref))
		return RISK_REFUSAL;
	if (risks_time(function->args != NIL &&
				   slides_far(plan->spec, linitial(function->args))))
		return "its frame slides over too many rows";
	add_call(plan, WINDOW_AGGREGATE, call.kind, call.args, aggref);
	return NULL;
}

static bool
has_only_aggregates(List *functions)
{
	ListCell *cell;

	foreach(cell, functions)
	{
		if (!lfirst_node(WindowFunc, cell)->winagg)
			return false;
	}
	return functions != NIL;
}

static bool
find_functions(Node *node, List **found)
{
	if (node == NULL || !IsA(node, WindowFunc))
		return expression_tree_walker(node, find_functions, found);
	*found = list_append_unique(*found, node);
	return false;
}

static Refusal
describe_calls(WindowPlan *plan)
{
	Plan *stock = &plan->stock->plan;
	Node *filters = (Node *) list_make2(stock->qual, plan->stock->runCondition);
	Refusal refusal = NULL;
	ListCell *cell;

	/* Stock computes the target list before the filters, which read from it. */
	if (contain_volatile_functions((Node *) list_make2(plan->functions, filters)) ||
		contain_subplans((Node *) list_make2(plan->functions, filters)) ||
		((stock->qual != NIL || plan->stock->runCondition != NIL) &&
		 (contain_volatile_functions((Node *) stock->targetlist) ||
		  contain_subplans((Node *) stock->targetlist))))
		return VOLATILE_REFUSAL " or a subquery";
	foreach(cell, plan->functions)
	{
		WindowFunc *function = lfirst(cell);

		if (refusal == NULL)
			refusal = (function->winagg ? add_aggregate : add_function)(plan, function);
	}
	return refusal;
}

static Refusal
describe_window(WindowPlan *plan)
{
	WindowAgg *stock = plan->stock;
	WindowSpec *spec = plan->spec;
	Plan *input = outerPlan(stock);
	bool is_drained = plan->site->stop <= STOP_BY_CLIENT &&
					  (stock->runCondition == NIL || stock->partNumCols > 0);
	Refusal refusal;

	if (!pays_off(has_batches_below(plan->site, input)))
		return NO_BATCHES_REFUSAL;
	refusal = refuse_holding_rows(output_of(input), input->plan_width, true);
	if (refusal != NULL)
		return refusal;
	if ((stock->frameOptions & FRAMEOPTION_EXCLUSION) ||
		!describe_bound(stock->frameOptions, false, stock->startOffset, &spec->start) ||
		!describe_bound(stock->frameOptions, true, stock->endOffset, &spec->end))
		return FRAME_REFUSAL;

	find_functions((Node *) list_make2(stock->plan.targetlist, stock->plan.qual),
				   &plan->functions);

	/* Before its first row, stock reads all of the only partition. */
	if (stock->partNumCols == 0 && stock->ordNumCols == 0 &&
		stock->runCondition == NIL && spec->start.kind != BOUND_ROW &&
		spec->end.kind != BOUND_ROW)
		is_drained |= has_only_aggregates(plan->functions);
	if (!is_drained && !plan_allows_read_ahead(input))
		return RISK_REFUSAL;
	plan->has_all_frames = is_drained && stock->runCondition == NIL;

	spec->npartition_keys = stock->partNumCols;
	if ((refusal = add_keys(spec, input, stock->partNumCols, stock->partColIdx,
							stock->partOperators, stock->partCollations)) != NULL ||
		(refusal = add_keys(spec, input, stock->ordNumCols, stock->ordColIdx,
							stock->ordOperators, stock->ordCollations)) != NULL)
		return refusal;
	return describe_calls(plan);
}

/* A run condition's Vars have no relation, and number the target list. */
static Node *
read_results(Node *node, WindowPlan *plan)
{
	Plan *stock = &plan->stock->plan;
	int place = 0;

	if (node != NULL && IsA(node, Var) && ((Var *) node)->varno != OUTER_VAR)
		node = (Node *) list_nth_node(TargetEntry, stock->targetlist,
									  ((Var *) node)->varattno - 1)
				   ->expr;
	if (node == NULL || !IsA(node, WindowFunc))
		return expression_tree_mutator(node, read_results, plan);
	while (!equal(node, list_nth(plan->functions, place)))
		place++;
	return (Node *) column_var(list_length(outerPlan(stock)->targetlist) + place,
							   (Expr *) node);
}

/*
 * The greatest rank that a run condition lets through, if it says so plainly; else 0.
 */
static int
greatest_rank(OpExpr *condition, Node **rank)
{
	int bound;

	if (!IsA(condition, OpExpr) || !small_constant(lsecond(condition->args), &bound))
		return 0;
	*rank = linitial(condition->args);
	switch (condition->opfuncid)
	{
		case F_INT84LE:
		case F_INT8LE:
			return Max(0, bound);
		case F_INT84LT:
		case F_INT8LT:
			return Max(0, bound - 1);
		default:
			return 0;
	}
}

/* No function may depend on the rows after the last that is kept. */
static bool
limit_sort_below(WindowPlan *plan, List *run_conditions)
{
	static const QuotaUnit units[] = {[WINDOW_ROW_NUMBER] = QUOTA_ROWS,
									  [WINDOW_RANK] = QUOTA_ROWS_WITH_TIES,
									  [WINDOW_DENSE_RANK] = QUOTA_PEER_GROUPS};
	WindowAgg *stock = plan->stock;
	Node *rank = NULL;
	int count = greatest_rank(linitial(run_conditions), &rank);
	ListCell *cell;

	foreach(cell, plan->spec->kinds)
	{
		if (lfirst_int(cell) > WINDOW_DENSE_RANK)
			return false;
	}
	return count > 0 && IsA(rank, Var) &&
		   limit_sorted_groups(
			   outerPlan(stock), count,
			   units[list_nth_int(plan->spec->kinds,
								  ((Var *) rank)->varattno - 1 -
									  list_length(outerPlan(stock)->targetlist))],
			   (ColumnList){stock->partNumCols, stock->partColIdx},
			   (ColumnList){stock->ordNumCols, stock->ordColIdx});
}

Refusal
replace_window(const UpperSite *site, Plan **place)
{
	WindowAgg *stock = castNode(WindowAgg, *place);
	WindowPlan plan = {site, stock, make_spec(NODE_WINDOW)};
	Refusal refusal = describe_window(&plan);
	Plan model = stock->plan;
	List *run_conditions;

	if (refusal != NULL)
		return refusal;

	model.targetlist = (List *) read_results((Node *) model.targetlist, &plan);

	/* Once it fails in a lower window, the ones above see NULLs, and filter the row. */
	run_conditions = (List *) read_results((Node *) stock->runCondition, &plan);
	if (run_conditions != NIL &&
		!(stock->topWindow && limit_sort_below(&plan, run_conditions)) &&
		(stock->topWindow ? risks_time(stock->partNumCols == 0)
						  : site->is_below_risky_window ||
								expr_can_raise((Node *) model.targetlist)))
		return "PostgreSQL stops as soon as a condition on its result fails";
	model.qual = list_concat(stock->topWindow ? run_conditions : NIL,
							 (List *) read_results((Node *) model.qual, &plan));
	*place = upper_node(&plan.spec->node, &model, outerPlan(stock), plan.labels);
	return NULL;
}
