/*
 * chunk.h
 *	  Which pages of a chunk the cache may serve to a snapshot.
 */
#ifndef STORAGE_CACHE_CHUNK_H
#define STORAGE_CACHE_CHUNK_H

#include "storage/cache/format.h"
#include "storage/cache/table.h"
#include "storage/heap/page_source.h"

typedef enum PageVerdict
{
	PAGE_UNCHECKED,
	PAGE_SERVED, /* the snapshot sees just the rows that were copied */
	PAGE_UNSERVED,
} PageVerdict;

/* Its pages are numbered from 0. */
typedef struct Chunk
{
	const CachedTable *table;
	uint32 number;
	BlockNumber first_block;
	int npages; /* that the scan may read */

	bool exists; /* if not, all pages are unserved */
	File file;
	ManifestFile stored;
	bool has_new_stamp;

	/* Of the visibility map, as they were together when the chunk was opened. */
	XLogRecPtr map_lsn;
	bool is_all_visible[CHUNK_PAGES];

	uint8 verdicts[CHUNK_PAGES];
	MemoryContextCallback on_free;
} Chunk;

/*
 * Room for one chunk of the table after another.  Its file closes with the current
 * context.
 */
extern Chunk *chunk_create(const CachedTable *table);

/*
 * Say which chunk is meant, of a table of "nblocks".  It has no manifest until it is
 * opened.
 */
extern void chunk_place(Chunk *chunk, uint32 number, BlockNumber nblocks);

/* The snapshot must have been registered by now. */
extern void chunk_open(Chunk *chunk);

/* Stamps what was learned. */
extern void chunk_close(Chunk *chunk);

/* Whether a page is served.  If that is not known yet, it is pinned to find out. */
extern bool chunk_check_page(Chunk *chunk, int page, PageSource *pages);

static inline int
rows_of_page(const Chunk *chunk, int page)
{
	const uint32 *first_rows = chunk->stored.manifest.first_rows;

	return (int) (first_rows[page + 1] - first_rows[page]);
}

/* The page that holds a row of the chunk. */
extern int chunk_page_of_row(const Chunk *chunk, uint32 row);

/*
 * If not, the snapshot is older than the manifest, which is no fault of the manifest.
 */
static inline bool
chunk_horizon_is_reached(const Chunk *chunk)
{
	return FullTransactionIdFollowsOrEquals(chunk->table->xmin,
											chunk->stored.manifest.horizon);
}

/* The served pages in a range, of which one that needs a check counts half. */
extern double chunk_pages_spared(const Chunk *chunk, int first, int end);

extern void chunk_save_upkeep(Chunk *chunk);

/*
 * Making a new manifest.  In between, the chunk's pages are read in order with the
 * second function as their PageInspector.  It admits those whose rows can be copied.
 */
extern void chunk_begin_manifest(Chunk *chunk);
extern bool chunk_admit_page(void *context, Buffer buffer, int nvisible);
extern void chunk_end_manifest(Chunk *chunk);

/*
 * Put it in place of the old one, whose columns it removes.  If this fails there is
 * none.
 */
extern bool chunk_save_manifest(Chunk *chunk);

extern void chunk_remove_files(const Chunk *chunk);

/* Serve nothing, as if there were no manifest. */
extern void chunk_forget_manifest(Chunk *chunk);

#endif
