/*
 * reader.h
 *	  The visible tuples of a heap table, some pages at a time.
 */
#ifndef JOIN_ACCEL_STORAGE_HEAP_READER_H
#define JOIN_ACCEL_STORAGE_HEAP_READER_H

#include "storage/heap/page_source.h"
#include "storage/heap/pins.h"

/* More pages than this would not stay in cache while the batch is in use. */
#define HEAP_READER_MAX_PAGES 8

/* Sees a page under its lock, after its tuples were tested.  False passes over it. */
typedef bool (*PageInspector)(void *context, Buffer buffer, int nvisible);

typedef struct HeapReader
{
	HeapScanDesc scan;
	PageSource source;
	PinAccount *pins;
	int max_pages;
	int npages;
	Buffer pages[HEAP_READER_MAX_PAGES]; /* pinned */

	/* The owner may set these. */
	bool is_uncounted; /* in the table's statistics */
	PageInspector inspect;
	void *inspector_context;
} HeapReader;

/* "nrelations" are those of the whole query, which may all be scanned at once. */
extern void heap_reader_begin(HeapReader *reader, Relation relation, Snapshot snapshot,
							  ParallelTableScanDesc parallel, int nrelations);

/*
 * Let go of the last pages and read the next.  Aims at no more than "wanted"
 * tuples, but takes whole pages, so "tuples" needs room for another
 * MaxHeapTuplesPerPage.  Returns their number, or 0 at the end.
 */
extern int heap_reader_next(HeapReader *reader, int wanted, HeapTupleHeader *tuples);

/* Where the tuples lie that were read last. */
extern void heap_reader_locate(HeapReader *reader, const HeapTupleHeader *tuples,
							   int count, ItemPointerData *addresses);

extern void heap_reader_rewind(HeapReader *reader);
extern void heap_reader_end(HeapReader *reader);

#endif
