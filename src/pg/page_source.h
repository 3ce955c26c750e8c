/*
 * page_source.h
 *	  The pages of a heap scan, pinned, in its order.
 */
#ifndef PG_PAGE_SOURCE_H
#define PG_PAGE_SOURCE_H

#include "access/heapam.h"

#include "kernel/prefetch.h"
#include "pg/compat.h"

/* Starts as zeros, but for the scan. */
typedef struct PageSource
{
	HeapScanDesc scan;
	BlockNumber nblocks_taken;
	bool exhausted;
	Buffer last;		 /* pinned by us, and not yet handed out */
	Buffer first_mapped; /* in a parallel worker */
	ReadStream *stream;	 /* once a page had to be read */
} PageSource;

/* The caller releases the pin.  InvalidBuffer at the end. */
extern Buffer page_source_next(PageSource *source);
/* Where the next pages probably lie. */
extern Prefetch page_source_forecast(const PageSource *source, int npages);

extern void page_source_stop(PageSource *source);

#endif
