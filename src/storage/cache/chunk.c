/*
 * chunk.c
 *	  Which pages of a chunk the cache may serve to a snapshot.
 *
 * Writers know nothing of the cache.  A reader proves for each page that it would find
 * the copied rows there, from three facts:
 *
 * 1. Any change to a page's tuples gives it a new LSN, and no LSN recurs within an
 *    epoch.  So a page with the LSN of the manifest has the tuples that it had.
 * 2. Every snapshot sees all tuples of an all-visible page.  Any other page is copied
 *    only if it is settled: all who inserted, updated or deleted its tuples had ended
 *    before the filler's xmin, the manifest's horizon.  Every snapshot past that sees
 *    the same ones.
 * 3. Changing an all-visible page clears its bit in the visibility map, and setting a
 *    bit moves the LSN of the map's page before its lock is released.  So a bit that
 *    was seen set twice under one LSN of the map was never clear in between.
 *
 * The first two make the check path, which pins the page and reads its header.  The
 * stamp notes the all-visible pages that passed, with the map's LSN.  By the third fact
 * those need no check while their bits are set under that LSN, which is the fast path.
 *
 * A change after the map was copied belongs to a transaction or command that our
 * snapshot cannot see.  So a verdict holds for a scan or cursor of any length.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "common/pg_prng.h"
#include "storage/bufmgr.h"

#include "storage/cache/chunk.h"

static uint64
manifest_seed(const Chunk *chunk)
{
	return chunk->table->seed + chunk->number;
}

/* Without the lock we could see a bit that is set, and the LSN from before it was. */
static void
copy_visibility_map(Chunk *chunk)
{
	uint32 first = chunk->number % CHUNKS_PER_MAP_PAGE * CHUNK_PAGES;
	Buffer buffer = InvalidBuffer;
	const uint8 *map;

	(void) visibilitymap_get_status(chunk->table->relation, chunk->first_block,
									&buffer);
	if (!BufferIsValid(buffer))
	{
		chunk->map_lsn = InvalidXLogRecPtr;
		memset(chunk->is_all_visible, false, sizeof(chunk->is_all_visible));
		return;
	}
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	chunk->map_lsn = BufferGetLSNAtomic(buffer);
	map = (const uint8 *) PageGetContents(BufferGetPage(buffer));
	for (uint32 page = 0; page < CHUNK_PAGES; page++)
		chunk->is_all_visible[page] =
			map[(first + page) / PAGES_PER_MAP_BYTE] >>
				(first + page) % PAGES_PER_MAP_BYTE * BITS_PER_HEAPBLOCK &
			VISIBILITYMAP_ALL_VISIBLE;
	UnlockReleaseBuffer(buffer);
}

static bool
read_manifest(Chunk *chunk)
{
	CachePath path = chunk_file(&chunk->table->directory, chunk->number, MANIFEST_FILE);
	const Manifest *manifest = &chunk->stored.manifest;

	/*
	 * LSNs of 0 cannot tell two files apart that had one number, before and after a
	 * wraparound.
	 */
	chunk->file = open_file(&path);
	return read_part(chunk->file, &chunk->stored, sizeof(ManifestFile), 0) &&
		   part_is_intact(manifest, sizeof(Manifest), manifest_seed(chunk)) &&
		   (!TransactionIdIsValid(manifest->catalog_xmin) ||
			manifest->catalog_xmin == chunk->table->catalog_xmin);
}

void
chunk_forget_manifest(Chunk *chunk)
{
	close_file(&chunk->file);
	chunk->exists = chunk->has_new_stamp = false;
	chunk->stored.upkeep = (Upkeep){0};
	memset(chunk->verdicts, PAGE_UNSERVED, sizeof(chunk->verdicts));
}

static void
close_with_memory(void *chunk)
{
	close_file(&((Chunk *) chunk)->file);
}

Chunk *
chunk_create(const CachedTable *table)
{
	Chunk *chunk = palloc0(sizeof(Chunk));

	chunk->table = table;
	chunk->file = NO_FILE;
	chunk->on_free = (MemoryContextCallback){close_with_memory, chunk};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &chunk->on_free);
	return chunk;
}

