/*
 * batch.h
 *	  What nodes hand to each other: some rows, and a way to read their columns.
 *
 * A Batch holds no values.  It is a number of rows and a function that fetches one
 * column for some of them.  A reader asks only for the columns that it needs, and
 * only for the rows that it still cares about.  So a scan deforms, and a join
 * gathers, only what survives every filter and join above it.
 *
 * A fetch returns a Vector, which is dense: its i-th value belongs to the i-th of
 * the rows asked for.  A vector owns nothing.  It lies either in the VectorBuffer
 * that the reader passed, or in memory of the batch, and the reader cannot tell
 * which.  So it is valid only while the reader has neither reused nor returned the
 * buffer, and has not asked the producer for its next batch.  The values that its
 * cells point to last as long as the batch.
 *
 * Buffers come from a pool that the nodes of a query share.  They are borrowed
 * briefly, so that the same few stay in cache, and each is returned once.  A
 * borrowed buffer's contents are unspecified.  Each of its arrays has room for a
 * batch and KERNEL_PADDING more elements.
 *
 * With assertions on, a buffer is overwritten when it is returned, and writing
 * beyond its padding is detected then.
 */
#ifndef VECTOR_BATCH_H
#define VECTOR_BATCH_H

#include "vector/value.h"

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
#ifdef USE_ASSERT_CHECKING
	struct BufferPool *lender; /* NULL unless it is borrowed */
#endif
} VectorBuffer;

/* A query's spare buffers.  The last one returned, still in cache, goes out first. */
typedef struct BufferPool
{
	MemoryContext memory;
	int batch_size;
	VectorBuffer *free;
	Size remembered_size; /* of the results that expressions keep */
} BufferPool;

extern VectorBuffer *buffer_borrow(BufferPool *pool);

#ifdef USE_ASSERT_CHECKING
/* Check a buffer that is being returned, and overwrite what it holds. */
extern void buffer_retire(const BufferPool *pool, VectorBuffer *buffer);

/* Whether the buffer is borrowed, and has room for so many values. */
static inline bool
buffer_can_take(const VectorBuffer *buffer, int count)
{
	return buffer->lender != NULL && count >= 0 && count <= buffer->lender->batch_size;
}
#endif

static inline void
buffer_return(BufferPool *pool, VectorBuffer *buffer)
{
#ifdef USE_ASSERT_CHECKING
	buffer_retire(pool, buffer);
#endif
	buffer->next_free = pool->free;
	pool->free = buffer;
}

/* For a buffer that is borrowed at first use and kept until it is let go. */
static inline VectorBuffer *
buffer_hold(BufferPool *pool, VectorBuffer **held)
{
	if (*held == NULL)
		*held = buffer_borrow(pool);
	return *held;
}

static inline void
buffer_let_go(BufferPool *pool, VectorBuffer **held)
{
	if (*held != NULL)
		buffer_return(pool, *held);
	*held = NULL;
}

/* When the values of some rows take more than this, fewer are handled at once. */
#define MAX_BATCH_VALUES ((Size) 4 * 1024 * 1024)

typedef struct Batch Batch;

/*
 * Read a column, numbered from 0, for one to batch_size rows.  This may use the
 * cells and nulls of "out", but leaves its ids alone, so those may hold the rows.
 */
typedef Vector (*FetchColumn)(Batch *batch, int column, Rows rows, VectorBuffer *out);

/*
 * Small numbers that stand for a column's values, a NULL included.  Under one
 * dictionary the same code always means the same value, though two codes may mean equal
 * values.  If two columns of a batch name the same dictionary, each row has one code
 * for both.
 */
typedef struct Codes
{
	uint64 dictionary; /* from new_dictionary_id, or 0 if the column has no codes */
	uint32 limit;	   /* they are below this */
	const Cell *cells;
	bool are_short; /* no value that is fetched takes more than SHORT_VALUE_SIZE */
} Codes;

#define SHORT_VALUE_SIZE 256

/* Like a fetch.  With no rows it only tells the dictionary, and "out" may be NULL. */
typedef Codes (*FetchCodes)(Batch *batch, int column, Rows rows, VectorBuffer *out);

/* Bounds of a column's cells, compared as integers. */
typedef struct CellRange
{
	Cell min; /* above "max" if all values are null */
	Cell max;
	bool has_nulls;
} CellRange;

/*
 * False if they are not known.  Of decimals they are known only if all have one scale.
 */
typedef bool (*FindRange)(Batch *batch, int column, CellRange *range);

struct Batch
{
	int nrows;
	FetchColumn fetch;
	FetchCodes fetch_codes; /* or NULL */
	FindRange find_range;	/* or NULL; only a table's source has it */
};

/* One that this process has not used before. */
extern uint64 new_dictionary_id(void);

/* For assertions: whether these are one or more rows of the batch. */
static inline bool
batch_has_rows(const Batch *batch, Rows rows)
{
	return rows.count > 0 && rows_are_below(rows, batch->nrows);
}

static inline Vector
batch_fetch(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	Assert(column >= 0 && batch_has_rows(batch, rows));
	Assert(buffer_can_take(out, rows.count));
	return batch->fetch(batch, column, rows, out);
}

static inline Codes
batch_fetch_codes(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	Assert(column >= 0 && rows_are_below(rows, batch->nrows));
	return batch->fetch_codes ? batch->fetch_codes(batch, column, rows, out)
							  : (Codes){0};
}

/* The column's codes for no rows. */
static inline Codes
batch_dictionary(Batch *batch, int column)
{
	return batch_fetch_codes(batch, column, first_rows(0), NULL);
}

static inline bool
batch_find_range(Batch *batch, int column, CellRange *range)
{
	return batch->find_range != NULL && batch->find_range(batch, column, range);
}

/*
 * For a batch that shows some rows of another: the codes of the rows outer[inner[i]].
 */
extern Codes batch_forward_codes(BufferPool *pool, Batch *source, int column,
								 Rows outer, Rows inner, VectorBuffer *out);

/* Rows first, first + 1, ...; "ids" is room for their list. */
extern Rows consecutive_rows(RowId first, int count, RowId *ids);

/* The rows outer[inner[i]].  "ids" is room for their list, if one is needed. */
extern Rows rows_within(Rows outer, Rows inner, RowId *ids);

/* Room for a whole batch of several columns, borrowed at the first fetch. */
typedef struct Columns
{
	BufferPool *pool;
	int count;
	Vector *vectors;
	VectorBuffer **buffers;
} Columns;

extern Columns columns_create(BufferPool *pool, int count);

/* Fetch the first "count" columns of a batch. */
extern const Vector *columns_fetch(Columns *columns, Batch *batch, int count,
								   Rows rows);

/* Return the buffers, until the next fetch. */
extern void columns_release(Columns *columns);

extern Vector vector_of_nulls(int count, VectorBuffer *out);

/* Pick some rows of a vector.  Its first rows need no copy, and leave "out" unused. */
extern Vector vector_gather(Vector vector, Rows rows, VectorBuffer *out);

#endif
