/*
 * source.c
 *	  The column cache as a source of batches, with the heap for what it cannot serve.
 *
 * The scan claims the pages of one chunk after another, in the order of a sequential
 * scan, and goes through them in runs.  A run of pages that the chunk serves (chunk.c)
 * becomes batches of one frame each, whose columns are unpacked as they are fetched.
 * Any other run is left to a heap source.  Where served and changed pages alternate,
 * short batches and checks would cost more than the cache saves, so ever longer runs go
 * to the heap unchecked.
 *
 * A served row can also be found in the heap: the snapshot sees the same tuples on its
 * page that were copied, in the same order.  That is how a cached batch gives what the
 * cache lacks, whether that is the row's address, a column that few rows need, or one
 * whose file has just turned out damaged.  If that happens for many pages, the scan
 * leaves the chunk to the heap, and so every later chunk that lacks the column.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "settings.h"
#include "storage/cache/admission.h"
#include "storage/cache/column.h"
#include "storage/cache/eviction.h"
#include "vector/memory.h"

/* In place of a column's number. */
#define ROW_ADDRESS (-1)

/* Pages are checked no further ahead of the rows that are returned. */
#define MAX_CHECKED_RUN 64

/* After so many short runs in a row, pages start to go to the heap unchecked. */
#define MIN_USEFUL_RUN 6
#define SHORT_RUNS_BORNE 3
#define MAX_UNCHECKED_RUN 256

/* Looking rows up in the heap must visit at most half of the pages, beyond these. */
#define LOOKUPS_BORNE 8

/* Reading a few chosen pages takes less time than opening a chunk's files. */
#define MIN_CHOSEN_PAGES 64

typedef struct CacheSource
{
	Source source;
	HeapSource *heap;
	CachedTable table;
	Admission admission;
	bool is_recorded;
	bool has_claimed_start; /* so it speaks for a parallel scan */
	const Bitmapset *chosen;
	bool too_scattered; /* as in a PageSource */
	bool skipped_pages;
	Bitmapset *required; /* columns that many rows need */
	bool needs_addresses;

	MemoryContext memory; /* of what follows; NULL between scans */
	Chunk *chunk;
	CachedColumn **columns; /* each is NULL until it is needed */
	MemoryContext values;	/* that were looked up for the current batch */

	/* The claim, in pages of the chunk. */
	int first_page;
	int next_page; /* the first that no batch has begun */
	int end_page;
	bool may_fill;
	bool is_left_to_heap;
	int nmissed;
	int nlookups;
	int nshort_runs;

	/* The current run. */
	bool is_heap_run;
	bool reads_heap; /* which has not come to its end yet */
	int run_end;
	uint32 next_row; /* if it is served */

	Batch batch;
	Batch *heap_batch;
	RowSpan span;
	int looked_up_page; /* whose rows "heap_batch" is, during a served run; or -1 */
} CacheSource;

static inline CacheSource *
source_of_batch(Batch *batch)
{
	return (CacheSource *) ((char *) batch - offsetof(CacheSource, batch));
}

static inline const uint32 *
first_rows_of_pages(const CacheSource *cache)
{
	return cache->chunk->stored.manifest.first_rows;
}

static CachedColumn *
column_of(CacheSource *cache, int number)
{
	if (unlikely(cache->columns[number] == NULL))
	{
		MemoryContext previous = MemoryContextSwitchTo(cache->memory);

		cache->columns[number] = column_create(cache->chunk, number);
		MemoryContextSwitchTo(previous);
	}
	return cache->columns[number];
}

static Bitmapset *
add_column(CacheSource *cache, Bitmapset *columns, int number)
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(cache));

	columns = bms_add_member(columns, number);
	MemoryContextSwitchTo(previous);
	return columns;
}

static void
report_mismatch(const CacheSource *cache, int page)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the column cache disagrees with block %u of relation \"%s\"",
				   cache->chunk->first_block + page,
				   RelationGetRelationName(cache->table.relation)),
			errhint("Run join_accel_cache_drop(), and please report this."));
}

static Batch *
look_up_page(CacheSource *cache, int page)
{
	const uint32 *first_rows = first_rows_of_pages(cache);
	HeapSource *heap = cache->heap;

	if (page == cache->looked_up_page)
		return cache->heap_batch;
	heap->reader.is_uncounted = true;
	heap->source.methods->choose_pages(&heap->source, NULL, SKIP_ALWAYS);
	cache->heap_batch = heap_source_read_page(heap, cache->chunk->first_block + page);
	cache->looked_up_page = page;
	cache->nlookups += !accel_settings.verify_cache;
	if ((cache->heap_batch ? (uint32) cache->heap_batch->nrows : 0) !=
		first_rows[page + 1] - first_rows[page])
		report_mismatch(cache, page);
	return cache->heap_batch;
}

