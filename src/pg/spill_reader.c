/*
 * spill_reader.c
 *	  A spilled partition as batches, each joined from several blocks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "kernel/gather.h"
#include "pg/memory.h"
#include "pg/spill_block.h"

struct SpillReader
{
	Batch batch;
	RowType type;
	Columns columns;
	MemoryContext values;
	char *packed; /* the columns of one block */
	List *chunks; /* are read before the files */
	int chunk_number;
	Size chunk_offset;
	List *files;
	int file_number;
	BlockHeader next; /* read ahead; no rows at the end */
};

/* False at the end of the file, which is an error unless it "may_end". */
static bool
read_exactly(BufFile *file, void *to, Size size, bool may_end)
{
	Size got = BufFileRead(file, to, size);

	if (got != size && (got > 0 || !may_end))
		ereport(
			ERROR,
			(errcode(ERRCODE_DATA_CORRUPTED),
			 errmsg("could not read from temporary file: read only %zu of %zu bytes",
					got, size)));
	return got == size;
}

/* Where the next block lies, or NULL once the chunks are read. */
static char *
next_in_chunks(SpillReader *reader)
{
	for (; reader->chunk_number < list_length(reader->chunks); reader->chunk_number++)
	{
		BlockChunk *chunk = list_nth(reader->chunks, reader->chunk_number);

		if (reader->chunk_offset < chunk->used)
			return (char *) (chunk + 1) + reader->chunk_offset;
		reader->chunk_offset = 0;
	}
	return NULL;
}

static void
read_next_header(SpillReader *reader)
{
	const char *block = next_in_chunks(reader);

	if (block != NULL)
	{
		reader->next = *(const BlockHeader *) block;
		return;
	}
	for (; reader->file_number < list_length(reader->files); reader->file_number++)
	{
		if (read_exactly(list_nth(reader->files, reader->file_number), &reader->next,
						 sizeof(BlockHeader), true))
			return;
	}
	reader->next.nrows = 0;
}

/* Returns the columns of the block whose header was read. */
static const char *
load_block(SpillReader *reader, char **values)
{
	char *block = next_in_chunks(reader);
	BufFile *file;

	if (block != NULL)
	{
		reader->chunk_offset += size_in_chunk(&reader->next);
		*values = block + values_offset(&reader->next);
		return block + sizeof(BlockHeader);
	}

	file = list_nth(reader->files, reader->file_number);
	read_exactly(file, reader->packed, reader->next.columns_size, false);
	if (reader->next.values_size > 0)
	{
		*values = MemoryContextAllocHuge(reader->values, reader->next.values_size);
		read_exactly(file, *values, reader->next.values_size, false);
	}
	return reader->packed;
}

/* Add that block to the batch. */
static void
read_block(SpillReader *reader)
{
	Rows rows = first_rows((int) reader->next.nrows);
	int first = reader->batch.nrows;
	char *values = NULL;
	const char *packed = load_block(reader, &values);

	for (int i = 0; i < reader->type.ncolumns; i++)
	{
		VectorBuffer *buffer =
			buffer_hold(reader->columns.pool, &reader->columns.buffers[i]);
		Vector *vector = &reader->columns.vectors[i];
		int width = stored_width(reader->type.types[i]);
		bool any_null = *packed++;

		if (first == 0)
			*vector = (Vector){buffer->cells, NULL};
		gather_cells(packed, width, rows, buffer->cells + first);
		packed += (Size) rows.count * width;
		if (reader->type.types[i].form != FORM_WORD)
			rebase_cells(buffer->cells + first, rows.count, values);

		if (any_null)
		{
			if (vector->nulls == NULL)
				vector->nulls =
					memset(buffer->nulls, false, reader->columns.pool->batch_size);
			memcpy(buffer->nulls + first, packed, rows.count);
			packed += rows.count;
		}
	}
	reader->batch.nrows += rows.count;
}

static Vector
fetch_read(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	return vector_gather(((SpillReader *) batch)->columns.vectors[column], rows, out);
}

SpillReader *
spill_reader_create(RowType type, BufferPool *pool)
{
	SpillReader *reader = palloc(sizeof(SpillReader));

	*reader =
		(SpillReader){.batch.fetch = fetch_read,
					  .type = type,
					  .columns = columns_create(pool, type.ncolumns),
					  .values = create_context("join_accel spilled values"),
					  .packed = palloc(most_columns_size(type, pool->batch_size))};
	return reader;
}

void
spill_reader_start(SpillReader *reader, const Partition *partition)
{
	ListCell *cell;

	foreach(cell, partition->files)
	{
		if (BufFileSeek(lfirst(cell), 0, 0, SEEK_SET) != 0)
			ereport(ERROR, (errcode_for_file_access(),
							errmsg("could not rewind temporary file")));
	}
	reader->files = partition->files;
	reader->chunks = partition->chunks;
	reader->file_number = reader->chunk_number = 0;
	reader->chunk_offset = 0;
	read_next_header(reader);
}

Batch *
spill_reader_next(SpillReader *reader)
{
	Size values_size = 0;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(reader->values);
	reader->batch.nrows = 0;
	while (reader->next.nrows > 0 && values_size < VALUES_LIMIT &&
		   reader->batch.nrows + (int) reader->next.nrows <=
			   reader->columns.pool->batch_size)
	{
		values_size += reader->next.values_size;
		read_block(reader);
		read_next_header(reader);
	}
	if (reader->batch.nrows > 0)
		return &reader->batch;
	if (reader->next.nrows > 0)
		elog(ERROR, "spilled block is larger than a batch");
	columns_release(&reader->columns);
	return NULL;
}
