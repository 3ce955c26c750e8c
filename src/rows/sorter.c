/*
 * sorter.c
 *	  Sorting any number of rows within a limit of memory.
 *
 * Rows are appended to a store.  If all fit, only their numbers are sorted, and a
 * column is gathered in that order when somebody fetches it.  Otherwise each storeful
 * is written out in order, as a run, and the runs are merged.  Whenever there are as
 * many runs of one level as can be merged at once, they become one of the next level.
 * The runs of a level share a file, since many files take long to remove when a query
 * is cancelled.
 *
 * With a quota, the store is also sorted while it is still small, and pruned to the
 * rows that may yet be wanted.  It then holds little more than the result: the best
 * rows of each group, or the distinct ones.  Once a pruning has paid, most later rows
 * are turned away by their keys alone: by a sieve if there are groups, else by the last
 * row kept.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "rows/sieve.h"
#include "rows/sorter.h"
#include "rows/store_sort.h"
#include "vector/memory.h"

#define MIN_MERGED_RUNS 4
#define MAX_MERGED_RUNS 200

/* So many rows are sorted within the cache. */
#define MIN_PRUNED_ROWS 16384

/* The rows that a pruning leaves are a small part of the next one's work. */
#define GROWTH_BETWEEN_PRUNINGS 4

/* A pass of the sort over so many takes no longer than a cancel may. */
#define MAX_STORED_ROWS (1 << 24)

typedef struct SortedRun
{
	SpillPartition rows;
	int level; /* how often they have been merged */
} SortedRun;

struct Sorter
{
	Batch output;
	SortRequest request;
	MemoryContext memory;
	Columns columns;
	Size peak_memory;

	RowStore *store;
	RowId *sorted; /* its rows in order, as far as the quota keeps them; or NULL */
	uint32 nsorted;
	uint32 position;

	QuotaFilter filter;
	int64 next_pruning; /* in rows of the store */
	Sieve *sieve;
	RowId threshold; /* the last row that a pruning has kept, or NO_ROW */

	List *runs;		/* in the order of their rows' adding */
	int frame_rows; /* in those */
	Merge *merge;

	/* The output is these rows of the store, or of the merge's batch. */
	Batch *merged;
	Rows rows;
	VectorBuffer *kept;
};

static Vector
fetch_sorted(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	Sorter *sorter = (Sorter *) batch;
	VectorBuffer *list = buffer_borrow(sorter->request.pool);
	Vector vector;

	rows = rows_within(sorter->rows, rows, list->ids);
	vector = sorter->merge ? batch_fetch(sorter->merged, column, rows, out)
						   : store_fetch(sorter->store, column, 0, rows, out);
	buffer_return(sorter->request.pool, list);
	return vector;
}

static void
start_store(Sorter *sorter)
{
	if (sorter->store != NULL)
		store_free(sorter->store);
	sorter->store = store_create(sorter->request.type, 0);
	sorter->sorted = NULL;
	sorter->threshold = NO_ROW;
}

Sorter *
sorter_create(const SortRequest *request)
{
	MemoryContext memory = create_context("join_accel sort");
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Sorter *sorter = palloc(sizeof(Sorter));

	*sorter = (Sorter){.output.fetch = fetch_sorted,
					   .request = *request,
					   .memory = memory,
					   .columns = columns_create(request->pool, request->type.ncolumns),
					   .next_pruning = PG_INT64_MAX};
	if (request->quota.count > 0)
	{
		sorter->filter =
			quota_filter_create(request->quota, request->order, request->pool);
		sorter->next_pruning = Max(MIN_PRUNED_ROWS, 2 * (int64) request->quota.count);
	}
	start_store(sorter);
	MemoryContextSwitchTo(previous);
	return sorter;
}

/* A file goes with the first of its runs, which is the last to be merged. */
static void
free_runs(List *runs)
{
	ListCell *cell;

	foreach(cell, runs)
	{
		SpillPartition *rows = lfirst(cell);

		if (rows->start == 0)
			spill_partition_close(rows);
	}
	list_free_deep(runs);
}

void
sorter_free(Sorter *sorter)
{
	free_runs(sorter->runs);
	buffer_let_go(sorter->request.pool, &sorter->kept);
	MemoryContextDelete(sorter->memory);
}

static Batch *
show_rows(Sorter *sorter, Rows rows)
{
	sorter->rows = rows;
	sorter->output.nrows = rows.count;
	return rows.count > 0 ? &sorter->output : NULL;
}

static Batch *
next_stored(Sorter *sorter)
{
	Rows rows = {sorter->sorted + sorter->position,
				 (int) Min(sorter->nsorted - sorter->position,
						   (uint32) sorter->request.pool->batch_size)};

	sorter->position += rows.count;
	return show_rows(sorter, rows);
}