void
chunk_place(Chunk *chunk, uint32 number, BlockNumber nblocks)
{
	chunk->number = number;
	chunk->first_block = number * CHUNK_PAGES;
	Assert(chunk->first_block < nblocks);
	chunk->npages = (int) Min(nblocks - chunk->first_block, CHUNK_PAGES);
	chunk_forget_manifest(chunk);
}

void
chunk_open(Chunk *chunk)
{
	const Manifest *manifest = &chunk->stored.manifest;
	Stamp *stamp = &chunk->stored.stamp;

	chunk->exists = read_manifest(chunk);
	if (!chunk->exists)
	{
		chunk_forget_manifest(chunk);
		return;
	}

	copy_visibility_map(chunk);
	if (!part_is_intact(stamp, sizeof(Stamp), manifest->id) ||
		stamp->map_lsn != chunk->map_lsn)
		*stamp = (Stamp){.map_lsn = chunk->map_lsn};
	for (int page = 0; page < CHUNK_PAGES; page++)
		chunk->verdicts[page] =
			!manifest->is_copied[page] * PAGE_UNSERVED +
			(stamp->is_verified[page] & chunk->is_all_visible[page]) * PAGE_SERVED;
}

/* The open file is this manifest's, even if another has since taken its name. */
void
chunk_close(Chunk *chunk)
{
	Stamp *stamp = &chunk->stored.stamp;

	if (chunk->has_new_stamp)
	{
		stamp->checksum =
			part_checksum(stamp, sizeof(Stamp), chunk->stored.manifest.id);
		(void) write_part(chunk->file, stamp, sizeof(Stamp),
						  offsetof(ManifestFile, stamp));
	}
	chunk_forget_manifest(chunk);
}

void
chunk_save_upkeep(Chunk *chunk)
{
	(void) write_part(chunk->file, &chunk->stored.upkeep, sizeof(Upkeep),
					  offsetof(ManifestFile, upkeep));
}

/*
 * A bit without the flag would never be cleared by a writer.  On a standby the flag may
 * be newer than the snapshot, and the bit may not.
 */
static bool
is_all_visible(const Chunk *chunk, int page, Buffer buffer)
{
	return chunk->is_all_visible[page] && PageIsAllVisible(BufferGetPage(buffer));
}

/*
 * A page that was truncated away and added again is empty, and has the LSN 0 once more.
 */
static bool
is_unchanged(const Chunk *chunk, int page, Buffer buffer)
{
	return BufferGetLSNAtomic(buffer) == chunk->stored.manifest.lsns[page] &&
		   (int) PageGetMaxOffsetNumber(BufferGetPage(buffer)) >=
			   rows_of_page(chunk, page);
}

bool
chunk_check_page(Chunk *chunk, int page, PageSource *pages)
{
	Buffer buffer;

	Assert(page >= 0 && page < chunk->npages);
	if (chunk->verdicts[page] != PAGE_UNCHECKED)
		return chunk->verdicts[page] == PAGE_SERVED;

	CHECK_FOR_INTERRUPTS();
	buffer = page_source_pin(pages, chunk->first_block + page);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	chunk->verdicts[page] = PAGE_UNSERVED;
	if (is_unchanged(chunk, page, buffer))
	{
		if (is_all_visible(chunk, page, buffer))
			chunk->stored.stamp.is_verified[page] = chunk->has_new_stamp = true;
		if (is_all_visible(chunk, page, buffer) || chunk_horizon_is_reached(chunk))
			chunk->verdicts[page] = PAGE_SERVED;
	}
	UnlockReleaseBuffer(buffer);
	return chunk->verdicts[page] == PAGE_SERVED;
}

double
chunk_pages_spared(const Chunk *chunk, int first, int end)
{
	int halves = 0;

	for (int page = first; chunk->exists && page < end; page++)
		halves +=
			(chunk->verdicts[page] == PAGE_SERVED) * (1 + chunk->is_all_visible[page]);
	return halves / 2.0;
}

