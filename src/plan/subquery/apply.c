/*
 * apply.c
 *	  Whether a correlated SubPlan, or the loop of a LATERAL join, becomes an apply.
 *
 * An apply calls the subquery just where PostgreSQL would, but once for each distinct
 * set of arguments; see exec/apply/apply.h.  So any subquery without side effects can
 * have one, and the question is only whether that repays another node.  If the subquery
 * can be unnested, the apply also gets that plan, and decides at run time whether to
 * use it.
 *
 * Where the query may stop early, that plan works on outer rows that PostgreSQL might
 * never come to.  So it is allowed only if nothing can raise an error for them: not the
 * outer plan, not the arguments, and not the unnested plan itself.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/core/cost.h"
#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/force.h"
#include "plan/subquery/subquery.h"
#include "plan/unnest/unnest.h"
#include "settings.h"
#include "tree/risk.h"
#include "tree/walk.h"

/* Fewer calls through an index are over before an apply has been set up. */
#define MIN_CALLS 200

/* A scan that costs so many tuples hides that, even if it is run only once. */
#define MIN_SCAN_IN_TUPLES 10000

/* Else the partitions of a table would each copy those of their subquery. */
#define MAX_UNNESTED_NODES 1000

#define EARLY_STOP_REFUSAL MAY_STOP_BEFORE "it has read all rows"

static bool
call_is_a_scan(Placement *placement, Plan *subquery, Cost per_call)
{
	return per_call >= MIN_SCAN_IN_TUPLES * cpu_tuple_cost &&
		   reads_table_whole(placement->statement, subquery);
}

static bool
calls_are_costly(Placement *placement, Plan *subquery, Cost per_call, double ncalls)
{
	return placement->nunnested < MAX_UNNESTED_NODES &&
		   pays_off((ncalls >= MIN_CALLS && !is_below_min_cost(ncalls * per_call)) ||
					call_is_a_scan(placement, subquery, per_call));
}

bool
is_worth_applying(Placement *placement, SubPlan *subplan, double outer_rows)
{
	return subplan->parParam != NIL && subplan->subLinkType != MULTIEXPR_SUBLINK &&
		   calls_are_costly(placement,
							subplan_plan(placement->statement, subplan->plan_id),
							subplan->per_call_cost, outer_rows);
}

static Refusal
refuse_apply(Placement *placement, Plan *caller, Node *arguments, Surroundings around)
{
	if (around.pinned != NULL)
		return around.pinned;
	if (inputs_have_effects(placement->effectful, caller) ||
		expr_has_effects(placement->effectful, arguments))
		return VOLATILE_INPUT_REFUSAL;
	if (contain_subplans(arguments))
		return "its arguments have a subquery of their own";
	return refuse_anonymous_records((List *) arguments);
}

/* "caller" is the node whose expressions the call's values are. */
static Plan *
unnested_plan(Placement *placement, const CorrelatedCall *call, Plan *caller,
			  int apply_id, ApplySpec *spec)
{
	UnnestRequest request = {call, NIL, apply_id, &placement->last_node_id};
	Refusal refusal = NULL;
	Plan *plan = NULL;
	int id_before = placement->last_node_id;
	ListCell *cell;

	foreach(cell, spec->arguments)
		request.labels = lappend(
			request.labels,
			expression_name(caller, lfirst(cell),
							psprintf("argument %d", foreach_current_index(cell) + 1)));
	spec->row_price = (int) spill_time(caller->plan_width);

	if (!accel_settings.enable_decorrelation)
		refusal = "join_accel.enable_decorrelation" IS_OFF;
	else if (!accel_settings.enable_hash_join || !enable_hashjoin ||
			 !accel_settings.enable_aggregate)
		refusal = "hash joins or aggregates are turned off";
	else if (files_are_limited())
		refusal = refuse_spilling(pages_read_by(call->statement, caller) +
								  pages_read_by(call->statement, call->plan));
	if (refusal == NULL)
		plan = unnest(&request, spec, &refusal);
	placement->nunnested += placement->last_node_id - id_before;
	weigh_refusal(refusal);
	if (refusal != NULL && accel_settings.log_declined)
		notice_declined(call->sublink
							? psprintf("to unnest %s", call->sublink->plan_name)
							: "to unnest a LATERAL subquery",
						refusal);
	return plan;
}

