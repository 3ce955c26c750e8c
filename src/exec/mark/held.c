/*
 * held.c
 *	  Holding outer rows back, to mark many at once.
 *
 * The columns that are passed on wait in a spool, in their order.  Only the keys
 * are matched, along with each row's number, which is its place among the marks.
 */
#include "postgres.h"

#include "exec/mark/mark.h"
#include "vector/memory.h"

static void
reserve_marks(HeldRows *held, int64 nrows)
{
	Size needed = nrows / MARKS_PER_BYTE + 1;
	Size size = needed + needed / 4;

	if (needed <= held->marks_size)
		return;
	held->marks = array_resize(CurrentMemoryContext, held->marks, size);
	array_clear(held->marks + held->marks_size, size - held->marks_size);
	held->marks_size = size;
}

static void
hold_rows(MarkNode *join, Slice slice)
{
	HeldRows *held = &join->held;
	MarkSide *side = outer_side(join);
	int nmatched = side->type.ncolumns - 1;
	Vector *columns = side->columns.vectors;
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	Rows wanted = {buffer->ids};

	start_marks(join, slice);
	for (int i = 0; i < slice.count; i++)
	{
		buffer->cells[i] = held->rows.nrows + i;
		buffer->ids[wanted.count] = i;
		wanted.count += join->marks[i] == MARK_FALSE;
	}
	held->nopen += wanted.count;

	fetch_keyed_rows(join, slice, nmatched + join->npassed);
	spool_add(&held->rows, columns + nmatched, first_rows(slice.count));
	reserve_marks(held, held->rows.nrows);

	columns[nmatched] = (Vector){buffer->cells};
	if (held->table != NULL)
		patterns_add(held->table, columns, slice.count, wanted);
	else
		spool_add(&side->spool, columns, wanted);
	buffer_return(join->node.pool, buffer);
}

static bool
is_full(MarkNode *join)
{
	HeldRows *held = &join->held;
	int64 limit = Min(join->memory_limit / 4 * MARKS_PER_BYTE, PG_INT32_MAX / 2);

	if (join->position.scan != NULL &&
		held->rows.nrows * sizeof(ItemPointerData) > join->memory_limit / 4)
		return true;

	/* A consumer that may stop early waits no longer than the subquery takes anyway. */
	if (held->table != NULL)
		return !patterns_fit(held->table, all_columns(&join->keys)) ||
			   rows_wanted(join) <= 0 ||
			   (!join->node.stage.drained &&
				(double) held->rows.nrows >= subquery_side(join)->input.expected_rows);
	if (!join->node.stage.drained)
		limit = Min(limit, subquery_side(join)->spool.nrows);
	return held->rows.nrows >= limit;
}

void
mark_held_rows(MarkNode *join, Slice first)
{
	HeldRows *held = &join->held;
	MarkSide *side = outer_side(join);
	bool holds_more = may_hold_rows(join);
	Slice slice = first;

	if (join->state == SUBQUERY_STREAMED)
		held->table = patterns_create(&join->keys, PROBE_SIDE, side->type,
									  join->memory_limit / 4 * 3);
	do
		hold_rows(join, slice);
	while (holds_more && !is_full(join) && next_keyed_rows(join, &slice));

	if (held->table != NULL)
	{
		stream_subquery(join);
		note_memory(join, held->table);
		patterns_free(held->table);
		held->table = NULL;
	}
	else
	{
		match_spools(join);
		spool_clear(&side->spool);
	}
	join->nmarked += held->rows.nrows;
	spool_rewind(&held->reader, &held->rows);
}

/* The next held rows, with join->marks; false once there are none. */
bool
replay_held_rows(MarkNode *join, Slice *slice)
{
	HeldRows *held = &join->held;
	Batch *batch = held->rows.nrows > 0 ? spool_next(&held->reader) : NULL;

	if (batch == NULL)
	{
		clear_held_rows(join);
		return false;
	}
	for (int i = 0; i < batch->nrows; i++)
		join->marks[i] = held_mark(held, held->nreplayed + i);
	held->nreplayed += batch->nrows;
	*slice = (Slice){batch, 0, batch->nrows};
	return true;
}

void
clear_held_rows(MarkNode *join)
{
	HeldRows *held = &join->held;

	if (held->marks == NULL)
		return;
	spool_clear(&held->rows);
	pfree(held->marks);
	*held = (HeldRows){held->rows, held->reader};
}
