/*
 * fill.h
 *	  Copying columns of a chunk from the heap into the cache.
 */
#ifndef STORAGE_CACHE_FILL_H
#define STORAGE_CACHE_FILL_H

#include "storage/cache/chunk.h"
#include "storage/heap/source.h"

typedef enum FillOutcome
{
	FILL_DONE,
	FILL_BUSY, /* another process is at it */
	FILL_NO_ROOM,
} FillOutcome;

typedef struct Fill
{
	HeapSource *heap; /* at the end of a range */
	uint32 heat;	  /* of the columns; see make_room */

	/* What the last chunk took, or would have. */
	int64 nvalues;
	int64 size;
} Fill;

/*
 * Add columns, numbered from 0, to an open chunk.  Or, if "rebuilds" or there is no
 * manifest, make it anew with just those.  Either way its verdicts are then good for
 * this snapshot.
 */
extern FillOutcome fill_chunk(Fill *fill, Chunk *chunk, const Bitmapset *columns,
							  bool rebuilds);

/* Fill all of a table, as far as it is missing or stale.  Adds up the pages covered. */
extern FillOutcome fill_table(const CachedTable *table, Snapshot snapshot,
							  const Bitmapset *columns, int64 *npages);

#endif