/* Get a column, or the addresses, for rows of a served batch from their pages. */
static Vector
look_up_rows(CacheSource *cache, int column, Rows rows, Cell *cells, bool *nulls)
{
	const uint32 *first_rows = first_rows_of_pages(cache);
	Source *heap = &cache->heap->source;
	VectorBuffer *buffer = buffer_borrow(cache->heap->request.pool);
	bool any_null = false;

	for (int done = 0; done < rows.count;)
	{
		int page =
			chunk_page_of_row(cache->chunk, cache->span.first + row_at(rows, done));
		Batch *batch = look_up_page(cache, page);
		Rows on_page = {buffer->ids, 0};
		MemoryContext previous;
		Vector vector;

		while (done + on_page.count < rows.count &&
			   (buffer->ids[on_page.count] = cache->span.first - first_rows[page] +
											 row_at(rows, done + on_page.count)) <
				   (RowId) batch->nrows)
			on_page.count++;
		if (column == ROW_ADDRESS)
		{
			heap->methods->locate(heap, on_page, cells + done);
			done += on_page.count;
			continue;
		}

		vector = batch_fetch(batch, column, on_page, buffer);
		previous = MemoryContextSwitchTo(cache->values);
		for (int i = 0; i < on_page.count; i++, done++)
		{
			any_null |= nulls[done] = vector_is_null(vector, i);
			cells[done] =
				nulls[done] ? NULL_CELL
							: cell_copy(cache->columns[column]->type, vector.cells[i]);
		}
		MemoryContextSwitchTo(previous);
	}
	buffer_return(cache->heap->request.pool, buffer);

	if (cache->nlookups > LOOKUPS_BORNE + (cache->next_page - cache->first_page) / 2)
	{
		if (column == ROW_ADDRESS)
			cache->needs_addresses = true;
		else
			cache->required = add_column(cache, cache->required, column);
		cache->is_left_to_heap = true;
		cache->run_end = cache->next_page;
	}
	return (Vector){cells, any_null ? nulls : NULL};
}

static void
verify_values(CacheSource *cache, int column, Rows rows, Vector cached)
{
	ValueType type = cache->columns[column]->type;
	VectorBuffer *buffer = buffer_borrow(cache->heap->request.pool);
	Vector stored = look_up_rows(cache, column, rows, buffer->cells, buffer->nulls);

	for (int i = 0; i < rows.count; i++)
	{
		Cell a = cached.cells[i];
		Cell b = stored.cells[i];

		if (vector_is_null(cached, i) != vector_is_null(stored, i) ||
			(!vector_is_null(cached, i) && a != b &&
			 !(cell_is_reference(type, a | b) &&
			   datumIsEqual(PointerGetDatum(cell_pointer(a)),
							PointerGetDatum(cell_pointer(b)), false, type.length))))
			report_mismatch(
				cache,
				chunk_page_of_row(cache->chunk, cache->span.first + row_at(rows, i)));
	}
	buffer_return(cache->heap->request.pool, buffer);
}

/* For a batch that is judged by a column's codes or range, without a fetch. */
static void
verify_batch(CacheSource *cache, int column, const CellRange *range)
{
	VectorBuffer *buffer = buffer_borrow(cache->heap->request.pool);
	Rows rows = first_rows(cache->span.count);
	Vector cached;

	if (column_fetch(cache->columns[column], cache->span, rows, buffer, &cached))
		verify_values(cache, column, rows, cached);
	else
		range = NULL;
	for (int i = 0; range != NULL && i < rows.count; i++)
	{
		if (vector_is_null(cached, i)
				? !range->has_nulls
				: cached.cells[i] < range->min || cached.cells[i] > range->max)
			report_mismatch(cache,
							chunk_page_of_row(cache->chunk, cache->span.first + i));
	}
	buffer_return(cache->heap->request.pool, buffer);
}

static inline void
note_use(CacheSource *cache, int column)
{
	if (unlikely(!bms_is_member(column, cache->admission.used)))
		cache->admission.used = add_column(cache, cache->admission.used, column);
}

