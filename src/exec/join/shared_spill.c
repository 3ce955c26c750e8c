/*
 * shared_spill.c
 *	  A parallel join whose shared build side does not fit in memory.
 *
 * Every participant partitions its share of both sides to files of its own, and
 * filters its probe rows by the union of everyone's Bloom filters.  It then takes
 * whole partitions, which it joins as a serial join would.
 */
#include "postgres.h"

#include "exec/join/shared.h"

static SpillWriter *
create_writer(HashJoinNode *join, SharedJoin *shared, int side)
{
	SpillWriter *writer = spill_create(join->sides[side].input.type, join->node.pool,
									   shared->npartitions, 1);

	writer->max_block_rows = shared->least_batch_size;
	writer->fileset = &shared->files.fs;
	writer->file_group = 2 * own_share() + side;
	return writer;
}

static void
finish_writer(SharedJoin *shared, int side, SpillWriter *writer)
{
	for (int i = 0; i < writer->npartitions; i++)
	{
		pg_atomic_add_fetch_u64(&shared->nrows[side][i], writer->partitions[i].nrows);
		pg_atomic_add_fetch_u64(&shared->sizes[side][i], writer->partitions[i].size);
	}
	spill_free(writer);
}

static void
publish_blooms(HashJoinNode *join, Share *share)
{
	Size size = sizeof(uint64) * join->bloom_words;

	share->bloom_words = join->bloom_words;
	share->blooms = dsa_allocate_extended(query_area(join), size, DSA_ALLOC_HUGE);
	memcpy(dsa_get_address(query_area(join), share->blooms), join->blooms, size);
}

/* Whoever came too late to spill build rows, or has other filters, does without. */
static void
merge_blooms(HashJoinNode *join, SharedJoin *shared)
{
	for (int i = 0; i < shared->nshares; i++)
	{
		const uint64 *words =
			dsa_get_address(query_area(join), shared->shares[i].blooms);

		if (words != NULL && shared->shares[i].bloom_words != join->bloom_words)
			withdraw_runtime_filters(join);
		for (Size word = 0; words != NULL && word < join->bloom_words; word++)
			join->blooms[word] |= words[word];
	}
}

void
spill_share(HashJoinNode *join, SharedJoin *shared, RowStore *store, bool complete)
{
	SpillWriter *writer = create_writer(join, shared, BUILD_SIDE);

	spill_build_rows(join, store, complete, writer);
	finish_writer(shared, BUILD_SIDE, writer);
	publish_blooms(join, &shared->shares[own_share()]);
}

void
spill_probe_share(HashJoinNode *join, SharedJoin *shared)
{
	SpillWriter *writer = create_writer(join, shared, PROBE_SIDE);

	merge_blooms(join, shared);
	spill_probe_rows(join, writer);
	finish_writer(shared, PROBE_SIDE, writer);
}

static Partition
open_partition(SharedJoin *shared, int side, int number)
{
	Partition partition = {NIL,
						   (int64) pg_atomic_read_u64(&shared->nrows[side][number]),
						   (int64) pg_atomic_read_u64(&shared->sizes[side][number])};

	for (int i = 0; i < shared->nshares; i++)
	{
		char name[MAXPGPATH];
		BufFile *file;

		spill_file_name(2 * i + side, number, name);
		file = BufFileOpenFileSet(&shared->files.fs, name, O_RDONLY, true);
		if (file != NULL)
			partition.files = lappend(partition.files, file);
	}
	return partition;
}

/* Add a partition that nobody has taken to the waiting rounds; false if none is. */
bool
claim_shared_round(HashJoinNode *join)
{
	SharedJoin *shared = join->node.spec.shares_build ? join->node.shared : NULL;

	while (shared != NULL && join->waiting_rounds == NIL)
	{
		int number = (int) pg_atomic_fetch_add_u32(&shared->next_partition, 1);

		if (number >= shared->npartitions)
			break;
		add_round(join, (SpilledRound){{open_partition(shared, 0, number),
										open_partition(shared, 1, number)},
									   .depth = 1,
									   .can_split = true});
	}
	return join->waiting_rounds != NIL;
}
