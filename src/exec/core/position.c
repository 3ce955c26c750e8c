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

#include "exec/core/position.h"
#include "settings.h"
#include "tree/traits.h"
#include "vector/memory.h"

/* The one child whose current row is the node's, if there is just one. */
static PlanState *
child_with_position(PlanState *state)
{
	if (!plan_has_trait(state->plan, PASSES_POSITION))
		return NULL;
	return IsA(state, SubqueryScanState) ? ((SubqueryScanState *) state)->subplan
										 : outerPlanState(state);
}

/* The rule of search_plan_tree, which is not exported, for a single table. */
static ScanState *
find_scan(PlanState *state)
{
	while (state != NULL && !plan_has_trait(state->plan, HAS_POSITION))
		state = child_with_position(state);
	return state != NULL && ((ScanState *) state)->ss_currentRelation != NULL
			   ? (ScanState *) state
			   : NULL;
}

static bool
leads_to(PlanState *state, PlanState *join)
{
	if (state == NULL || state == join)
		return state != NULL;
	for (int i = 0; IsA(state, AppendState) && i < ((AppendState *) state)->as_nplans;
		 i++)
	{
		if (leads_to(((AppendState *) state)->appendplans[i], join))
			return true;
	}
	return leads_to(is_subquery_join(state->plan) ? outerPlanState(state)
												  : child_with_position(state),
					join);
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

void
track_position(Position *position, AccelNode *join, Input *outer)
{
	ScanState *state = &join->css.ss;
	QueryDesc *query = ActivePortal != NULL ? ActivePortal->queryDesc : NULL;
	ListCell *cell;

	if (join->stage.drained || query == NULL || query->estate != state->ps.state ||
		!leads_to(query->planstate, &state->ps))
		return;
	position->scan = find_scan(outer->child);
	if (position->scan == NULL)
		return;

	state->ss_currentRelation = position->scan->ss_currentRelation;
	outer->on_row = note_address;
	outer->on_row_context = position;
	foreach(cell, outer->producers)
		((AccelNode *) lfirst(cell))->hands_batches = false;
}

void
advance_position(Position *position, int count)
{
	if (position->scan == NULL)
		return;
	position->nleft += position->ngoing;
	position->ngoing = count;
	Assert(position->nleft + count <= position->count);
	if (position->nleft * 2 < position->count)
		return;
	position->count -= position->nleft;
	memmove(position->addresses, position->addresses + position->nleft,
			sizeof(ItemPointerData) * position->count);
	position->nleft = 0;
}

void
publish_position(Position *position, AccelNode *join, Rows rows, RowId first)
{
	TupleTableSlot *slot = join->css.ss.ss_ScanTupleSlot;
	RowId row;

	if (position->scan == NULL)
		return;
	row = node_current_row(join);
	ExecClearTuple(slot);
	if (row == NO_ROW)
		return;
	ExecStoreAllNullTuple(slot);
	slot->tts_tid =
		position->addresses[position->nleft + row_at(rows, (int) row) - first];
	slot->tts_tableOid = RelationGetRelid(join->css.ss.ss_currentRelation);
}
