/*
 * page_source.c
 *	  The pages of a heap scan, pinned, in its order.
 *
 * Blocks are taken in the order of PostgreSQL's own scan, whether that is serial,
 * synchronized or parallel.  If the owner has chosen some blocks, the others are
 * skipped, unless the chosen ones are so scattered that reading them from disk
 * would cost more than reading all, and a page has already missed the cache.
 *
 * A scan of cached pages waits mostly for memory: for the buffer mapping table,
 * and for the page itself.  Pages that were read in order usually lie in
 * consecutive buffers, so we first try the buffer that this predicts, which avoids
 * the mapping table.  Once a page has had to be read, the rest come through a read
 * stream, where PostgreSQL has those.
 *
 * To hide the wait for the page, we pin some pages ahead of the caller and queue
 * them for prefetching (kernel/prefetch.h), which the caller continues as it
 * works.  The distance grows with the pages taken, so a scan that stops early pins
 * little.  A page's pin belongs to us while it is in the queue, and to the caller
 * once it is handed out.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/parallel.h"
#include "access/syncscan.h"
#include "executor/instrument.h"
#include "utils/memutils.h"

#include "storage/heap/page_source.h"

/* Linux maps this much shared memory around a page that is first read. */
#define MAPPED_AT_ONCE 65536

#define UNMAP_PAGES 512
#define PAGES_IN_USE 128

/* A parallel scan starts with chunks of this share of the table, up to a size. */
#define CHUNKS_PER_TABLE 64
#define MAX_CHUNK_PAGES 512

/* Towards its end a participant claims this share of what is left, but no less. */
#define CLAIMS_PER_REST 6
#define MIN_CLAIM_PAGES 64

/* The pages that a disk delivers in order, in the time of one elsewhere. */
#define PAGES_PER_SEEK 8

/* About what memory delivers while a page is pinned and its tuples are found. */
#define ROUNDS_PER_PAGE 4

/*
 * The kernel maps shared memory into a worker 64kB at a time, so PostgreSQL's
 * small chunks make it map much that it never reads.  They still shrink at the end.
 */
static void
start_parallel_scan(HeapScanDesc scan, ParallelBlockTableScanDesc parallel)
{
	ParallelBlockTableScanWorker worker = scan->rs_parallelworkerdata;

	choose_start_block(scan->rs_base.rs_rd, worker, parallel);
	worker->phsw_chunk_size =
		Max(worker->phsw_chunk_size,
			Min(parallel->phs_nblocks / CHUNKS_PER_TABLE, MAX_CHUNK_PAGES));
}

static BlockNumber
take_block(PageSource *source)
{
	HeapScanDesc scan = source->scan;
	Relation relation = scan->rs_base.rs_rd;
	ParallelBlockTableScanDesc parallel = (void *) scan->rs_base.rs_parallel;
	uint64 number;
	BlockNumber block;

	if (source->reads_ranges)
		return source->range_next < source->range_end ? source->range_next++
													  : InvalidBlockNumber;
	number = source->nblocks_taken++;
	if (parallel != NULL)
	{
		if (number == 0)
			start_parallel_scan(scan, parallel);
		return table_block_parallelscan_nextpage(relation, scan->rs_parallelworkerdata,
												 parallel);
	}

	/* At its end a scan reports its start, so that the next one begins there too. */
	block = number < scan->rs_nblocks
				? (scan->rs_startblock + number) % scan->rs_nblocks
				: scan->rs_startblock;
	if (scan->rs_base.rs_flags & SO_ALLOW_SYNC)
		ss_report_location(relation, block);
	return number < scan->rs_nblocks ? block : InvalidBlockNumber;
}

/*
 * PostgreSQL's counter takes claims of any size, so participants need not agree on
 * ours.
 */
