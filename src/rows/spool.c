/*
 * spool.c
 *	  Rows to be read again in order: in memory up to a limit, else in a file.
 *
 * A spool starts as a row store.  When that outgrows the limit, all its rows move
 * to a single spill partition, and later rows go straight there.  A spool can also
 * be a view of a spill partition that someone else owns.
 *
 * It may be read any number of times, but no row is added once it has been read,
 * until it is cleared.
 */
#include "postgres.h"

#include "rows/spool.h"

/*
 * The limit is checked after so many rows, because a join below may repeat one
 * large value in every row of a batch.
 */
#define ROWS_ADDED_AT_ONCE 128

Spool
spool_create(BufferPool *pool, int64 *spilled_bytes, RowType type, Size limit)
{
	return (Spool){pool, spilled_bytes, type, limit};
}

Spool
spool_of_partition(const Spool *whole, const SpillPartition *partition)
{
	return (Spool){whole->pool, whole->spilled_bytes, whole->type,
				   .nrows = partition->nrows, .file = partition};
}

static void
write_rows(Spool *spool, const Vector *columns, Rows rows)
{
	VectorBuffer *hashes = buffer_borrow(spool->pool);
	int64 written = spool->writer->size;

	/* With a single spill partition, any hashes will do. */
	spill_write(spool->writer, columns, (uint64 *) hashes->cells, rows);
	*spool->spilled_bytes += spool->writer->size - written;
	buffer_return(spool->pool, hashes);
}

static void
move_to_file(Spool *spool)
{
	BufferPool *pool = spool->pool;
	MemoryContext previous = MemoryContextSwitchTo(spool->store->memory);
	Columns columns = columns_create(pool, spool->type.ncolumns);
	StoreScan scan = store_scan(spool->store);

	MemoryContextSwitchTo(previous);
	spool->writer = spill_create(spool->type, pool, 1, 0);
	spool->file = &spool->writer->partitions[0];
	while (store_scan_next(&scan, pool->batch_size))
	{
		Rows rows = first_rows(scan.batch.nrows);

		write_rows(spool, columns_fetch(&columns, &scan.batch, columns.count, rows),
				   rows);
	}
	columns_release(&columns);
	store_free(spool->store);
	spool->store = NULL;
}

void
spool_add(Spool *spool, const Vector *columns, Rows rows)
{
	/* Reading moves the position in the file, and a lent file is not ours. */
	Assert(!spool->is_read && (spool->file == NULL || spool->writer != NULL));
	if (rows.count == 0)
		return;
	spool->nrows += rows.count;
	if (spool->writer != NULL)
	{
		write_rows(spool, columns, rows);
		return;
	}
	if (spool->store == NULL)
		spool->store = store_create(spool->type, 0);
	store_append(spool->store, columns, rows);
	if (store_size(spool->store) > spool->limit || spool->nrows > PG_INT32_MAX / 2)
		move_to_file(spool);
}

void
spool_add_range(Spool *spool, const Vector *columns, int first, int end)
{
	RowId ids[ROWS_ADDED_AT_ONCE + KERNEL_PADDING];

	for (; first < end; first += ROWS_ADDED_AT_ONCE)
		spool_add(spool, columns,
				  consecutive_rows(first, Min(ROWS_ADDED_AT_ONCE, end - first), ids));
}

void
spool_clear(Spool *spool)
{
	if (spool->store != NULL)
		store_free(spool->store);
	if (spool->writer != NULL)
		spill_free(spool->writer);
	*spool = spool_create(spool->pool, spool->spilled_bytes, spool->type, spool->limit);
}

Size
spool_memory(const Spool *spool)
{
	return spool->store ? store_size(spool->store) : 0;
}

double
spool_size(const Spool *spool)
{
	return spool->file ? (double) spool->file->size : (double) spool_memory(spool);
}

void
spool_rewind(SpoolReader *reader, const Spool *spool)
{
#ifdef USE_ASSERT_CHECKING
	unconstify(Spool *, spool)->is_read = true;
#endif
	reader->spool = spool;
	if (spool->store != NULL)
		reader->scan = store_scan(spool->store);
	if (spool->file == NULL)
		return;
	if (reader->spilled == NULL)
		reader->spilled = spill_reader_create(spool->type, spool->pool);
	spill_reader_start(reader->spilled, spool->file);
}

Batch *
spool_next(SpoolReader *reader)
{
	const Spool *spool = reader->spool;

	/* A spool that was cleared and filled again must be rewound. */
	Assert(spool->is_read || spool->nrows == 0);
	if (spool->file != NULL)
		return spill_reader_next(reader->spilled);
	return spool->store ? store_scan_next(&reader->scan, spool->pool->batch_size)
						: NULL;
}
