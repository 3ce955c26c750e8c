/*
 * admission.h
 *	  What a scan fills on its way, and what it leaves on record for later scans.
 */
#ifndef STORAGE_CACHE_ADMISSION_H
#define STORAGE_CACHE_ADMISSION_H

#include "storage/cache/fill.h"
#include "storage/cache/usage.h"

/* A smaller table is cached only on request: its scan takes no time anyway. */
#define MIN_ADMITTED_PAGES 256

typedef struct Admission
{
	const CachedTable *table;
	Fill fill;
	bool may_fill;
	Bitmapset
		*wanted;   /* the scan's columns that an earlier scan fetched for many rows */
	double credit; /* in nanoseconds: what the scan may still spend on filling */
	int64 refused_size;
	BlockNumber nblocks_seen; /* by an earlier scan; chunks beyond wait for the next */

	/* The scan adds to these. */
	int64 *nfetched; /* values of each column */
	Bitmapset *used; /* the columns that came from the cache */

	int64 npages;
	double npages_spared;
	int64 nfetched_earlier; /* of all columns, in the chunks that were passed */
} Admission;

/* "usage" is NULL if the table has no record yet. */
extern Admission admission_begin(const CachedTable *table, const Usage *usage,
								 HeapSource *heap, const Bitmapset *columns);

/*
 * Fill the open chunk if that is due.  "missing" are the wanted columns that it lacks.
 */
extern bool admit_chunk(Admission *admission, Chunk *chunk, const Bitmapset *missing);

/*
 * The scan has passed these pages of the chunk, and took so many of them for changed;
 * -1 if it read the heap for another reason.
 */
extern void admission_pass_pages(Admission *admission, Chunk *chunk, int first, int end,
								 int nmissed);

extern void admission_record(const Admission *admission, bool is_complete);

#endif
