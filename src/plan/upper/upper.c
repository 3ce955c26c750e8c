/*
 * upper.c
 *	  Sorts, windows and set operations, in the finished plan.
 *
 * Many sorts have no path: PostgreSQL adds them as it makes the plan.  And only the
 * plan says plainly which columns a window or a set operation compares.  So these nodes
 * are replaced last, from the bottom up, and like for like: wherever their input comes
 * in batches, ours are faster whatever the rows turn out to be.  A stock node that
 * streams from an index has no such input, and stays.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/aggregate/call.h"
#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/force.h"
#include "plan/subquery/subquery.h"
#include "plan/upper/replace.h"
#include "plan/upper/upper.h"
#include "settings.h"
#include "tree/walk.h"

bool
has_batches_below(const UpperSite *site, Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, CteScan))
		return has_batches_below(site, list_nth(site->statement->subplans,
												((CteScan *) plan)->ctePlanId - 1));
	if (!IsA(plan, SubqueryScan) && !plan_has_trait(plan, PASSES_BATCHES))
		return plan_is_accelerated(plan);
	foreach(cell, child_places(plan))
	{
		if (has_batches_below(site, *(Plan **) lfirst(cell)))
			return true;
	}
	return false;
}

static Node *
read_scan_tuple(Node *node, void *unused)
{
	node = expression_tree_mutator(node, read_scan_tuple, unused);
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varno == OUTER_VAR)
		((Var *) node)->varno = INDEX_VAR;
	return node;
}

Node *
over_scan_tuple(Node *exprs)
{
	return read_scan_tuple(exprs, NULL);
}

Expr *
input_column(Plan *input, AttrNumber column)
{
	return column_var(column - 1,
					  list_nth_node(TargetEntry, input->targetlist, column - 1)->expr);
}

Plan *
upper_node(const NodeSpec *spec, Plan *stock, Plan *input, List *labels)
{
	Plan *plan =
		&make_plan(spec, (List *) over_scan_tuple((Node *) stock->targetlist),
				   (List *) over_scan_tuple((Node *) stock->qual),
				   list_concat(vars_like(OUTER_VAR, output_of(input)), labels), NIL)
			 ->scan.plan;

	take_place_of(plan, stock);
	plan->plan_node_id = stock->plan_node_id;
	plan->initPlan = stock->initPlan;
	outerPlan(plan) = input;
	return plan;
}

static int64
bound_of(const Limit *limit)
{
	int64 count;
	int64 offset;

	if (limit->limitCount == NULL || limit->limitOption == LIMIT_OPTION_WITH_TIES)
		return NO_BOUND;
	count = constant_count(limit->limitCount);
	offset = limit->limitOffset ? constant_count(limit->limitOffset) : 0;
	if (count < 0 || offset < 0)
		return UNKNOWN_BOUND;
	return Min(count, PG_INT32_MAX) + Min(offset, PG_INT32_MAX);
}

/* The rule of ExecSetTupleBound. */
static bool
passes_bound(const Plan *plan)
{
	return IsA(plan, Append) || IsA(plan, MergeAppend) || IsA(plan, Gather) ||
		   IsA(plan, GatherMerge) ||
		   ((IsA(plan, Result) || IsA(plan, SubqueryScan)) && plan->qual == NIL);
}

static bool
ignores_order(Plan *plan)
{
	List *kinds;

	if (!plan_is_of_kind(plan, NODE_AGGREGATE))
		return IsA(plan, Hash) || IsA(plan, Sort);
	kinds = aggregate_spec(plan_spec(plan))->kinds;
	for (int i = 0; i < list_length(kinds); i++)
	{
		Expr *label = result_label((CustomScan *) plan, list_length(kinds), i);

		if (!has_kernel(list_nth_int(kinds, i)) ||
			call_depends_on_order(
				&(AggCall){list_nth_int(kinds, i), .label = (Aggref *) label}))
			return false;
	}
	return true;
}

/* Whether something beside a window function's own work can. */
static bool
window_can_raise(Node *node, void *unused)
{
	if (node == NULL || IsA(node, List) || IsA(node, TargetEntry))
		return expression_tree_walker(node, window_can_raise, unused);
	if (IsA(node, WindowFunc))
		node = (Node *) list_make2(((WindowFunc *) node)->args,
								   ((WindowFunc *) node)->aggfilter);
	return expr_can_raise(node);
}

static UpperSite
site_below(Plan *plan, int child, UpperSite above)
{
	UpperSite site = above;

	site.stop = early_stop_below(plan_reading(plan, child), above.stop);
	site.takes_batches = plan_is_accelerated(plan) || IsA(plan, WindowAgg) ||
						 IsA(plan, Unique) || IsA(plan, SetOp);
	if (IsA(plan, Limit))
		site.bound = bound_of((Limit *) plan);
	else if (!passes_bound(plan))
		site.bound = NO_BOUND;
	if (!IsA(plan, SubqueryScan) && !IsA(plan, Append) && !IsA(plan, Result))
		site.needs_order = !ignores_order(plan);
	else if (!site.needs_order)
		site.needs_order = contain_volatile_functions((Node *) plan_expressions(plan));
	if (IsA(plan, WindowAgg))
		site.is_below_risky_window =
			(above.is_below_risky_window && !((WindowAgg *) plan)->topWindow) ||
			window_can_raise((Node *) plan->targetlist, NULL);
	if (IsA(plan, MergeJoin))
		site.goes_back = child > 0 && !((MergeJoin *) plan)->skip_mark_restore;
	else
		site.goes_back &= plan_has_trait(plan, PASSES_POSITION) || IsA(plan, LockRows);
	return site;
}

