/*
 * node.c
 *	  What all of our executor nodes have in common.
 *
 * This is the CustomScan interface.  It runs a kind's own methods for rows of
 * the scan tuple type, puts them through the qual and the target list, and
 * hands the result to the parent as batches or as rows.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "exec/core/explain.h"
#include "exec/core/node.h"
#include "exec/core/parallel.h"
#include "exec/core/query.h"
#include "exec/core/row_output.h"

static const NodeMethods *const node_kinds[NODE_KINDS] = {
	[NODE_SCAN] = &scan_methods,
	[NODE_HASH_JOIN] = &hash_join_methods,
	[NODE_AGGREGATE] = &aggregate_methods,
	[NODE_MARK_JOIN] = &mark_join_methods,
	[NODE_NULL_AWARE_ANTI] = &null_aware_anti_methods,
	[NODE_OUTER_ROWS] = &outer_rows_methods,
};

static CustomScanMethods plan_methods[NODE_KINDS];
static CustomExecMethods exec_methods[NODE_KINDS];

/* Marks a token.  Nothing reads one, so it needs no operations. */
static const TupleTableSlotOps token_ops;

static bool
starts_in_stock_way(const AccelNode *node)
{
	return node->spec.batch_price > 0 || node->spec.kind == NODE_OUTER_ROWS;
}

static void
begin_node(CustomScanState *state, EState *estate, int eflags)
{
	AccelNode *node = (AccelNode *) state;
	CustomScan *plan = node_plan(node);
	TupleTableSlot token = {.type = T_TupleTableSlot, .tts_ops = &token_ops};
	ListCell *cell;

	eflags &= ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	outerPlanState(state) = ExecInitNode(outerPlan(plan), estate, eflags);
	foreach(cell, plan->custom_plans)
		state->custom_ps =
			lappend(state->custom_ps, ExecInitNode(lfirst(cell), estate, eflags));

	memcpy(&node->token, &token, sizeof(token));
	node->pool = query_buffer_pool(estate);
	node->ncounters = COUNT_PAIRS + list_length(node->spec.join_filter);
	node->counters = palloc0(sizeof(int64) * node->ncounters);
	node->runs_stock_way = starts_in_stock_way(node);
	node->rows = row_output_create(node);
	stage_init(&node->stage, &state->ss.ps, node->pool, plan->scan.plan.qual,
			   row_output_exprs(node->rows), 0);
	if (node->methods->begin != NULL)
		node->methods->begin(node);
}

Batch *
node_next_batch(AccelNode *node)
{
	MemoryContext previous = MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);
	Stage *stage = &node->stage;
	Batch *batch = NULL;

	while (!node->exhausted && (batch = stage_next(stage)) == NULL)
	{
		stage_feed(stage, node->methods->next(node));
		node->exhausted = stage->source == NULL;
		if (node->exhausted)
			stage_reset(stage);
	}

	InstrCountFiltered1(node, stage->nfiltered);
	node->counters[COUNT_RUNTIME_DROPPED] += stage->ndropped;
	stage->nfiltered = stage->ndropped = 0;
	MemoryContextSwitchTo(previous);
	return batch;
}

TupleTableSlot *
node_project_stock_row(AccelNode *node, TupleTableSlot *row)
{
	ProjectionInfo *projection = node->css.ss.ps.ps_ProjInfo;
	TupleTableSlot *slot = ExecClearTuple(node->css.ss.ss_ScanTupleSlot);
	ListCell *cell;

	slot_getallattrs(row);
	foreach(cell, node->spec.stock_columns)
	{
		slot->tts_values[lfirst_int(cell)] =
			row->tts_values[foreach_current_index(cell)];
		slot->tts_isnull[lfirst_int(cell)] =
			row->tts_isnull[foreach_current_index(cell)];
	}
	ExecStoreVirtualTuple(slot);
	if (projection == NULL)
		return slot;
	ResetExprContext(projection->pi_exprContext);
	projection->pi_exprContext->ecxt_scantuple = slot;
	return ExecProject(projection);
}

/* A token counts as one row wherever it passes; add the others. */
static void
count_batch(PlanState *state, const Batch *batch)
{
	if (state->instrument != NULL)
		state->instrument->tuplecount += batch->nrows - 1;
}

static TupleTableSlot *
exec_node(CustomScanState *state)
{
	AccelNode *node = (AccelNode *) state;
	Batch *batch;
	ListCell *cell;

	if (node->runs_stock_way)
	{
		TupleTableSlot *row = node->methods->next_stock_row(node);

		if (row != NULL)
			return row;
		node->runs_stock_way = false;
	}
	if (!node->hands_batches)
		return row_output_next(node->rows);

	batch = node_next_batch(node);
	if (batch == NULL)
		return NULL;
	count_batch(&state->ss.ps, batch);
	foreach(cell, node->relays)
		count_batch(lfirst(cell), batch);
	return &node->token;
}

void
node_restart(AccelNode *node)
{
	node->exhausted = false;
	node->runs_stock_way = starts_in_stock_way(node);
	node->ngroups_begun = 0;
	row_output_reset(node->rows);
	stage_reset(&node->stage);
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

static void
end_node(CustomScanState *state)
{
	AccelNode *node = (AccelNode *) state;
	ListCell *cell;

	if (node->methods->end != NULL)
		node->methods->end(node);
	foreach(cell, state->custom_ps)
		ExecEndNode(lfirst(cell));
	ExecEndNode(outerPlanState(state));
}

static Node *
create_node(CustomScan *plan)
{
	NodeSpec spec = plan_spec(&plan->scan.plan);
	AccelNode *node = palloc0(node_kinds[spec.kind]->size);

	NodeSetTag(node, T_CustomScanState);
	node->css.methods = &exec_methods[spec.kind];
	node->methods = node_kinds[spec.kind];
	node->spec = spec;
	node->selection.modulus = 1;
	return (Node *) node;
}

void
register_nodes(void)
{
	for (int kind = 0; kind < NODE_KINDS; kind++)
	{
		plan_methods[kind] = (CustomScanMethods){node_kinds[kind]->name, create_node};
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
			RegisterCustomScanMethods(&plan_methods[kind]);
	}
}

const CustomScanMethods *
node_plan_methods(NodeKind kind)
{
	return &plan_methods[kind];
}

bool
plan_is_accelerated(const Plan *plan)
{
	return IsA(plan, CustomScan) &&
		   ((const CustomScan *) plan)->methods->CreateCustomScanState == create_node;
}

AccelNode *
as_accel_node(PlanState *state)
{
	return plan_is_accelerated(state->plan) ? (AccelNode *) state : NULL;
}

AccelNode *
token_owner(TupleTableSlot *slot)
{
	if (slot->tts_ops != &token_ops)
		return NULL;
	return (AccelNode *) ((char *) slot - offsetof(AccelNode, token));
}
