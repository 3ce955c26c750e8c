/*
 * plan_risk.c
 *	  Whether running a plan sooner, or further, than PostgreSQL would can raise.
 *
 * A kind of node that is not named here is taken to raise.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "exec/spec.h"
#include "pg/expr/expr.h"
#include "pg/plan_parts.h"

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

/* A bare parameter is taken for a column of a nested loop's outer row. */
static bool
index_key_can_raise(Node *node, void *unused)
{
	if (node != NULL && (IsA(node, List) || IsA(node, RelabelType)))
		return expression_tree_walker(node, index_key_can_raise, unused);
	return node != NULL && !IsA(node, Param) && expr_can_raise(node);
}

/* The operands of index conditions are computed anew for each scan. */
static bool
index_keys_can_raise(List *conditions)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, conditions)
	{
		Node *condition = lfirst(cell);

		if (IsA(condition, BoolExpr)
				? index_keys_can_raise(((BoolExpr *) condition)->args)
				: expression_tree_walker(condition, index_key_can_raise, NULL))
			return true;
	}
	return false;
}

/* "running" leaves out what has all happened by the time of the first row. */
static bool
can_raise(Plan *plan, bool running)
{
	ListCell *cell;

	check_stack_depth();
	switch (nodeTag(plan))
	{
		case T_BitmapHeapScan:
		case T_IndexOnlyScan:
		case T_IndexScan:
			return outputs_can_raise(plan) ||
				   (!running && index_keys_can_raise(expressions_of_kind(plan)));
		case T_Agg:
			return !running || ((Agg *) plan)->aggstrategy != AGG_HASHED ||
				   outputs_can_raise(plan);
		case T_Sort:
			if (running)
				return false;
			break;
		case T_CustomScan:
			if (!plan_is_accelerated(plan) || plan_spec(plan).subquery_can_raise)
				return true;
			break;
		case T_Append:
		case T_Gather:
		case T_Hash:
		case T_HashJoin:
		case T_Material:
		case T_Memoize:
		case T_MergeJoin:
		case T_NestLoop:
		case T_SeqScan:
		case T_SubqueryScan:
		case T_Unique:
			break;
		default:
			return true;
	}

	foreach(cell, child_places(plan))
	{
		if (can_raise(*(Plan **) lfirst(cell), false))
			return true;
	}
	return exprs_can_raise(plan_expressions(plan));
}

bool
plan_can_raise(Plan *plan)
{
	return can_raise(plan, false);
}

bool
plan_allows_read_ahead(Plan *plan)
{
	return !can_raise(plan, true);
}
