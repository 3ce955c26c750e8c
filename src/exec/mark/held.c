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
reserve_marks(OuterBlock *block, int64 nrows)
{
	Size needed = nrows / MARKS_PER_BYTE + 1;
	Size size = needed + needed / 4;

	if (needed <= block->marks_size)
		return;
	block->marks = array_resize(CurrentMemoryContext, block->marks, size);
	array_clear(block->marks + block->marks_size, size - block->marks_size);
	block->marks_size = size;
}

static void
hold_rows(MarkNode *join, Window window)
{
	OuterBlock *block = &join->block;
	MarkSide *side = outer_side(join);
	int nmatched = side->type.ncolumns - 1;
	Vector *columns = side->columns.vectors;
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	Rows wanted = {buffer->ids};

	start_marks(join, window);
	for (int i = 0; i < window.count; i++)
	{
		buffer->cells[i] = block->rows.nrows + i;
		buffer->ids[wanted.count] = i;
		wanted.count += join->marks[i] == MARK_FALSE;
	}
	block->nopen += wanted.count;

	fetch_keyed_rows(join, window, nmatched + join->npassed);
	spool_add(&block->rows, columns + nmatched, first_rows(window.count));
	reserve_marks(block, block->rows.nrows);

	columns[nmatched] = (Vector){buffer->cells};
	if (block->table != NULL)
		patterns_add(block->table, columns, window.count, wanted);
	else
		spool_add(&side->spool, columns, wanted);
	buffer_return(join->node.pool, buffer);
}

static bool
is_full(MarkNode *join)
{
	OuterBlock *block = &join->block;
	int64 limit = Min(join->memory_limit / 4 * MARKS_PER_BYTE, PG_INT32_MAX / 2);

	if (join->position.scan != NULL &&
		block->rows.nrows * sizeof(ItemPointerData) > join->memory_limit / 4)
		return true;

	/* A consumer that may stop early waits no longer than the subquery takes anyway. */
	if (block->table != NULL)
		return !patterns_fit(block->table, all_columns(&join->keys)) ||
			   rows_wanted(join) <= 0 ||
			   (!join->node.stage.drained &&
				(double) block->rows.nrows >= subquery_side(join)->input.expected_rows);
	if (!join->node.stage.drained)
		limit = Min(limit, subquery_side(join)->spool.nrows);
	return block->rows.nrows >= limit;
}

void
mark_block(MarkNode *join, Window first)
{
	OuterBlock *block = &join->block;
	MarkSide *side = outer_side(join);
	bool holds_more = may_hold_rows(join);
	Window window = first;

	if (join->state == SUBQUERY_STREAMED)
		block->table = patterns_create(&join->keys, PROBE_SIDE, side->type,
									   join->memory_limit / 4 * 3);
	do
		hold_rows(join, window);
	while (holds_more && !is_full(join) && next_keyed_rows(join, &window));

	if (block->table != NULL)
	{
		stream_subquery(join);
		note_memory(join, block->table);
		patterns_free(block->table);
		block->table = NULL;
	}
	else
	{
		match_spools(join);
		spool_clear(&side->spool);
	}
	join->nmarked += block->rows.nrows;
	spool_rewind(&block->reader, &block->rows);
}

/* The next held rows, with join->marks; false once there are none. */
bool
replay_block(MarkNode *join, Window *window)
{
	OuterBlock *block = &join->block;
	Batch *batch = block->rows.nrows > 0 ? spool_next(&block->reader) : NULL;

	if (batch == NULL)
	{
		clear_block(join);
		return false;
	}
	for (int i = 0; i < batch->nrows; i++)
		join->marks[i] = block_mark(block, block->nreplayed + i);
	block->nreplayed += batch->nrows;
	*window = (Window){batch, 0, batch->nrows};
	return true;
}

void
clear_block(MarkNode *join)
{
	OuterBlock *block = &join->block;

	if (block->marks == NULL)
		return;
	spool_clear(&block->rows);
	pfree(block->marks);
	*block = (OuterBlock){block->rows, block->reader};
}
