/*
 * outer.c
 *	  Reading the outer rows of a mark join, and computing their keys.
 *
 * PostgreSQL computes no outer key if the subquery is empty, and a key may raise an
 * error.  So the outer input does not compute them.  Its rows are "unkeyed" until the
 * join has found that it needs their keys, and only then go through a second stage.
 */
#include "postgres.h"

#include "exec/mark/mark.h"

/* Whether matching a row that the consumer never asks for could raise an error. */
static bool
matches_one_by_one(MarkNode *join)
{
	return !join->node.stage.drained &&
		   ((join->filter.conditions != NULL && join->filter.conditions->can_raise) ||
			(join->spec->reads_sparingly && join->state == SUBQUERY_STREAMED));
}

bool
may_hold_rows(MarkNode *join)
{
	return join->node.stage.drained || (join->reads_ahead && !matches_one_by_one(join));
}

/*
 * How many outer rows to stream the subquery past.  Any one of them may need all of
 * it, so for a consumer that may stop early they are no more than it has had.
 */
int64
rows_wanted(MarkNode *join)
{
	if (join->node.stage.drained || join->state != SUBQUERY_STREAMED ||
		!join->spec->streams_first)
		return PG_INT64_MAX;
	return Max(join->nmarked, 1) - join->held.rows.nrows;
}

static Slice
whole_batch(Batch *batch)
{
	return (Slice){batch, 0, batch ? batch->nrows : 0};
}

Vector
fetch_slice(MarkNode *join, Slice slice, int column, VectorBuffer *out)
{
	return batch_fetch(slice.batch, column,
					   consecutive_rows(slice.first, slice.count, join->row_ids), out);
}

bool
has_unkeyed_rows(MarkNode *join)
{
	if (join->unkeyed.count == 0)
		join->unkeyed = whole_batch(input_next(&outer_side(join)->input));
	return join->unkeyed.count > 0;
}

bool
next_keyed_rows(MarkNode *join, Slice *slice)
{
	while (join->keyed.count == 0)
	{
		join->keyed = whole_batch(stage_next(&join->keying));
		if (join->keyed.count > 0)
			break;
		if (!has_unkeyed_rows(join))
			return false;
		stage_feed(&join->keying, join->unkeyed.batch);
		join->keying.position = join->unkeyed.first;
		join->unkeyed.count = 0;
	}
	*slice = take_rows(
		&join->keyed,
		matches_one_by_one(join) ? 1 : (int) Min(join->keyed.count, rows_wanted(join)));
	return true;
}

const Vector *
fetch_keyed_rows(MarkNode *join, Slice slice, int ncolumns)
{
	MarkSide *side = outer_side(join);

	columns_fetch(&side->columns, slice.batch, ncolumns,
				  consecutive_rows(slice.first, slice.count, join->row_ids));
	side->nullable |= nullable_columns(&join->keys, side->columns.vectors);
	return side->columns.vectors;
}

/* Nothing reads the mark of a row that does not reach it; true spares the search. */
void
start_marks(MarkNode *join, Slice slice)
{
	int column = outer_side(join)->type.ncolumns - 1 + join->npassed;
	VectorBuffer *buffer;
	Vector reached;

	memset(join->marks, MARK_FALSE, slice.count);
	if (join->guard_column < 0)
		return;
	buffer = buffer_borrow(join->node.pool);
	reached = fetch_slice(join, slice, column, buffer);
	for (int i = 0; i < slice.count; i++)
		join->marks[i] = reached.cells[i] ? MARK_FALSE : MARK_TRUE;
	buffer_return(join->node.pool, buffer);
}
