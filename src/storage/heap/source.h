/*
 * source.h
 *	  A heap table as a source of batches, as the column cache sees it.
 */
#ifndef STORAGE_HEAP_SOURCE_H
#define STORAGE_HEAP_SOURCE_H

#include "storage/heap/deform.h"
#include "storage/heap/reader.h"
#include "storage/source.h"

typedef struct HeapSource
{
	Source source;
	SourceRequest request;
	HeapReader reader;

	MemoryContext memory; /* of what follows; NULL between scans */
	Deformer *deformer;
	HeapTupleHeader *tuples; /* of the pinned pages */
	int ntuples;
	ItemPointerData *addresses; /* of those, once someone has asked */
	bool are_located;
	int first; /* of the current batch */
	int next;
	int wanted; /* of the next read */
} HeapSource;

/*
 * Have the next batches come from these blocks.  Those before must all have been read.
 */
extern void heap_source_read_range(HeapSource *heap, BlockNumber first,
								   BlockNumber end);

/* The same for one page, all of whose rows are then one batch, however long. */
extern Batch *heap_source_read_page(HeapSource *heap, BlockNumber block);

/* After the last range: let go of all pins and of most memory. */
extern void heap_source_rest(HeapSource *heap);

#endif
