/*
 * hoist.c
 *	  Moving a mark or null-aware anti join above an Append or a Limit.
 *
 * Below an Append, each partition's join would read the subquery anew and keep a
 * table of its own.  Below a Limit, a join would hide the limit from a Sort.
 * Neither node projects, so the join's target list can be its own.
 *
 * On the inner side of a nested loop, an apply would see only the rows of one turn.  So
 * its condition moves up to the loop first.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "expr/make_expr.h"
#include "plan/subquery/subquery.h"
#include "tree/walk.h"

/* All that makes a join what it is, but for the side that it builds on. */
static List *
essence_of(Plan *join)
{
	MarkJoinSpec *spec = mark_join_spec(plan_spec(join));
	CustomScan *neutral = makeNode(CustomScan);

	spec->builds_outer = false;
	store_spec(&neutral->scan.plan, &spec->node);
	return list_make5(neutral->custom_private, neutral->custom_exprs, join->qual,
					  output_of(join), vars_like(OUTER_VAR, output_of(join->lefttree)));
}

static bool
all_end_in_one_join(List *plans)
{
	ListCell *cell;

	foreach(cell, plans)
	{
		Plan *plan = lfirst(cell);

		if (!is_mark_join(plan) || plan->initPlan != NIL ||
			!equal(essence_of(plan), essence_of(linitial(plans))))
			return false;
	}
	return plans != NIL;
}

static bool
limit_can_go_first(Limit *limit, const Bitmapset *effectful)
{
	Plan *join = outerPlan(limit);

	return limit->limitOption == LIMIT_OPTION_COUNT &&
		   plan_is_of_kind(join, NODE_MARK_JOIN) && join->qual == NIL &&
		   join->initPlan == NIL &&
		   !expr_has_effects(effectful, (Node *) join->targetlist);
}

Plan *
hoist_join(Plan *plan, PlannedStmt *statement, const Bitmapset *effectful)
{
	double outer_rows = 0;
	Plan *join;
	MarkJoinSpec *spec;
	ListCell *cell;

	if (IsA(plan, Append)
			? !all_end_in_one_join(((Append *) plan)->appendplans)
			: !IsA(plan, Limit) || !limit_can_go_first((Limit *) plan, effectful))
		return NULL;

	join = first_child(plan);
	foreach(cell, child_places(plan))
	{
		Plan **place = lfirst(cell);

		*place = outerPlan(*place);
		outer_rows += (*place)->plan_rows;
	}
	apply_tlist_labeling(join->targetlist, plan->targetlist);
	plan->targetlist = tlist_of(vars_like(OUTER_VAR, output_of(outerPlan(join))));
	take_place_of(join, plan);
	outerPlan(join) = plan;
	join->initPlan = plan->initPlan;
	plan->initPlan = NIL;
	if (IsA(plan, Append))
		plan->plan_rows = outer_rows;

	spec = mark_join_spec(plan_spec(join));
	spec->builds_outer = outer_is_smaller(spec, plan->plan_rows,
										  subplan_plan(statement, spec->subplan_id));
	store_spec(join, &spec->node);
	return join;
}

static Node *
read_inputs_of_loop(Node *node, NestLoop *loop)
{
	Plan *inner = innerPlan(loop);
	ListCell *cell;

	if (node != NULL && IsA(node, Var))
	{
		inner->targetlist =
			lappend(inner->targetlist,
					makeTargetEntry((Expr *) node,
									(AttrNumber) (list_length(inner->targetlist) + 1),
									NULL, false));
		return (Node *) var_like(INNER_VAR, list_length(inner->targetlist) - 1, node);
	}
	foreach(cell, node != NULL && IsA(node, Param) &&
						  ((Param *) node)->paramkind == PARAM_EXEC
					  ? loop->nestParams
					  : NIL)
	{
		if (lfirst_node(NestLoopParam, cell)->paramno == ((Param *) node)->paramid)
			return (Node *) copyObject(lfirst_node(NestLoopParam, cell)->paramval);
	}
	return expression_tree_mutator(node, read_inputs_of_loop, loop);
}

void
lift_conditions(NestLoop *loop, int first)
{
	Plan *inner = innerPlan(loop);
	List *lifted = list_copy_tail(inner->qual, first);

	Assert(loop->join.jointype == JOIN_INNER);
	inner->qual = list_truncate(list_copy(inner->qual), first);
	inner->targetlist = list_copy(inner->targetlist);
	loop->join.joinqual = list_concat(
		(List *) read_inputs_of_loop((Node *) lifted, loop), loop->join.joinqual);
}
