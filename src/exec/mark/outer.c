/*
 * outer.c
 *	  The outer rows on their way through a mark join.
 *
 * Nothing is evaluated that PostgreSQL would not evaluate: the subquery not
 * before a row reaches it, and the outer keys not for an empty subquery.  Until
 * both are settled, rows pass without keys.
 */
#include "postgres.h"

#include "exec/mark/mark.h"
#include "kernel/select.h"

/* Whether matching a row that the consumer never asks for could raise an error. */
static bool
matches_one_by_one(MarkNode *join)
{
	return !join->node.stage.drained &&
		   (join->filter.can_raise ||
			(join->node.spec.reads_sparingly && join->state == SUBQUERY_STREAMED));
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
		!join->node.spec.streams_first)
		return PG_INT64_MAX;
	return Max(join->nmarked, 1) - join->held.rows.nrows;
}

static Slice
whole_batch(Batch *batch)
{
	return (Slice){batch, 0, batch ? batch->nrows : 0};
}

static Slice
take_rows(Slice *rest, int count)
{
	Slice taken = {rest->batch, rest->first, count};

	rest->first += count;
	rest->count -= count;
	return taken;
}

static Vector
fetch_slice(MarkNode *join, Slice slice, int column, VectorBuffer *out)
{
	return batch_fetch(slice.batch, column,
					   consecutive_rows(slice.first, slice.count, join->row_ids), out);
}

static bool
has_unkeyed_rows(MarkNode *join)
{
	if (join->unkeyed.count == 0)
		join->unkeyed = whole_batch(input_next(&outer_side(join)->input));
	return join->unkeyed.count > 0;
}

/* How many of the next rows have no need of the subquery. */
static int
count_unreached(MarkNode *join)
{
	VectorBuffer *buffer;
	Vector reached;
	int count = 0;

	if (join->guard_column < 0)
		return 0;
	buffer = buffer_borrow(join->node.pool);
	reached = fetch_slice(join, join->unkeyed, join->guard_column, buffer);
	while (count < join->unkeyed.count && !reached.cells[count])
		count++;
	buffer_return(join->node.pool, buffer);
	return count;
}

/* Mark the next rows by calls, of which none is made ahead of the consumer. */
static Slice
call_for_rows(MarkNode *join)
{
	Slice rest = join->unkeyed;
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	Vector reached = {0};
	int count = 0;

	if (!join->node.stage.drained)
		rest.count = 1;
	if (join->guard_column >= 0)
		reached = fetch_slice(join, rest, join->guard_column, buffer);
	for (; count < rest.count && keeps_renting(join, rest.count - count); count++)
		join->marks[count] = reached.cells == NULL || reached.cells[count]
								 ? call_subplan(join, rest.batch, rest.first + count)
								 : MARK_FALSE;
	buffer_return(join->node.pool, buffer);
	return take_rows(&join->unkeyed, count);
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

/* False if the rows' NULLs need more indexes than fit. */
static bool
mark_from_table(MarkNode *join, Slice slice)
{
	MarkSide *side = outer_side(join);
	const Vector *columns = fetch_keyed_rows(join, slice, side->type.ncolumns - 1);

	if (!patterns_fit(join->table, side->nullable))
	{
		spool_subquery(join);
		return false;
	}
	start_marks(join, slice);
	match_outer_rows(join, join->table, columns, slice.count);
	note_memory(join, join->table);
	return true;
}

/* The next outer rows, with join->marks and join->first_passed. */
static bool
next_marked_rows(MarkNode *join, Slice *slice)
{
	join->first_passed = 0;
	while (!replay_held_rows(join, slice))
	{
		if (join->state == SUBQUERY_UNREACHED || join->state == SUBQUERY_EMPTY)
		{
			if (join->state == SUBQUERY_UNREACHED && join->unkeyed.count == 0)
				count_outer_rows_left(join);
			if (!has_unkeyed_rows(join))
				return false;
			*slice = take_rows(&join->unkeyed, join->state == SUBQUERY_EMPTY
												   ? join->unkeyed.count
												   : count_unreached(join));
			memset(join->marks, MARK_FALSE, slice->count);
			if (slice->count > 0)
				return true;
			if (join->rent.call != NULL && keeps_renting(join, join->unkeyed.count))
			{
				*slice = call_for_rows(join);
				return true;
			}
			reach_subquery(join);
			continue;
		}

		if (!next_keyed_rows(join, slice))
			return false;
		if (join->state == SUBQUERY_WANTED)
			read_subquery(join);
		if (join->state == SUBQUERY_INDEXED && mark_from_table(join, *slice))
		{
			join->first_passed = outer_side(join)->type.ncolumns - 1;
			return true;
		}
		mark_held_rows(join, *slice);
	}
	return true;
}

static Rows
unmatched_rows(MarkNode *join, Slice slice)
{
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	Rows rows = consecutive_rows(slice.first, slice.count, join->row_ids);
	int count;

	flag_bytes(join->marks, first_rows(slice.count), MARK_FALSE, buffer->nulls);
	count = select_rows(buffer->nulls, true, rows, join->row_ids);
	buffer_return(join->node.pool, buffer);
	return count < rows.count ? (Rows){join->row_ids, count} : rows;
}

Batch *
next_mark_batch(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;
	Slice slice;

	while (next_marked_rows(join, &slice))
	{
		if (join->position.scan != NULL)
			advance_position(&join->position, slice);
		join->source = slice.batch;
		join->rows = node->spec.kind == NODE_NULL_AWARE_ANTI
						 ? unmatched_rows(join, slice)
						 : consecutive_rows(slice.first, slice.count, join->row_ids);
		join->output.nrows = join->rows.count;
		if (join->rows.count > 0)
			return &join->output;
		CHECK_FOR_INTERRUPTS();
	}
	columns_release(&outer_side(join)->columns);
	return NULL;
}
