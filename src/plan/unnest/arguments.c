/*
 * arguments.c
 *	  What a correlated subquery's result depends on.
 *
 * That is its parameters, and the outer columns in the test of an IN.  But where a
 * parameter is used only in a search value of an index, we take that value in its
 * place.  It may have far fewer distinct values, as the date of a timestamp has.  And
 * every call computes it before anything else, so doing that for every outer row raises
 * no new error.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "plan/unnest/block.h"
#include "tree/walk.h"

List *
index_conditions(Plan *scan)
{
	if (IsA(scan, IndexScan))
		return ((IndexScan *) scan)->indexqualorig;
	if (IsA(scan, IndexOnlyScan))
		return ((IndexOnlyScan *) scan)->recheckqual;
	return IsA(scan, BitmapHeapScan) ? ((BitmapHeapScan *) scan)->bitmapqualorig : NIL;
}

/* What the list has for a Param with one of the ids, or NULL. */
static Node *
value_of_param(Node *node, List *ids, List *values)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, Param) || ((Param *) node)->paramkind != PARAM_EXEC)
		return NULL;
	foreach(cell, ids)
	{
		if (lfirst_int(cell) == ((Param *) node)->paramid)
			return list_nth(values, foreach_current_index(cell));
	}
	return NULL;
}

static Node *
over_outer_row(Node *node, const CorrelatedCall *call)
{
	Node *value = value_of_param(node, call->param_ids, call->values);

	return value ? value : expression_tree_mutator(node, over_outer_row, (void *) call);
}

static bool
reads_other_than_arguments(Node *node, const CorrelatedCall *call)
{
	if (node != NULL &&
		(IsA(node, Var) || IsA(node, SubPlan) || IsA(node, CaseTestExpr)))
		return true;
	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		return !list_member_int(call->param_ids, ((Param *) node)->paramid);
	return expression_tree_walker(node, reads_other_than_arguments, (void *) call);
}

/* A BitmapAnd ends once it has no rows. */
static bool
makes_every_search(Plan *bitmap)
{
	ListCell *cell;

	foreach(cell, child_places(bitmap))
	{
		if (!makes_every_search(*(Plan **) lfirst(cell)))
			return false;
	}
	return !IsA(bitmap, BitmapAnd);
}

/* The index scan that every call begins with, or NULL. */
static Plan *
first_index_scan(Plan *plan)
{
	for (;;)
	{
		if (IsA(plan, Limit) && constant_limit((Limit *) plan) <= 0)
			return NULL;
		if (IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
			(IsA(plan, BitmapHeapScan) && makes_every_search(outerPlan(plan))))
			return plan;
		if (!IsA(plan, Agg) && !plan_is_of_kind(plan, NODE_AGGREGATE) &&
			!IsA(plan, Limit) && !IsA(plan, NestLoop) && !IsA(plan, Sort) &&
			!IsA(plan, SubqueryScan))
			return NULL;
		plan = first_child(plan);
	}
}

static List *
search_values(const CorrelatedCall *call, List *conditions)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, conditions)
	{
		Node *value = is_opclause(lfirst(cell)) ? get_rightop(lfirst(cell)) : NULL;

		if (IsA(lfirst(cell), BoolExpr))
			values = list_concat_unique(
				values, search_values(call, lfirst_node(BoolExpr, cell)->args));
		else if (value != NULL && !reads_other_than_arguments(value, call) &&
				 !equal(over_outer_row(value, call), value))
			values = list_append_unique(values, value);
	}
	return values;
}

typedef struct ArgumentSearch
{
	const CorrelatedCall *call;
	List *search_values;
	List *arguments;
	bool has_subplans; /* which may read any parameter */
} ArgumentSearch;

static bool
find_arguments(Node *node, ArgumentSearch *search)
{
	const CorrelatedCall *call = search->call;

	if (node == NULL)
		return false;
	search->has_subplans |= IsA(node, SubPlan);
	if (!list_member(search->search_values, node) &&
		value_of_param(node, call->param_ids, call->values) == NULL)
		return expression_tree_walker(node, find_arguments, search);
	search->arguments =
		list_append_unique(search->arguments, over_outer_row(node, call));
	return false;
}

static void
find_arguments_in_plan(Plan *plan, ArgumentSearch *search)
{
	ListCell *cell;

	check_stack_depth();

	/* We may not know all expressions of a node that scans something else. */
	search->has_subplans |= plan->initPlan != NIL || IsA(plan, ForeignScan) ||
							IsA(plan, CteScan) ||
							(IsA(plan, CustomScan) && !plan_is_accelerated(plan));
	find_arguments((Node *) plan_expressions(plan), search);
	foreach(cell, child_places(plan))
		find_arguments_in_plan(*(Plan **) lfirst(cell), search);
}

static bool
is_outer_column(Node *node)
{
	return node != NULL &&
		   (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc));
}

static bool
find_outer_columns(Node *node, List **columns)
{
	if (!is_outer_column(node))
		return expression_tree_walker(node, find_outer_columns, columns);
	*columns = list_append_unique(*columns, node);
	return false;
}

List *
arguments_of(const CorrelatedCall *call)
{
	Plan *scan = first_index_scan(call->plan);
	ArgumentSearch search = {call,
							 search_values(call, scan ? index_conditions(scan) : NIL)};

	find_arguments_in_plan(call->plan, &search);
	if (search.has_subplans || search.arguments == NIL)
		search.arguments = list_concat_unique(search.arguments, call->values);
	if (call->sublink != NULL)
		find_outer_columns(call->sublink->testexpr, &search.arguments);
	return search.arguments;
}

static Node *
argument_var(Unnesting *unnesting, Node *expr)
{
	ListCell *cell;

	foreach(cell, unnesting->arguments)
	{
		if (equal(lfirst(cell), expr))
			return list_nth(unnesting->domain, foreach_current_index(cell) + 1);
	}
	return NULL;
}

Node *
over_domain(Unnesting *unnesting, Node *expr)
{
	const CorrelatedCall *call = unnesting->request->call;
	Node *var;

	if (!is_expression(expr) || reads_other_than_arguments(expr, call))
		return NULL;
	var = argument_var(unnesting, over_outer_row(expr, call));
	if (var == NULL && value_of_param(expr, call->param_ids, call->values) != NULL)
		refuse_unnesting(unnesting, SHAPE_REFUSAL);
	return var;
}

typedef struct TestRewrite
{
	Unnesting *unnesting;
	List *outputs;
} TestRewrite;

static Node *
rewrite_test(Node *node, TestRewrite *rewrite)
{
	Node *output = value_of_param(
		node, rewrite->unnesting->request->call->sublink->paramIds, rewrite->outputs);

	if (output != NULL)
		return output;
	return is_outer_column(node) ? argument_var(rewrite->unnesting, node)
								 : expression_tree_mutator(node, rewrite_test, rewrite);
}

Node *
test_over_domain(Unnesting *unnesting, List *outputs)
{
	return rewrite_test(unnesting->request->call->sublink->testexpr,
						&(TestRewrite){unnesting, outputs});
}
