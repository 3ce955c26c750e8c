/*
 * spill_writer.c
 *	  Turning a batch into a block for each partition that it touches.
 *
 * We find how wide each column's cells are, give every row its place in its
 * partition's block, and then fill all blocks together, a column at a time.  A
 * column's format only ever grows, so that a reader seldom sees it change.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "kernel/hash.h"
#include "rows/spill_frame.h"
#include "vector/memory.h"

/* Rows that are written together.  The arrays have an element for each. */
typedef struct Slice
{
	const Vector *columns;
	Rows rows;
	Size record_size;
	uint8 *partitions;
	Size *values_sizes;
	char **records;
	char **values; /* where the row's next value goes */
	VectorBuffer *gathered;
} Slice;

/* A partition's part of a slice. */
typedef struct OpenBlock
{
	uint32 nrows;
	Size values_size;
	char *next_record;
	char *next_value;
} OpenBlock;

static Vector
slice_column(const Slice *slice, int number)
{
	return vector_gather(slice->columns[number], slice->rows, slice->gathered);
}

static inline bool
has_value(Vector vector, int i)
{
	return !vector_is_null(vector, i) && !cell_is_inline(vector.cells[i]);
}

/* Widen the formats for the rows, and find the size of each one's values. */
static void
measure_slice(SpillWriter *writer, Slice *slice)
{
	int count = slice->rows.count;

	memset(slice->values_sizes, 0, sizeof(Size) * count);
	for (int number = 0; number < writer->type.ncolumns; number++)
	{
		ValueType type = writer->type.types[number];
		Vector vector = slice_column(slice, number);
		CellSurvey survey = survey_cells(vector.cells, vector.nulls, count);
		bool has_references = type.form != FORM_WORD && !survey.all_inline;
		int old = writer->formats[number];

		writer->formats[number] =
			(has_references ? sizeof(Cell) : Max(old & FORMAT_WIDTH, survey.width)) |
			(old & ~FORMAT_WIDTH) | (vector.nulls ? FORMAT_NULLABLE : 0) |
			(has_references ? FORMAT_REFERENCES : 0);
		for (int i = 0; has_references && i < count; i++)
		{
			if (has_value(vector, i))
				slice->values_sizes[i] +=
					value_space(value_size(type, vector.cells[i]));
		}
	}
	slice->record_size =
		lay_out_fields(writer->formats, writer->type.ncolumns, writer->fields);
}

static Size
values_offset(const SpillWriter *writer, const Slice *slice, const OpenBlock *block)
{
	return MAXALIGN(records_offset(writer->type.ncolumns) +
					block->nrows * slice->record_size);
}

