/*
 * reader.c
 *	  The visible tuples of a heap table, some pages at a time.
 *
 * PostgreSQL's scan descriptor takes the predicate lock, counts the scan, and
 * chooses the buffer strategy and the order of blocks, but we read the pages
 * ourselves.  For each we do what heap_prepare_pagescan does: prune it, lock it,
 * and note its visible tuples, with the checks for serializable transactions.
 *
 * We spare the calls whose answer is known.  On an all-visible page we only read
 * the line pointers.  Elsewhere, a committed and undeleted tuple is visible if the
 * last such tuple that was found visible on the page has the same xmin.
 *
 * The tuples are not copied.  The lock is released at once, but the page stays
 * pinned, which keeps pruning from moving them.  So the tuples of one call are
 * valid until the next.  A page without a visible tuple is released immediately.
 *
 * The pins that the scan is allowed (pins.c) are divided between the pages of the
 * current call and those that the page source pins ahead, about one to two.  With
 * a single pin, this reads a page at a time as PostgreSQL does.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"

#include "kernel/cell.h"
#include "storage/heap/reader.h"

/* A batch may pin this share of the buffers, if the backend has pins to spare. */
#define BUFFERS_PER_PIN 2048
#define LOOKAHEAD_BATCHES 2

/* The fields of a line pointer, read as one word. */
#define ITEM_OFFSET_BITS 15
#define ITEM_OFFSET_MASK ((1U << ITEM_OFFSET_BITS) - 1)
#define ITEM_FLAGS_MASK (3U << ITEM_OFFSET_BITS)
#define ITEM_IS_NORMAL ((uint32) LP_NORMAL << ITEM_OFFSET_BITS)

void
heap_reader_begin(HeapReader *reader, Relation relation, Snapshot snapshot,
				  ParallelTableScanDesc parallel, int nrelations)
{
	int nbuffers = RelationUsesLocalBuffers(relation) ? num_temp_buffers * 4 : NBuffers;

	*reader = (HeapReader){
		.scan = (HeapScanDesc) begin_table_scan(relation, snapshot, parallel),
		.max_pages = Max(1, Min(HEAP_READER_MAX_PAGES, nbuffers / BUFFERS_PER_PIN)),
		.pins = pin_account_open(relation, nrelations)};
	reader->source = page_source_of(reader->scan);
}

static int
collect_all(Page page, HeapTupleHeader *tuples)
{
	int nlines = PageGetMaxOffsetNumber(page);
	const ItemIdData *items = PageGetItemId(page, FirstOffsetNumber);
	uint32 abnormal = 0;
	int count = 0;

	/* Without gaps to close, the compiler vectorizes this. */
	for (int i = 0; i < nlines; i++)
	{
		uint32 item = (uint32) cell_load(&items[i], sizeof(ItemIdData));

		tuples[i] = (HeapTupleHeader) (page + (item & ITEM_OFFSET_MASK));
		abnormal |= (item & ITEM_FLAGS_MASK) ^ ITEM_IS_NORMAL;
	}
	if (abnormal == 0)
		return nlines;

	for (int i = 0; i < nlines; i++)
	{
		tuples[count] = tuples[i];
		count += ItemIdIsNormal(&items[i]);
	}
	return count;
}

/* Such a tuple's visibility depends on its xmin alone. */
static inline bool
is_settled(HeapTupleHeader tuple)
{
	return (tuple->t_infomask & (HEAP_XMIN_FROZEN | HEAP_XMAX_INVALID)) ==
		   (HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID);
}

static int
collect_visible(TableScanDesc scan, Buffer buffer, bool all_visible, bool serializable,
				HeapTupleHeader *tuples)
{
	Page page = BufferGetPage(buffer);
	int nlines = PageGetMaxOffsetNumber(page);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(scan->rs_rd)};
	TransactionId visible_xmin = InvalidTransactionId;
	int count = 0;

	ItemPointerSetBlockNumber(&tuple.t_self, BufferGetBlockNumber(buffer));
	for (int line = FirstOffsetNumber; line <= nlines; line++)
	{
		ItemId item = PageGetItemId(page, line);
		bool visible = all_visible;

		if (!ItemIdIsNormal(item))
			continue;
		tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
		tuple.t_len = ItemIdGetLength(item);
		ItemPointerSetOffsetNumber(&tuple.t_self, line);

		if (is_settled(tuple.t_data) &&
			HeapTupleHeaderGetRawXmin(tuple.t_data) == visible_xmin)
			visible = true;
		else if (!visible)
		{
			visible = HeapTupleSatisfiesVisibility(&tuple, scan->rs_snapshot, buffer);
			if (visible && is_settled(tuple.t_data))
				visible_xmin = HeapTupleHeaderGetRawXmin(tuple.t_data);
		}
		if (serializable)
			HeapCheckForSerializableConflictOut(visible, scan->rs_rd, &tuple, buffer,
												scan->rs_snapshot);
		tuples[count] = tuple.t_data;
		count += visible;
	}
	return count;
}

