/*
 * shared.c
 *	  The last phase of an aggregate, shared among parallel workers.
 *
 * Above a Gather, one process would combine the partial results of all groups.
 * When those are many, the participants exchange them by the hash of their keys
 * instead, and each finishes whole partitions.  Nobody returns a row before leaving
 * the barrier, and whoever comes after it has opened finds the input used up.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/barrier.h"
#include "utils/wait_event.h"

#include "exec/aggregate/shared.h"
#include "exec/core/exchange.h"

/* More partitions would cut a batch into frames too small to be read quickly. */
#define PARTITIONS_PER_PROCESS 4

/* A group's place in the index, and its totals. */
#define BYTES_PER_GROUP 32

typedef struct SharedGroups
{
	Barrier barrier; /* in its first phase while rows go in */
	Exchange exchange;
} SharedGroups;

Size
shared_groups_size(AccelNode *node, ParallelContext *pcxt)
{
	return aggregate_spec(node->spec)->shares_groups ? sizeof(SharedGroups) : 0;
}

Size
shared_groups_memory(void)
{
	return get_hash_memory_limit() / 2;
}

static int
count_partitions(const Plan *input, int nshares)
{
	double size = input->plan_rows * (input->plan_width + BYTES_PER_GROUP) * nshares;
	int needed = spill_partition_count(size, shared_groups_memory());

	return Min(Max(needed, PARTITIONS_PER_PROCESS * nshares), SPILL_MAX_PARTITIONS);
}

void
shared_groups_start(AccelNode *node, ParallelContext *pcxt)
{
	SharedGroups *shared = node->shared;

	if (!aggregate_spec(node->spec)->shares_groups)
		return;
	BarrierInit(&shared->barrier, 0);
	exchange_start(&shared->exchange, node, pcxt,
				   count_partitions(node_child(node, 0)->plan, pcxt->nworkers + 1));
}

void
shared_groups_restart(AccelNode *node)
{
	SharedGroups *shared = node->shared;

	if (!aggregate_spec(node->spec)->shares_groups)
		return;
	BarrierInit(&shared->barrier, 0);
	exchange_restart(&shared->exchange, node);
}

SpillWriter *
begin_exchanging_groups(AccelNode *node, RowType type)
{
	SharedGroups *shared = node->shared;

	exchange_attach(&shared->exchange);
	if (BarrierAttach(&shared->barrier) == 0)
		return exchange_create_writer(&shared->exchange, node, 0, type,
									  shared_groups_memory());
	BarrierDetach(&shared->barrier);
	return NULL;
}

void
end_exchanging_groups(AccelNode *node, SpillWriter *writer)
{
	SharedGroups *shared = node->shared;

	node->counters[COUNT_SPILLED] += writer->size;
	node_note_memory(node, exchange_finish_writer(writer));
	BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	BarrierDetach(&shared->barrier);
}

void
claim_groups(AccelNode *node, SpillQueue *rounds)
{
	SharedGroups *shared = node->shared;
	int number;

	while (rounds->waiting == NIL && (number = exchange_claim(&shared->exchange)) >= 0)
		spill_queue_add(
			rounds, (SpillRound){{exchange_open(&shared->exchange, node, 0, number)},
								 .depth = 1});
}