int
page_source_claim(PageSource *source, int boundary, BlockNumber *first)
{
	HeapScanDesc scan = source->scan;
	ParallelBlockTableScanDesc parallel = (void *) scan->rs_base.rs_parallel;
	uint64 nblocks = scan->rs_nblocks;
	uint64 ntaken = source->nblocks_taken;
	uint64 count;

	if (parallel != NULL && ntaken == 0)
		start_parallel_scan(scan, parallel);
	if (parallel != NULL)
		ntaken = pg_atomic_read_u64(&parallel->phs_nallocated);
	do
	{
		if (ntaken >= nblocks)
			return 0;
		*first =
			((parallel ? parallel->phs_startblock : scan->rs_startblock) + ntaken) %
			nblocks;
		count = Min(nblocks - Max(ntaken, *first), boundary - *first % boundary);
		if (parallel != NULL)
			count =
				Min(count, Max(MIN_CLAIM_PAGES, (nblocks - ntaken) / CLAIMS_PER_REST));
	} while (parallel != NULL &&
			 !pg_atomic_compare_exchange_u64(&parallel->phs_nallocated, &ntaken,
											 ntaken + count));
	source->nblocks_taken += count;
	return (int) count;
}

void
page_source_read_range(PageSource *source, BlockNumber first, BlockNumber end)
{
	Assert(page_source_pins(source) == 0 && end <= source->scan->rs_nblocks);
	source->reads_ranges = true;
	source->range_next = first;
	source->range_end = end;
	source->exhausted = false;
	if (source->stream != NULL)
		read_stream_reset(source->stream);
}

void
page_source_choose(PageSource *source, const Bitmapset *blocks)
{
	int64 disk_cost = 0;

	for (int last = -1, block; (block = bms_next_member(blocks, last)) >= 0;
		 last = block)
		disk_cost += block == last + 1 ? 1 : PAGES_PER_SEEK;
	source->chosen = blocks;
	source->too_scattered = disk_cost > source->scan->rs_nblocks;
}

static bool
skips_blocks(const PageSource *source)
{
	return source->chosen != NULL && !(source->too_scattered && source->missed_cache);
}

static bool
is_wanted(const PageSource *source, BlockNumber block)
{
	return !skips_blocks(source) || block > PG_INT32_MAX ||
		   bms_is_member((int) block, source->chosen);
}

/* A serial scan goes from an unwanted block straight to the next wanted one. */
static void
skip_stretch(PageSource *source, BlockNumber unwanted)
{
	BlockNumber nblocks = source->scan->rs_nblocks;
	int next = bms_next_member(source->chosen, (int) unwanted);
	BlockNumber end = Min(nblocks, next >= 0 ? (BlockNumber) next : PG_INT32_MAX);
	BlockNumber count = Min(end - (unwanted + 1), nblocks - source->nblocks_taken);

	Assert(unwanted < end && source->nblocks_taken <= nblocks);
	source->nblocks_taken += count;
	source->nskipped += count;
}

/* Has the signature of a read stream's callback. */
static BlockNumber
next_block(ReadStream *stream, void *state, void *buffer_data)
{
	PageSource *source = state;
	BlockNumber block;

	while ((block = take_block(source)) != InvalidBlockNumber &&
		   !is_wanted(source, block))
	{
		CHECK_FOR_INTERRUPTS();
		source->nskipped++;
		if (source->scan->rs_base.rs_parallel == NULL && !source->reads_ranges &&
			block < PG_INT32_MAX)
			skip_stretch(source, block);
	}
	return block;
}

/*
 * Pin a buffer if it holds the block.  ReadRecentBuffer does not raise the usage
 * count, so a buffer whose count is zero is left to the usual lookup, which does.
 */
static bool
pin_if_in(Relation relation, BlockNumber block, int64 buffer)
{
	if (buffer < 1 || buffer > NBuffers || usage_count((Buffer) buffer) == 0 ||
		!ReadRecentBuffer(relation_locator(relation), MAIN_FORKNUM, block,
						  (Buffer) buffer))
		return false;
	pgstat_count_buffer_read(relation);
	pgstat_count_buffer_hit(relation);
	return true;
}

Buffer
page_source_pin(PageSource *source, BlockNumber block)
{
	Relation relation = source->scan->rs_base.rs_rd;
	int64 guess = (int64) source->last + block - source->last_block;

	source->last = source->last > 0 && pin_if_in(relation, block, guess)
					   ? (Buffer) guess
					   : ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL,
											source->scan->rs_strategy);
	source->last_block = block;
	return source->last;
}

