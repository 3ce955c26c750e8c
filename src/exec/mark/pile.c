/*
 * pile.c
 *	  Rows to be read again in order: in memory up to a limit, else in a file.
 *
 * No row is added once the pile has been read.
 */
#include "postgres.h"

#include "exec/mark/pile.h"

/* A join below may repeat one large value in every row of a batch. */
#define ROWS_ADDED_AT_ONCE 128

Pile
pile_create(AccelNode *owner, RowType type, Size limit)
{
	return (Pile){owner, type, limit};
}

Pile
pile_of_partition(const Pile *whole, const Partition *partition)
{
	return (Pile){whole->owner, whole->type, .nrows = partition->nrows,
				  .file = partition};
}

static void
write_rows(Pile *pile, const Vector *columns, Rows rows)
{
	VectorBuffer *hashes = buffer_borrow(pile->owner->pool);
	int64 written = pile->writer->size;

	/* With one partition, any hashes will do. */
	spill_write(pile->writer, columns, (uint64 *) hashes->cells, rows);
	pile->owner->counters[COUNT_SPILLED] += pile->writer->size - written;
	buffer_return(pile->owner->pool, hashes);
}

static void
move_to_file(Pile *pile)
{
	BufferPool *pool = pile->owner->pool;
	MemoryContext previous = MemoryContextSwitchTo(pile->store->memory);
	Columns columns = columns_create(pool, pile->type.ncolumns);
	StoreScan scan = store_scan(pile->store);

	MemoryContextSwitchTo(previous);
	pile->writer = spill_create(pile->type, pool, 1, 0);
	pile->file = &pile->writer->partitions[0];
	while (store_scan_next(&scan, pool->batch_size))
	{
		Rows rows = first_rows(scan.batch.nrows);

		write_rows(pile, columns_fetch(&columns, &scan.batch, columns.count, rows),
				   rows);
	}
	columns_release(&columns);
	store_free(pile->store);
	pile->store = NULL;
}

void
pile_add(Pile *pile, const Vector *columns, Rows rows)
{
	if (rows.count == 0)
		return;
	pile->nrows += rows.count;
	if (pile->writer != NULL)
	{
		write_rows(pile, columns, rows);
		return;
	}
	if (pile->store == NULL)
		pile->store = store_create(pile->type, 0);
	store_append(pile->store, columns, rows);
	if (store_size(pile->store) > pile->limit || pile->nrows > PG_INT32_MAX / 2)
		move_to_file(pile);
}

void
pile_add_range(Pile *pile, const Vector *columns, int first, int end)
{
	RowId ids[ROWS_ADDED_AT_ONCE + KERNEL_PADDING];

	for (; first < end; first += ROWS_ADDED_AT_ONCE)
		pile_add(pile, columns,
				 consecutive_rows(first, Min(ROWS_ADDED_AT_ONCE, end - first), ids));
}

void
pile_clear(Pile *pile)
{
	if (pile->store != NULL)
		store_free(pile->store);
	if (pile->writer != NULL)
		spill_free(pile->writer);
	*pile = pile_create(pile->owner, pile->type, pile->limit);
}

Size
pile_memory(const Pile *pile)
{
	return pile->store ? store_size(pile->store) : 0;
}

double
pile_size(const Pile *pile)
{
	return pile->file ? (double) pile->file->size : (double) pile_memory(pile);
}

void
pile_rewind(PileReader *reader, const Pile *pile)
{
	reader->pile = pile;
	if (pile->store != NULL)
		reader->scan = store_scan(pile->store);
	if (pile->file == NULL)
		return;
	if (reader->spilled == NULL)
		reader->spilled = spill_reader_create(pile->type, pile->owner->pool);
	spill_reader_start(reader->spilled, pile->file);
}

Batch *
pile_next(PileReader *reader)
{
	const Pile *pile = reader->pile;

	if (pile->file != NULL)
		return spill_reader_next(reader->spilled);
	return pile->store ? store_scan_next(&reader->scan, pile->owner->pool->batch_size)
					   : NULL;
}
