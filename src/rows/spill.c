/*
 * spill.c
 *	  Rows in temporary files, partitioned by the hash of their keys.
 *
 * Rows that do not fit in memory are divided among spill partitions by their hash,
 * so that equal keys meet in one of them and each can be processed on its own.  If
 * one is still too large, its owner divides it again with a writer of the next
 * depth.  The depth is mixed into the hash, so the rows then spread differently.
 *
 * A spill partition is a sequence of frames (spill_frame.h).  spill_writer.c turns
 * batches into frames, and spill_reader.c turns frames into batches.  This file
 * decides where a frame goes: to a temporary file, which is created when the first
 * one needs it, or to a chunk of memory for as long as the writer's ChunkSource
 * provides any.  That is how parallel workers exchange rows without files.
 *
 * A frame is never split between chunks or files.  Rows are read back in the order
 * of their writing only if one writer wrote them, and without chunks.
 */
#include "postgres.h"

#include "rows/spill_frame.h"

#define MIN_PARTITIONS 8

void
spill_partition_close(SpillPartition *partition)
{
	ListCell *cell;

	foreach(cell, partition->files)
		BufFileClose(lfirst(cell));
	list_free(partition->files);
	list_free(partition->chunks);
	*partition = (SpillPartition){0};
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

	Assert(npartitions >= 1 && npartitions <= SPILL_MAX_PARTITIONS);
	*writer = (SpillWriter){.type = type,
							.pool = pool,
							.memory = CurrentMemoryContext,
							.depth = depth,
							.max_frame_rows = pool->batch_size,
							.npartitions = npartitions,
							.partitions = palloc0(sizeof(SpillPartition) * npartitions),
							.formats = palloc0(type.ncolumns),
							.fields = palloc(sizeof(Field) * type.ncolumns)};
	for (int i = 0; i < type.ncolumns; i++)
		writer->stored_row_size += stored_width(type.types[i]);
	return writer;
}

void
spill_free(SpillWriter *writer)
{
	for (int i = 0; i < writer->npartitions; i++)
		spill_partition_close(&writer->partitions[i]);
	if (writer->frames != NULL)
		pfree(writer->frames);
	pfree(writer->formats);
	pfree(writer->fields);
	pfree(writer->partitions);
	pfree(writer);
}

void
spill_file_name(int file_tag, int partition, char *name)
{
	snprintf(name, MAXPGPATH, "rows%d.%d", file_tag, partition);
}

static BufFile *
file_of(SpillWriter *writer, int number)
{
	SpillPartition *partition = &writer->partitions[number];

	if (partition->files == NIL)
	{
		MemoryContext previous = MemoryContextSwitchTo(writer->memory);
		char name[MAXPGPATH];

		spill_file_name(writer->file_tag, number, name);
		partition->files =
			list_make1(writer->fileset ? BufFileCreateFileSet(writer->fileset, name)
									   : BufFileCreateTemp(false));
		MemoryContextSwitchTo(previous);
	}
	return linitial(partition->files);
}

/* NULL if the frame must go to the file. */
static char *
reserve_in_chunk(SpillWriter *writer, int number, Size size)
{
	List **chunks = &writer->partitions[number].chunks;
	FrameChunk *chunk = *chunks ? llast(*chunks) : NULL;

	if (chunk == NULL || chunk->used + size > chunk->room)
	{
		ChunkSource *source = writer->chunk_source;

		if (source == NULL || (chunk = source->add(source, number, size)) == NULL)
			return NULL;
		*chunks = lappend(*chunks, chunk);
	}
	chunk->used += size;
	Assert(chunk->used <= chunk->room);
	return (char *) (chunk + 1) + chunk->used - size;
}

void
spill_put_frame(SpillWriter *writer, int partition, char *frame)
{
	Size size = frame_size(*(const FrameHeader *) frame);
	char *kept;

	Assert(partition >= 0 && partition < writer->npartitions);
	kept = reserve_in_chunk(writer, partition, size);
	if (kept != NULL)
		memcpy(kept, frame, size);
	else
	{
		BufFileWrite(file_of(writer, partition), frame, size);
		writer->size += (int64) size;
	}
}

void
spill_seek(BufFile *file, int64 offset)
{
	if (BufFileSeek(file, 0, offset, SEEK_SET) != 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not seek in temporary file")));
}

bool
spill_read(BufFile *file, void *to, Size size, bool may_end)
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

void
spill_resume(SpillWriter *writer)
{
	Assert(writer->npartitions == 1);
	if (writer->partitions[0].files != NIL)
		spill_seek(linitial(writer->partitions[0].files), writer->size);
}
