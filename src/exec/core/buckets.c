/*
 * buckets.c
 *	  Running a node over partitioned tables one bucket group at a time.
 *
 * Each partition has a bucket number, and a group is the buckets that leave one
 * remainder.  A node selects a group in its inputs, reads them to their end,
 * and goes on to the next.  An input that is a join hands the selection down.
 * If it has groups of its own, their number is a multiple of its parent's, and
 * it runs those that lie within the selected one.
 *
 * At the bottom is a stock Append.  It initializes, prunes and rescans the
 * partitions as always, but we run them in its place.  No partition is read
 * twice between rescans, so going to the next group rescans nothing.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "compat.h"
#include "exec/core/buckets.h"
#include "exec/core/parallel.h"

#define NO_PARTITION (-1)

struct PartitionReader
{
	AppendState *append; /* NULL if there is only one partition */
	int npartitions;	 /* that start-up pruning left */
	PlanState **partitions;
	int *buckets;

	/* The partitions of each group as a chain; made at the first selection. */
	int *first;
	int *next;

	int current;
	bool started;	   /* the current partition has been run */
	bool pruned;	   /* "wanted" holds for the present parameters */
	Bitmapset *wanted; /* if there is pruning at run time */
};

bool
next_bucket_group(AccelNode *node, BucketGroup *group)
{
	int64 turn = node->spec->claims_buckets && node->shared != NULL
					 ? parallel_take_turn(node)
					 : node->nbucket_groups_begun++;
	int64 remainder = node->selection.remainder + turn * node->selection.modulus;

	if (remainder >= node->spec->bucket_groups)
		return false;
	*group = (BucketGroup){node->spec->bucket_groups, (int) remainder};
	return true;
}

void
node_select_buckets(AccelNode *node, BucketGroup group)
{
	if (node->css.ss.ps.chgParam != NULL)
		ExecReScan(&node->css.ss.ps);
	node->selection = group;
	node_restart(node);
	node->methods->select_buckets(node);
}

PartitionReader *
partition_reader_create(PlanState *child, List *buckets)
{
	PartitionReader *reader = palloc0(sizeof(PartitionReader));
	ListCell *plan;
	ListCell *bucket;

	reader->partitions = palloc(sizeof(PlanState *) * list_length(buckets));
	reader->buckets = palloc(sizeof(int) * list_length(buckets));
	reader->current = NO_PARTITION;

	/* The planner removes an Append that has one child. */
	if (list_length(buckets) == 1)
	{
		reader->partitions[0] = child;
		reader->buckets[reader->npartitions++] = linitial_int(buckets);
		return reader;
	}

	reader->append = castNode(AppendState, child);
	forboth(plan, ((Append *) child->plan)->appendplans, bucket, buckets)
	{
		int i = reader->npartitions;

		if (i < reader->append->as_nplans &&
			reader->append->appendplans[i]->plan == lfirst(plan))
		{
			reader->partitions[i] = reader->append->appendplans[i];
			reader->buckets[reader->npartitions++] = lfirst_int(bucket);
		}
	}
	return reader;
}

static void
chain_partitions(PartitionReader *reader, int ngroups)
{
	MemoryContext memory = GetMemoryChunkContext(reader);

	reader->first = MemoryContextAlloc(memory, sizeof(int) * ngroups);
	reader->next = MemoryContextAlloc(memory, sizeof(int) * reader->npartitions);
	for (int group = 0; group < ngroups; group++)
		reader->first[group] = NO_PARTITION;
	for (int i = reader->npartitions - 1; i >= 0; i--)
	{
		int *first = &reader->first[reader->buckets[i] % ngroups];

		reader->next[i] = *first;
		*first = i;
	}
}

double
partition_reader_select(PartitionReader *reader, BucketGroup group)
{
	double nrows = 0;

	if (reader->first == NULL)
		chain_partitions(reader, group.modulus);
	if (reader->append != NULL && reader->append->ps.chgParam != NULL)
		ExecReScan(&reader->append->ps);

	/* Scans that are left half read would add up their pinned pages. */
	if (reader->started)
		ExecReScan(reader->partitions[reader->current]);
	reader->started = false;

	reader->current = reader->first[group.remainder];
	for (int i = reader->current; i != NO_PARTITION; i = reader->next[i])
		nrows += reader->partitions[i]->plan->plan_rows;
	return nrows;
}

static bool
is_pruned(PartitionReader *reader, int partition)
{
	PartitionPruneState *pruning =
		reader->append ? reader->append->as_prune_state : NULL;

	if (pruning == NULL || !pruning->do_exec_prune)
		return false;
	if (!reader->pruned)
	{
		bms_free(reader->wanted);
		reader->wanted = subplans_after_pruning(pruning);
		reader->pruned = true;
	}
	return !bms_is_member(partition, reader->wanted);
}

bool
partition_reader_is_done(PartitionReader *reader)
{
	while (reader->current != NO_PARTITION && is_pruned(reader, reader->current))
		reader->current = reader->next[reader->current];
	return reader->current == NO_PARTITION;
}

TupleTableSlot *
partition_reader_next(PartitionReader *reader)
{
	NodeInstrumentation *instrument =
		reader->append ? reader->append->ps.instrument : NULL;
	TupleTableSlot *slot = NULL;

	if (instrument != NULL)
		InstrStartNode(instrument);
	while (TupIsNull(slot) && (reader->started || !partition_reader_is_done(reader)))
	{
		slot = ExecProcNode(reader->partitions[reader->current]);
		reader->started = !TupIsNull(slot);
		if (!reader->started)
			reader->current = reader->next[reader->current];
	}
	if (instrument != NULL)
		InstrStopNode(instrument, TupIsNull(slot) ? 0 : 1);
	return slot;
}

void
partition_reader_reset(PartitionReader *reader)
{
	reader->current = NO_PARTITION;
	reader->started = reader->pruned = false;
}
