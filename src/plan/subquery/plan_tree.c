/*
 * plan_tree.c
 *	  What a finished plan holds: SubPlans, side effects, node ids and columns.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "plan/subquery/plan_tree.h"
#include "tree/spec.h"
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

static bool
find_aggregate(Node *node, void *unused)
{
	return node != NULL && (IsA(node, Aggref) || IsA(node, GroupingFunc) ||
							expression_tree_walker(node, find_aggregate, unused));
}

bool
calls_aggregates(Plan *plan)
{
	return find_aggregate((Node *) list_make2(plan->targetlist, plan->qual), NULL);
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

bool
runs_subplans(Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, child_places(plan))
	{
		if (runs_subplans(*(Plan **) lfirst(cell)))
			return true;
	}
	return plan->initPlan != NIL || is_mark_join(plan) ||
		   all_subplans((Node *) plan_expressions(plan)) != NIL;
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

Expr *
column_label(char *name, Node *like)
{
	SubPlan *result = makeNode(SubPlan);

	result->subLinkType = EXPR_SUBLINK;
	result->plan_name = name;
	result->firstColType = exprType(like);
	result->firstColTypmod = exprTypmod(like);
	result->firstColCollation = exprCollation(like);
	return (Expr *) result;
}

static Var *column_origin(Plan *plan, List *tlist, AttrNumber column);

/* The table's column that a Var of the node stands for, or NULL. */
static Var *
origin_of(Plan *plan, Var *var)
{
	Plan *child = var->varno == INNER_VAR ? plan->righttree : plan->lefttree;

	check_stack_depth();
	if (!IS_SPECIAL_VARNO(var->varno))
		return var;
	if (var->varno == INDEX_VAR && IsA(plan, IndexOnlyScan))
		return column_origin(plan, ((IndexOnlyScan *) plan)->indextlist, var->varattno);
	if (var->varno == INDEX_VAR)
		return IsA(plan, CustomScan)
				   ? column_origin(plan, ((CustomScan *) plan)->custom_scan_tlist,
								   var->varattno)
				   : NULL;
	if (IsA(plan, Append))
		child = linitial(((Append *) plan)->appendplans);
	return child ? column_origin(child, child->targetlist, var->varattno) : NULL;
}

static Var *
column_origin(Plan *plan, List *tlist, AttrNumber column)
{
	Expr *expr = list_nth_node(TargetEntry, tlist, column - 1)->expr;

	return IsA(expr, Var) ? origin_of(plan, (Var *) expr) : NULL;
}

Expr *
column_name(Plan *plan, AttrNumber column)
{
	Expr *origin = (Expr *) column_origin(plan, plan->targetlist, column);

	return origin ? origin
				  : column_label(psprintf("subquery column %d", column),
								 (Node *) list_nth_node(TargetEntry, plan->targetlist,
														column - 1)
									 ->expr);
}

typedef struct Naming
{
	Plan *plan;
	bool has_failed;
} Naming;

static Node *
name_columns(Node *node, Naming *naming)
{
	Node *origin = node != NULL && IsA(node, Var)
					   ? (Node *) origin_of(naming->plan, (Var *) node)
					   : NULL;

	if (origin == NULL && node != NULL &&
		(IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc)))
		naming->has_failed = true;
	return origin ? origin : expression_tree_mutator(node, name_columns, naming);
}

Expr *
expression_name(Plan *plan, Expr *expr, char *otherwise)
{
	Naming naming = {plan};
	Node *name = name_columns((Node *) expr, &naming);

	return naming.has_failed ? column_label(otherwise, (Node *) expr) : (Expr *) name;
}

int64
most_rows_of(Plan *plan)
{
	while (IsA(plan, SubqueryScan) || IsA(plan, Sort) ||
		   (IsA(plan, Result) && outerPlan(plan) != NULL))
		plan = first_child(plan);
	if (IsA(plan, Limit))
		return constant_limit((Limit *) plan);
	if (IsA(plan, Agg))
		return ((Agg *) plan)->aggstrategy == AGG_PLAIN &&
					   ((Agg *) plan)->groupingSets == NIL
				   ? 1
				   : -1;
	if (plan_is_of_kind(plan, NODE_AGGREGATE))
		return aggregate_spec(plan_spec(plan))->keys == NIL ? 1 : -1;
	return IsA(plan, Result) ? 1 : -1;
}

List *
output_of(Plan *plan)
{
	return get_tlist_exprs(plan->targetlist, true);
}
