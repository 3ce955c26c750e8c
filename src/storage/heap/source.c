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

#include "storage/heap/source.h"
#include "vector/memory.h"

/* A consumer that may stop early gets a page or two first. */
#define FIRST_READ_TUPLES 32

static void
start_reading(HeapSource *heap, bool drained)
{
	const SourceRequest *request = &heap->request;
	int batch_size = request->pool->batch_size;
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(heap));

	heap->memory = create_context("join_accel scan");
	MemoryContextSwitchTo(heap->memory);
	heap->deformer = deformer_create(
		RelationGetDescr(request->table), request->ncolumns,
		Max(batch_size, MaxHeapTuplesPerPage), &heap->reader.source.prefetch);
	heap->tuples =
		palloc(sizeof(HeapTupleHeader) * (batch_size + MaxHeapTuplesPerPage + 1));
	heap->ntuples = heap->next = 0;
	heap->wanted = drained ? batch_size : Min(batch_size, FIRST_READ_TUPLES);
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
	heap->wanted = Min(heap->wanted * 4, heap->request.pool->batch_size);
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
		if (!heap->reader.source.reads_ranges)
			stop_reading(heap);
		return NULL;
	}
	heap->first = heap->next;
	heap->next = Min(heap->ntuples, heap->first + heap->request.pool->batch_size);
	return deformer_load(heap->deformer, heap->tuples + heap->first,
						 heap->next - heap->first);
}

void
heap_source_read_range(HeapSource *heap, BlockNumber first, BlockNumber end)
{
	Assert(heap->memory == NULL || heap->next == heap->ntuples);
	page_source_read_range(&heap->reader.source, first, end);
}

Batch *
heap_source_read_page(HeapSource *heap, BlockNumber block)
{
	heap_source_read_range(heap, block, block + 1);
	if (heap->memory == NULL)
		start_reading(heap, true);
	read_pages(heap);
	heap->first = 0;
	heap->next = heap->ntuples;
	return heap->ntuples > 0
			   ? deformer_load(heap->deformer, heap->tuples, heap->ntuples)
			   : NULL;
}

/* Reading an empty range releases the last pages. */
void
heap_source_rest(HeapSource *heap)
{
	if (heap->memory != NULL)
	{
		heap_source_read_range(heap, 0, 0);
		read_pages(heap);
	}
	stop_reading(heap);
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

static void
locate_rows(Source *source, Rows rows, Cell *addresses)
{
	HeapSource *heap = (HeapSource *) source;

	Assert(heap->memory != NULL && heap->first < heap->next);
	if (heap->addresses == NULL)
		heap->addresses = MemoryContextAllocZero(
			heap->memory, sizeof(ItemPointerData) *
							  (heap->request.pool->batch_size + MaxHeapTuplesPerPage));
	if (!heap->are_located)
		heap_reader_locate(&heap->reader, heap->tuples, heap->ntuples, heap->addresses);
	heap->are_located = true;
	for (int i = 0; i < rows.count; i++)
		addresses[i] = cell_from_short_value(
			&heap->addresses[heap->first + row_at(rows, i)], sizeof(ItemPointerData));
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
	heap->source.npages_in_batch = -1;
	heap->request = request;
	heap_reader_begin(&heap->reader, request.table, request.snapshot, request.parallel,
					  request.nrelations);
	return &heap->source;
}
