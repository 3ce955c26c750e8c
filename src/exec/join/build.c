/*
 * build.c
 *	  Filling a join's table, and spilling when it overflows.
 *
 * Rows are collected until they end or memory does.  In the second case both
 * sides are partitioned to files, and each pair of partitions becomes a round
 * of its own.  The build keys go into Bloom filters on the way, so that most
 * probe rows without a match are never written.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "exec/join/join.h"
#include "settings.h"

static double
expected_build_rows(HashJoinNode *join)
{
	return join->rounds.current
			   ? (double) join->rounds.current->sides[join->build].nrows
			   : build_side(join)->input.expected_rows;
}

double
expected_build_size(HashJoinNode *join)
{
	double size = join->rounds.current
					  ? (double) join->rounds.current->sides[join->build].size
					  : expected_build_rows(join) *
							build_side(join)->input.child->plan->plan_width;

	return size + expected_build_rows(join) * TABLE_BYTES_PER_ROW;
}

/* Fetch a batch's columns, and list the rows that can matter to the join. */
static Rows
fetch_useful_rows(HashJoinNode *join, JoinSide *side, Batch *batch, RowId *ids)
{
	Rows all = first_rows(batch->nrows);

	columns_fetch(&side->columns, batch, side->columns.count, all);
	if (side->rows == SIDE_UNMATCHED_ROWS)
		return all;
	return keys_not_null(join->keys, side->columns.vectors, all.count, ids);
}

/* "size_of" gives the private memory that the rows will come to take. */
RowStore *
collect_build_rows(HashJoinNode *join, Size (*size_of)(const RowStore *),
				   bool *complete)
{
	Size reserved = join->spec->search.is_optional ? 0 : join->search_row_size;
	JoinSide *side = build_side(join);
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	double share_that_fits =
		Min(1, (double) join->memory_limit / expected_build_size(join));
	RowStore *store = store_create(side->input.type,
								   1.1 * expected_build_rows(join) * share_that_fits);
	Batch *batch;

	while ((batch = side_next(join, side)) != NULL)
	{
		Rows rows = fetch_useful_rows(join, side, batch, buffer->ids);

		store_append(store, side->columns.vectors, rows);
		if (size_of(store) + store->nrows * reserved > join->memory_limit ||
			store->nrows > HASH_INDEX_MAX_ROWS - MAX_BATCH_SIZE)
			break;
	}
	*complete = batch == NULL;
	node_note_memory(&join->node, store_size(store));
	columns_release(&side->columns);
	buffer_return(join->node.pool, buffer);
	return store;
}

void
count_table(HashJoinNode *join)
{
	const JoinTable *table = join->table;

	if (join->keys->nkeys > 0)
		join->node.counters[table->shape.is_direct ? COUNT_DIRECT_TABLES
												   : COUNT_HASH_TABLES]++;
	node_note_memory(&join->node, store_size(table->index.store) + table->shape.size);
}

static void
spill_batch(HashJoinNode *join, int number, Batch *batch, SpillWriter *writer)
{
	JoinSide *side = &join->sides[number];
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	Rows rows = fetch_useful_rows(join, side, batch, buffer->ids);
	int64 written = writer->size;

	keys_hash(join->keys, number, side->columns.vectors, batch->nrows,
			  (uint64 *) buffer->cells);
	spill_write(writer, side->columns.vectors, (uint64 *) buffer->cells, rows);
	join->node.counters[COUNT_SPILLED] += writer->size - written;
	buffer_return(join->node.pool, buffer);

	/* Other workers' scans may take the filters even if ours did not. */
	if (number == BUILD_SIDE && join->rounds.current == NULL &&
		(join->filters_taken || join->spec->shares_build))
		add_to_blooms(join, batch);
}

/* Write the collected rows, whose store it frees, and any that are still to come. */
void
spill_build_rows(HashJoinNode *join, RowStore *store, bool complete,
				 SpillWriter *writer)
{
	StoreScan scan = store_scan(store);
	Batch *batch;

	if (join->rounds.current == NULL)
		start_blooms(join, PG_UINT32_MAX);
	while (store_scan_next(&scan, join->node.pool->batch_size))
		spill_batch(join, join->build, &scan.batch, writer);
	store_free(store);
	while (!complete && (batch = side_next(join, build_side(join))) != NULL)
		spill_batch(join, join->build, batch, writer);
	columns_release(&build_side(join)->columns);
}

void
spill_probe_rows(HashJoinNode *join, SpillWriter *writer)
{
	Batch *batch;

	if (join->rounds.current == NULL)
		input_drain(&probe_side(join)->input);
	while ((batch = side_next(join, probe_side(join))) != NULL)
		spill_batch(join, 1 - join->build, batch, writer);
	columns_release(&probe_side(join)->columns);
	withdraw_runtime_filters(join);
}

static void
split_into_rounds(HashJoinNode *join, RowStore *store)
{
	int depth = join->rounds.current ? join->rounds.current->depth + 1 : 1;
	double size = expected_build_size(join);
	int npartitions;
	SpillWriter *writers[2];

	/* An estimate that promised a fit may be wrong by any factor. */
	if (join->rounds.current == NULL && size < (double) join->memory_limit)
		size = 16.0 * (double) join->memory_limit;
	npartitions =
		join->keys->nkeys > 0 ? spill_partition_count(size, join->memory_limit) : 1;
	for (int side = 0; side < 2; side++)
		writers[side] = spill_create(join->sides[side].input.type, join->node.pool,
									 npartitions, depth);
	spill_build_rows(join, store, false, writers[join->build]);
	spill_probe_rows(join, writers[1 - join->build]);

	spill_queue_add_split(&join->rounds, writers, join->build);
	join->spilled = true;
}

void
drop_table(HashJoinNode *join)
{
	if (join->table != NULL)
		store_free(join->table->index.store);
	join->table = NULL;
	join->table_is_stand_in = false;
	search_forget_table(join);
	filter_forget_side(join, join->build);
}

void
build_empty_table(HashJoinNode *join)
{
	join->table = table_create(store_create(build_side(join)->input.type, 0),
							   join->keys, join->build, NULL);
	table_index(join->table, false, 0);
}

/* Leaves no table if the rows were spilled. */
void
build_table(HashJoinNode *join)
{
	bool complete;
	RowStore *store = collect_build_rows(join, table_size, &complete);

	if (!complete && (join->rounds.current == NULL || join->rounds.current->can_split))
	{
		split_into_rounds(join, store);
		return;
	}
	join->more_chunks = !complete;
	join->table = table_create(store, join->keys, join->build, NULL);
	table_index(join->table,
				build_side(join)->rows != SIDE_NO_ROWS || join->spec->ends_when_matched,
				spare_for_index(join, store));
	count_table(join);
	if (join->rounds.current == NULL)
		publish_runtime_filters(join);
}
