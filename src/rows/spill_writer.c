/*
 * spill_writer.c
 *	  Turning a batch into a frame for each spill partition that it touches.
 *
 * We first find how wide each column's cells are, and how much room each row's
 * values take.  That gives every row its place in the frame of its spill partition.
 * Then all frames are filled together, a column at a time, and written out at
 * once; the writer holds no rows between calls.
 *
 * The frames are built in one buffer.  To keep that small when values are large,
 * and frames no larger than a reader's batch, the rows go in slices.
 *
 * A column's format only ever grows, because a reader must end its batch wherever
 * the formats change.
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

/* The frame that one spill partition gets from a slice, while it is being built. */
typedef struct OpenFrame
{
	uint32 nrows;
	Size values_size;
	char *next_record;
	char *next_value;
} OpenFrame;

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
values_offset(const SpillWriter *writer, const Slice *slice, const OpenFrame *frame)
{
	return MAXALIGN(records_offset(writer->type.ncolumns) +
					frame->nrows * slice->record_size);
}

/* Start the frames, one after the other in writer->frames, and place the rows. */
static void
lay_out_frames(SpillWriter *writer, Slice *slice, OpenFrame *frames)
{
	Size total = 0;
	char *start;

	for (int i = 0; i < writer->npartitions; i++)
	{
		if (frames[i].nrows > 0)
			total += values_offset(writer, slice, &frames[i]) + frames[i].values_size;
	}
	if (total > writer->frames_size)
	{
		writer->frames_size = total;
		writer->frames = array_resize(writer->memory, writer->frames, total);
	}

	start = writer->frames;
	for (OpenFrame *frame = frames; frame < frames + writer->npartitions; frame++)
	{
		Size size = values_offset(writer, slice, frame) + frame->values_size;

		if (frame->nrows == 0)
			continue;
		frame->next_record = start + records_offset(writer->type.ncolumns);
		frame->next_value = start + values_offset(writer, slice, frame);
		memset(frame->next_value - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
		*(FrameHeader *) start = (FrameHeader){frame->nrows, size / MAXIMUM_ALIGNOF};
		memcpy(start + sizeof(FrameHeader), writer->formats, writer->type.ncolumns);
		start += size;
	}

	for (int i = 0; i < slice->rows.count; i++)
	{
		OpenFrame *frame = &frames[slice->partitions[i]];

		slice->records[i] = frame->next_record;
		slice->values[i] = frame->next_value;
		frame->next_record += slice->record_size;
		frame->next_value += slice->values_sizes[i];
	}
}

/* Copy the values into the frames, and return cells that point there. */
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
write_slice(SpillWriter *writer, Slice *slice, OpenFrame *frames)
{
	char *start;

	lay_out_frames(writer, slice, frames);
	for (int number = 0; number < writer->type.ncolumns; number++)
	{
		Vector vector = slice_column(slice, number);

		if (writer->formats[number] & FORMAT_REFERENCES)
			vector.cells = write_values(slice, writer->type.types[number], vector);
		field_write(writer->fields[number], vector.cells, vector.nulls,
					slice->rows.count, slice->records);
	}

	/* The last row's values took the room that was measured for them. */
	Assert(slice->values[slice->rows.count - 1] ==
		   frames[slice->partitions[slice->rows.count - 1]].next_value);

	start = writer->frames;
	for (int i = 0; i < writer->npartitions; i++)
	{
		SpillPartition *partition = &writer->partitions[i];

		if (frames[i].nrows == 0)
			continue;
		Assert(frames[i].nrows <= (uint32) writer->max_frame_rows);
		Assert(frames[i].next_value ==
			   start + frame_size(*(const FrameHeader *) start));
		partition->nrows += frames[i].nrows;
		partition->size +=
			(int64) (frames[i].nrows * writer->stored_row_size + frames[i].values_size);
		spill_put_frame(writer, i, start);
		start += frame_size(*(const FrameHeader *) start);
	}
}

/* Cut the slice to the rows that can go together, and count them into their frames. */
static void
partition_slice(const SpillWriter *writer, Slice *slice, const uint64 *hashes,
				OpenFrame *frames)
{
	int most = Min(slice->rows.count, writer->max_frame_rows);
	Size values_size = 0;
	int i;

	memset(frames, 0, sizeof(OpenFrame) * writer->npartitions);
	for (i = 0; i < most && values_size < VALUES_LIMIT; i++)
	{
		/*
		 * Hash again, or the rows of one spill partition would share the hash bits
		 * that choose a bucket, and crowd into a small part of an index.
		 */
		uint64 hash = hash_word(hashes[row_at(slice->rows, i)] + writer->depth);

		slice->partitions[i] = (hash >> 32) * writer->npartitions >> 32;
		frames[slice->partitions[i]].nrows++;
		frames[slice->partitions[i]].values_size += slice->values_sizes[i];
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
	OpenFrame frames[SPILL_MAX_PARTITIONS];

	Assert(rows.count <= writer->pool->batch_size && writer->max_frame_rows > 0);
	if (rows.count > 0)
		measure_slice(writer, &slice);
	for (int done = 0; done < rows.count; done += slice.rows.count)
	{
		CHECK_FOR_INTERRUPTS();
		slice.rows = rows.ids ? (Rows){rows.ids + done, rows.count - done}
							  : consecutive_rows(done, rows.count - done, sizes->ids);
		partition_slice(writer, &slice, hashes, frames);
		write_slice(writer, &slice, frames);
		slice.values_sizes += slice.rows.count;
	}

	buffer_return(writer->pool, slice.gathered);
	buffer_return(writer->pool, values);
	buffer_return(writer->pool, records);
	buffer_return(writer->pool, sizes);
}
