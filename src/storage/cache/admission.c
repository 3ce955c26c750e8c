/*
 * admission.c
 *	  What a scan fills on its way, and what it leaves on record for later scans.
 *
 * The first scan of a whole table only records which columns it fetched for many rows.
 * Later scans that are sure to be read to their end fill those of them that they read
 * themselves, each chunk just before they would have read it from the heap.  A scan
 * earns the time for that by the pages that it passes, so that it takes at most twice
 * as long as one without the cache.  What it cannot afford is left to the next.
 *
 * A scan that finds many of a chunk's pages changed notes that in the manifest, and the
 * next one rebuilds the chunk.  If the rebuilt chunk is stale again before it has
 * repaid that, the wait doubles, so a table that is updated all over is soon left
 * alone.
 */
#include "postgres.h"

#include "access/parallel.h"

#include "storage/cache/admission.h"
#include "storage/cache/eviction.h"

/* A column that is fetched more rarely is read from the heap, for just those rows. */
#define MAX_PAGES_PER_FETCH 64

#define STALE_SHARE 0.125

/* What a scan of the heap takes at least, and what filling adds at most. */
#define HEAP_PAGE_NS 700.0
#define HEAP_VALUE_NS 1.5
#define FILL_VALUE_NS 4.0
#define FILL_BYTE_NS 2.5

Admission
admission_begin(const CachedTable *table, const Usage *usage, HeapSource *heap,
				const Bitmapset *columns)
{
	Admission admission = {
		table, {heap}, .nfetched = palloc0(sizeof(int64) * heap->request.ncolumns)};

	for (int i = -1; usage != NULL && (i = bms_next_member(columns, i)) >= 0;)
	{
		if (!usage->columns[i].is_wanted)
			continue;
		admission.wanted = bms_add_member(admission.wanted, i);
		admission.fill.heat =
			Max(admission.fill.heat, Min(usage->columns[i].heat, UTMOST_HEAT - 1));
	}

	/* A scan that only counts rows needs just the manifests. */
	admission.may_fill = usage != NULL && (admission.wanted != NULL || columns == NULL);

	/*
	 * Where each process reads all of a table, no lock keeps them from filling it all.
	 */
	if (IsParallelWorker() && heap->request.parallel == NULL)
		admission.may_fill = false;
	admission.refused_size = usage ? Max(0, usage->refused_size) : 0;
	admission.nblocks_seen = usage ? usage->nblocks : 0;
	return admission;
}

static bool
is_due_for_rebuild(const Chunk *chunk)
{
	const Upkeep *upkeep = &chunk->stored.upkeep;

	return upkeep->nstale_scans >=
			   1 << Min(upkeep->wasted_rebuilds, MAX_WASTED_REBUILDS) &&
		   chunk_horizon_is_reached(chunk);
}

bool
admit_chunk(Admission *admission, Chunk *chunk, const Bitmapset *missing)
{
	Fill *fill = &admission->fill;
	bool is_stale = chunk->exists && is_due_for_rebuild(chunk);
	bool rebuilds = !chunk->exists || is_stale;
	FillOutcome outcome = FILL_NO_ROOM;

	/* A stale chunk is not worth another column. */
	if (!admission->may_fill || admission->credit < 0 ||
		chunk->first_block >= admission->nblocks_seen ||
		(!rebuilds && (bms_is_empty(missing) || chunk->stored.upkeep.nstale_scans > 0 ||
					   !chunk_horizon_is_reached(chunk))))
		return false;

	/* Copying is in vain without room, and a rebuild mostly brings its own. */
	fill->size = admission->refused_size;
	if (is_stale || make_room(admission->table, fill->heat, admission->refused_size))
		outcome =
			fill_chunk(fill, chunk, rebuilds ? admission->wanted : missing, rebuilds);
	if (outcome == FILL_BUSY)
		return false;

	/* Or each scan would try again. */
	if (is_stale && outcome == FILL_NO_ROOM)
		chunk_remove_files(chunk);

	admission->may_fill = outcome == FILL_DONE;
	admission->refused_size = outcome == FILL_DONE ? 0 : fill->size;

	/* The pages were read after all, so they have not earned what served ones do. */
	admission->credit -= FILL_VALUE_NS * (double) fill->nvalues +
						 FILL_BYTE_NS * (double) fill->size +
						 HEAP_PAGE_NS * chunk->npages;
	return true;
}

static void
judge_chunk(Chunk *chunk, int npages, int nmissed)
{
	Upkeep *upkeep = &chunk->stored.upkeep;
	Upkeep old = *upkeep;

	if (nmissed > STALE_SHARE * npages)
		upkeep->nstale_scans += upkeep->nstale_scans < PG_UINT8_MAX;
	else if (upkeep->ngood_scans < SCANS_THAT_REPAY_A_FILL)
		upkeep->ngood_scans++;
	if (memcmp(upkeep, &old, sizeof(Upkeep)) != 0)
		chunk_save_upkeep(chunk);
}

void
admission_pass_pages(Admission *admission, Chunk *chunk, int first, int end,
					 int nmissed)
{
	double nspared = nmissed < 0 ? 0 : chunk_pages_spared(chunk, first, end);
	int64 nfetched = 0;

	for (int i = 0; i < admission->fill.heap->request.ncolumns; i++)
		nfetched += admission->nfetched[i];
	admission->credit +=
		HEAP_PAGE_NS * (end - first + nspared) +
		HEAP_VALUE_NS * (double) (nfetched - admission->nfetched_earlier);
	admission->nfetched_earlier = nfetched;
	admission->npages += end - first;
	admission->npages_spared += nspared;

	if (nmissed >= 0 && chunk->file != NO_FILE && chunk_horizon_is_reached(chunk))
		judge_chunk(chunk, end - first, nmissed);
}

void
admission_record(const Admission *admission, bool is_complete)
{
	const CachedTable *table = admission->table;
	Usage *usage;

	if (!is_complete && admission->used == NULL)
		return;
	usage = is_complete ? find_or_create_usage(table) : find_usage(table);
	if (usage == NULL)
		return;

	usage->refused_size = admission->refused_size;
	usage->nblocks = admission->fill.heap->reader.scan->rs_nblocks;
	for (int i = 0; i < admission->fill.heap->request.ncolumns; i++)
	{
		ColumnUsage *column = &usage->columns[i];
		bool is_used = bms_is_member(i, admission->used);
		bool is_wanted = is_complete && admission->nfetched[i] * MAX_PAGES_PER_FETCH >
											admission->npages;

		column->uses = (int64) ((uint64) column->uses + is_used);
		column->is_wanted |= is_wanted;
		if ((is_used || is_wanted) && column->heat < PG_UINT32_MAX - HEAT_OF_SCAN)
			column->heat += HEAT_OF_SCAN;
		if (is_wanted)
			column->spared_share = is_used ? (uint8) (100 * admission->npages_spared /
													  (double) admission->npages)
										   : 0;
	}
	write_usage(&table->directory, usage);
}