static Batch *
next_merged(Sorter *sorter)
{
	Rows rows = {0};

	while (rows.count == 0 && !quota_is_filled(&sorter->filter) &&
		   (sorter->merged = merge_next(sorter->merge)) != NULL)
	{
		rows = first_rows(sorter->merged->nrows);
		if (sorter->request.quota.count > 0)
			rows = quota_filter_apply(
				&sorter->filter, sorter->merged,
				buffer_hold(sorter->request.pool, &sorter->kept)->ids);
	}
	return show_rows(sorter, rows);
}

Batch *
sorter_next(Sorter *sorter)
{
	CHECK_FOR_INTERRUPTS();
	return sorter->merge ? next_merged(sorter) : next_stored(sorter);
}

static void
apply_quota(Sorter *sorter)
{
	VectorBuffer *list = buffer_borrow(sorter->request.pool);
	uint32 nkept = 0;

	quota_filter_restart(&sorter->filter);
	while (!quota_is_filled(&sorter->filter) && sorter_next(sorter) != NULL)
	{
		Rows kept = quota_filter_apply(&sorter->filter, &sorter->output, list->ids);

		for (int i = 0; i < kept.count; i++)
			sorter->sorted[nkept++] = sorter->rows.ids[kept.ids[i]];
	}
	sorter->nsorted = nkept;
	sorter->position = 0;
	buffer_return(sorter->request.pool, list);
}

static Size
memory_in_use(const Sorter *sorter)
{
	Size size = store_size(sorter->store);

	/* A pruning copies up to half of the store. */
	return size + (sorter->request.quota.count > 0 ? size / 2 : 0) +
		   (sorter->sieve ? sieve_size(sorter->sieve) : 0) +
		   sorter->store->nrows * store_sort_row_size(sorter->request.order);
}

Size
sorter_peak_memory(const Sorter *sorter)
{
	return Max(sorter->peak_memory, memory_in_use(sorter));
}

static void
sort_store(Sorter *sorter)
{
	MemoryContext previous = MemoryContextSwitchTo(sorter->store->memory);

	Assert(sorter->sorted == NULL && sorter->merge == NULL);
	sorter->peak_memory = sorter_peak_memory(sorter);
	sorter->sorted = store_sort(sorter->store, sorter->request.order);
	sorter->nsorted = sorter->store->nrows;
	sorter->position = 0;
	MemoryContextSwitchTo(previous);
	if (sorter->request.quota.count > 0)
		apply_quota(sorter);
}

static const Vector *
fetch_output(Sorter *sorter)
{
	return columns_fetch(&sorter->columns, &sorter->output, sorter->columns.count,
						 first_rows(sorter->output.nrows));
}

static void
keep_sorted_rows(Sorter *sorter)
{
	const SortRequest *request = &sorter->request;
	RowStore *kept = store_create(request->type, sorter->nsorted);
	bool has_dropped = sorter->nsorted < sorter->store->nrows;

	while (sorter_next(sorter) != NULL)
		store_append(kept, fetch_output(sorter), first_rows(sorter->output.nrows));
	store_free(sorter->store);
	sorter->store = kept;
	sorter->sorted = NULL;
	if (request->quota.ngroup_keys == 0 && has_dropped)
		sorter->threshold = kept->nrows - 1;
	else if (sorter->sieve == NULL)
		sorter->sieve = sieve_create(request->pool, request->type, request->order,
									 request->quota, request->limit / 3);
}

/*
 * Write what there is to read, after the last of these runs if that has the same level.
 */
static SortedRun *
write_run(Sorter *sorter, List *earlier, int level)
{
	BufferPool *pool = sorter->request.pool;
	SpillWriter *writer = spill_create(sorter->request.type, pool, 1, 0);
	SpillPartition *rows = &writer->partitions[0];
	const SortedRun *last = earlier ? llast(earlier) : NULL;
	SortedRun *run = palloc(sizeof(SortedRun));
	VectorBuffer *hashes = buffer_borrow(pool);

	if (last != NULL && last->level == level)
	{
		rows->files = last->rows.files;
		writer->size = rows->start = last->rows.end;
		spill_resume(writer);
	}

	/* With a single spill partition, any hashes will do. */
	writer->max_frame_rows = sorter->frame_rows;
	while (sorter_next(sorter) != NULL)
		spill_write(writer, fetch_output(sorter), (uint64 *) hashes->cells,
					first_rows(sorter->output.nrows));
	rows->end = writer->size;
	*sorter->request.spilled_bytes += rows->end - rows->start;
	*run = (SortedRun){*rows, level};
	*rows = (SpillPartition){0};
	spill_free(writer);
	buffer_return(pool, hashes);
	return run;
}

static int
runs_merged_at_once(const Sorter *sorter)
{
	const SpillPartition *last = llast(sorter->runs);
	Size each = merge_run_memory(sorter->request.type,
								 (double) last->size / (double) last->nrows,
								 sorter->frame_rows);

	return (int) Max(MIN_MERGED_RUNS,
					 Min(sorter->request.limit / each, MAX_MERGED_RUNS));
}

static void
start_merge(Sorter *sorter, List *runs)
{
	if (sorter->merge != NULL)
		merge_free(sorter->merge);
	sorter->merge = merge_create(runs, sorter->request.type, sorter->request.order,
								 sorter->frame_rows, sorter->request.pool->batch_size);
	quota_filter_restart(&sorter->filter);
}

