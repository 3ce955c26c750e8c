/*
 * fill.c
 *	  Copying columns of a chunk from the heap into the cache.
 *
 * The rows come from the scan's own heap source, under its snapshot.  A new manifest
 * admits pages as they are read.  A column that is added later reads the pages that the
 * manifest still serves, and has NULLs in place of the rows of the others.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/memutils.h"

#include "compat.h"
#include "storage/cache/column.h"
#include "storage/cache/encoder.h"
#include "storage/cache/eviction.h"
#include "storage/cache/fill.h"
#include "storage/cache/usage.h"
#include "vector/memory.h"

/* SQL's advisory locks have 1 or 2 in their last field. */
#define FILL_LOCK_CLASS 3

/* The second keys of the advisory locks by which a test stops a fill. */
#define PAUSE_WHILE_COPYING 1000000001
#define PAUSE_WHILE_SAVING 1000000002

/* Only a long default, which the rows do not hold, can exceed these. */
#define MAX_VALUE_SIZE BLCKSZ
#define MAX_COLUMN_SIZE (2 * CHUNK_PAGES * BLCKSZ)

/* A file takes up to so much beyond its length. */
#define FILE_OVERHEAD 4096

/* The columns that are being copied. */
typedef struct Copy
{
	HeapSource *heap;
	Chunk *chunk;
	int ncolumns;
	int *numbers;
	Encoder **encoders; /* NULL for a column that grew too large */
	VectorBuffer *buffer;
	bool lacks_page[CHUNK_PAGES];
} Copy;

/* With assertions, waits while someone holds pg_advisory_lock(table, point). */
static void
pause_for_test(const Copy *copy, uint32 point)
{
#ifdef USE_ASSERT_CHECKING
	LOCKTAG lock;

	SET_LOCKTAG_ADVISORY(lock, MyDatabaseId,
						 RelationGetRelid(copy->chunk->table->relation), point, 2);
	(void) LockAcquire(&lock, ShareLock, false, false);
	LockRelease(&lock, ShareLock, false);
#endif
}

static Encoder *
create_encoder(const Chunk *chunk, int column)
{
	TupleDesc descriptor = RelationGetDescr(chunk->table->relation);

	return encoder_create(value_type(TupleDescAttr(descriptor, column)->atttypid),
						  column_seed(chunk->table, chunk->stored.manifest.id, column));
}

static void
start_encoders(Copy *copy, const Bitmapset *columns)
{
	Relation relation = copy->chunk->table->relation;

	copy->numbers = palloc(sizeof(int) * bms_num_members(columns));
	copy->encoders = palloc(sizeof(Encoder *) * bms_num_members(columns));
	for (int i = -1; (i = bms_next_member(columns, i)) >= 0; copy->ncolumns++)
	{
		copy->numbers[copy->ncolumns] = i;
		copy->encoders[copy->ncolumns] =
			missing_value(relation, i).length > MAX_VALUE_SIZE
				? NULL
				: create_encoder(copy->chunk, i);
	}
}

static void
copy_pages(Copy *copy, int first, int end)
{
	Source *heap = &copy->heap->source;
	Batch *batch;

	heap_source_read_range(copy->heap, copy->chunk->first_block + first,
						   copy->chunk->first_block + end);
	while ((batch = heap->methods->next(heap, true)) != NULL)
	{
		for (int i = 0; i < copy->ncolumns; i++)
		{
			Encoder *encoder = copy->encoders[i];

			if (encoder == NULL)
				continue;
			encoder_add(encoder,
						batch_fetch(batch, copy->numbers[i], first_rows(batch->nrows),
									copy->buffer),
						batch->nrows);
			if (encoder->data.len + encoder->values.len > MAX_COLUMN_SIZE)
				copy->encoders[i] = NULL;
		}
		pause_for_test(copy, PAUSE_WHILE_COPYING);
	}
}

static void
add_nulls_for_page(Encoder *encoder, const Chunk *chunk, int page)
{
	Cell cells[MaxHeapTuplesPerPage] = {0};
	bool nulls[MaxHeapTuplesPerPage];

	memset(nulls, true, sizeof(nulls));
	encoder_add(encoder, (Vector){cells, nulls}, rows_of_page(chunk, page));
}

static void
pass_over_page(Copy *copy, int page)
{
	copy->lacks_page[page] = rows_of_page(copy->chunk, page) > 0;
	for (int i = 0; i < copy->ncolumns; i++)
	{
		if (copy->encoders[i] != NULL)
			add_nulls_for_page(copy->encoders[i], copy->chunk, page);
	}
}

