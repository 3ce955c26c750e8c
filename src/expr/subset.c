/*
 * subset.c
 *	  Narrowing a step's rows, and lending a column's values to its children.
 */
#include "postgres.h"

#include "expr/step.h"
#include "kernel/select.h"

Subset
subset_begin(BufferPool *pool, Rows rows)
{
	return (Subset){rows, first_rows(rows.count), buffer_borrow(pool)};
}

void
subset_select(const Subset *from, const bool *flags, bool wanted, Subset *to)
{
	RowId *ids = to->buffer->ids;
	RowId *positions = (RowId *) to->buffer->cells;
	int count = select_rows(flags, wanted, from->positions, positions);

	Assert(from->rows.count == from->positions.count);

	/* The first rows of a batch are cheaper to fetch than a list of them. */
	if (count == from->rows.count && from->rows.ids == NULL)
	{
		to->rows = to->positions = first_rows(count);
		return;
	}
	if (from->rows.ids == from->positions.ids)
		ids = positions;
	else
		select_rows(flags, wanted, from->rows, ids);
	to->rows = (Rows){ids, count};
	to->positions = (Rows){positions, count};
}

static Vector
fetch_bound(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	BoundBatch *bound = (BoundBatch *) batch;
	VectorBuffer *buffer;
	Vector vector;

	if (column == bound->column)
		return vector_gather(bound->values, rows, out);
	if (bound->rows.ids == NULL)
		return batch_fetch(bound->source, column, rows, out);

	buffer = buffer_borrow(bound->pool);
	vector = batch_fetch(bound->source, column,
						 rows_within(bound->rows, rows, buffer->ids), out);
	buffer_return(bound->pool, buffer);
	return vector;
}

static Codes
fetch_bound_codes(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	BoundBatch *bound = (BoundBatch *) batch;

	return column == bound->column
			   ? (Codes){0}
			   : batch_forward_codes(bound->pool, bound->source, column, bound->rows,
									 rows, out);
}

BoundBatch
bind_column(BufferPool *pool, Batch *source, Rows rows, int column, Vector values)
{
	return (BoundBatch){.batch = {rows.count, fetch_bound, fetch_bound_codes},
						.source = source,
						.rows = rows,
						.column = column,
						.values = values,
						.pool = pool};
}
