/*
 * batch.h
 *	  What nodes hand to each other: some rows, and a way to read their columns.
 *
 * Columns are read on demand, for the rows that the reader still cares about.
 * So a scan deforms, and a join gathers, only what survives every filter and
 * join above it.
 */
#ifndef PG_BATCH_H
#define PG_BATCH_H

#include "pg/value.h"

/* The values of one column for some rows, densely, in the order asked for. */
typedef struct Vector
{
	const Cell *cells;
	const bool *nulls; /* NULL if no value is null */
} Vector;

static inline bool
vector_is_null(Vector vector, int i)
{
	return vector.nulls != NULL && vector.nulls[i];
}

/* Room for one vector and one list of rows, each as long as a batch. */
typedef struct VectorBuffer
{
	Cell *cells;
	bool *nulls;
	RowId *ids;
	struct VectorBuffer *next_free;
} VectorBuffer;

/* A query's spare buffers.  The last one returned, still in cache, goes out first. */
typedef struct BufferPool
{
	MemoryContext memory;
	int batch_size;
	VectorBuffer *free;
} BufferPool;

extern VectorBuffer *buffer_borrow(BufferPool *pool);

static inline void
buffer_return(BufferPool *pool, VectorBuffer *buffer)
{
	buffer->next_free = pool->free;
	pool->free = buffer;
}

typedef struct Batch Batch;

/*
 * Read a column, numbered from 0, for one to batch_size rows.  The vector is
 * either in the cells and nulls of "out" (whose ids are left alone) or in
 * memory of the batch.  That, and all that cells point to, lasts as long as the
 * batch: until its producer is asked for the next.
 */
typedef Vector (*FetchColumn)(Batch *batch, int column, Rows rows, VectorBuffer *out);

struct Batch
{
	int nrows;
	FetchColumn fetch;
};

static inline Vector
batch_fetch(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	return batch->fetch(batch, column, rows, out);
}

/* Some rows of a vector; the vector itself if they are its first. */
extern Vector vector_gather(Vector vector, Rows rows, VectorBuffer *out);

#endif
