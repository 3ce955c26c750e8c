/*
 * prefetch.h
 *	  Bringing a queue of pages into cache a little at a time, between other work.
 *
 * The hardware prefetcher follows one ascending stream in each 4kB of memory, and
 * reaches the full bandwidth only with several streams at once.  So we prefetch
 * four pages together, in "rounds": a round asks for the next cache line from each
 * half of each page.  Callers run a few rounds between their passes over a batch,
 * so that memory works while they compute.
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

/*
 * Run some rounds, but not beyond the end of the pages being prefetched.  This does
 * nothing while fewer than PREFETCH_PAGES_AT_ONCE pages wait.
 */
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

/* Finish prefetching a page that is needed now.  Call this for each in turn. */
static inline void
prefetch_finish(Prefetch *prefetch, uint32_t number)
{
	KERNEL_ASSERT(number < prefetch->nadded);
	if (prefetch->ndone <= number)
		prefetch_rounds(prefetch, INT32_MAX);
}

#endif