static void
copy_served_pages(Copy *copy)
{
	Chunk *chunk = copy->chunk;

	for (int first = 0; first < CHUNK_PAGES;)
	{
		int end = first;

		while (end < chunk->npages &&
			   chunk_check_page(chunk, end, &copy->heap->reader.source))
			end++;
		if (end > first)
			copy_pages(copy, first, end);
		if (end < CHUNK_PAGES)
			pass_over_page(copy, end);
		first = end + 1;
	}
}

static void
copy_admitted_pages(Copy *copy)
{
	HeapReader *reader = &copy->heap->reader;

	reader->inspect = chunk_admit_page;
	reader->inspector_context = copy->chunk;
	copy_pages(copy, 0, copy->chunk->npages);
	reader->inspect = NULL;
	chunk_end_manifest(copy->chunk);
}

/*
 * A column that is too large gets a file that lacks all pages, or each scan would try.
 */
static Encoder *
encode_no_page(const Chunk *chunk, int column)
{
	Encoder *encoder = create_encoder(chunk, column);
	bool lacks_page[CHUNK_PAGES];

	for (int page = 0; page < CHUNK_PAGES; page++)
	{
		lacks_page[page] = true;
		add_nulls_for_page(encoder, chunk, page);
	}
	encoder_finish(encoder, lacks_page);
	return encoder;
}

/* Returns the room that the files need. */
static int64
finish_encoders(Copy *copy)
{
	int64 size = 0;

	for (int i = 0; i < copy->ncolumns; i++)
	{
		Encoder *encoder = copy->encoders[i];

		if (encoder != NULL)
			encoder_finish(encoder, copy->lacks_page);
		else
			encoder = copy->encoders[i] = encode_no_page(copy->chunk, copy->numbers[i]);
		Assert((Size) encoder->header.len ==
			   column_header_size(manifest_rows(&copy->chunk->stored.manifest)));
		size += encoder->header.len + encoder->data.len + FILE_OVERHEAD;
	}
	return size;
}

static bool
save_columns(const Copy *copy)
{
	const CachePath *directory = &copy->chunk->table->directory;

	for (int i = 0; i < copy->ncolumns; i++)
	{
		const Encoder *encoder = copy->encoders[i];
		CachePath path =
			chunk_file(directory, copy->chunk->number, copy->numbers[i] + 1);

		CHECK_FOR_INTERRUPTS();
		pause_for_test(copy, PAUSE_WHILE_SAVING);
		remove_file(&path);
		if (!save_file(directory, &path, encoder->header.data, encoder->header.len,
					   encoder->data.data, encoder->data.len))
			return false;
	}
	return true;
}

/* What saving a new manifest would free. */
static int64
size_of_chunk(const Chunk *chunk)
{
	int64 size = 0;

	for (int i = MANIFEST_FILE;
		 i <= RelationGetNumberOfAttributes(chunk->table->relation); i++)
	{
		CachePath path = chunk_file(&chunk->table->directory, chunk->number, i);

		size += file_charge(&path);
	}
	return size;
}

static bool
copy_and_save(Fill *fill, Copy *copy, const Bitmapset *columns, bool rebuilds)
{
	Chunk *chunk = copy->chunk;
	int64 freed = rebuilds && chunk->exists ? size_of_chunk(chunk) : 0;
	Upkeep old = chunk->stored.upkeep;

	if (rebuilds)
		chunk_begin_manifest(chunk);
	start_encoders(copy, columns);
	(rebuilds ? copy_admitted_pages : copy_served_pages)(copy);
	fill->size =
		finish_encoders(copy) + rebuilds * (sizeof(ManifestFile) + FILE_OVERHEAD);
	fill->nvalues = (int64) manifest_rows(&chunk->stored.manifest) * copy->ncolumns;
	if (rebuilds && old.nstale_scans > 0 && old.ngood_scans < SCANS_THAT_REPAY_A_FILL)
		chunk->stored.upkeep.wasted_rebuilds =
			Min(old.wasted_rebuilds + 1, MAX_WASTED_REBUILDS);

	if (make_room(chunk->table, fill->heat, fill->size - freed))
		return (!rebuilds || chunk_save_manifest(chunk)) && save_columns(copy);
	if (rebuilds)
		chunk_forget_manifest(chunk);
	return false;
}

static LOCKTAG
lock_of_chunk(const Chunk *chunk)
{
	LOCKTAG lock;

	SET_LOCKTAG_ADVISORY(lock, MyDatabaseId, RelationGetRelid(chunk->table->relation),
						 chunk->number, FILL_LOCK_CLASS);
	return lock;
}

