/*
 * page_source.h
 *	  The pages of a heap scan, pinned, in its order.
 */
#ifndef JOIN_ACCEL_STORAGE_HEAP_PAGE_SOURCE_H
#define JOIN_ACCEL_STORAGE_HEAP_PAGE_SOURCE_H

#include "access/heapam.h"

#include "compat.h"
#include "kernel/prefetch.h"

typedef struct PageSource
{
	HeapScanDesc scan;
	BlockNumber nblocks_taken;
	bool exhausted;
	bool missed_cache;
	Buffer last; /* that was pinned */
	BlockNumber last_block;
	Buffer first_mapped; /* in a parallel worker */
	ReadStream *stream;	 /* once a page had to be read */

	/* Set once the owner says which blocks to read; see page_source_read_range. */
	bool reads_ranges;
	BlockNumber range_next;
	BlockNumber range_end;

	const Bitmapset *chosen; /* or NULL */
	bool too_scattered;		 /* to be worth skipping the others on disk */
	int64 nskipped;			 /* the owner takes and clears this */

	/* The pages from "ntaken" on are pinned by us, and not yet handed out. */
	Prefetch prefetch;
	Buffer ahead[PREFETCH_QUEUE_SIZE];
	uint32 ntaken;
} PageSource;

static inline PageSource
page_source_of(HeapScanDesc scan)
{
	return (PageSource){.scan = scan, .prefetch.page_size = BLCKSZ};
}

/*
 * The next page, or InvalidBuffer at the end.  The caller releases its pin.
 * Counting that one, up to "lookahead" pages are pinned ahead, which may be at most
 * half of PREFETCH_QUEUE_SIZE.
 */
extern Buffer page_source_next(PageSource *source, int lookahead);

/* The pages that are pinned and not yet handed out.  A read stream limits its own. */
static inline int
page_source_pins(const PageSource *source)
{
	return (int) (source->prefetch.nadded - source->ntaken);
}

/* From now on the source may skip any block but these.  NULL chooses all. */
extern void page_source_choose(PageSource *source, const Bitmapset *blocks);

/* The same for blocks that stock would read one by one, however scattered. */
static inline void
page_source_confine(PageSource *source, const Bitmapset *blocks)
{
	source->chosen = blocks;
	source->too_scattered = false;
}

/*
 * For an owner that does not read all blocks itself.  It claims the scan's next blocks,
 * up to a multiple of "boundary" at most, and gets their number; 0 at the end. Whenever
 * the source has come to an end, it may then be given any range of blocks to read.
 */
extern int page_source_claim(PageSource *source, int boundary, BlockNumber *first);
extern void page_source_read_range(PageSource *source, BlockNumber first,
								   BlockNumber end);

/* Pin any block, while the source is at an end. */
extern Buffer page_source_pin(PageSource *source, BlockNumber block);

extern void page_source_stop(PageSource *source);

#endif