/* Start the blocks, one after the other in writer->blocks, and place the rows. */
static void
lay_out_blocks(SpillWriter *writer, Slice *slice, OpenBlock *blocks)
{
	Size total = 0;
	char *start;

	for (int i = 0; i < writer->npartitions; i++)
	{
		if (blocks[i].nrows > 0)
			total += values_offset(writer, slice, &blocks[i]) + blocks[i].values_size;
	}
	if (total > writer->blocks_size)
	{
		writer->blocks_size = total;
		writer->blocks = array_resize(writer->memory, writer->blocks, total);
	}

	start = writer->blocks;
	for (OpenBlock *block = blocks; block < blocks + writer->npartitions; block++)
	{
		Size size = values_offset(writer, slice, block) + block->values_size;

		if (block->nrows == 0)
			continue;
		block->next_record = start + records_offset(writer->type.ncolumns);
		block->next_value = start + values_offset(writer, slice, block);
		memset(block->next_value - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
		*(BlockHeader *) start = (BlockHeader){block->nrows, size / MAXIMUM_ALIGNOF};
		memcpy(start + sizeof(BlockHeader), writer->formats, writer->type.ncolumns);
		start += size;
	}

	for (int i = 0; i < slice->rows.count; i++)
	{
		OpenBlock *block = &blocks[slice->partitions[i]];

		slice->records[i] = block->next_record;
		slice->values[i] = block->next_value;
		block->next_record += slice->record_size;
		block->next_value += slice->values_sizes[i];
	}
}

/* Copy the values into the blocks, and return cells that point there. */
static const Cell *
write_values(Slice *slice, ValueType type, Vector vector)
{
	Cell *cells = slice->gathered->cells;

	for (int i = 0; i < slice->rows.count; i++)
	{
		Cell cell = vector.cells[i];

		if (has_value(vector, i))
		{
			char *to = slice->values[i];

			slice->values[i] += value_pack(type, cell, to);
			cell = (Cell) (to - slice->records[i]) << 1;
		}
		cells[i] = cell;
	}
	return cells;
}

static void
write_slice(SpillWriter *writer, Slice *slice, OpenBlock *blocks)
{
	char *start;

	lay_out_blocks(writer, slice, blocks);
	for (int number = 0; number < writer->type.ncolumns; number++)
	{
		Vector vector = slice_column(slice, number);

		if (writer->formats[number] & FORMAT_REFERENCES)
			vector.cells = write_values(slice, writer->type.types[number], vector);
		field_write(writer->fields[number], vector.cells, vector.nulls,
					slice->rows.count, slice->records);
	}

	start = writer->blocks;
	for (int i = 0; i < writer->npartitions; i++)
	{
		SpillPartition *partition = &writer->partitions[i];

		if (blocks[i].nrows == 0)
			continue;
		partition->nrows += blocks[i].nrows;
		partition->size +=
			(int64) (blocks[i].nrows * writer->stored_row_size + blocks[i].values_size);
		spill_put_block(writer, i, start);
		start += block_size(*(const BlockHeader *) start);
	}
}

/* Cut the slice to the rows that can go together, and count them into their blocks. */
static void
partition_slice(const SpillWriter *writer, Slice *slice, const uint64 *hashes,
				OpenBlock *blocks)
{
	int most = Min(slice->rows.count, writer->max_frame_rows);
	Size values_size = 0;
	int i;

	memset(blocks, 0, sizeof(OpenBlock) * writer->npartitions);
	for (i = 0; i < most && values_size < VALUES_LIMIT; i++)
	{
		/* Hash again, so that a partition's rows still spread over an index. */
		uint64 hash = hash_word(hashes[row_at(slice->rows, i)] + writer->depth);

		slice->partitions[i] = (hash >> 32) * writer->npartitions >> 32;
		blocks[slice->partitions[i]].nrows++;
		blocks[slice->partitions[i]].values_size += slice->values_sizes[i];
		values_size += slice->values_sizes[i];
	}
	slice->rows.count = i;
}

void
spill_write(SpillWriter *writer, const Vector *columns, const uint64 *hashes, Rows rows)
{
	VectorBuffer *sizes = buffer_borrow(writer->pool);
	VectorBuffer *records = buffer_borrow(writer->pool);
	VectorBuffer *values = buffer_borrow(writer->pool);
	Slice slice = {.columns = columns,
				   .rows = rows,
				   .partitions = (uint8 *) sizes->nulls,
				   .values_sizes = (Size *) sizes->cells,
				   .records = (char **) records->cells,
				   .values = (char **) values->cells,
				   .gathered = buffer_borrow(writer->pool)};
	OpenBlock blocks[SPILL_MAX_PARTITIONS];

	if (rows.count > 0)
		measure_slice(writer, &slice);
	for (int done = 0; done < rows.count; done += slice.rows.count)
	{
		CHECK_FOR_INTERRUPTS();
		slice.rows = rows.ids ? (Rows){rows.ids + done, rows.count - done}
							  : consecutive_rows(done, rows.count - done, sizes->ids);
		partition_slice(writer, &slice, hashes, blocks);
		write_slice(writer, &slice, blocks);
		slice.values_sizes += slice.rows.count;
	}

	buffer_return(writer->pool, slice.gathered);
	buffer_return(writer->pool, values);
	buffer_return(writer->pool, records);
	buffer_return(writer->pool, sizes);
}
