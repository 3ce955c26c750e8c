/*
 * plan_tree.c
 *	  What a finished plan holds: SubPlans, side effects, node ids and columns.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "plan/subquery/subquery.h"
#include "tree/walk.h"

static bool
collect_all(Node *node, List **found)
{
	if (node != NULL && IsA(node, SubPlan))
		*found = lappend(*found, node);
	return expression_tree_walker(node, collect_all, found);
}

static bool
collect_outside_aggregates(Node *node, List **found)
{
	if (node == NULL || IsA(node, Aggref) || IsA(node, GroupingFunc))
		return false;
	if (!IsA(node, SubPlan))
		return expression_tree_walker(node, collect_outside_aggregates, found);
	*found = lappend(*found, node);
	return false;
}

static bool
collect_aggregates(Node *node, List **found)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, collect_aggregates, found);
	*found = lappend(*found, node);
	return false;
}

List *
all_subplans(Node *expr)
{
	List *found = NIL;

	collect_all(expr, &found);
	return found;
}

List *
subplans_outside_aggregates(Node *expr)
{
	List *found = NIL;

	collect_outside_aggregates(expr, &found);
	return found;
}

List *
aggregates_of(Plan *plan)
{
	List *found = NIL;

	collect_aggregates((Node *) list_make2(plan->targetlist, plan->qual), &found);
	return found;
}

/* An aggregate's filter is evaluated before its arguments. */
List *
subplans_in_aggregates(List *aggregates)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, aggregates)
	{
		Aggref *aggregate = lfirst(cell);

		collect_outside_aggregates(
			(Node *) list_make2(aggregate->aggfilter, aggregate->args), &found);
	}
	return found;
}

static void
collect_in_tree(Plan *plan, List **found)
{
	ListCell *cell;

	check_stack_depth();
	collect_all((Node *) plan_expressions(plan), found);
	foreach(cell, child_places(plan))
		collect_in_tree(*(Plan **) lfirst(cell), found);
}

List *
statement_subplans(PlannedStmt *statement)
{
	List *found = NIL;
	ListCell *cell;

	collect_in_tree(statement->planTree, &found);
	foreach(cell, statement->subplans)
	{
		if (lfirst(cell) != NULL)
			collect_in_tree(lfirst(cell), &found);
	}
	return found;
}

bool
expr_has_effects(const Bitmapset *effectful, Node *expr)
{
	ListCell *cell;

	foreach(cell, all_subplans(expr))
	{
		if (bms_is_member(lfirst_node(SubPlan, cell)->plan_id, effectful))
			return true;
	}
	return contain_volatile_functions(expr);
}

static bool
plan_has_effects(const Bitmapset *effectful, Plan *plan)
{
	return inputs_have_effects(effectful, plan) ||
		   expr_has_effects(effectful, (Node *) plan->targetlist);
}

/* All of a node but its target list. */
bool
inputs_have_effects(const Bitmapset *effectful, Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, LockRows) || IsA(plan, ModifyTable))
		return true;

	/* A CTE runs once, but only as far as it is read. */
	if (IsA(plan, CteScan) && bms_is_member(((CteScan *) plan)->ctePlanId, effectful))
		return true;
	foreach(cell, child_places(plan))
	{
		if (plan_has_effects(effectful, *(Plan **) lfirst(cell)))
			return true;
	}
	return expr_has_effects(effectful,
							(Node *) list_make2(plan->qual, expressions_of_kind(plan)));
}

/* A subplan comes after those that it uses.  A CTE that writes always runs whole. */
Bitmapset *
subplans_with_effects(PlannedStmt *statement)
{
	Bitmapset *effectful = NULL;
	ListCell *cell;

	foreach(cell, statement->subplans)
	{
		Plan *plan = lfirst(cell);

		if (plan != NULL && !IsA(plan, ModifyTable) &&
			plan_has_effects(effectful, plan))
			effectful = bms_add_member(effectful, foreach_current_index(cell) + 1);
	}
	return effectful;
}

static int
last_id_in(Plan *plan)
{
	int last = plan->plan_node_id;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, child_places(plan))
	{
		int below = last_id_in(*(Plan **) lfirst(cell));

		last = Max(last, below);
	}
	return last;
}

int
last_plan_node_id(PlannedStmt *statement)
{
	int last = last_id_in(statement->planTree);
	ListCell *cell;

	foreach(cell, statement->subplans)
	{
		int within = lfirst(cell) != NULL ? last_id_in(lfirst(cell)) : 0;

		last = Max(last, within);
	}
	return last;
}

static Var *
origin_in(Plan *plan, List *tlist, AttrNumber column)
{
	Var *var = (Var *) list_nth_node(TargetEntry, tlist, column - 1)->expr;

	check_stack_depth();
	if (!IsA(var, Var))
		return NULL;
	if (!IS_SPECIAL_VARNO(var->varno))
		return var;
	if (var->varno == INNER_VAR && plan->righttree != NULL)
		return column_origin(plan->righttree, var->varattno);
	if (var->varno == OUTER_VAR && plan->lefttree != NULL)
		return column_origin(plan->lefttree, var->varattno);
	if (var->varno == OUTER_VAR && IsA(plan, Append))
		return column_origin(linitial(((Append *) plan)->appendplans), var->varattno);
	if (var->varno == INDEX_VAR && IsA(plan, IndexOnlyScan))
		return origin_in(plan, ((IndexOnlyScan *) plan)->indextlist, var->varattno);
	if (var->varno == INDEX_VAR && IsA(plan, CustomScan))
		return origin_in(plan, ((CustomScan *) plan)->custom_scan_tlist, var->varattno);
	return NULL;
}

Var *
column_origin(Plan *plan, AttrNumber column)
{
	return origin_in(plan, plan->targetlist, column);
}

List *
output_of(Plan *plan)
{
	return get_tlist_exprs(plan->targetlist, true);
}
