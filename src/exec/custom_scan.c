/*
 * custom_scan.c
 *	  Where PostgreSQL's executor enters ours.
 *
 * Every kind of node is a CustomScan with the same callbacks.  They do what all kinds
 * need, such as starting, rescanning and ending the children, and then call the kind's
 * own NodeMethods.  A new kind is added to the table below.
 *
 * Only when a query first runs is it known whether the client wants all of its rows.  A
 * hook on ExecutorRun then tells the nodes; see core/demand.c.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "compat.h"
#include "exec/core/demand.h"
#include "exec/core/explain.h"
#include "exec/core/parallel.h"
#include "exec/core/query.h"
#include "exec/custom_scan.h"
#include "tree/stats.h"

static const NodeMethods *const node_kinds[NODE_KINDS] = {
	[NODE_SCAN] = &scan_methods,
	[NODE_HASH_JOIN] = &hash_join_methods,
	[NODE_AGGREGATE] = &aggregate_methods,
	[NODE_MARK_JOIN] = &mark_join_methods,
	[NODE_NULL_AWARE_ANTI] = &null_aware_anti_methods,
	[NODE_APPLY] = &apply_methods,
	[NODE_SUBQUERY_SCAN] = &subquery_scan_methods,
	[NODE_CTE_SCAN] = &cte_scan_methods,
	[NODE_SORT] = &sort_methods,
	[NODE_WINDOW] = &window_methods,
	[NODE_SET_OP] = &set_op_methods,
	[NODE_OUTER_ROWS] = &outer_rows_methods,
};

static CustomExecMethods exec_methods[NODE_KINDS];
static ExecutorRun_hook_type next_executor_run;

static Node *
create_node(CustomScan *plan)
{
	NodeSpec *spec = plan_spec(&plan->scan.plan);
	AccelNode *node = palloc0(node_kinds[spec->kind]->size);

	NodeSetTag(node, T_CustomScanState);
	node->css.methods = &exec_methods[spec->kind];
	node->methods = node_kinds[spec->kind];
	node->spec = spec;
	return (Node *) node;
}

static void
begin_node(CustomScanState *state, EState *estate, int eflags)
{
	AccelNode *node = (AccelNode *) state;
	CustomScan *plan = node_plan(node);
	ListCell *cell;

	eflags &= ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	outerPlanState(state) = ExecInitNode(outerPlan(plan), estate, eflags);
	node->child_flags = eflags;
	foreach(cell, node->methods->starts_children ? NIL : plan->custom_plans)
		node_start_child(node, lfirst(cell));

	node_init(node, query_buffer_pool(estate));
	if (node->methods->begin != NULL)
		node->methods->begin(node);
}

static TupleTableSlot *
exec_node(CustomScanState *state)
{
	return node_next_slot((AccelNode *) state);
}

static void
rescan_node(CustomScanState *state)
{
	AccelNode *node = (AccelNode *) state;
	MemoryContext previous = MemoryContextSwitchTo(state->ss.ps.state->es_query_cxt);
	ListCell *cell;

	foreach(cell, state->custom_ps)
	{
		if (state->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(lfirst(cell), state->ss.ps.chgParam);
	}
	node_restart(node);
	node->methods->rescan(node);
	MemoryContextSwitchTo(previous);
}

static void
shut_down_node(CustomScanState *state)
{
	AccelNode *node = (AccelNode *) state;

	if (node->methods->pause != NULL)
		node->methods->pause(node);
	parallel_leave(node);
}

/* A worker has only what it has not handed to the leader. */
static void
add_to_stats(const AccelNode *node)
{
	stats_add(STAT_ROWS_SCANNED, node->counters[COUNT_SCANNED]);
	stats_add(STAT_SPILLS, node->counters[COUNT_SPILLED] > 0);
	stats_add(STAT_SPILLED_BYTES, node->counters[COUNT_SPILLED]);
	stats_add(STAT_CACHE_PAGES, node->counters[COUNT_PAGES_CACHED]);
}

static void
end_node(CustomScanState *state)
{
	AccelNode *node = (AccelNode *) state;
	ListCell *cell;

	Assert(!node->token_is_out);
	if (node->methods->end != NULL)
		node->methods->end(node);
	add_to_stats(node);
	foreach(cell, state->custom_ps)
		ExecEndNode(lfirst(cell));
	ExecEndNode(outerPlanState(state));
}

void
register_nodes(void)
{
	for (int kind = 0; kind < NODE_KINDS; kind++)
	{
		*plan_methods_of(kind) =
			(CustomScanMethods){node_kinds[kind]->name, create_node};
		exec_methods[kind] = (CustomExecMethods){
			.CustomName = node_kinds[kind]->name,
			.BeginCustomScan = begin_node,
			.ExecCustomScan = exec_node,
			.EndCustomScan = end_node,
			.ReScanCustomScan = rescan_node,
			.EstimateDSMCustomScan = parallel_estimate,
			.InitializeDSMCustomScan = parallel_start,
			.ReInitializeDSMCustomScan = parallel_restart,
			.InitializeWorkerCustomScan = parallel_join_worker,
			.ShutdownCustomScan = shut_down_node,
			.ExplainCustomScan = explain_node,
		};
		if (!node_kinds[kind]->shares_name)
			RegisterCustomScanMethods(plan_methods_of(kind));
	}
}

/* Every statement passes here; see plan/hooks.c. */
static pg_attribute_hot void
run_executor(QueryDesc *desc, ScanDirection direction,
			 uint64 count EXECUTE_ONCE_PARAMETER)
{
	if (query_note_first_run(desc->estate))
	{
		MemoryContext previous = MemoryContextSwitchTo(desc->estate->es_query_cxt);

		/* A worker's part of a plan has been counted by the leader. */
		if (desc->dest->mydest != DestTupleQueue)
			stats_count_accelerated_run();
		pass_demand(desc->planstate, count == 0 && ScanDirectionIsForward(direction));
		MemoryContextSwitchTo(previous);
	}
	(next_executor_run ? next_executor_run : standard_ExecutorRun)(
		desc, direction, count EXECUTE_ONCE_ARGUMENT);
}

void
install_executor_hook(void)
{
	next_executor_run = ExecutorRun_hook;
	ExecutorRun_hook = run_executor;
}
