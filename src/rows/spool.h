/*
 * spool.h
 *	  Rows to be read again in order: in memory up to a limit, else in a file.
 */
#ifndef ROWS_SPOOL_H
#define ROWS_SPOOL_H

#include "rows/spill.h"

typedef struct Spool
{
	BufferPool *pool;
	int64 *spilled_bytes; /* the owner's count, to which it adds */
	RowType type;
	Size limit;
	int64 nrows;
	RowStore *store;
	SpillWriter *writer;
	const SpillPartition *file; /* the writer's, or one that was lent */
#ifdef USE_ASSERT_CHECKING
	bool is_read;
#endif
} Spool;

typedef struct SpoolReader
{
	const Spool *spool;
	StoreScan scan;
	SpillReader *spilled; /* kept for the next spool, which must be of the same type */
} SpoolReader;

extern Spool spool_create(BufferPool *pool, int64 *spilled_bytes, RowType type,
						  Size limit);
extern Spool spool_of_partition(const Spool *whole, const SpillPartition *partition);
extern void spool_add(Spool *spool, const Vector *columns, Rows rows);

/* The same for consecutive rows, whose values may be of any size. */
extern void spool_add_range(Spool *spool, const Vector *columns, int first, int end);

extern void spool_clear(Spool *spool);

/* In bytes: all rows, and those in memory. */
extern double spool_size(const Spool *spool);
extern Size spool_memory(const Spool *spool);

extern void spool_rewind(SpoolReader *reader, const Spool *spool);
extern Batch *spool_next(SpoolReader *reader);

#endif
