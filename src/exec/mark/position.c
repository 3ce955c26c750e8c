/*
 * position.c
 *	  The current row of a portal, for WHERE CURRENT OF.
 *
 * Any portal of the protocol can be named there, which its planning does not tell.
 * PostgreSQL looks for the table's scan, but not below us, and that scan has read
 * ahead anyway.  So in a portal that is run a few rows at a time the join notes
 * the address of each outer row, and stands in for the scan when a run ends.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "tcop/pquery.h"
#include "utils/rel.h"

#include "exec/core/row_output.h"
#include "exec/mark/mark.h"
#include "settings.h"
#include "vector/memory.h"

/* The rule of search_plan_tree, which is not exported, for a single table. */
static ScanState *
find_scan(PlanState *state)
{
	switch (nodeTag(state))
	{
		case T_BitmapHeapScanState:
		case T_CustomScanState:
		case T_IndexOnlyScanState:
		case T_IndexScanState:
		case T_SampleScanState:
		case T_SeqScanState:
		case T_TidRangeScanState:
		case T_TidScanState:
			return ((ScanState *) state)->ss_currentRelation ? (ScanState *) state
															 : NULL;
		case T_LimitState:
		case T_ResultState:
			return outerPlanState(state) ? find_scan(outerPlanState(state)) : NULL;
		case T_SubqueryScanState:
			return find_scan(((SubqueryScanState *) state)->subplan);
		default:
			return NULL;
	}
}

static bool
leads_to(PlanState *state, PlanState *join)
{
	AccelNode *node = as_accel_node(state);

	if (state == join)
		return true;
	if (IsA(state, SubqueryScanState))
		return leads_to(((SubqueryScanState *) state)->subplan, join);
	if (IsA(state, AppendState))
	{
		AppendState *append = (AppendState *) state;

		for (int i = 0; i < append->as_nplans; i++)
		{
			if (leads_to(append->appendplans[i], join))
				return true;
		}
	}
	return (IsA(state, LimitState) || IsA(state, ResultState) ||
			(node != NULL && node->spec.subplan_id > 0)) &&
		   outerPlanState(state) != NULL && leads_to(outerPlanState(state), join);
}

static void
note_address(void *context)
{
	Position *position = context;
	ScanState *scan = position->scan;
	AccelNode *node = as_accel_node(&scan->ps);

	if (position->count == position->capacity)
	{
		position->capacity = Max(position->capacity * 2, MAX_BATCH_SIZE);
		position->addresses =
			array_resize(CurrentMemoryContext, position->addresses,
						 sizeof(ItemPointerData) * position->capacity);
	}

	/* A node of ours names its row only when asked. */
	if (node != NULL)
		node->methods->pause(node);
	position->addresses[position->count++] =
		IsA(scan, IndexOnlyScanState)
			? ((IndexOnlyScanState *) scan)->ioss_ScanDesc->xs_heaptid
			: scan->ss_ScanTupleSlot->tts_tid;
}

/* Before the first run, and after the joins below have had their turn. */
void
track_position(MarkNode *join)
{
	ScanState *state = &join->node.css.ss;
	Input *input = &outer_side(join)->input;
	QueryDesc *query = ActivePortal != NULL ? ActivePortal->queryDesc : NULL;
	ListCell *cell;

	if (join->node.stage.drained || query == NULL || query->estate != state->ps.state ||
		!leads_to(query->planstate, &state->ps))
		return;
	join->position.scan = find_scan(input->child);
	if (join->position.scan == NULL)
		return;

	state->ss_currentRelation = join->position.scan->ss_currentRelation;
	input->on_row = note_address;
	input->on_row_context = &join->position;
	foreach(cell, input->producers)
		((AccelNode *) lfirst(cell))->hands_batches = false;
}

/* Outer rows leave in their order, one slice after the other. */
void
advance_position(Position *position, Slice slice)
{
	position->nleft += position->slice.count;
	position->slice = slice;
	if (position->nleft * 2 < position->count)
		return;
	position->count -= position->nleft;
	memmove(position->addresses, position->addresses + position->nleft,
			sizeof(ItemPointerData) * position->count);
	position->nleft = 0;
}

void
publish_position(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;
	Position *position = &join->position;
	TupleTableSlot *slot = node->css.ss.ss_ScanTupleSlot;
	RowId row;

	if (position->scan == NULL)
		return;
	row = row_output_current(node->rows);
	ExecClearTuple(slot);
	if (row == NO_ROW)
		return;
	ExecStoreAllNullTuple(slot);
	slot->tts_tid =
		position->addresses[position->nleft + row_at(join->rows, (int) row) -
							position->slice.first];
	slot->tts_tableOid = RelationGetRelid(node->css.ss.ss_currentRelation);
}