static Vector
fetch_column(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	CacheSource *cache = source_of_batch(batch);
	Vector vector;

	cache->admission.nfetched[column] += rows.count;
	if (cache->reads_heap)
		return batch_fetch(cache->heap_batch, column, rows, out);
	if (!column_fetch(column_of(cache, column), cache->span, rows, out, &vector))
		return look_up_rows(cache, column, rows, out->cells, out->nulls);
	note_use(cache, column);
	if (unlikely(accel_settings.verify_cache))
		verify_values(cache, column, rows, vector);
	return vector;
}

static Codes
fetch_codes(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	CacheSource *cache = source_of_batch(batch);
	Codes codes;

	if (cache->reads_heap)
		return (Codes){0};
	codes = column_fetch_codes(column_of(cache, column), cache->span, rows, out);
	if (codes.dictionary == 0 || rows.count == 0)
		return codes;
	cache->admission.nfetched[column] += rows.count;
	note_use(cache, column);
	if (unlikely(accel_settings.verify_cache))
		verify_batch(cache, column, NULL);
	return codes;
}

static bool
find_range(Batch *batch, int column, CellRange *range)
{
	CacheSource *cache = source_of_batch(batch);

	if (cache->reads_heap ||
		!column_find_range(column_of(cache, column), cache->span, range))
		return false;
	note_use(cache, column);
	if (unlikely(accel_settings.verify_cache))
		verify_batch(cache, column, range);
	return true;
}

static void
locate_rows(Source *source, Rows rows, Cell *addresses)
{
	CacheSource *cache = (CacheSource *) source;
	Source *heap = &cache->heap->source;

	if (cache->reads_heap)
		heap->methods->locate(heap, rows, addresses);
	else
		look_up_rows(cache, ROW_ADDRESS, rows, addresses, NULL);
}

static void
close_columns(CacheSource *cache)
{
	for (int i = 0; i < cache->heap->request.ncolumns; i++)
	{
		if (cache->columns[i] != NULL)
			column_close(cache->columns[i]);
	}
}

/* Those of the columns that the open chunk lacks. */
static Bitmapset *
missing_columns(CacheSource *cache, const Bitmapset *columns)
{
	Bitmapset *missing = NULL;

	for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
	{
		if (!column_open(column_of(cache, i)))
			missing = bms_add_member(missing, i);
	}
	return missing;
}

static void
choose_between_cache_and_heap(CacheSource *cache)
{
	Bitmapset *missing = missing_columns(cache, cache->required);

	cache->is_left_to_heap =
		!cache->chunk->exists || cache->needs_addresses || missing != NULL;
	bms_free(missing);
}

static void
consider_filling(CacheSource *cache)
{
	Bitmapset *missing = missing_columns(cache, cache->admission.wanted);

	cache->may_fill = false;
	if (admit_chunk(&cache->admission, cache->chunk, missing))
	{
		close_columns(cache);
		choose_between_cache_and_heap(cache);
		cache->nshort_runs = 0;
	}
	bms_free(missing);
}

static void
end_claim(CacheSource *cache)
{
	if (cache->end_page == 0)
		return;
	if (cache->next_page == cache->end_page)
		admission_pass_pages(&cache->admission, cache->chunk, cache->first_page,
							 cache->end_page,
							 cache->is_left_to_heap ? -1 : cache->nmissed);
	close_columns(cache);
	chunk_close(cache->chunk);
	cache->next_page = cache->run_end = cache->end_page = 0;
}

static bool
are_few_chosen(const CacheSource *cache, BlockNumber first, int npages)
{
	int nchosen = 0;

	if (cache->chosen == NULL || first >= PG_INT32_MAX - CHUNK_PAGES)
		return false;
	for (int block = (int) first - 1;
		 nchosen < MIN_CHOSEN_PAGES &&
		 (block = bms_next_member(cache->chosen, block)) >= 0 &&
		 block < (int) first + npages;)
		nchosen++;
	return nchosen < Min(MIN_CHOSEN_PAGES, npages / 2);
}

/* A loop would open the files of a tiny table again for each of its rows. */
static bool
is_short_rescan(const CacheSource *cache)
{
	return cache->is_recorded && !accel_settings.force &&
		   cache->heap->reader.scan->rs_nblocks < MIN_CHOSEN_PAGES;
}

