/*
 * batch.c
 *	  Vectors and their buffers.
 */
#include "postgres.h"

#include "kernel/gather.h"
#include "vector/batch.h"

VectorBuffer *
buffer_borrow(BufferPool *pool)
{
	VectorBuffer *buffer = pool->free;
	Size length = pool->batch_size + KERNEL_PADDING;

	if (buffer != NULL)
	{
		pool->free = buffer->next_free;
		return buffer;
	}

	buffer = MemoryContextAllocZero(
		pool->memory,
		sizeof(VectorBuffer) + length * (sizeof(Cell) + sizeof(RowId) + sizeof(bool)));
	buffer->cells = (Cell *) (buffer + 1);
	buffer->ids = (RowId *) (buffer->cells + length);
	buffer->nulls = (bool *) (buffer->ids + length);
	return buffer;
}

Vector
vector_gather(Vector vector, Rows rows, VectorBuffer *out)
{
	bool any_null;

	if (rows.ids == NULL)
		return vector;
	gather_cells(vector.cells, sizeof(Cell), rows, out->cells);
	any_null = vector.nulls != NULL && gather_flags(vector.nulls, rows, out->nulls);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

Rows
consecutive_rows(RowId first, int count, RowId *ids)
{
	if (first == 0)
		return first_rows(count);
	for (int i = 0; i < count; i++)
		ids[i] = first + i;
	return (Rows){ids, count};
}

Rows
rows_within(Rows outer, Rows inner, RowId *ids)
{
	if (outer.ids == NULL)
		return inner;
	if (inner.ids == NULL)
		return (Rows){outer.ids, inner.count};
	gather_ids(outer.ids, inner, ids);
	return (Rows){ids, inner.count};
}

Columns
columns_create(BufferPool *pool, int count)
{
	return (Columns){pool, count, palloc0(sizeof(Vector) * count),
					 palloc0(sizeof(VectorBuffer *) * count)};
}

const Vector *
columns_fetch(Columns *columns, Batch *batch, int count, Rows rows)
{
	for (int i = 0; i < count; i++)
		columns->vectors[i] = batch_fetch(
			batch, i, rows, buffer_hold(columns->pool, &columns->buffers[i]));
	return columns->vectors;
}

void
columns_release(Columns *columns)
{
	for (int i = 0; i < columns->count; i++)
		buffer_let_go(columns->pool, &columns->buffers[i]);
}

Vector
vector_of_nulls(int count, VectorBuffer *out)
{
	memset(out->nulls, true, count);
	return (Vector){out->cells, out->nulls};
}
