/*
 * node.c
 *	  What all of our executor nodes have in common.
 *
 * A kind of node only produces batches of its scan tuple type.  Here they go through
 * the node's stage, which applies the qual and the target list, and then to the parent.
 *
 * A stock parent gets rows, which row_output.c takes out of each batch.  A parent of
 * ours gets the batch itself.  But it too calls us through ExecProcNode, which can
 * return only a slot, so we return a token: a slot that holds nothing and stands for
 * the stage's current batch.  The parent redeems it at once (input.c).  Only an Append
 * may lie between the two, since it hands slots up unread; any other stock node would
 * crash.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "exec/core/node.h"

/* Marks a token.  Nothing reads one, so it needs no operations. */
static const TupleTableSlotOps token_ops;

static bool
starts_in_stock_way(const AccelNode *node)
{
	return node->spec->batch_price > 0 || node->spec->kind == NODE_OUTER_ROWS;
}

PlanState *
node_start_child(AccelNode *node, Plan *plan)
{
	PlanState *child = ExecInitNode(plan, node->css.ss.ps.state, node->child_flags);

	node->css.custom_ps = lappend(node->css.custom_ps, child);
	return child;
}

void
node_init(AccelNode *node, BufferPool *pool)
{
	PlanState *state = &node->css.ss.ps;
	const JoinCondition *on = spec_join_condition(node->spec);
	TupleTableSlot token = {.type = T_TupleTableSlot, .tts_ops = &token_ops};

	memcpy(&node->token, &token, sizeof(token));
	node->pool = pool;
	node->selection.modulus = 1;
	node->ncounters = COUNT_PAIRS + (on ? list_length(on->filter) : 0);
	node->counters = palloc0(sizeof(int64) * node->ncounters);
	node->runs_stock_way = starts_in_stock_way(node);
	node->rows = row_output_create(&node->css.ss, pool);
	stage_init(&node->stage, state, pool, state->plan->qual,
			   row_output_exprs(node->rows), 0);
}

/* The next rows of the target list, or NULL. */
static Batch *
next_batch(AccelNode *node)
{
	MemoryContext previous = MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);
	Stage *stage = &node->stage;
	Batch *batch = NULL;

	while (!node->exhausted && (batch = stage_next(stage)) == NULL)
	{
		Batch *source = node->methods->next(node);

		budget_charge(node->budget, CHARGE_FOR_ROW, source ? source->nrows : 0);
		if (source != NULL && node->spec->kind == NODE_SCAN)
			node->counters[COUNT_SCANNED] += source->nrows;
		stage_feed(stage, budget_is_spent(node->budget) ? NULL : source);
		node->exhausted = stage->source == NULL;
		Assert(node->exhausted || stage->source->nrows <= node->pool->batch_size);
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
	foreach(cell, node->spec->stock_columns)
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
next_token(AccelNode *node)
{
	Batch *batch = next_batch(node);
	ListCell *cell;

	if (batch == NULL)
		return NULL;
	Assert(batch == &node->stage.output && batch->nrows > 0);
	count_batch(&node->css.ss.ps, batch);
	foreach(cell, node->relays)
		count_batch(lfirst(cell), batch);
	node->token_is_out = true;
	return &node->token;
}

Batch *
redeem_token(TupleTableSlot *slot)
{
	AccelNode *owner;

	if (slot->tts_ops != &token_ops)
		return NULL;
	owner = (AccelNode *) ((char *) slot - offsetof(AccelNode, token));
	Assert(owner->token_is_out);
	owner->token_is_out = false;
	return &owner->stage.output;
}

static TupleTableSlot *
next_row(AccelNode *node)
{
	TupleTableSlot *row;

	while ((row = row_output_next(node->rows)) == NULL)
	{
		Batch *batch = next_batch(node);
		int nwithheld;

		if (batch == NULL)
		{
			row_output_reset(node->rows);
			break;
		}

		/* The node did produce the rows that a Sort is spared. */
		nwithheld = batch->nrows - row_output_load(node->rows, batch);
		node->counters[COUNT_TOP_N_DROPPED] += nwithheld;
		if (node->css.ss.ps.instrument != NULL)
			node->css.ss.ps.instrument->tuplecount += nwithheld;
	}
	return row;
}

static TupleTableSlot *
next_row_to_change(AccelNode *node)
{
	TupleTableSlot *row;

	while ((row = next_row(node)) != NULL &&
		   repeat_would_be_ignored(node->repeats, row))
	{
		node->counters[COUNT_REPEATS_DROPPED]++;
		if (node->css.ss.ps.instrument != NULL)
			node->css.ss.ps.instrument->tuplecount++;
	}
	return row;
}

TupleTableSlot *
node_next_slot(AccelNode *node)
{
	/* Else the last token went to a stock node. */
	Assert(!node->token_is_out);

	if (node->runs_stock_way)
	{
		TupleTableSlot *row = node->methods->next_stock_row(node);

		if (row != NULL)
			return row;
		node->runs_stock_way = false;
	}
	if (node->hands_batches)
		return next_token(node);
	return node->repeats ? next_row_to_change(node) : next_row(node);
}

RowId
node_current_row(const AccelNode *node)
{
	RowId row = row_output_current(node->rows);

	return row == NO_ROW ? NO_ROW : row_at(node->stage.selected, (int) row);
}

void
node_restart(AccelNode *node)
{
	Assert(!node->token_is_out);
	node->exhausted = false;
	node->runs_stock_way = starts_in_stock_way(node);
	node->nbucket_groups_begun = 0;
	row_output_reset(node->rows);
	stage_reset(&node->stage);
}
