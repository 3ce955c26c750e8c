/*
 * runtime_filters.c
 *	  A join's runtime filters, for the scans of its probe side.
 *
 * Each key has a filter of its own, as the keys may come from different tables.
 * A direct table's bitmap is an exact filter that costs nothing.  Any other
 * table, and a build side that spills, fills Bloom filters.  A scan may also
 * look the keys themselves up in an index.
 */
#include "postgres.h"

#include "exec/join/join.h"
#include "settings.h"

#define BLOOM_KEYS_PER_WORD 4

/* The filters of a join take at most this share of its memory. */
#define BLOOM_MEMORY_SHARE 8
#define BLOOM_MAX_SIZE ((Size) 32 * 1024 * 1024)

/* Filling them must be cheap beside the probe side, or cheap outright. */
#define BLOOM_MAX_SHARE_OF_PROBE 0.25
#define BLOOM_CHEAP_ROWS 65536

/* A user's hash function is slow, and must see only the rows that stock shows it. */
static bool
can_filter(const HashJoinNode *join, int key)
{
	return join->runtime_filters != NULL && join->keys->keys[key].kind != KEY_OTHER &&
		   !join->keys->keys[key].is_null_safe;
}

void
offer_runtime_filters(HashJoinNode *join)
{
	JoinSide *probe = &join->sides[PROBE_SIDE];

	if (!accel_settings.enable_runtime_filter || join->keys->nkeys == 0 ||
		probe->rows == SIDE_UNMATCHED_ROWS)
		return;
	join->runtime_filters = palloc0(sizeof(RuntimeFilter) * join->keys->nkeys);
	for (int i = 0; i < join->keys->nkeys; i++)
	{
		join->runtime_filters[i].key = keys_only(join->keys, i);
		join->runtime_filters[i].values =
			(SoughtKeys){.column = i,
						 .equality = list_nth_oid(join->spec->on.operators, i),
						 .collation = join->keys->keys[i].collation};
		if (can_filter(join, i))
			join->filters_taken |=
				input_push_filter(&probe->input, i, &join->runtime_filters[i]);
	}
}

/* The size depends on nothing that differs between parallel workers. */
void
start_blooms(HashJoinNode *join, uint32 nrows)
{
	int nkeys = join->keys->nkeys;
	Size size = Min(join->memory_limit / BLOOM_MEMORY_SHARE, BLOOM_MAX_SIZE);
	uint32 nwords =
		Min(nrows / BLOOM_KEYS_PER_WORD, size / sizeof(uint64) / Max(nkeys, 1)) + 1;

	join->bloom_words = join->runtime_filters ? (Size) nwords * nkeys : 1;
	join->blooms = palloc0(sizeof(uint64) * join->bloom_words);
	for (int i = 0; i < nkeys; i++)
	{
		if (!can_filter(join, i))
			continue;
		join->runtime_filters[i].bloom = join->blooms + (Size) nwords * i;
		join->runtime_filters[i].bloom_words = nwords;
	}
}

void
add_to_blooms(HashJoinNode *join, Batch *batch)
{
	VectorBuffer *buffer = buffer_borrow(join->node.pool);

	for (int i = 0; i < join->keys->nkeys; i++)
	{
		if (can_filter(join, i))
			runtime_filter_add(&join->runtime_filters[i],
							   batch_fetch(batch, i, first_rows(batch->nrows), buffer),
							   batch->nrows);
	}
	buffer_return(join->node.pool, buffer);
}

/* For a table that holds the whole build side. */
void
publish_runtime_filters(HashJoinNode *join)
{
	const JoinTable *table = join->table;
	StoreScan scan = store_scan(table->index.store);
	uint32 nrows = table->index.store->nrows;
	double probe_rows = probe_side(join)->input.expected_rows;

	if (!join->filters_taken)
		return;
	for (int i = 0; i < join->keys->nkeys; i++)
	{
		join->runtime_filters[i].values.store = table->index.store;
		join->runtime_filters[i].edition++;
	}
	if (table->shape.is_direct)
	{
		join->runtime_filters[0].range = table->shape.direct;
		join->runtime_filters[0].bitmap = table->words;
		join->runtime_filters[0].has_bounds = nrows > 0;
		join->runtime_filters[0].bounds =
			(CellRange){table->shape.direct.min,
						table->shape.direct.min + (Cell) table->shape.direct.span};
	}
	else if (nrows <= Max(BLOOM_CHEAP_ROWS, BLOOM_MAX_SHARE_OF_PROBE * probe_rows))
	{
		start_blooms(join, nrows);
		for (int i = 0; i < join->keys->nkeys; i++)
		{
			join->runtime_filters[i].has_bounds =
				can_filter(join, i) && join->keys->keys[i].kind == KEY_WORD;
			join->runtime_filters[i].bounds = (CellRange){PG_INT64_MAX, PG_INT64_MIN};
		}
		while (store_scan_next(&scan, join->node.pool->batch_size))
			add_to_blooms(join, &scan.batch);
	}
}

void
withdraw_runtime_filters(HashJoinNode *join)
{
	for (int i = 0; join->runtime_filters != NULL && i < join->keys->nkeys; i++)
		runtime_filter_clear(&join->runtime_filters[i]);
	if (join->blooms != NULL)
		pfree(join->blooms);
	join->blooms = NULL;
	join->bloom_words = 0;
}
