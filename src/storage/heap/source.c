/*
 * source.c
 *	  A heap table as a source of batches.
 *
 * The reader finds the visible tuples of a few pages, and keeps those pinned.  The
 * deformer makes a batch of the tuples without touching them, and takes a column apart
 * only when it is fetched.  Their working memory is held only while the scan runs,
 * since a query may have thousands of scans.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "storage/heap/deform.h"
#include "storage/heap/reader.h"
#include "storage/source.h"
#include "vector/memory.h"

/* A consumer that may stop early gets a page or two first. */
#define FIRST_READ_TUPLES 32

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

static void
start_reading(HeapSource *heap, bool drained)
{
	const SourceRequest *request = &heap->request;
	MemoryContext previous;

	heap->memory = create_context("join_accel scan");
	previous = MemoryContextSwitchTo(heap->memory);
	heap->deformer =
		deformer_create(RelationGetDescr(request->table), request->ncolumns,
						request->batch_size, &heap->reader.source.prefetch);
	heap->tuples = palloc(sizeof(HeapTupleHeader) *
						  (request->batch_size + MaxHeapTuplesPerPage + 1));
	heap->ntuples = heap->next = 0;
	heap->wanted =
		drained ? request->batch_size : Min(request->batch_size, FIRST_READ_TUPLES);
	MemoryContextSwitchTo(previous);
}

static void
stop_reading(HeapSource *heap)
{
	if (heap->memory != NULL)
		MemoryContextDelete(heap->memory);
	heap->memory = NULL;
	heap->addresses = NULL;
	heap->reader.source.chosen = NULL;
}

static void
read_pages(HeapSource *heap)
{
	PageSource *pages = &heap->reader.source;

	heap->ntuples = heap_reader_next(&heap->reader, heap->wanted, heap->tuples);
	heap->wanted = Min(heap->wanted * 4, heap->request.batch_size);
	heap->next = 0;
	heap->are_located = false;
	heap->source.npages_passed = pages->nblocks_taken;
	heap->source.npages_skipped += pages->nskipped;
	pages->nskipped = 0;
}

static Batch *
next_batch(Source *source, bool drained)
{
	HeapSource *heap = (HeapSource *) source;

	if (heap->memory == NULL)
		start_reading(heap, drained);
	if (heap->next == heap->ntuples)
		read_pages(heap);
	if (heap->ntuples == 0)
	{
		stop_reading(heap);
		return NULL;
	}
	heap->first = heap->next;
	heap->next = Min(heap->ntuples, heap->first + heap->request.batch_size);
	return deformer_load(heap->deformer, heap->tuples + heap->first,
						 heap->next - heap->first);
}

static void
choose_pages(Source *source, const Bitmapset *pages, PageSkipping skipping)
{
	PageSource *page_source = &((HeapSource *) source)->reader.source;

	if (skipping == SKIP_ALWAYS)
		page_source_confine(page_source, pages);
	else
		page_source_choose(page_source, pages);
}

static const ItemPointerData *
locate_rows(Source *source)
{
	HeapSource *heap = (HeapSource *) source;

	Assert(heap->memory != NULL && heap->first < heap->next);
	if (heap->addresses == NULL)
		heap->addresses = MemoryContextAllocZero(
			heap->memory, sizeof(ItemPointerData) *
							  (heap->request.batch_size + MaxHeapTuplesPerPage));
	if (!heap->are_located)
		heap_reader_locate(&heap->reader, heap->tuples, heap->ntuples, heap->addresses);
	heap->are_located = true;
	return heap->addresses + heap->first;
}

static void
rewind_source(Source *source)
{
	stop_reading((HeapSource *) source);
	heap_reader_rewind(&((HeapSource *) source)->reader);
	source->npages_passed = 0;
}

static void
close_source(Source *source)
{
	stop_reading((HeapSource *) source);
	heap_reader_end(&((HeapSource *) source)->reader);
	pfree(source);
}

static const SourceMethods heap_methods = {
	.next = next_batch,
	.choose_pages = choose_pages,
	.locate = locate_rows,
	.rewind = rewind_source,
	.close = close_source,
};

Source *
heap_source_open(SourceRequest request)
{
	HeapSource *heap = palloc0(sizeof(HeapSource));

	heap->source.methods = &heap_methods;
	heap->request = request;
	heap_reader_begin(&heap->reader, request.table, request.snapshot, request.parallel,
					  request.nrelations);
	return &heap->source;
}
