/*
 * spill.c
 *	  Rows in temporary files, partitioned by the hash of their keys.
 *
 * Each batch adds a block, or a few, to every partition it touches; see
 * spill_block.h.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "kernel/gather.h"
#include "kernel/hash.h"
#include "pg/memory.h"
#include "pg/spill_block.h"

#define MIN_PARTITIONS 8

void
partition_close(Partition *partition)
{
	ListCell *cell;

	foreach(cell, partition->files)
		BufFileClose(lfirst(cell));
	list_free(partition->files);
	list_free(partition->chunks);
	*partition = (Partition){0};
}

int
spill_partition_count(double expected_size, Size limit)
{
	double affordable = Max(2.0 * MIN_PARTITIONS, (double) limit / (8.0 * BLCKSZ));
	double wanted = Max(MIN_PARTITIONS, 2 * expected_size / (double) limit);

	return (int) Min(Min(wanted, affordable), SPILL_MAX_PARTITIONS);
}

SpillWriter *
spill_create(RowType type, BufferPool *pool, int npartitions, int depth)
{
	SpillWriter *writer = palloc(sizeof(SpillWriter));

	*writer = (SpillWriter){.type = type,
							.pool = pool,
							.memory = CurrentMemoryContext,
							.depth = depth,
							.max_block_rows = pool->batch_size,
							.npartitions = npartitions,
							.partitions = palloc0(sizeof(Partition) * npartitions)};
	return writer;
}

void
spill_free(SpillWriter *writer)
{
	for (int i = 0; i < writer->npartitions; i++)
		partition_close(&writer->partitions[i]);
	if (writer->block != NULL)
		pfree(writer->block);
	pfree(writer->partitions);
	pfree(writer);
}

void
spill_file_name(int file_group, int partition, char *name)
{
	snprintf(name, MAXPGPATH, "rows%d.%d", file_group, partition);
}

static BufFile *
file_of(SpillWriter *writer, int number)
{
	Partition *partition = &writer->partitions[number];

	if (partition->files == NIL)
	{
		MemoryContext previous = MemoryContextSwitchTo(writer->memory);
		char name[MAXPGPATH];

		spill_file_name(writer->file_group, number, name);
		partition->files =
			list_make1(writer->fileset ? BufFileCreateFileSet(writer->fileset, name)
									   : BufFileCreateTemp(false));
		MemoryContextSwitchTo(previous);
	}
	return linitial(partition->files);
}

/* Cut the rows to those of one block, and return the size of their values. */
static Size
measure_block(RowType type, const Vector *columns, Rows *rows)
{
	Size size = 0;

	for (int number = 0; number < type.ncolumns; number++)
	{
		for (int i = 0; type.types[number].form != FORM_WORD && i < rows->count; i++)
		{
			RowId row = rows->ids[i];
			Cell cell = columns[number].cells[row];

			if (!vector_is_null(columns[number], (int) row) && !cell_is_inline(cell))
				size += value_space(value_size(type.types[number], cell));
		}
	}
	if (size <= VALUES_LIMIT || rows->count == 1)
		return size;
	rows->count /= 2;
	return measure_block(type, columns, rows);
}

/* NULL if the block must go to the file. */
static char *
reserve_in_chunk(SpillWriter *writer, int number, Size size)
{
	List **chunks = &writer->partitions[number].chunks;
	BlockChunk *chunk = *chunks ? llast(*chunks) : NULL;

	if (chunk == NULL || chunk->used + size > chunk->room)
	{
		ChunkSource *source = writer->chunk_source;

		if (source == NULL || (chunk = source->add(source, number, size)) == NULL)
			return NULL;
		*chunks = lappend(*chunks, chunk);
	}
	chunk->used += size;
	return (char *) (chunk + 1) + chunk->used - size;
}

/* The columns follow the header. */
static void
put_block(SpillWriter *writer, int number, BlockHeader *header, char *values)
{
	Size head_size = sizeof(BlockHeader) + header->columns_size;
	char *kept = reserve_in_chunk(writer, number, size_in_chunk(header));

	if (kept != NULL)
	{
		memcpy(kept, header, head_size);
		memcpy(kept + values_offset(header), values, header->values_size);
		return;
	}
	BufFileWrite(file_of(writer, number), header, head_size);
	BufFileWrite(file_of(writer, number), values, header->values_size);
	writer->size += (int64) (head_size + header->values_size);
}

/* Returns how many of the rows it wrote. */
static int
write_block(SpillWriter *writer, int number, const Vector *columns, Rows rows,
			VectorBuffer *buffer)
{
	Size values_size = measure_block(writer->type, columns, &rows);
	Size values_at = sizeof(BlockHeader) + most_columns_size(writer->type, rows.count);
	Size values_used = 0;
	char *start;
	char *end;

	if (values_at + values_size > writer->block_size)
	{
		writer->block_size = values_at + values_size;
		writer->block = array_resize(writer->memory, writer->block, writer->block_size);
	}
	start = end = writer->block + sizeof(BlockHeader);

	for (int i = 0; i < writer->type.ncolumns; i++)
	{
		ValueType type = writer->type.types[i];
		Size cells_size = (Size) rows.count * stored_width(type);
		char *cells = end + 1;
		bool *nulls = (bool *) cells + cells_size;
		bool any_null = columns[i].nulls && gather_flags(columns[i].nulls, rows, nulls);

		if (type.form == FORM_WORD)
			pack_cells(columns[i].cells, rows, cells, type.length);
		else
		{
			for (int row = 0; row < rows.count; row++)
				buffer->cells[row] = any_null && nulls[row]
										 ? NULL_CELL
										 : columns[i].cells[rows.ids[row]];
			values_used = values_pack(type, buffer->cells, rows.count,
									  writer->block + values_at, values_used);
			memcpy(cells, buffer->cells, cells_size);
		}
		*end = (char) any_null;
		end = cells + cells_size + (any_null ? rows.count : 0);
	}

	*(BlockHeader *) writer->block =
		(BlockHeader){rows.count, end - start, values_size};
	put_block(writer, number, (BlockHeader *) writer->block, writer->block + values_at);

	writer->partitions[number].nrows += rows.count;
	writer->partitions[number].size += (end - start) + (int64) values_size;
	return rows.count;
}

void
spill_write(SpillWriter *writer, const Vector *columns, const uint64 *hashes, Rows rows)
{
	VectorBuffer *sorted = buffer_borrow(writer->pool);
	uint8 *numbers = (uint8 *) sorted->nulls;
	int starts[SPILL_MAX_PARTITIONS + 1] = {0};

	/* Hash again, so that a partition's rows still spread over an index. */
	for (int i = 0; i < rows.count; i++)
	{
		uint64 hash = hash_word(hashes[row_at(rows, i)] + writer->depth);

		numbers[i] = (hash >> 32) * writer->npartitions >> 32;
		starts[numbers[i]]++;
	}
	for (int number = 1; number <= writer->npartitions; number++)
		starts[number] += starts[number - 1];
	for (int i = rows.count - 1; i >= 0; i--)
		sorted->ids[--starts[numbers[i]]] = row_at(rows, i);

	for (int number = 0; number < writer->npartitions; number++)
	{
		for (int at = starts[number]; at < starts[number + 1];)
		{
			int count = Min(starts[number + 1] - at, writer->max_block_rows);

			CHECK_FOR_INTERRUPTS();
			at += write_block(writer, number, columns, (Rows){sorted->ids + at, count},
							  sorted);
		}
	}
	buffer_return(writer->pool, sorted);
}
