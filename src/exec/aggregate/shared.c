/*
 * shared.c
 *	  The last step of an aggregate, shared among parallel workers.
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
#include "exec/exchange.h"

/* More partitions would cut a batch into blocks too small to be read quickly. */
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
	return node->spec.shares_groups ? sizeof(SharedGroups) : 0;
}

void
shared_groups_start(AccelNode *node, ParallelContext *pcxt)
{
	SharedGroups *shared = node->shared;
	const Plan *input = node_child(node, 0)->plan;
	int nshares = pcxt->nworkers + 1;
	double size = input->plan_rows * (input->plan_width + BYTES_PER_GROUP) * nshares;
	int npartitions;

	if (!node->spec.shares_groups)
		return;
	BarrierInit(&shared->barrier, 0);
	npartitions = Max(PARTITIONS_PER_PROCESS * nshares,
					  spill_partition_count(size, get_hash_memory_limit() / 2));
	exchange_start(&shared->exchange, node, pcxt,
				   Min(npartitions, SPILL_MAX_PARTITIONS));
}

void
shared_groups_restart(AccelNode *node)
{
	SharedGroups *shared = node->shared;

	if (!node->spec.shares_groups)
		return;
	BarrierInit(&shared->barrier, 0);
	exchange_restart(&shared->exchange, node);
}

static void
put_in_rows(AccelNode *node, Input *input, const KeySet *keys, SpillWriter *writer)
{
	Columns columns = columns_create(node->pool, input->type.ncolumns);
	VectorBuffer *hashes = buffer_borrow(node->pool);
	Batch *batch;

	while ((batch = input_next(input)) != NULL)
	{
		Rows all = first_rows(batch->nrows);

		columns_fetch(&columns, batch, columns.count, all);
		keys_hash(keys, 0, columns.vectors, all.count, (uint64 *) hashes->cells);
		spill_write(writer, columns.vectors, (uint64 *) hashes->cells, all);
	}
	buffer_return(node->pool, hashes);
	columns_release(&columns);
}

void
exchange_groups(AccelNode *node, Input *input, const KeySet *keys, Size memory)
{
	SharedGroups *shared = node->shared;

	exchange_attach(&shared->exchange);
	if (BarrierAttach(&shared->barrier) == 0)
	{
		SpillWriter *writer =
			exchange_create_writer(&shared->exchange, node, 0, input->type, memory);

		put_in_rows(node, input, keys, writer);
		node->counters[COUNT_SPILLED] += writer->size;
		node_note_memory(node, exchange_finish_writer(writer));
		BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	}
	BarrierDetach(&shared->barrier);
}

bool
claim_groups(AccelNode *node, Partition *partition)
{
	SharedGroups *shared = node->shared;
	int number = exchange_claim(&shared->exchange);

	if (number >= 0)
		*partition = exchange_open(&shared->exchange, node, 0, number);
	return number >= 0;
}