static Buffer
pin_next(PageSource *source)
{
	int64 nreads = pgBufferUsage.shared_blks_read;
	BlockNumber block;
	Buffer buffer;

	if (source->stream != NULL)
		return read_stream_next_buffer(source->stream, NULL);

	block = next_block(NULL, source, NULL);
	if (block == InvalidBlockNumber)
		return InvalidBuffer;
	buffer = page_source_pin(source, block);
	if (pgBufferUsage.shared_blks_read > nreads)
	{
		MemoryContext previous =
			MemoryContextSwitchTo(GetMemoryChunkContext(source->scan));

		source->missed_cache = true;
		source->stream =
			begin_page_stream(source->scan, !skips_blocks(source), next_block, source);
		MemoryContextSwitchTo(previous);
	}
	return buffer;
}

/*
 * A worker maps each page of shared memory as it first reads it, and the leader
 * waits while an exiting worker unmaps them all.  Unmapping as we go puts that
 * work where the processes share it.  The contents of shared pages are kept.
 */
static void
unmap_passed_pages(PageSource *source)
{
	int npassed = source->last - source->first_mapped;

	if (source->first_mapped == InvalidBuffer || npassed < 0 ||
		npassed > 4 * UNMAP_PAGES)
		source->first_mapped = source->last;
	else if (npassed >= UNMAP_PAGES + PAGES_IN_USE)
	{
#ifdef __linux__
		(void) madvise((void *) TYPEALIGN(BLCKSZ, BufferGetPage(source->first_mapped)),
					   (Size) UNMAP_PAGES * BLCKSZ, MADV_DONTNEED);
#endif
		source->first_mapped += UNMAP_PAGES;
	}
}

/*
 * A prefetch from a page that this process has never read is dropped, after a walk
 * of the page tables that takes longer than the read would.  So read a byte first.
 */
static void
map_page(const volatile char *page, bool follows_mapped_page)
{
	const volatile char *last = page + BLCKSZ - 1;

	if (!follows_mapped_page)
		(void) *page;
	if (!follows_mapped_page || (uintptr_t) last % MAPPED_AT_ONCE < BLCKSZ)
		(void) *last;
}

static void
pin_ahead(PageSource *source)
{
	Buffer previous = source->last;
	Buffer buffer;
	const char *page;

	Assert(page_source_pins(source) < PREFETCH_QUEUE_SIZE / 2);
	buffer = pin_next(source);
	source->exhausted = !BufferIsValid(buffer);
	if (source->exhausted)
		return;
	source->last = buffer;
	page = BufferGetPage(source->last);
	source->ahead[source->prefetch.nadded % PREFETCH_QUEUE_SIZE] = source->last;
	prefetch_add(&source->prefetch, page);

	map_page(page, source->last == previous + 1);
	if (IsParallelWorker() && source->scan->rs_base.rs_parallel != NULL)
		unmap_passed_pages(source);
}

Buffer
page_source_next(PageSource *source, int lookahead)
{
	Prefetch *prefetch = &source->prefetch;
	uint32 wanted;

	Assert(lookahead >= 1 && lookahead <= PREFETCH_QUEUE_SIZE / 2);

	/*
	 * Look less far ahead beside a read stream, which pins most of the scan's ring,
	 * and at first, since the scan may need only a few pages.
	 */
	if (source->stream != NULL)
		lookahead = Max(1, lookahead / 2);
	wanted = Min((uint32) lookahead, source->ntaken + 1);
	while (!source->exhausted && prefetch->nadded - source->ntaken < wanted)
		pin_ahead(source);
	if (source->ntaken == prefetch->nadded)
		return InvalidBuffer;

	prefetch_finish(prefetch, source->ntaken);
	prefetch_rounds(prefetch, ROUNDS_PER_PAGE);
	return source->ahead[source->ntaken++ % PREFETCH_QUEUE_SIZE];
}

void
page_source_stop(PageSource *source)
{
	while (source->ntaken < source->prefetch.nadded)
		ReleaseBuffer(source->ahead[source->ntaken++ % PREFETCH_QUEUE_SIZE]);
	if (source->stream != NULL)
		read_stream_end(source->stream);
	*source = page_source_of(source->scan);
}
