/*
 * batch.c
 *	  Vectors and their buffers.
 */
#include "postgres.h"

#include "kernel/gather.h"
#include "vector/batch.h"

#ifdef USE_ASSERT_CHECKING

/* Bytes after the padding of each array, which nobody may write. */
#define CANARY_SIZE 8
#define CANARY UINT64CONST(0xC5C5C5C5C5C5C5C5)

/* As a cell this is a pointer to nowhere, and as a row it is beyond any table. */
#define POISON 0x7E7E7E7E

/*
 * Every vector and list starts at the start of its array, so poisoning that is
 * enough, and keeps the tests fast where rows go one at a time.
 */
#define POISONED_LENGTH 64

static void
set_canaries(VectorBuffer *buffer, Size length)
{
	uint64 canary = CANARY;

	memcpy(buffer->cells + length, &canary, CANARY_SIZE);
	memcpy(buffer->ids + length, &canary, CANARY_SIZE);
	memcpy(buffer->nulls + length, &canary, CANARY_SIZE);
}

static bool
is_canary(const void *at)
{
	return (uint64) cell_load(at, CANARY_SIZE) == CANARY;
}

static void
poison(VectorBuffer *buffer, Size length)
{
	length = Min(length, POISONED_LENGTH);
	memset(buffer->cells, POISON & 0xFF, sizeof(Cell) * length);
	memset(buffer->ids, POISON & 0xFF, sizeof(RowId) * length);
	memset(buffer->nulls, true, length);
}

static bool
is_poisoned(const VectorBuffer *buffer)
{
	return (uint32) buffer->cells[0] == POISON && buffer->ids[0] == POISON &&
		   buffer->nulls[0];
}

void
buffer_retire(const BufferPool *pool, VectorBuffer *buffer)
{
	Size length = pool->batch_size + KERNEL_PADDING;

	Assert(buffer->lender == pool);
	Assert(is_canary(buffer->cells + length));
	Assert(is_canary(buffer->ids + length));
	Assert(is_canary(buffer->nulls + length));
	buffer->lender = NULL;
	poison(buffer, length);
}

#else
#define CANARY_SIZE 0
#endif

static VectorBuffer *
allocate_buffer(BufferPool *pool)
{
	Size length = pool->batch_size + KERNEL_PADDING;
	VectorBuffer *buffer = MemoryContextAllocZero(
		pool->memory, sizeof(VectorBuffer) +
						  length * (sizeof(Cell) + sizeof(RowId) + sizeof(bool)) +
						  3 * CANARY_SIZE);

	buffer->cells = (Cell *) (buffer + 1);
	buffer->ids = (RowId *) ((char *) (buffer->cells + length) + CANARY_SIZE);
	buffer->nulls = (bool *) (buffer->ids + length) + CANARY_SIZE;
#ifdef USE_ASSERT_CHECKING
	set_canaries(buffer, length);
	poison(buffer, length);
#endif
	return buffer;
}

VectorBuffer *
buffer_borrow(BufferPool *pool)
{
	VectorBuffer *buffer = pool->free;

	if (buffer != NULL)
		pool->free = buffer->next_free;
	else
		buffer = allocate_buffer(pool);
#ifdef USE_ASSERT_CHECKING
	/* Nobody has written to it since it was returned. */
	Assert(buffer->lender == NULL && is_poisoned(buffer));
	buffer->lender = pool;
#endif
	return buffer;
}

Vector
vector_gather(Vector vector, Rows rows, VectorBuffer *out)
{
	bool any_null;

	if (rows.ids == NULL)
		return vector;
	Assert(buffer_can_take(out, rows.count));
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
	Assert(rows_are_below(inner, outer.count));
	if (outer.ids == NULL)
		return inner;
	if (inner.ids == NULL)
		return (Rows){outer.ids, inner.count};
	gather_ids(outer.ids, inner, ids);
	return (Rows){ids, inner.count};
}

uint64
new_dictionary_id(void)
{
	static uint64 last;

	return ++last;
}

Codes
batch_forward_codes(BufferPool *pool, Batch *source, int column, Rows outer, Rows inner,
					VectorBuffer *out)
{
	VectorBuffer *list;
	Codes codes;

	if (inner.count == 0)
		return batch_dictionary(source, column);
	list = buffer_borrow(pool);
	codes =
		batch_fetch_codes(source, column, rows_within(outer, inner, list->ids), out);
	buffer_return(pool, list);
	return codes;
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
	Assert(count <= columns->count);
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
	Assert(buffer_can_take(out, count));
	memset(out->nulls, true, count);
	return (Vector){out->cells, out->nulls};
}
