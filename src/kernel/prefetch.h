/*
 * prefetch.h
 *	  Bringing a queue of pages into cache a little at a time, between other work.
 *
 * The hardware follows one ascending stream in each 4kB of memory, and reaches
 * its bandwidth only with several.  So a round asks for one line from each half
 * of several pages.
 */
#ifndef KERNEL_PREFETCH_H
#define KERNEL_PREFETCH_H

#include <stdint.h>

#include "kernel/assertion.h"

#define LINE_SIZE 64
#define PREFETCH_PAGES_AT_ONCE 4

/* More than the pages that may be added and not done. */
#define PREFETCH_QUEUE_SIZE 32

/* Starts as zeros, but for the page size.  Pages are numbered as they are added. */
typedef struct Prefetch
{
	uint32_t page_size;
	uint32_t nadded;
	uint32_t ndone;
	uint32_t offset; /* reached in the pages from "ndone" on */
	const char *pages[PREFETCH_QUEUE_SIZE];
} Prefetch;

static inline void
prefetch_add(Prefetch *prefetch, const char *page)
{
	KERNEL_ASSERT(prefetch->nadded - prefetch->ndone < PREFETCH_QUEUE_SIZE);
	prefetch->pages[prefetch->nadded++ % PREFETCH_QUEUE_SIZE] = page;
}

/* Does nothing while too few pages wait, and stops at the end of the current ones. */
static inline void
prefetch_rounds(Prefetch *prefetch, int nrounds)
{
	const char *const *pages = &prefetch->pages[prefetch->ndone % PREFETCH_QUEUE_SIZE];
	uint32_t half = prefetch->page_size / 2;
	uint32_t offset = prefetch->offset;

	if (prefetch->nadded - prefetch->ndone < PREFETCH_PAGES_AT_ONCE)
		return;
	for (; nrounds > 0 && offset < half; nrounds--, offset += LINE_SIZE)
	{
#pragma GCC unroll 4
		for (int i = 0; i < PREFETCH_PAGES_AT_ONCE; i++)
		{
			__builtin_prefetch(pages[i] + offset, 0, 2);
			__builtin_prefetch(pages[i] + half + offset, 0, 2);
		}
	}
	prefetch->offset = offset < half ? offset : 0;
	prefetch->ndone += offset < half ? 0 : PREFETCH_PAGES_AT_ONCE;
}

/* Call this for each page in turn, when it is needed. */
static inline void
prefetch_finish(Prefetch *prefetch, uint32_t number)
{
	KERNEL_ASSERT(number < prefetch->nadded);
	if (prefetch->ndone <= number)
		prefetch_rounds(prefetch, INT32_MAX);
}

#endif
