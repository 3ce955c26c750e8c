/*
 * demand.c
 *	  Which nodes will be read to their end.
 *
 * A batch reads ahead, but a row that stock PostgreSQL never reaches must not
 * raise an error.  Every node starts out careful (see stage.c).  Just before a
 * query first runs we walk its tree and release those whose parent is sure to
 * drain them.  A join may release its probe side later, for the rest of one scan.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "exec/core/demand.h"
#include "exec/core/node.h"
#include "exec/core/row_output.h"

/* Whether a stock node that is asked for a row, or drained, drains this child. */
static bool
drains_child(PlanState *parent, PlanState *child, bool drained)
{
	Plan *plan = parent->plan;
	bool is_outer = child == outerPlanState(parent);

	switch (nodeTag(plan))
	{
		case T_Sort:
		case T_Hash:
		case T_ModifyTable:
			return true;
		case T_Agg:
			return drained || ((Agg *) plan)->aggstrategy == AGG_PLAIN ||
				   ((Agg *) plan)->aggstrategy == AGG_HASHED;
		case T_NestLoop:
			return drained && (is_outer || (!((JoinState *) parent)->single_match &&
											((Join *) plan)->jointype != JOIN_ANTI));
		case T_HashJoin:
			/* It stops early on finding its table empty, unless it fills that side. */
			return drained && ((HashJoinState *) parent)->hj_NullInnerTupleSlot != NULL;
		case T_WindowAgg:
			return drained && ((WindowAgg *) plan)->runCondition == NIL;
		case T_Append:
		case T_Gather:
		case T_GatherMerge:
		case T_Group:
		case T_IncrementalSort:
		case T_Material:
		case T_MergeAppend:
		case T_ProjectSet:
		case T_RecursiveUnion:
		case T_Result:
		case T_SubqueryScan:
		case T_Unique:
			return drained;
		default:
			return false;
	}
}

typedef struct Demand
{
	PlanState *parent;
	bool drained;
} Demand;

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

/* Of several scans, the one that would drain the CTE may never run. */
static bool
cte_has_one_scan(EState *estate, const char *name)
{
	int nscans = 0;
	ListCell *cell;

	foreach(cell, estate->es_range_table)
	{
		RangeTblEntry *entry = lfirst(cell);

		nscans += entry->rtekind == RTE_CTE && strcmp(entry->ctename, name) == 0;
	}
	return nscans == 1;
}

static bool
is_only_scan_of_cte(PlanState *scan)
{
	return cte_has_one_scan(
		scan->state,
		exec_rt_fetch(((Scan *) scan->plan)->scanrelid, scan->state)->ctename);
}

static bool
pass_to_child(PlanState *child, Demand *demand)
{
	PlanState *parent = demand->parent;
	SubPlan *subplan = subplan_of(parent->initPlan, child);

	if (subplan == NULL)
		subplan = subplan_of(parent->subPlan, child);

	/* To visit a CTE here as well would double the walk with each level of nesting. */
	if (subplan != NULL && subplan->subLinkType == CTE_SUBLINK &&
		cte_has_one_scan(parent->state, subplan->plan_name + strlen("CTE ")))
		return false;

	if (subplan != NULL)
		pass_demand(child, subplan->useHashTable ||
							   subplan->subLinkType == EXPR_SUBLINK ||
							   subplan->subLinkType == ARRAY_SUBLINK);
	else if (as_accel_node(parent) == NULL)
		pass_demand(child, drains_child(parent, child, demand->drained));
	return false;
}

void
pass_demand(PlanState *state, bool drained)
{
	AccelNode *node = as_accel_node(state);
	Demand demand = {state, drained};

	check_stack_depth();
	if (node != NULL)
	{
		node->stage.drained = drained;
		if (node->methods->pass_demand != NULL)
			node->methods->pass_demand(node);
	}
	else if (IsA(state, SortState) && as_accel_node(outerPlanState(state)))
		row_output_feeds_sort(as_accel_node(outerPlanState(state))->rows,
							  (SortState *) state);
	else if (IsA(state, SubqueryScanState) &&
			 as_accel_node(((SubqueryScanState *) state)->subplan))
		row_output_feeds_subquery_scan(
			as_accel_node(((SubqueryScanState *) state)->subplan)->rows,
			(SubqueryScan *) state->plan);
	else if (IsA(state, CteScanState) && is_only_scan_of_cte(state))
		pass_demand(((CteScanState *) state)->cteplanstate, drained);
	planstate_tree_walker(state, pass_to_child, &demand);
}
