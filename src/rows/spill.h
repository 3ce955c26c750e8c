/*
 * spill.h
 *	  Rows in temporary files, partitioned by the hash of their keys.
 */
#ifndef ROWS_SPILL_H
#define ROWS_SPILL_H

#include "storage/buffile.h"

#include "kernel/record.h"
#include "rows/row_store.h"

#define SPILL_MAX_PARTITIONS 128

/* The rows of one spill partition: one file, or one from each parallel worker. */
typedef struct SpillPartition
{
	List *files;
	List *chunks; /* of FrameChunk: further rows, in memory */
	int64 nrows;
	int64 size; /* in bytes, once in a RowStore */

	/* If the end is not 0, the rows are only this part of their one file. */
	int64 start;
	int64 end;
} SpillPartition;

extern void spill_partition_close(SpillPartition *partition);

/* Memory that holds rows in place of a file.  Its bytes follow this header. */
typedef struct FrameChunk
{
	Size used;
	Size room;
} FrameChunk;

typedef struct ChunkSource
{
	/* An empty chunk with at least that room, or NULL if memory has run out. */
	FrameChunk *(*add)(struct ChunkSource *source, int partition, Size room);
} ChunkSource;

typedef struct SpillWriter
{
	RowType type;
	BufferPool *pool;
	MemoryContext memory;
	int depth;			/* 1 for rows that were not partitioned before */
	int max_frame_rows; /* no more than any reader's batch size */
	int npartitions;
	SpillPartition *partitions;
	int64 size;				   /* of all files */
	ChunkSource *chunk_source; /* or NULL */

	/* If set, files are shared.  The tag tells this writer's from those of others. */
	FileSet *fileset;
	int file_tag;

	Size stored_row_size; /* in a RowStore, without values */
	uint8 *formats;		  /* of each column, so far */
	Field *fields;
	char *frames; /* being filled */
	Size frames_size;
} SpillWriter;

/*
 * How many spill partitions to make so that each fits in "limit", but not so many
 * that their file buffers take much of that.
 */
extern int spill_partition_count(double expected_size, Size limit);

extern SpillWriter *spill_create(RowType type, BufferPool *pool, int npartitions,
								 int depth);
extern void spill_file_name(int file_tag, int partition, char *name);

/* Write some rows of one vector for each column; "hashes" is indexed like those. */
extern void spill_write(SpillWriter *writer, const Vector *columns,
						const uint64 *hashes, Rows rows);

/* Closes the files that its spill partitions still hold. */
extern void spill_free(SpillWriter *writer);

/* Reads a spill partition from its start, and leaves it open. */
typedef struct SpillReader SpillReader;

extern SpillReader *spill_reader_create(RowType type, BufferPool *pool);
extern void spill_reader_start(SpillReader *reader, const SpillPartition *partition);
extern Batch *spill_reader_next(SpillReader *reader);

/*
 * A single spill partition may be written and read by turns, by several readers.  Each
 * then calls one of these before it goes on, even a reader that had come to the end.
 */
extern void spill_resume(SpillWriter *writer);
extern void spill_reader_resume(SpillReader *reader, const SpillPartition *partition);

#endif
