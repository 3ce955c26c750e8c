/*
 * demand.c
 *	  Which nodes will be read to their end.
 *
 * A batch reads ahead, but a row that stock PostgreSQL never reaches must not raise an
 * error.  A node that is "drained", which means that its parent is sure to read all of
 * its rows, need not care.  Any other must evaluate with caution; see stage.c.
 *
 * Every node starts out cautious.  Just before a query first runs we walk its tree from
 * the top, and mark the drained nodes. tree/traits.c says how far each stock node reads
 * its children.  Our own nodes pass the demand on themselves, since they may learn more
 * as they run: a join drains its probe side once its table turns out not to be empty.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "exec/core/demand.h"
#include "exec/core/node.h"
#include "exec/core/query.h"
#include "settings.h"
#include "tree/risk.h"
#include "tree/traits.h"

typedef struct ParentDemand
{
	PlanState *parent;
	bool drained;
} ParentDemand;

static SubPlan *
subplan_of(List *subplans, PlanState *child)
{
	ListCell *cell;

	foreach(cell, subplans)
	{
		if (lfirst_node(SubPlanState, cell)->planstate == child)
			return lfirst_node(SubPlanState, cell)->subplan;
	}
	return NULL;
}

/*
 * A CTE with one scan gets its demand from there.  Of several scans, the one that would
 * drain it may never run.
 */
static void
pass_to_subplan(PlanState *state, const SubPlan *subplan)
{
	SubLinkType type = subplan->subLinkType;

	if (type != CTE_SUBLINK || !cte_has_one_scan(state->state, subplan->plan_id))
		pass_demand(state, subplan->useHashTable || type == EXPR_SUBLINK ||
							   type == ARRAY_SUBLINK);
}

static bool
pass_to_child(PlanState *child, ParentDemand *demand)
{
	PlanState *parent = demand->parent;
	SubPlan *subplan = subplan_of(parent->initPlan, child);

	if (subplan == NULL)
		subplan = subplan_of(parent->subPlan, child);
	if (subplan != NULL)
		pass_to_subplan(child, subplan);
	else if (as_accel_node(parent) == NULL)
		pass_demand(child,
					is_drained_below(
						plan_reading(parent->plan, child == innerPlanState(parent)),
						demand->drained));
	return false;
}

/*
 * The threshold of a top-N lets a cached scan pass over rows, which must hide no error.
 */
static void
introduce_sort(SortState *sort, AccelNode *child)
{
	TopN *top = row_output_feeds_sort(child->rows, sort);
	const RuntimeFilter *threshold;
	int column;

	if (top != NULL && accel_settings.cache_size > 0 &&
		child->methods->push_filter != NULL &&
		(threshold = top_n_threshold(top, &column)) != NULL &&
		(column = stage_source_column(&child->stage, column)) >= 0 &&
		!plan_can_raise(child->css.ss.ps.plan))
		child->methods->push_filter(child, column, threshold);
}

/* Some stock nodes want only a part of what a child of ours would hand them. */
static void
introduce_to_child(PlanState *state)
{
	AccelNode *child;

	if (IsA(state, SortState) && (child = as_accel_node(outerPlanState(state))) != NULL)
		introduce_sort((SortState *) state, child);
	if (IsA(state, ModifyTableState) &&
		plan_is_of_kind(outerPlan(state->plan), NODE_HASH_JOIN) &&
		(child = as_accel_node(outerPlanState(state))) != NULL &&
		child->repeats == NULL)
		child->repeats = repeat_filter_create((ModifyTableState *) state);
	if (IsA(state, SubqueryScanState) &&
		(child = as_accel_node(((SubqueryScanState *) state)->subplan)) != NULL)
		row_output_feeds_subquery_scan(child->rows, (SubqueryScan *) state->plan);
}

void
pass_demand(PlanState *state, bool drained)
{
	AccelNode *node = as_accel_node(state);
	ParentDemand demand = {state, drained};

	check_stack_depth();
	if (node != NULL)
	{
		node->stage.drained = drained;
		if (node->methods->pass_demand != NULL)
			node->methods->pass_demand(node);
	}
	if (IsA(state, CteScanState) &&
		cte_has_one_scan(state->state, ((CteScan *) state->plan)->ctePlanId))
		pass_demand(((CteScanState *) state)->cteplanstate, drained);
	introduce_to_child(state);
	planstate_tree_walker(state, pass_to_child, &demand);
}
