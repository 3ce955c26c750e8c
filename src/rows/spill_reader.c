/*
 * spill_reader.c
 *	  A spill partition as batches, each joined from several frames.
 *
 * Frames may be as small as one row, so a batch takes consecutive frames until it
 * is full, their values reach VALUES_LIMIT, or the formats change.  To know whether
 * the next frame still fits, its header and formats are read ahead.
 *
 * A batch is a list of pointers to records, whose fields are read only when they
 * are fetched.  Frames in chunks are read where they lie.  Those in files are
 * copied into memory that lasts until the next batch.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "rows/spill_frame.h"
#include "vector/memory.h"

struct SpillReader
{
	Batch batch;
	int ncolumns;
	int batch_size;
	const char **records;
	uint8 *formats; /* of all those records */
	Field *fields;
	Size record_size;

	MemoryContext frames; /* those of the batch that came from files */

	/* The start of the next frame is read ahead.  It has no rows at the end. */
	FrameHeader *next;
	const char *next_in_chunk; /* or NULL if the rest is still in a file */

	List *chunks; /* are read before the files */
	int chunk_number;
	Size chunk_offset;
	List *files;
	int file_number;
	int64 nbytes_read; /* from those, or passed over */
	int64 end;		   /* see SpillPartition */
};

/* False at the end of the file, which is an error unless it "may_end". */
static bool
read_exactly(SpillReader *reader, void *to, Size size, bool may_end)
{
	if (!spill_read(list_nth(reader->files, reader->file_number), to, size, may_end))
		return false;
	reader->nbytes_read += (int64) size;
	return true;
}

/* NULL once the chunks are read.  It stays in the last, which may yet grow. */
static const char *
next_in_chunks(SpillReader *reader)
{
	while (reader->chunks != NIL)
	{
		const FrameChunk *chunk = list_nth(reader->chunks, reader->chunk_number);
		const char *frame = (const char *) (chunk + 1) + reader->chunk_offset;

		if (reader->chunk_offset < chunk->used)
		{
			reader->chunk_offset += frame_size(*(const FrameHeader *) frame);
			Assert(reader->chunk_offset <= chunk->used);
			return frame;
		}
		if (reader->chunk_number + 1 == list_length(reader->chunks))
			break;
		reader->chunk_number++;
		reader->chunk_offset = 0;
	}
	return NULL;
}

static void
read_ahead(SpillReader *reader)
{
	Size size = records_offset(reader->ncolumns);

	reader->next_in_chunk = next_in_chunks(reader);
	if (reader->next_in_chunk != NULL)
	{
		memcpy(reader->next, reader->next_in_chunk, size);
		return;
	}
	for (; reader->file_number < list_length(reader->files); reader->file_number++)
	{
		if ((reader->end == 0 || reader->nbytes_read < reader->end) &&
			read_exactly(reader, reader->next, size, true))
			return;
	}
	reader->next->nrows = 0;
}

/* Add the next frame's records to the batch. */
static void
read_frame(SpillReader *reader)
{
	Size offset = records_offset(reader->ncolumns);
	const char *frame = reader->next_in_chunk;

	Assert(reader->batch.nrows + (int) reader->next->nrows <= reader->batch_size);
	Assert(offset + reader->next->nrows * reader->record_size <=
		   frame_size(*reader->next));
	if (frame == NULL)
	{
		Size size = frame_size(*reader->next);
		char *copy = MemoryContextAllocHuge(reader->frames, size);

		read_exactly(reader, copy + offset, size - offset, false);
		frame = copy;
	}
	for (uint32 i = 0; i < reader->next->nrows; i++)
		reader->records[reader->batch.nrows++] =
			frame + offset + i * reader->record_size;
}

static Vector
fetch_field(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	SpillReader *reader = (SpillReader *) batch;
	bool any_null;

	Assert(column < reader->ncolumns);
	any_null = field_read(reader->fields[column], reader->records, rows, out->cells,
						  out->nulls);
	if (reader->formats[column] & FORMAT_REFERENCES)
	{
		for (int i = 0; i < rows.count; i++)
		{
			if (!cell_is_inline(out->cells[i]))
				out->cells[i] += cell_from_pointer(reader->records[row_at(rows, i)]);
		}
	}
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

SpillReader *
spill_reader_create(RowType type, BufferPool *pool)
{
	SpillReader *reader = palloc(sizeof(SpillReader));

	*reader = (SpillReader){.batch.fetch = fetch_field,
							.ncolumns = type.ncolumns,
							.batch_size = pool->batch_size,
							.records = palloc(sizeof(char *) * pool->batch_size),
							.formats = palloc(type.ncolumns),
							.fields = palloc(sizeof(Field) * type.ncolumns),
							.frames = create_context("join_accel spilled rows"),
							.next = palloc(records_offset(type.ncolumns))};
	return reader;
}

void
spill_reader_start(SpillReader *reader, const SpillPartition *partition)
{
	ListCell *cell;

	foreach(cell, partition->files)
		spill_seek(lfirst(cell), partition->start);
	reader->nbytes_read = partition->start;
	reader->end = partition->end;
	reader->files = partition->files;
	reader->chunks = partition->chunks;
	reader->file_number = reader->chunk_number = 0;
	reader->chunk_offset = 0;
	read_ahead(reader);
}

void
spill_reader_resume(SpillReader *reader, const SpillPartition *partition)
{
	Assert(list_length(partition->files) <= 1);
	reader->chunks = partition->chunks;
	reader->files = partition->files;
	reader->file_number = 0;
	if (reader->files != NIL)
		spill_seek(linitial(reader->files), reader->nbytes_read);
	if (reader->next->nrows == 0)
		read_ahead(reader);
}

static bool
next_frame_fits(const SpillReader *reader)
{
	return reader->next->nrows > 0 &&
		   reader->batch.nrows + (int) reader->next->nrows <= reader->batch_size &&
		   memcmp(reader->formats, reader->next + 1, reader->ncolumns) == 0;
}

Batch *
spill_reader_next(SpillReader *reader)
{
	Size values_size = 0;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(reader->frames);
	reader->batch.nrows = 0;
	if (reader->next->nrows == 0)
		return NULL;
	if (reader->next->nrows > (uint32) reader->batch_size)
		elog(ERROR, "spilled frame is larger than a batch");

	memcpy(reader->formats, reader->next + 1, reader->ncolumns);
	reader->record_size =
		lay_out_fields(reader->formats, reader->ncolumns, reader->fields);
	do
	{
		values_size +=
			frame_size(*reader->next) - reader->next->nrows * reader->record_size;
		read_frame(reader);
		read_ahead(reader);
	} while (values_size < VALUES_LIMIT && next_frame_fits(reader));
	return &reader->batch;
}
