/*
 * batch.c
 *	  Vectors and their buffers.
 */
#include "postgres.h"

#include "kernel/gather.h"
#include "pg/batch.h"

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