int
chunk_page_of_row(const Chunk *chunk, uint32 row)
{
	int low = 0;
	int high = CHUNK_PAGES;

	Assert(row < manifest_rows(&chunk->stored.manifest));
	while (high - low > 1)
	{
		int middle = (low + high) / 2;

		if (chunk->stored.manifest.first_rows[middle] <= row)
			low = middle;
		else
			high = middle;
	}
	return low;
}

void
chunk_begin_manifest(Chunk *chunk)
{
	chunk_forget_manifest(chunk);
	copy_visibility_map(chunk);
	memset(&chunk->stored, 0, sizeof(ManifestFile));
	chunk->stored.manifest.id = pg_prng_uint64(&pg_global_prng_state);
	chunk->stored.manifest.horizon = chunk->table->xmin;
	chunk->stored.stamp.map_lsn = chunk->map_lsn;
}

/* A mere lock hides the tuple from nobody. */
static bool
tuple_is_settled(HeapTupleHeader tuple, TransactionId horizon)
{
	return !(tuple->t_infomask & HEAP_MOVED) &&
		   TransactionIdPrecedes(HeapTupleHeaderGetXmin(tuple), horizon) &&
		   ((tuple->t_infomask & HEAP_XMAX_INVALID) ||
			HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask) ||
			TransactionIdPrecedes(HeapTupleHeaderGetUpdateXid(tuple), horizon));
}

static bool
page_is_settled(Page page, TransactionId horizon)
{
	int nlines = PageGetMaxOffsetNumber(page);

	for (int line = FirstOffsetNumber; line <= nlines; line++)
	{
		ItemId item = PageGetItemId(page, line);

		if (ItemIdIsNormal(item) &&
			!tuple_is_settled((HeapTupleHeader) PageGetItem(page, item), horizon))
			return false;
	}
	return true;
}

/*
 * Each page has its own LSN in the manifest, since one page may change while a later
 * one is copied.  It is read last, because setting hint bits may move it.
 */
bool
chunk_admit_page(void *context, Buffer buffer, int nvisible)
{
	Chunk *chunk = context;
	Manifest *manifest = &chunk->stored.manifest;
	int page = (int) (BufferGetBlockNumber(buffer) - chunk->first_block);

	Assert(page >= 0 && page < chunk->npages && !manifest->is_copied[page]);
	if (is_all_visible(chunk, page, buffer))
		chunk->stored.stamp.is_verified[page] = true;
	else if (!page_is_settled(BufferGetPage(buffer),
							  XidFromFullTransactionId(manifest->horizon)))
		return false;

	manifest->is_copied[page] = true;
	manifest->first_rows[page + 1] = nvisible; /* added up at the end */
	manifest->lsns[page] = BufferGetLSNAtomic(buffer);
	if (XLogRecPtrIsInvalid(manifest->lsns[page]))
		manifest->catalog_xmin = chunk->table->catalog_xmin;
	return true;
}

void
chunk_end_manifest(Chunk *chunk)
{
	Manifest *manifest = &chunk->stored.manifest;
	Stamp *stamp = &chunk->stored.stamp;

	for (int page = 0; page < CHUNK_PAGES; page++)
	{
		manifest->first_rows[page + 1] += manifest->first_rows[page];
		chunk->verdicts[page] = manifest->is_copied[page] ? PAGE_SERVED : PAGE_UNSERVED;
	}
	manifest->checksum =
		part_checksum(manifest, sizeof(Manifest), manifest_seed(chunk));
	stamp->checksum = part_checksum(stamp, sizeof(Stamp), manifest->id);
}

void
chunk_remove_files(const Chunk *chunk)
{
	for (int i = MANIFEST_FILE;
		 i <= RelationGetNumberOfAttributes(chunk->table->relation); i++)
	{
		CachePath path = chunk_file(&chunk->table->directory, chunk->number, i);

		remove_file(&path);
	}
}

bool
chunk_save_manifest(Chunk *chunk)
{
	const CachePath *directory = &chunk->table->directory;
	CachePath path = chunk_file(directory, chunk->number, MANIFEST_FILE);

	chunk_remove_files(chunk);
	chunk->exists =
		save_file(directory, &path, &chunk->stored, sizeof(ManifestFile), NULL, 0);
	if (!chunk->exists)
		chunk_forget_manifest(chunk);
	return chunk->exists;
}