/* What the site's node will be below the apply; see splice_above. */
static bool
site_allows_read_ahead(const Site *site)
{
	Plan *plan = site->plan;
	Plan whole = *plan;
	bool allows;

	if (site->conjunct < 0)
		return false;
	plan->targetlist = tlist_of(aggregates_of(plan));
	plan->qual = list_truncate(list_copy(plan->qual), site->conjunct);
	allows = plan_allows_read_ahead(plan);
	*plan = whole;
	return allows;
}

/* Lookups under a LIMIT are over before an unnested plan has been made. */
static bool
may_gain_ahead(Placement *placement, const CorrelatedCall *call, const ApplySpec *spec,
			   Surroundings around)
{
	return !expr_can_raise((Node *) list_make2(spec->arguments, spec->guard)) &&
		   pays_off(around.stop < STOP_LIKELY ||
					call_is_a_scan(placement, call->plan, call->plan->total_cost));
}

/* To find even one more row, the outer plan may have to pass over all of its tables. */
static void
allow_reading_ahead(Placement *placement, Plan *outer, Plan *unnested, ApplySpec *spec)
{
	double npages = pages_read_by(placement->statement, outer);

	if (unnested != NULL && !plan_can_raise(unnested))
		spec->ahead_price =
			Max(spec->price, microseconds(plain_scan_time(npages, 0, 0)));
}

/* Without that, such a consumer gets one call at a time, which gains too little. */
static bool
stops_too_early(Surroundings around, bool can_read_ahead)
{
	return risks_time(around.stop > STOP_NEVER && !can_read_ahead);
}

static Refusal
add_guard(Placement *placement, const Site *site, ApplySpec *spec)
{
	if (!find_guard(site->expr, site->subplan, &spec->guard) ||
		!expr_can_be_repeated((Node *) spec->guard) ||
		expr_has_effects(placement->effectful, (Node *) spec->guard) ||
		risks_time(!is_cheap_to_repeat(spec->guard)))
		return "the rows that reach it cannot be told cheaply in advance";
	return NULL;
}

/* For min or max, the planner may take the first row of an index in an initplan. */
static Plan *
plan_of_rows(PlannedStmt *statement, const SubPlan *sublink)
{
	Plan *plan = subplan_plan(statement, sublink->plan_id);
	const SubPlan *first_row;
	const Param *value;

	if (sublink->subLinkType != EXPR_SUBLINK || !IsA(plan, Result) ||
		list_length(plan->initPlan) != 1 || outerPlan(plan) != NULL ||
		plan->qual != NIL || ((Result *) plan)->resconstantqual != NULL)
		return plan;
	first_row = linitial(plan->initPlan);
	value = linitial(output_of(plan));
	return first_row->subLinkType == EXPR_SUBLINK && IsA(value, Param) &&
				   value->paramkind == PARAM_EXEC &&
				   value->paramid == linitial_int(first_row->setParam)
			   ? subplan_plan(statement, first_row->plan_id)
			   : plan;
}

static bool
decline(const SubPlan *subplan, Refusal refusal)
{
	weigh_refusal(refusal);
	if (accel_settings.log_declined && subplan->testexpr == NULL &&
		subplan->subLinkType != EXISTS_SUBLINK)
		notice_declined(psprintf("the subquery of %s", subplan->plan_name), refusal);
	return false;
}

