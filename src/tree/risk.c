/*
 * risk.c
 *	  Whether running a plan sooner, or further, than PostgreSQL would can raise.
 *
 * The table in traits.c says where a node's errors may come from, and here we look at
 * those places.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "expr/expr.h"
#include "expr/magnitude.h"
#include "tree/risk.h"
#include "tree/spec.h"
#include "tree/traits.h"
#include "tree/walk.h"

static bool
exprs_can_raise(List *exprs)
{
	return expr_can_raise((Node *) exprs) || contain_volatile_functions((Node *) exprs);
}

static bool
outputs_can_raise(Plan *plan)
{
	return exprs_can_raise(plan->qual) || exprs_can_raise(plan->targetlist);
}

/* Any parameter but those of nested loops may run an initplan. */
static bool
index_key_can_raise(Node *node, Bitmapset *loop_params)
{
	if (node == NULL || IsA(node, List) || IsA(node, RelabelType))
		return expression_tree_walker(node, index_key_can_raise, loop_params);
	if (IsA(node, Param) && bms_is_member(((Param *) node)->paramid, loop_params))
		return false;
	return expr_can_raise(node);
}

/* The operands of index conditions are computed anew for each scan. */
static bool
index_keys_can_raise(List *conditions, Bitmapset *loop_params)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, conditions)
	{
		Node *condition = lfirst(cell);

		if (IsA(condition, BoolExpr)
				? index_keys_can_raise(((BoolExpr *) condition)->args, loop_params)
				: expression_tree_walker(condition, index_key_can_raise, loop_params))
			return true;
	}
	return false;
}

/* Of the built-in final functions, those for intervals fail on mixed infinities. */
static bool
final_function_can_raise(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, final_function_can_raise, unused);
	return ((Aggref *) node)->aggfnoid >= FirstGenbkiObjectId ||
		   ((Aggref *) node)->aggtype == INTERVALOID;
}

bool
total_can_raise(AggKind kind, Aggref *label)
{
	Oid type;

	if (kind != AGG_SUM && kind != AGG_AVG)
		return !has_kernel(kind);
	type =
		getBaseType(exprType((Node *) linitial_node(TargetEntry, label->args)->expr));
	return type == FLOAT4OID || type == FLOAT8OID || type == INTERVALOID ||
		   (type == NUMERICOID && !numeric_is_bounded((Node *) label));
}

/* A total has overflowed, if at all, before the first row of its aggregate. */
static bool
totals_can_raise(const CustomScan *plan, bool running)
{
	List *kinds = aggregate_spec(plan_spec(&plan->scan.plan))->kinds;
	ListCell *cell;

	foreach(cell, kinds)
	{
		Expr *label =
			result_label(plan, list_length(kinds), foreach_current_index(cell));

		if (running ? !has_kernel(lfirst_int(cell))
					: total_can_raise(lfirst_int(cell), castNode(Aggref, label)))
			return true;
	}
	return false;
}

static bool
frames_can_raise(const CustomScan *plan)
{
	const WindowSpec *spec = window_spec(plan_spec(&plan->scan.plan));

	for (int i = 0; i < list_length(spec->kinds); i++)
	{
		Expr *label = result_label(plan, list_length(spec->kinds), i);

		if (IsA(label, Aggref) &&
			total_can_raise(list_nth_int(spec->numbers, i), (Aggref *) label))
			return true;
	}
	return false;
}

/* What our nodes compute beside their expressions. */
static bool
own_work_can_raise(Plan *plan, bool running)
{
	if (plan_is_of_kind(plan, NODE_AGGREGATE))
		return totals_can_raise((CustomScan *) plan, running);
	if (plan_is_of_kind(plan, NODE_WINDOW))
		return frames_can_raise((CustomScan *) plan);
	return is_mark_join(plan) && mark_join_spec(plan_spec(plan))->subquery_can_raise;
}

/* A column that holds an aggregate has no precision, but its label tells a bound. */
static Node *
with_aggregates(Node *node, List *scan_tuple)
{
	Var *var = (Var *) node;
	Expr *label;

	if (node == NULL || !IsA(node, Var) || var->varno != INDEX_VAR)
		return expression_tree_mutator(node, with_aggregates, scan_tuple);
	label = list_nth_node(TargetEntry, scan_tuple, var->varattno - 1)->expr;
	return IsA(label, Aggref) ? (Node *) label : node;
}

static bool
own_expressions_can_raise(Plan *plan)
{
	List *exprs = plan_expressions(plan);
	bool reads_aggregates =
		plan_is_of_kind(plan, NODE_AGGREGATE) || plan_is_of_kind(plan, NODE_HASH_JOIN);

	return exprs_can_raise(exprs) &&
		   (!reads_aggregates ||
			exprs_can_raise((List *) with_aggregates(
				(Node *) exprs, ((CustomScan *) plan)->custom_scan_tlist)));
}

static Bitmapset *
with_params_of(NestLoop *loop, const Bitmapset *others)
{
	Bitmapset *params = bms_copy(others);
	ListCell *cell;

	foreach(cell, loop->nestParams)
		params = bms_add_member(params, lfirst_node(NestLoopParam, cell)->paramno);
	return params;
}

/*
 * "running" leaves out what has all happened by the time of the first row.
 * "loop_params" are those that the nested loops above have set.
 */
static bool
can_raise(Plan *plan, bool running, Bitmapset *loop_params)
{
	Risk risk = plan_traits(plan).risk;
	ListCell *cell;

	check_stack_depth();

	/* A hashed Agg has called all transition functions by its first row. */
	if (running && IsA(plan, Agg) && ((Agg *) plan)->aggstrategy == AGG_HASHED)
		return outputs_can_raise(plan) ||
			   final_function_can_raise((Node *) plan_expressions(plan), NULL);
	if (running && (IsA(plan, Sort) || plan_is_of_kind(plan, NODE_SORT)))
		return false;
	if (risk == RISK_IN_SEARCH)
		return outputs_can_raise(plan) ||
			   (!running &&
				index_keys_can_raise(expressions_of_kind(plan), loop_params));
	if (risk == RISK_ANYWHERE || own_work_can_raise(plan, running))
		return true;

	if (IsA(plan, NestLoop))
		loop_params = with_params_of((NestLoop *) plan, loop_params);
	foreach(cell, child_places(plan))
	{
		if (can_raise(*(Plan **) lfirst(cell), false, loop_params))
			return true;
	}
	return own_expressions_can_raise(plan);
}

bool
plan_can_raise(Plan *plan)
{
	return can_raise(plan, false, NULL);
}

bool
plan_allows_read_ahead(Plan *plan)
{
	return !can_raise(plan, true, NULL);
}