/* The Append of a table or of a flattened UNION ALL stands for a single relation. */
static bool
appends_union_arms(Plan *plan)
{
	if (plan != NULL && IsA(plan, MergeAppend))
		return bms_membership(((MergeAppend *) plan)->apprelids) == BMS_MULTIPLE;
	return plan != NULL && IsA(plan, Append) &&
		   bms_membership(((Append *) plan)->apprelids) == BMS_MULTIPLE;
}

/* A set operation's columns, unlike a partitionwise join's, belong to no relation. */
static bool
is_union(Plan *plan)
{
	const TargetEntry *first = plan->targetlist ? linitial(plan->targetlist) : NULL;

	return (IsA(plan, Agg) || IsA(plan, Unique)) && first != NULL &&
		   IsA(first->expr, Var) && ((Var *) first->expr)->varnosyn == 0 &&
		   !calls_aggregates(plan) &&
		   (appends_union_arms(outerPlan(plan)) ||
			appends_union_arms(outerPlan(outerPlan(plan))));
}

/* For a notice; NULL for a grouping that has had its own, as a path. */
static const char *
name_of_work(Plan *plan)
{
	if (IsA(plan, SetOp) || is_union(plan))
		return "the set operation";
	if (IsA(plan, WindowAgg))
		return "the window";
	return IsA(plan, Sort) || IsA(plan, IncrementalSort) ? "the sort" : NULL;
}

/* Such a node does not ask for batches, so their lack would be the wrong reason. */
static Refusal
refuse_by_setting(Plan *plan)
{
	if (IsA(plan, Sort) && !accel_settings.enable_sort)
		return "join_accel.enable_sort" IS_OFF;
	if (IsA(plan, WindowAgg) && !accel_settings.enable_window)
		return "join_accel.enable_window" IS_OFF;
	if ((IsA(plan, SetOp) || is_union(plan)) && !accel_settings.enable_set_op)
		return "join_accel.enable_set_op" IS_OFF;
	return NULL;
}

typedef struct Replacement
{
	NodeTag tag;
	Refusal (*replace)(const UpperSite *site, Plan **place);
} Replacement;

static const Replacement replacements[] = {
	{T_Agg, replace_union},		{T_SetOp, replace_set_op},	   {T_Sort, replace_sort},
	{T_Unique, replace_unique}, {T_WindowAgg, replace_window},
};

static void
replace_below(Plan **place, UpperSite site)
{
	Plan *plan = *place;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	foreach(cell, child_places(plan))
	{
		if (!is_stock_way(plan, *(Plan **) lfirst(cell)))
			replace_below(lfirst(cell),
						  site_below(plan, foreach_current_index(cell), site));
	}
	for (Size i = 0; i < lengthof(replacements); i++)
	{
		const Replacement *kind = &replacements[i];
		Refusal refusal;

		if (kind->tag != nodeTag(plan))
			continue;
		if ((refusal = refuse_by_setting(plan)) == NULL)
			refusal = kind->replace(&site, place);
		weigh_refusal(refusal);
		if (refusal != NULL && accel_settings.log_declined &&
			name_of_work(plan) != NULL)
			notice_declined(name_of_work(plan), refusal);
	}
}

/* A subplan comes before those that read it. */
void
replace_upper_nodes(PlannedStmt *statement, StatementReader reader)
{
	ListCell *cell;

	foreach(cell, statement->subplans)
	{
		if (lfirst(cell) != NULL)
			replace_below((Plan **) &lfirst(cell),
						  (UpperSite){statement, STOP_POSSIBLE, NO_BOUND, true});
	}
	replace_below(&statement->planTree,
				  (UpperSite){statement, reader.stop, NO_BOUND, reader.needs_order,
							  .goes_back = reader.may_move_backward});
}

static void
report_below(Plan *plan, Refusal refusal, const char *figures)
{
	ListCell *cell;

	check_stack_depth();
	if (plan == NULL)
		return;
	foreach(cell, child_places(plan))
		report_below(*(Plan **) lfirst(cell), refusal, figures);
	if (refuse_by_setting(plan) != NULL)
		weigh_refusal(refusal = refuse_by_setting(plan));
	if (accel_settings.log_declined && name_of_work(plan) != NULL)
		notice_declined_with(name_of_work(plan), refusal, figures);
}

void
report_upper_nodes(PlannedStmt *statement)
{
	Cost cost = statement->planTree->total_cost;
	Refusal refusal = is_below_min_cost(cost) ? COST_REFUSAL : NO_BATCHES_REFUSAL;
	char *figures = NULL;
	ListCell *cell;

	if (accel_settings.log_declined)
		figures = psprintf("The statement costs %.0f, and join_accel.min_cost is %.0f.",
						   cost, accel_settings.min_cost);
	foreach(cell, lappend(list_copy(statement->subplans), statement->planTree))
		report_below(lfirst(cell), refusal, figures);
}