bool
prepare_apply(Placement *placement, const Site *site, Surroundings around,
			  Splice *splice)
{
	PlannedStmt *statement = placement->statement;
	SubPlan *subplan = site->subplan;
	CorrelatedCall call = {statement,	  plan_of_rows(statement, subplan),
						   subplan,		  subplan->parParam,
						   subplan->args, site->outer_rows};
	ApplySpec *spec = make_spec(NODE_APPLY);
	Refusal refusal;
	bool reads_ahead;
	Plan *unnested;

	CHECK_FOR_INTERRUPTS();
	if (!is_worth_applying(placement, subplan, site->outer_rows))
		return false;
	refusal = bms_is_member(subplan->plan_id, placement->effectful)
				  ? VOLATILE_REFUSAL
				  : refuse_apply(placement, site->plan,
								 (Node *) list_make2(subplan->args, subplan->testexpr),
								 around);
	if (refusal == NULL && subplan->firstColType == RECORDOID)
		refusal = "it returns a column of type record";
	if (refusal == NULL)
		refusal = add_guard(placement, site, spec);
	if (refusal != NULL)
		return decline(subplan, refusal);

	spec->arguments = arguments_of(&call);
	reads_ahead = around.stop > STOP_NEVER &&
				  may_gain_ahead(placement, &call, spec, around) &&
				  site_allows_read_ahead(site);
	if (stops_too_early(around, reads_ahead))
		return decline(subplan, EARLY_STOP_REFUSAL);

	spec->max_rows = 1;
	spec->keeps_unmatched = true;
	spec->stock_call = list_make1(copyObject(subplan));
	*splice = (Splice){subplan,
					   NULL,
					   &spec->node,
					   .outer_rows = site->outer_rows,
					   .plan_node_id = next_node_id(placement),
					   .in_parallel = around.in_parallel};
	unnested = unnested_plan(placement, &call, site->plan, splice->plan_node_id, spec);
	if (reads_ahead)
		allow_reading_ahead(placement, site->plan, unnested, spec);
	if (stops_too_early(around, spec->ahead_price > 0))
		return decline(subplan, EARLY_STOP_REFUSAL);
	splice->children = unnested ? list_make1(unnested) : NIL;
	return true;
}

static Node *
read_both_sides(Node *node, int *nouter)
{
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, read_both_sides, nouter);
	return (Node *) column_var(
		var->varattno - 1 + (var->varno == INNER_VAR ? *nouter : 0), (Expr *) var);
}

/* The loop as the apply calls it: for one row of arguments, and without conditions. */
static Plan *
loop_for_calls(Placement *placement, const NestLoop *stock, const CorrelatedCall *call,
			   int apply_id)
{
	NestLoop *loop = makeNode(NestLoop);
	OuterRowsSpec *spec = make_spec(NODE_OUTER_ROWS);
	List *names = NIL;
	Plan *arguments;
	ListCell *cell;

	*loop = (NestLoop){.join = {stock->join.plan, JOIN_INNER},
					   .nestParams = copyObject(stock->nestParams)};
	foreach(cell, loop->nestParams)
	{
		NestLoopParam *param = lfirst(cell);

		names =
			lappend(names, column_name(outerPlan(stock), param->paramval->varattno));
		param->paramval->varattno = (AttrNumber) list_length(names);
	}
	spec->lender = apply_id;
	arguments =
		&make_plan(&spec->node, tlist_of(vars_like(INDEX_VAR, names)), NIL, names, NIL)
			 ->scan.plan;
	arguments->plan_rows = 1;
	arguments->plan_node_id = next_node_id(placement);

	outerPlan(loop) = arguments;
	innerPlan(loop) = call->plan;
	loop->join.plan.targetlist = tlist_of(vars_like(INNER_VAR, output_of(call->plan)));
	loop->join.plan.qual = loop->join.plan.initPlan = NIL;
	loop->join.plan.plan_rows = call->plan->plan_rows;
	loop->join.plan.startup_cost = call->plan->startup_cost;
	loop->join.plan.total_cost = call->plan->total_cost;
	return &loop->join.plan;
}