FillOutcome
fill_chunk(Fill *fill, Chunk *chunk, const Bitmapset *columns, bool rebuilds)
{
	HeapSource *heap = fill->heap;
	MemoryContext memory;
	MemoryContext previous;
	Copy copy = {heap, chunk};
	LOCKTAG lock = lock_of_chunk(chunk);
	bool is_saved;

	if (!try_exclusive_lock(&lock))
		return FILL_BUSY;

	memory = AllocSetContextCreate(CurrentMemoryContext, "join_accel cache fill",
								   ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(memory);
	copy.buffer = buffer_borrow(heap->request.pool);
	heap->reader.is_uncounted = true;
	heap->source.methods->choose_pages(&heap->source, NULL, SKIP_ALWAYS);
	is_saved = copy_and_save(fill, &copy, columns, rebuilds || !chunk->exists);
	buffer_return(heap->request.pool, copy.buffer);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
	LockRelease(&lock, ExclusiveLock, false);
	return is_saved ? FILL_DONE : FILL_NO_ROOM;
}

static int
count_served_pages(Chunk *chunk, HeapSource *heap)
{
	int count = 0;

	for (int page = 0; page < chunk->npages; page++)
		count += chunk_check_page(chunk, page, &heap->reader.source);
	return count;
}

/* The columns of the table that the chunk has whole. */
static Bitmapset *
present_columns(const Chunk *chunk)
{
	TupleDesc descriptor = RelationGetDescr(chunk->table->relation);
	Bitmapset *present = NULL;

	for (int i = 0; i < descriptor->natts; i++)
	{
		CachedColumn *column =
			TupleDescAttr(descriptor, i)->attisdropped ? NULL : column_create(chunk, i);

		if (column == NULL)
			continue;
		if (column_is_intact(column) && !column->header->lacks_any_page)
			present = bms_add_member(present, i);
		column_close(column);
	}
	return present;
}

/* A stale chunk keeps the columns that it had. */
static FillOutcome
complete_chunk(Fill *fill, Chunk *chunk, const Bitmapset *columns)
{
	Bitmapset *present = present_columns(chunk);
	Bitmapset *missing = bms_difference(columns, present);

	if (count_served_pages(chunk, fill->heap) < chunk->npages &&
		(!chunk->exists || chunk_horizon_is_reached(chunk)))
		return fill_chunk(fill, chunk, bms_union(columns, present), true);
	return bms_is_empty(missing) ? FILL_DONE : fill_chunk(fill, chunk, missing, false);
}

/* Makes the record, without which the files would be taken for orphans. */
static bool
note_fill(const CachedTable *table, const Bitmapset *columns, int spared_share)
{
	Usage *usage = find_or_create_usage(table);

	for (int i = -1; usage != NULL && (i = bms_next_member(columns, i)) >= 0;)
	{
		usage->columns[i].is_wanted = true;
		usage->columns[i].heat = Max(usage->columns[i].heat, HEAT_OF_SCAN);
		usage->columns[i].spared_share = spared_share;
	}
	if (usage == NULL)
		return false;
	usage->nblocks = RelationGetNumberOfBlocks(table->relation);
	write_usage(&table->directory, usage);
	return true;
}

FillOutcome
fill_table(const CachedTable *table, Snapshot snapshot, const Bitmapset *columns,
		   int64 *npages)
{
	MemoryContext memory = create_context("join_accel cache chunk");
	BufferPool pool = {CurrentMemoryContext, FRAME_ROWS};
	Source *source = heap_source_open(
		(SourceRequest){table->relation, snapshot, NULL,
						RelationGetNumberOfAttributes(table->relation), &pool, 1});
	Fill fill = {(HeapSource *) source, UTMOST_HEAT};
	BlockNumber nblocks = fill.heap->reader.scan->rs_nblocks;
	Chunk *chunk = chunk_create(table);
	FillOutcome outcome = FILL_NO_ROOM;
	double nspared = 0;

	if (nblocks == 0 ||
		(make_room(table, UTMOST_HEAT, 0) && note_fill(table, columns, 0)))
		outcome = FILL_DONE;
	for (uint64 first = 0; first < nblocks && outcome == FILL_DONE;
		 first += CHUNK_PAGES)
	{
		MemoryContext previous = MemoryContextSwitchTo(memory);
		LOCKTAG lock;

		/* What another filler leaves is known only once it is done. */
		chunk_place(chunk, first / CHUNK_PAGES, nblocks);
		lock = lock_of_chunk(chunk);
		(void) LockAcquire(&lock, ExclusiveLock, false, false);
		chunk_open(chunk);
		outcome = complete_chunk(&fill, chunk, columns);
		if (outcome == FILL_DONE)
		{
			*npages += count_served_pages(chunk, fill.heap);
			nspared += chunk_pages_spared(chunk, 0, chunk->npages);
		}
		chunk_close(chunk);
		LockRelease(&lock, ExclusiveLock, false);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(memory);
	}
	source->methods->close(source);
	if (nblocks > 0)
		note_fill(table, columns, (int) (100 * nspared / nblocks));
	return outcome;
}