/* False at the end of the scan. */
static bool
begin_claim(CacheSource *cache)
{
	HeapScanDesc scan = cache->heap->reader.scan;
	ParallelBlockTableScanDesc parallel = (void *) scan->rs_base.rs_parallel;
	BlockNumber first;
	int npages = page_source_claim(&cache->heap->reader.source, CHUNK_PAGES, &first);
	bool is_sparse;

	if (npages == 0)
		return false;
	cache->has_claimed_start |=
		parallel ? first == parallel->phs_startblock : !IsParallelWorker();
	cache->first_page = cache->next_page = cache->run_end = (int) (first % CHUNK_PAGES);
	cache->end_page = cache->first_page + npages;
	cache->nmissed = cache->nlookups = 0;
	cache->source.npages_passed += npages;

	is_sparse = are_few_chosen(cache, first, npages) || is_short_rescan(cache);
	chunk_place(cache->chunk, first / CHUNK_PAGES, scan->rs_nblocks);
	if (!is_sparse && !cache->needs_addresses)
		chunk_open(cache->chunk);
	cache->may_fill = cache->admission.may_fill && cache->first_page == 0 &&
					  !is_sparse && !cache->needs_addresses;
	choose_between_cache_and_heap(cache);
	return true;
}

static int
end_of_served_run(CacheSource *cache)
{
	Chunk *chunk = cache->chunk;
	int end = cache->next_page;

	for (int nchecked = 0; end < cache->end_page && nchecked < MAX_CHECKED_RUN; end++)
	{
		if (chunk->verdicts[end] == PAGE_SERVED)
			continue;
		if (!chunk_check_page(chunk, end, &cache->heap->reader.source))
			break;
		nchecked++;
	}
	return end;
}

/* It starts at a page that is not served. */
static int
end_of_heap_run(CacheSource *cache)
{
	int nextra = Max(0, cache->nshort_runs - SHORT_RUNS_BORNE);
	int end = cache->next_page + Min(1 << Min(2 * nextra, 16), MAX_UNCHECKED_RUN);

	while (end < cache->end_page && cache->chunk->verdicts[end] == PAGE_UNSERVED)
		end++;
	return Min(end, cache->end_page);
}

static void
begin_heap_run(CacheSource *cache, int end)
{
	HeapSource *heap = cache->heap;
	BlockNumber first_block = cache->chunk->first_block;

	heap->reader.is_uncounted = false;
	heap->reader.source.chosen = cache->chosen;
	heap->reader.source.too_scattered = cache->too_scattered;
	heap_source_read_range(heap, first_block + cache->next_page, first_block + end);
	cache->nmissed += end - cache->next_page;
	cache->next_page = cache->run_end = end;
	cache->reads_heap = true;
}

static void
begin_run(CacheSource *cache)
{
	int end = cache->is_left_to_heap ? cache->next_page : end_of_served_run(cache);
	bool follows_served_run =
		cache->next_page > cache->first_page && !cache->is_heap_run;

	cache->looked_up_page = -1;
	cache->is_heap_run = end == cache->next_page;
	if (end - cache->next_page >= MIN_USEFUL_RUN)
		cache->nshort_runs = 0;
	else if (end > cache->next_page || !follows_served_run)
		cache->nshort_runs++;

	if (end > cache->next_page)
	{
		cache->run_end = end;
		cache->next_row = first_rows_of_pages(cache)[cache->next_page];
	}
	else if (!cache->is_left_to_heap)
		begin_heap_run(cache, end_of_heap_run(cache));
	else
		begin_heap_run(cache, cache->may_fill
								  ? Min(cache->end_page, end + MAX_CHECKED_RUN)
								  : cache->end_page);
}

/* False at the end of the run. */
static bool
next_served_batch(CacheSource *cache)
{
	const uint32 *first_rows = first_rows_of_pages(cache);
	Relation relation = cache->table.relation;
	uint32 first = cache->next_row;
	int page = cache->next_page;
	int count;

	if (cache->is_heap_run || cache->run_end == cache->first_page)
		return false;
	count =
		(int) Min(first_rows[cache->run_end] - first, FRAME_ROWS - first % FRAME_ROWS);
	count = Min(count, cache->heap->request.pool->batch_size);
	cache->next_row += count;
	while (cache->next_page < cache->run_end &&
		   (first_rows[cache->next_page] < cache->next_row ||
			cache->next_row == first_rows[cache->run_end]))
		cache->next_page++;
	cache->source.npages_in_batch = cache->next_page - page;
	cache->source.npages_cached += cache->next_page - page;
	for (; unlikely(accel_settings.verify_cache) && page < cache->next_page; page++)
		look_up_page(cache, page);

	cache->span = (RowSpan){first, count};
	cache->batch.nrows = count;
	MemoryContextReset(cache->values);
	if (pgstat_should_count_relation(relation))
		count_tuples_returned(relation, count);
	return count > 0;
}