/* The apply reads all rows of a call, where stock may stop after the first. */
static bool
loop_can_be_applied(const NestLoop *loop, int64 nrows, Surroundings around)
{
	const Join *join = &loop->join;

	return loop->nestParams != NIL && nrows >= 1 && nrows <= MAX_APPLY_ROWS &&
		   (nrows == 1 || (around.stop == STOP_NEVER && !join->inner_unique)) &&
		   !around.in_buckets &&
		   (join->jointype == JOIN_INNER ||
			(join->jointype == JOIN_LEFT && join->joinqual == NIL));
}

Plan *
apply_for_loop(Placement *placement, NestLoop *loop, Surroundings around)
{
	Plan *stock = &loop->join.plan;
	Plan *outer = outerPlan(loop);
	Plan *inner =
		IsA(innerPlan(loop), Memoize) ? outerPlan(innerPlan(loop)) : innerPlan(loop);
	CorrelatedCall call = {placement->statement, inner,
						   .expected_calls = outer->plan_rows};
	int nouter = list_length(outer->targetlist);
	List *columns = vars_like(OUTER_VAR, output_of(outer));
	ApplySpec *spec;
	CustomScan *apply;
	List *children;
	bool reads_ahead;
	Plan *unnested;
	int id;
	ListCell *cell;

	/* No cursor moves backward over a join. */
	around.pinned = NULL;
	if (!loop_can_be_applied(loop, most_rows_of(inner), around) ||
		!calls_are_costly(placement, inner, inner->total_cost, outer->plan_rows) ||
		expr_has_effects(placement->effectful, (Node *) stock->targetlist) ||
		refuse_apply(
			placement, stock,
			(Node *) list_make2(columns, vars_like(INNER_VAR, output_of(inner))),
			around) != NULL)
		return NULL;

	foreach(cell, loop->nestParams)
	{
		call.param_ids =
			lappend_int(call.param_ids, lfirst_node(NestLoopParam, cell)->paramno);
		call.values = lappend(call.values, lfirst_node(NestLoopParam, cell)->paramval);
	}
	for (int i = 1; i <= list_length(inner->targetlist); i++)
		columns = lappend(columns, column_name(inner, (AttrNumber) i));

	spec = make_spec(NODE_APPLY);
	spec->arguments = arguments_of(&call);
	reads_ahead = around.stop > STOP_NEVER &&
				  may_gain_ahead(placement, &call, spec, around) &&
				  plan_allows_read_ahead(outer);
	if (stops_too_early(around, reads_ahead))
		return NULL;

	spec->loop_arguments = call.values;
	spec->max_rows = (int) most_rows_of(inner);
	spec->keeps_unmatched = loop->join.jointype == JOIN_LEFT;
	id = next_node_id(placement);
	children = list_make1(loop_for_calls(placement, loop, &call, id));
	if ((unnested = unnested_plan(placement, &call, stock, id, spec)) != NULL)
		children = lappend(children, unnested);
	if (reads_ahead)
		allow_reading_ahead(placement, outer, unnested, spec);
	if (stops_too_early(around, spec->ahead_price > 0))
		return NULL;

	apply = make_plan(
		&spec->node, (List *) read_both_sides((Node *) stock->targetlist, &nouter),
		(List *) read_both_sides(
			(Node *) list_concat_copy(loop->join.joinqual, stock->qual), &nouter),
		columns, children);
	apply->custom_exprs =
		(List *) read_both_sides((Node *) apply->custom_exprs, &nouter);
	take_place_of(&apply->scan.plan, stock);
	outerPlan(apply) = outer;
	apply->scan.plan.initPlan = stock->initPlan;
	apply->scan.plan.plan_node_id = id;
	apply->scan.plan.parallel_aware = around.in_parallel;
	return &apply->scan.plan;
}
