/*
 * aggregate.c
 *	  Which groupings AccelAggregate takes, described as one step; see agg_steps.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "pg/compat.h"
#include "pg/settings.h"
#include "plan/agg_call.h"
#include "plan/agg_steps.h"
#include "plan/aggregate.h"
#include "plan/path.h"

static Refusal
add_keys(Step *step, List *clauses, List *tlist)
{
	Refusal refusal;
	ListCell *cell;

	if (!accel_settings.enable_aggregate)
		return "join_accel.enable_aggregate is off";
	if (clauses != NIL && !enable_hashagg)
		return "enable_hashagg is off";
	if (!grouping_is_hashable(clauses))
		return "a grouping key cannot be hashed";

	foreach(cell, clauses)
	{
		SortGroupClause *clause = lfirst(cell);

		step->keys = lappend(step->keys, get_sortgroupclause_expr(clause, tlist));
		step->operators = lappend_oid(step->operators, clause->eqop);
	}
	if ((refusal = refuse_query_level(step->root)) != NULL ||
		(refusal = refuse_anonymous_records(
			 list_make2(tlist, step->root->parse->havingQual))) != NULL)
		return refusal;
	return refuse_volatile(step->root, (Node *) step->keys);
}

static Refusal
add_call(Step *step, Aggref *aggref)
{
	AggCall *call = palloc(sizeof(AggCall));
	const AggCall *distinct = distinct_call(step->calls);
	Refusal refusal = describe_agg_call(aggref, call);

	if (refusal != NULL)
		return refusal;
	if (call->distinct != NULL && distinct != NULL &&
		!equal(call->value, distinct->value))
		return "its DISTINCT aggregates have different arguments";
	if (call->distinct != NULL && !enable_hashagg)
		return "enable_hashagg is off";
	step->calls = lappend(step->calls, call);
	return refuse_volatile(step->root, (Node *) aggref);
}

/* Find the aggregates, and the columns that are read outside keys and aggregates. */
static bool
find_outputs(Node *node, List **found)
{
	if (node == NULL || list_member(*found, node))
		return false;
	if (IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, Var) ||
		IsA(node, PlaceHolderVar))
	{
		*found = lappend(*found, node);
		return false;
	}
	return expression_tree_walker(node, find_outputs, found);
}

/* Grouping by a DISTINCT argument first would change how they are rounded. */
static bool
adds_floats(List *calls)
{
	ListCell *cell;

	foreach(cell, calls)
	{
		const AggCall *call = lfirst(cell);

		if ((call->kind == AGG_SUM || call->kind == AGG_AVG) &&
			(call->label->aggtype == FLOAT4OID || call->label->aggtype == FLOAT8OID))
			return true;
	}
	return false;
}

static Refusal
describe_grouping(Step *step, List *tlist)
{
	Query *query = step->root->parse;
	List *clauses = planned_group_clause(step->root);
	Refusal refusal =
		query->groupingSets ? "it has grouping sets" : add_keys(step, clauses, tlist);
	List *found = list_copy(step->keys);
	ListCell *cell;

	if (refusal != NULL)
		return refusal;
	if (query->groupClause != NIL && clauses == NIL)
		return "all of its grouping keys are constant";

	find_outputs((Node *) list_make2(step->target->exprs, step->having), &found);
	for_each_from(cell, found, list_length(step->keys))
	{
		if (IsA(lfirst(cell), GroupingFunc))
			return "it calls GROUPING";
		if (!IsA(lfirst(cell), Aggref))
			step->dependents = lappend(step->dependents, lfirst(cell));
		else if ((refusal = add_call(step, lfirst(cell))) != NULL)
			return refusal;
	}
	if (distinct_call(step->calls) != NULL && adds_floats(step->calls))
		return "it adds floats beside a DISTINCT aggregate";
	return refuse_volatile(step->root, (Node *) step->having);
}

Refusal
refuse_aggregate(PlannerInfo *root, PathTarget *target)
{
	Step step = {root, .target = target, .having = (List *) root->parse->havingQual};

	return describe_grouping(&step, root->parse->targetList);
}

void
add_aggregate_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
					GroupPathExtraData *extra)
{
	Step step = {root, output, .target = output->reltarget,
				 .having = (List *) extra->havingQual};

	if (!is_beyond_reach(output) && describe_grouping(&step, extra->targetList) == NULL)
		offer_steps(&step, input);
}

/* SELECT DISTINCT is a grouping without aggregates. */
void
add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
	List *clauses = planned_distinct_clause(root);
	Step step = {root, output, .target = input->cheapest_total_path->pathtarget};

	/* Above aggregates and windows, setrefs could not tell inputs from labels. */
	if (clauses == NIL || root->parse->hasDistinctOn || root->parse->hasAggs ||
		root->parse->hasWindowFuncs || root->parse->hasTargetSRFs ||
		root->parse->groupingSets || is_beyond_reach(output) ||
		add_keys(&step, clauses, root->parse->targetList) != NULL)
		return;
	step.dependents = list_difference(step.target->exprs, step.keys);
	offer_steps(&step, input);
}
