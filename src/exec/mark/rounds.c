/*
 * rounds.c
 *	  Marking held rows when the subquery does not fit in memory.
 *
 * A round matches two spools, building on the smaller.  If even that is too
 * large, both are split by the hash of the strict keys and one compared column.
 * Rows that are null in the column may match in any partition, so they meet the
 * whole other spool in a round of their own, which splits by another column.
 * Marks only rise, so it does no harm that some pairs meet twice.
 *
 * When no column is left that would split a spool, it is built a chunk at a time.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "exec/mark/mark.h"
#include "kernel/select.h"
#include "rows/spill_queue.h"

/* Stands among a round's columns for splitting by the strict keys alone. */
#define STRICT_KEYS (1U << MAX_COMPARED_COLUMNS)

typedef struct Round
{
	const Spool *spools[2];
	Pattern nullable[2];
	uint32 splitters; /* the columns by which it may yet be split */
	int depth;
} Round;

/* One side of a round, split. */
typedef struct SplitSpool
{
	SpillWriter *partitions;
	Spool nulls;
} SplitSpool;

static void run_round(MarkNode *join, Round round);

static Size
table_limit(const MarkNode *join)
{
	return join->memory_limit / 2;
}

static int
read_spool(MarkSide *side)
{
	return load_columns(side, spool_next(&side->reader));
}

static void
match_held_rows(MarkNode *join, PatternTable *table, int count)
{
	MarkSide *side = outer_side(join);
	const Cell *numbers = side->columns.vectors[side->type.ncolumns - 1].cells;

	for (int i = 0; i < count; i++)
		join->marks[i] = held_mark(&join->held, numbers[i]);
	match_outer_rows(join, table, side->columns.vectors, count);
	for (int i = 0; i < count; i++)
		raise_held_mark(&join->held, numbers[i], join->marks[i]);
}

static void
match_in_chunks(MarkNode *join, const Round *round, int build)
{
	MarkSide *built = &join->sides[build];
	MarkSide *sought = &join->sides[1 - build];
	int64 nleft = round->spools[build]->nrows;

	spool_rewind(&built->reader, round->spools[build]);
	while (nleft > 0)
	{
		PatternTable *table =
			patterns_create(&join->keys, build, built->type, table_limit(join));
		int count;

		do
		{
			count = read_spool(built);
			nleft -= count;
			patterns_add(table, built->columns.vectors, count, first_rows(count));
		} while (nleft > 0 && patterns_fit(table, round->nullable[1 - build]));

		spool_rewind(&sought->reader, round->spools[1 - build]);
		while ((count = read_spool(sought)) > 0)
		{
			if (build == BUILD_SIDE)
				match_held_rows(join, table, count);
			else
				match_subquery_rows(join, table, sought->columns.vectors, count);
		}
		note_memory(join, table);
		patterns_free(table);
	}
}

/* "column" is a Pattern of one column, or of none. */
static SplitSpool
split_spool(MarkNode *join, const Round *round, int number, Pattern column,
			int npartitions)
{
	MarkSide *side = &join->sides[number];
	Pattern ignored = all_columns(&join->keys) & ~column;
	KeySet keys = keys_without(&join->keys, ignored);
	Vector *key_columns = palloc(sizeof(Vector) * keys.nkeys);
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	SplitSpool split = {
		spill_create(side->type, join->node.pool, npartitions, round->depth),
		node_create_spool(&join->node, side->type, 0)};
	int count;

	spool_rewind(&side->reader, round->spools[number]);
	while ((count = read_spool(side)) > 0)
	{
		const Vector *columns = side->columns.vectors;
		const bool *nulls;

		columns_without(&join->keys, ignored, columns, join->keys.all->nkeys,
						key_columns);
		keys_hash(&keys, number, key_columns, count, (uint64 *) buffer->cells);
		spill_write(split.partitions, columns, (uint64 *) buffer->cells,
					keys_not_null(&keys, key_columns, count, buffer->ids));

		nulls = column != 0 ? key_columns[keys.nkeys - 1].nulls : NULL;
		if (nulls != NULL)
			spool_add(&split.nulls, columns,
					  (Rows){buffer->ids,
							 select_rows(nulls, true, first_rows(count), buffer->ids)});
	}
	join->node.counters[COUNT_SPILLED] += split.partitions->size;

	buffer_return(join->node.pool, buffer);
	pfree(key_columns);
	pfree(keys.keys);
	return split;
}

static void
split_round(MarkNode *join, Round round, int build, double size)
{
	uint32 splitter = 1U << pg_rightmost_one_pos32(round.splitters);
	Pattern column = (Pattern) (splitter & ~STRICT_KEYS);
	int npartitions = spill_partition_count(size, table_limit(join));
	SpillQueue queue = {0};
	SplitSpool splits[2];

	round.depth++;
	for (int side = 0; side < 2; side++)
		splits[side] = split_spool(join, &round, side, column, npartitions);
	spill_queue_add_split(
		&queue, (SpillWriter *[]){splits[0].partitions, splits[1].partitions}, build);

	while (spill_queue_next(&queue) != NULL)
	{
		Round part = round;
		Spool spools[2];

		for (int side = 0; side < 2; side++)
		{
			spools[side] =
				spool_of_partition(round.spools[side], &queue.current->sides[side]);
			part.spools[side] = &spools[side];
			part.nullable[side] &= ~column;
		}
		if (!queue.current->can_split)
			part.splitters &= ~splitter;
		run_round(join, part);
	}

	round.splitters &= ~splitter;
	for (int side = 0; side < 2; side++)
	{
		Round of_nulls = round;

		of_nulls.spools[side] = &splits[side].nulls;
		run_round(join, of_nulls);
		spool_clear(&splits[side].nulls);
	}
}

static double
size_as_table(MarkNode *join, const Round *round, int side)
{
	return indexed_size(&join->keys, (double) round->spools[side]->nrows,
						spool_size(round->spools[side]), 0, round->nullable[1 - side]);
}

static void
run_round(MarkNode *join, Round round)
{
	int build = BUILD_SIDE;
	double size = size_as_table(join, &round, BUILD_SIDE);

	check_stack_depth();
	if (round.spools[0]->nrows == 0 || round.spools[1]->nrows == 0)
		return;

	if (join->filter.conditions == NULL &&
		size_as_table(join, &round, PROBE_SIDE) < size)
	{
		build = PROBE_SIDE;
		size = size_as_table(join, &round, PROBE_SIDE);
	}

	/* Another pass over the other side costs less than a split of both. */
	if (round.splitters == 0 || size <= 2.0 * (double) table_limit(join) ||
		round.spools[build]->nrows <= join->node.pool->batch_size)
		match_in_chunks(join, &round, build);
	else
		split_round(join, round, build, size);
}

void
match_spools(MarkNode *join)
{
	Round round = {.splitters = all_columns(&join->keys) |
								(join->keys.nstrict > 0 ? STRICT_KEYS : 0)};

	for (int side = 0; side < 2; side++)
	{
		round.spools[side] = &join->sides[side].spool;
		round.nullable[side] = join->sides[side].nullable;
	}
	run_round(join, round);
	columns_release(&subquery_side(join)->columns);
}