static void
merge_last_runs(Sorter *sorter, int count)
{
	int nothers = list_length(sorter->runs) - count;
	List *last = list_copy_tail(sorter->runs, nothers);
	int level = 0;
	ListCell *cell;

	/* It must not go to a file that is being read. */
	foreach(cell, last)
		level = Max(level, ((SortedRun *) lfirst(cell))->level + 1);
	start_merge(sorter, last);
	sorter->runs = list_truncate(sorter->runs, nothers);
	sorter->runs = lappend(sorter->runs, write_run(sorter, sorter->runs, level));
	merge_free(sorter->merge);
	sorter->merge = NULL;
	free_runs(last);
}

static bool
last_level_is_full(const Sorter *sorter)
{
	int first = list_length(sorter->runs) - runs_merged_at_once(sorter);

	return first >= 0 && ((SortedRun *) list_nth(sorter->runs, first))->level <=
							 ((SortedRun *) llast(sorter->runs))->level;
}

static void
spill_sorted_rows(Sorter *sorter)
{
	if (sorter->runs == NIL)
		sorter->frame_rows =
			merge_frame_rows((double) store_size(sorter->store) / sorter->store->nrows,
							 sorter->request.pool->batch_size);
	if (sorter->nsorted > 0)
		sorter->runs = lappend(sorter->runs, write_run(sorter, sorter->runs, 0));
	start_store(sorter);
}

static void
make_room(Sorter *sorter, bool is_full)
{
	sort_store(sorter);
	if (sorter->nsorted <= sorter->store->nrows / 2)
		keep_sorted_rows(sorter);
	else if (is_full)
	{
		spill_sorted_rows(sorter);
		while (last_level_is_full(sorter))
			merge_last_runs(sorter, runs_merged_at_once(sorter));
		return;
	}
	else
	{
		pfree(sorter->sorted);
		sorter->sorted = NULL;
	}
	sorter->next_pruning =
		Max(MIN_PRUNED_ROWS, GROWTH_BETWEEN_PRUNINGS * (int64) sorter->store->nrows);
}

/* The rows whose first key is no worse than the threshold's; they go into list->ids. */
static Rows
contenders(Sorter *sorter, Batch *batch, Rows rows, VectorBuffer *list)
{
	VectorBuffer *buffer = buffer_borrow(sorter->request.pool);
	Vector worst =
		store_fetch(sorter->store, 0, sorter->threshold, first_rows(1), buffer);
	Vector keys = batch_fetch(batch, 0, rows, list);
	int nkept = 0;

	for (int i = 0; i < rows.count; i++)
	{
		list->ids[nkept] = row_at(rows, i);
		nkept +=
			sort_key_compare_rows(sorter->request.order.keys, keys, i, worst, 0) <= 0;
	}
	buffer_return(sorter->request.pool, buffer);
	return (Rows){list->ids, nkept};
}

void
sorter_add(Sorter *sorter, Batch *batch, Rows rows)
{
	MemoryContext previous = MemoryContextSwitchTo(sorter->memory);
	VectorBuffer *list = NULL;
	bool is_full;

	Assert(sorter->sorted == NULL && sorter->merge == NULL);
	if (sorter->threshold != NO_ROW)
		rows =
			contenders(sorter, batch, rows, buffer_hold(sorter->request.pool, &list));
	else if (sorter->sieve != NULL)
		rows = sieve_apply(sorter->sieve, batch, rows,
						   buffer_hold(sorter->request.pool, &list)->ids);
	if (rows.count > 0)
		store_append(
			sorter->store,
			columns_fetch(&sorter->columns, batch, sorter->columns.count, rows),
			first_rows(rows.count));
	buffer_let_go(sorter->request.pool, &list);

	is_full = memory_in_use(sorter) > sorter->request.limit ||
			  sorter->store->nrows >= MAX_STORED_ROWS;
	if (is_full || sorter->store->nrows >= sorter->next_pruning)
		make_room(sorter, is_full);
	columns_release(&sorter->columns);
	MemoryContextSwitchTo(previous);
}

void
sorter_rewind(Sorter *sorter)
{
	MemoryContext previous = MemoryContextSwitchTo(sorter->memory);
	int most;

	if (sorter->sieve != NULL)
		sieve_free(sorter->sieve);
	sorter->sieve = NULL;
	if (sorter->sorted == NULL && sorter->merge == NULL)
		sort_store(sorter);
	sorter->position = 0;
	if (sorter->runs != NIL && sorter->merge == NULL)
	{
		spill_sorted_rows(sorter);
		while (list_length(sorter->runs) > (most = runs_merged_at_once(sorter)))
			merge_last_runs(sorter, Min(most, list_length(sorter->runs) - most + 1));
		columns_release(&sorter->columns);
	}
	if (sorter->runs != NIL)
		start_merge(sorter, sorter->runs);
	MemoryContextSwitchTo(previous);
}
