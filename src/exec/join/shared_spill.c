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
#include "rows/shared_memory.h"

static SpillWriter *
create_writer(HashJoinNode *join, SharedJoin *shared, int side)
{
	return exchange_create_writer(&shared->exchange, &join->node, side,
								  join->sides[side].input.type, 0);
}

static void
publish_blooms(HashJoinNode *join, Share *share)
{
	Size size = sizeof(uint64) * join->bloom_words;

	share->bloom_words = join->bloom_words;
	share->blooms = shared_try_allocate(query_area(&join->node), size);
	if (DsaPointerIsValid(share->blooms))
		memcpy(dsa_get_address(query_area(&join->node), share->blooms), join->blooms,
			   size);
}

/*
 * Whoever came too late to spill build rows, or has other filters, does without.
 * So does everyone if some filters found no room in shared memory.
 */
static void
merge_blooms(HashJoinNode *join, SharedJoin *shared)
{
	for (int i = 0; i < shared->exchange.nshares; i++)
	{
		const Share *share = &shared->shares[i];
		const uint64 *words = dsa_get_address(query_area(&join->node), share->blooms);

		if (share->bloom_words > 0 &&
			(words == NULL || share->bloom_words != join->bloom_words))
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
	exchange_finish_writer(writer);
	publish_blooms(join, &shared->shares[own_share()]);
}

void
spill_probe_share(HashJoinNode *join, SharedJoin *shared)
{
	SpillWriter *writer = create_writer(join, shared, PROBE_SIDE);

	merge_blooms(join, shared);
	spill_probe_rows(join, writer);
	exchange_finish_writer(writer);
}

/* Unless a round is waiting, queue a partition that nobody has taken yet. */
void
claim_shared_round(HashJoinNode *join)
{
	SharedJoin *shared = join->spec->shares_build ? join->node.shared : NULL;
	int number;

	while (shared != NULL && join->rounds.waiting == NIL &&
		   (number = exchange_claim(&shared->exchange)) >= 0)
		spill_queue_add(
			&join->rounds,
			(SpillRound){{exchange_open(&shared->exchange, &join->node, 0, number),
						  exchange_open(&shared->exchange, &join->node, 1, number)},
						 .depth = 1,
						 .can_split = true});
}
