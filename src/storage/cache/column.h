/*
 * column.h
 *	  Reading the file of one column of a chunk.
 */
#ifndef STORAGE_CACHE_COLUMN_H
#define STORAGE_CACHE_COLUMN_H

#include "storage/cache/chunk.h"
#include "vector/batch.h"

/* Memory for a part of the file, which is kept from one chunk to the next. */
typedef struct PartBuffer
{
	char *bytes;
	Size size;
} PartBuffer;

typedef enum ColumnState
{
	COLUMN_UNOPENED,
	COLUMN_OPEN,
	COLUMN_ABSENT, /* or of no use */
} ColumnState;

typedef struct CachedColumn
{
	const Chunk *chunk;
	int number; /* from 0 */
	ValueType type;

	ColumnState state;
	File file;
	uint64 seed;
	const ColumnHeader *header;

	/*
	 * The part of the frames' data that is in memory, and the frame that was used last.
	 */
	const char *window;
	uint32 window_start;
	uint32 window_end;
	const Frame *frame;
	uint32 usual_gap; /* in bytes, between the frames that are used */

	const Cell *entries;  /* of the dictionary, or NULL until they are read */
	uint64 dictionary_id; /* 0 until it is asked for */
	PartBuffer buffers[3];
	MemoryContextCallback on_free;
} CachedColumn;

/* It reads whichever chunk is open there, and must be closed before that changes. */
extern CachedColumn *column_create(const Chunk *chunk, int number);

/* Whether the chunk has the column.  May be called again. */
extern bool column_open(CachedColumn *column);

/* The same, but it also reads all of the file. */
extern bool column_is_intact(CachedColumn *column);

extern void column_close(CachedColumn *column);

/* Add what the chunk has of a closed column to the sums. */
extern void column_add_figures(CachedColumn *column, int64 *bytes, int64 *npages);

/* Some consecutive rows of a chunk, which lie in one frame. */
typedef struct RowSpan
{
	uint32 first;
	int count;
} RowSpan;

/*
 * These are like a batch's methods for the span, and fail if the cache cannot tell.
 * Values last until a later frame is read.
 */
extern bool column_fetch(CachedColumn *column, RowSpan span, Rows rows,
						 VectorBuffer *out, Vector *vector);
extern Codes column_fetch_codes(CachedColumn *column, RowSpan span, Rows rows,
								VectorBuffer *out);
extern bool column_find_range(CachedColumn *column, RowSpan span, CellRange *range);

#endif