static int
collect_page(HeapReader *reader, Buffer buffer, HeapTupleHeader *tuples)
{
	TableScanDesc scan = &reader->scan->rs_base;
	Page page = BufferGetPage(buffer);
	bool all_visible;
	bool serializable;
	int count;

	prune_page(scan->rs_rd, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	check_snapshot_age(scan->rs_snapshot, scan->rs_rd, page);

	/* A standby's snapshot may be older than the page's flag. */
	all_visible = PageIsAllVisible(page) && !scan->rs_snapshot->takenDuringRecovery;
	serializable =
		CheckForSerializableConflictOutNeeded(scan->rs_rd, scan->rs_snapshot);
	count = all_visible && !serializable
				? collect_all(page, tuples)
				: collect_visible(scan, buffer, all_visible, serializable, tuples);
	if (reader->inspect != NULL &&
		!reader->inspect(reader->inspector_context, buffer, count))
		count = 0;

	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return count;
}

static void
release_pages(HeapReader *reader)
{
	while (reader->npages > 0)
		ReleaseBuffer(reader->pages[--reader->npages]);
}

int
heap_reader_next(HeapReader *reader, int wanted, HeapTupleHeader *tuples)
{
	Relation relation = reader->scan->rs_base.rs_rd;
	int count = 0;
	int on_page = 0;
	int allowed = pins_allowed(reader->pins);
	int max_pages = Max(1, Min(reader->max_pages, allowed / (1 + LOOKAHEAD_BATCHES)));
	int lookahead = Min(LOOKAHEAD_BATCHES * max_pages, allowed - max_pages + 1);

	Assert(max_pages <= HEAP_READER_MAX_PAGES && wanted > 0);
	release_pages(reader);
	while (reader->npages < max_pages && count + on_page <= wanted)
	{
		Buffer buffer;

		CHECK_FOR_INTERRUPTS();
		buffer = page_source_next(&reader->source, lookahead);
		if (!BufferIsValid(buffer))
			break;
		on_page = collect_page(reader, buffer, tuples + count);
		count += on_page;
		if (on_page > 0)
			reader->pages[reader->npages++] = buffer;
		else
			ReleaseBuffer(buffer);
	}
	Assert(count <= wanted + MaxHeapTuplesPerPage);

	/* A scan that has reached its end holds no pin. */
	Assert(count > 0 ||
		   (reader->npages == 0 && page_source_pins(&reader->source) == 0));
	pins_held(reader->pins, reader->npages + page_source_pins(&reader->source));

	if (!reader->is_uncounted && pgstat_should_count_relation(relation))
		count_tuples_returned(relation, count);
	return count;
}

/* The tuples are in page and line order, and a pin keeps them in place. */
void
heap_reader_locate(HeapReader *reader, const HeapTupleHeader *tuples, int count,
				   ItemPointerData *addresses)
{
	int found = 0;

	for (int i = 0; i < reader->npages; i++)
	{
		Page page = BufferGetPage(reader->pages[i]);
		BlockNumber block = BufferGetBlockNumber(reader->pages[i]);

		LockBuffer(reader->pages[i], BUFFER_LOCK_SHARE);
		for (int line = FirstOffsetNumber;
			 line <= PageGetMaxOffsetNumber(page) && found < count; line++)
		{
			ItemId item = PageGetItemId(page, line);

			if (ItemIdIsNormal(item) &&
				(HeapTupleHeader) PageGetItem(page, item) == tuples[found])
			{
				ItemPointerSet(&addresses[found], block, line);
				found++;
			}
		}
		LockBuffer(reader->pages[i], BUFFER_LOCK_UNLOCK);
	}
	Assert(found == count);
}

static void
release_all(HeapReader *reader)
{
	release_pages(reader);
	page_source_stop(&reader->source);
	pins_held(reader->pins, 0);
}

void
heap_reader_rewind(HeapReader *reader)
{
	release_all(reader);
	table_rescan(&reader->scan->rs_base, NULL);
}

void
heap_reader_end(HeapReader *reader)
{
	release_all(reader);
	table_endscan(&reader->scan->rs_base);
	reader->scan = NULL;
}
