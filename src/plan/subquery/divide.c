/*
 * divide.c
 *	  Dividing the subquery of a mark join among parallel workers.
 *
 * PostgreSQL plans a subquery for one process, so each participant would run all of it.
 * But where every row of the result stems from one row of a table, the participants
 * can share that table's pages, and their results add up to the whole.  That holds for
 * a scan, for an Append of such plans, and for a join over one as its probe side.
 *
 * The join gets a copy of the subquery with those scans made parallel, as its custom
 * plan; see exec/mark/shared.c.  The subplan itself stays as it is, since other nodes
 * may run it too, and a participant that streams it needs all of its rows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"

#include "plan/core/cost.h"
#include "plan/force.h"
#include "plan/subquery/subquery.h"
#include "tree/walk.h"

/* Scanning this quickly in every participant beats waiting for the others. */
#define PRIVATE_SCAN_NS 1e6

/* An adaptive node, or one that goes bucket by bucket, has more to agree on. */
static bool
has_one_way(const NodeSpec *spec)
{
	return spec->batch_price == 0 && spec->bucket_groups == 0 &&
		   spec->partition_buckets[0] == NIL && spec->partition_buckets[1] == NIL;
}

/* Adds the scans to be shared; false if the plan cannot be divided. */
static bool
find_shared_scans(Plan *plan, List **scans)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, Append))
	{
		foreach(cell, ((Append *) plan)->appendplans)
		{
			if (!find_shared_scans(lfirst(cell), scans))
				return false;
		}
		return true;
	}
	if (!plan_is_accelerated(plan) || !has_one_way(plan_spec(plan)))
		return false;
	if (plan_is_of_kind(plan, NODE_HASH_JOIN))
		return hash_join_spec(plan_spec(plan))->side_rows[BUILD_SIDE] == SIDE_NO_ROWS &&
			   !hash_join_spec(plan_spec(plan))->ends_when_matched &&
			   find_shared_scans(first_child(plan), scans);
	*scans = lappend(*scans, plan);
	return plan_is_of_kind(plan, NODE_SCAN);
}

/* The copy of a loop would share the state of its pruning with the original. */
static bool
has_loop(Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, child_places(plan))
	{
		if (has_loop(*(Plan **) lfirst(cell)))
			return true;
	}
	return IsA(plan, NestLoop);
}

/* Shared memory is looked up by a node's id. */
static void
renumber_nodes(Placement *placement, Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	plan->plan_node_id = next_node_id(placement);
	foreach(cell, child_places(plan))
		renumber_nodes(placement, *(Plan **) lfirst(cell));
}

/*
 * Without parameters its rows are the same in every run, so they are shared only once.
 */
static Plan *
divided_copy(Placement *placement, Plan *subquery)
{
	List *scans = NIL;
	double npages = 0;
	ListCell *cell;

	if (!bms_is_empty(subquery->extParam) || runs_subplans(subquery) ||
		has_loop(subquery))
		return NULL;
	subquery = copyObject(IsA(subquery, Material) ? outerPlan(subquery) : subquery);
	if (!find_shared_scans(subquery, &scans))
		return NULL;
	foreach(cell, scans)
	{
		((Plan *) lfirst(cell))->parallel_aware = true;
		npages += pages_read_by(placement->statement, lfirst(cell));
	}
	if (risks_time(plain_scan_time(npages, 0, 0) <= PRIVATE_SCAN_NS))
		return NULL;
	renumber_nodes(placement, subquery);
	return subquery;
}

static void
divide_in_tree(Placement *placement, Plan *plan)
{
	Plan *divided;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, child_places(plan))
		divide_in_tree(placement, *(Plan **) lfirst(cell));
	if (!is_mark_join(plan) || !plan->parallel_aware)
		return;
	divided = divided_copy(placement,
						   subplan_plan(placement->statement,
										mark_join_spec(plan_spec(plan))->subplan_id));
	if (divided != NULL)
		((CustomScan *) plan)->custom_plans = list_make1(divided);
}

void
divide_subqueries(PlannedStmt *statement)
{
	Placement placement = {statement, .last_node_id = -1};
	ListCell *cell;

	if (!statement->parallelModeNeeded || !enable_parallel_hash || files_are_limited())
		return;
	divide_in_tree(&placement, statement->planTree);
	foreach(cell, statement->subplans)
	{
		if (lfirst(cell) != NULL)
			divide_in_tree(&placement, lfirst(cell));
	}
}
