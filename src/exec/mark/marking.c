/*
 * marking.c
 *	  Choosing how a mark join finds its marks, and returning the marked rows.
 *
 * Nothing is evaluated that PostgreSQL would not evaluate.  The subquery is not run
 * before a row passes the guard, which stands for the conditions ahead of the sublink
 * in its expression.  Rows before that one go out with a mark that nothing reads.  If
 * the subquery then turns out empty, every mark is false and no key is computed.
 * Otherwise each slice of outer rows takes one of the ways that mark.h lists.
 */
#include "postgres.h"

#include "exec/mark/mark.h"
#include "kernel/select.h"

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
		advance_position(&join->position, slice.count);
		join->first_output = slice.first;
		join->source = slice.batch;
		join->rows = node->spec->kind == NODE_NULL_AWARE_ANTI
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
