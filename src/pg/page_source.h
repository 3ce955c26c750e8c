/*
 * page_source.h
 *	  The pages of a heap scan, pinned, in its order.
 */
#ifndef PG_PAGE_SOURCE_H
#define PG_PAGE_SOURCE_H

#include "access/heapam.h"

#include "kernel/prefetch.h"
#include "pg/compat.h"

typedef struct PageSource
{
	HeapScanDesc scan;
	BlockNumber nblocks_taken;
	bool exhausted;
	const Bitmapset *wanted; /* if set, other blocks are skipped */
	int64 nskipped;			 /* the owner takes and clears this */
	Buffer last;			 /* that was pinned */
	BlockNumber last_block;
	Buffer first_mapped; /* in a parallel worker */
	ReadStream *stream;	 /* once a page had to be read */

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
 * The caller releases the pin.  InvalidBuffer at the end.  Up to "lookahead"
 * pages, at most half of PREFETCH_QUEUE_SIZE, are pinned with it.
 */
extern Buffer page_source_next(PageSource *source, int lookahead);

extern void page_source_stop(PageSource *source);

#endif