static bool
next_heap_batch(CacheSource *cache, bool drained)
{
	Source *heap = &cache->heap->source;

	cache->heap_batch = heap->methods->next(heap, drained);
	cache->reads_heap = cache->heap_batch != NULL;
	cache->batch.nrows = cache->reads_heap ? cache->heap_batch->nrows : 0;
	cache->source.npages_in_batch = -1;
	cache->source.npages_skipped += heap->npages_skipped;
	cache->skipped_pages |= heap->npages_skipped > 0;
	heap->npages_skipped = 0;
	return cache->reads_heap;
}

static void
start_reading(CacheSource *cache)
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(cache));

	cache->memory = create_context("join_accel cached scan");
	MemoryContextSwitchTo(cache->memory);
	cache->chunk = chunk_create(&cache->table);
	cache->columns = palloc0(sizeof(CachedColumn *) * cache->heap->request.ncolumns);
	cache->values = create_context("join_accel looked-up values");
	cache->first_page = cache->next_page = cache->run_end = cache->end_page = 0;
	MemoryContextSwitchTo(previous);
}

/* Only the first run of a scan is recorded, however often a loop repeats it. */
static void
stop_reading(CacheSource *cache, bool is_complete)
{
	if (cache->memory == NULL)
		return;
	end_claim(cache);
	if (cache->has_claimed_start && !cache->is_recorded)
		admission_record(&cache->admission, is_complete && !cache->skipped_pages);
	cache->is_recorded = true;
	cache->reads_heap = false;
	cache->chosen = NULL;
	MemoryContextDelete(cache->memory);
	cache->memory = NULL;
}

static Batch *
next_batch(Source *source, bool drained)
{
	CacheSource *cache = (CacheSource *) source;

	if (cache->memory == NULL)
		start_reading(cache);
	while (cache->reads_heap ? !next_heap_batch(cache, drained)
							 : !next_served_batch(cache))
	{
		CHECK_FOR_INTERRUPTS();
		if (cache->next_page == cache->end_page)
		{
			end_claim(cache);
			if (!begin_claim(cache))
			{
				stop_reading(cache, true);
				heap_source_rest(cache->heap);
				return NULL;
			}
		}
		if (cache->may_fill && drained)
			consider_filling(cache);
		begin_run(cache);
	}
	return &cache->batch;
}

/* A served run keeps all its pages. */
static void
choose_pages(Source *source, const Bitmapset *pages, PageSkipping skipping)
{
	CacheSource *cache = (CacheSource *) source;

	cache->chosen = pages;
	cache->heap->source.methods->choose_pages(&cache->heap->source, pages, skipping);
	cache->too_scattered = cache->heap->reader.source.too_scattered;
}

static void
rewind_source(Source *source)
{
	CacheSource *cache = (CacheSource *) source;

	stop_reading(cache, false);
	cache->heap->source.methods->rewind(&cache->heap->source);
	source->npages_passed = 0;
}

static void
close_source(Source *source)
{
	CacheSource *cache = (CacheSource *) source;

	stop_reading(cache, false);
	cache->heap->source.methods->close(&cache->heap->source);
	pfree(cache);
}

static const SourceMethods cache_methods = {
	.next = next_batch,
	.choose_pages = choose_pages,
	.locate = locate_rows,
	.rewind = rewind_source,
	.close = close_source,
};

Source *
cache_source_open(Source *heap, const Bitmapset *columns)
{
	const SourceRequest *request = &((HeapSource *) heap)->request;
	CacheSource *cache;
	CachedTable table;
	Usage *usage;

	tend_cache();
	if (!accel_settings.enable_cache || !cache_is_on() ||
		refuse_caching(request->table, request->snapshot) != NULL)
		return heap;
	table = describe_cached_table(request->table, request->snapshot);
	usage = find_usage(&table);
	if (usage == NULL &&
		((HeapSource *) heap)->reader.scan->rs_nblocks < MIN_ADMITTED_PAGES)
		return heap;

	cache = palloc(sizeof(CacheSource));
	*cache = (CacheSource){{&cache_methods},
						   (HeapSource *) heap,
						   table,
						   .batch = {0, fetch_column, fetch_codes, find_range}};
	cache->admission = admission_begin(&cache->table, usage, cache->heap, columns);
	return &cache->source;
}
