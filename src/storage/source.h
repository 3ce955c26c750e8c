/*
 * source.h
 *	  Where a scan's rows come from.
 *
 * A source returns the rows of one table that a snapshot sees, as batches whose columns
 * are the table's, in the order of a sequential scan.  It knows nothing of conditions,
 * parents or plans; AccelScan (exec/scan) does the rest.  A kind of source is a folder
 * here with a SourceMethods, and a function that opens one.
 */
#ifndef STORAGE_SOURCE_H
#define STORAGE_SOURCE_H

#include "access/relscan.h"

#include "vector/batch.h"

typedef struct SourceRequest
{
	Relation table;
	Snapshot snapshot;
	ParallelTableScanDesc parallel; /* or NULL */
	int ncolumns;					/* only the first so many are fetched */
	BufferPool *pool;
	int nrelations; /* of the whole query, which may all be scanned at once */
} SourceRequest;

typedef enum PageSkipping
{
	SKIP_IF_FASTER, /* scattered reads from a disk may take longer than reading all */
	SKIP_ALWAYS,	/* stock would read the chosen pages one by one too */
} PageSkipping;

typedef struct Source Source;

typedef struct SourceMethods
{
	/*
	 * The next rows, or NULL at the end, by when it holds no pins and little memory.
	 * Unless all rows will be read, the first batches are short.
	 */
	Batch *(*next)(Source *source, bool drained);

	/*
	 * Until its end or a rewind it may skip the pages that are not in the set, which
	 * must last as long.  NULL stands for all pages.
	 */
	void (*choose_pages)(Source *source, const Bitmapset *pages, PageSkipping skipping);

	/* Where some rows of the last batch lie in the table, as cells of type tid. */
	void (*locate)(Source *source, Rows rows, Cell *addresses);

	void (*rewind)(Source *source);

	/* Frees the source. */
	void (*close)(Source *source);
} SourceMethods;

struct Source
{
	const SourceMethods *methods;
	BlockNumber npages_passed; /* read or skipped, since its start or a rewind */
	int npages_in_batch;	   /* that begin in the last one; -1 unless it has ranges */

	/* The owner takes and clears these. */
	int64 npages_skipped;
	int64 npages_cached;
};

/* heap/source.c */
extern Source *heap_source_open(SourceRequest request);

/*
 * cache/source.c: a source that takes over a new heap source, or that itself if the
 * cache has nothing to do with it.  The scan may fetch these columns, numbered from 0.
 */
extern Source *cache_source_open(Source *heap, const Bitmapset *columns);

#endif
