/*
 * node.c
 *	  AccelAggregate: any aggregates, plain or by hashed groups.
 *
 * The input's columns are the keys, the columns that depend on them, and the
 * arguments.  When memory is full, rows of existing groups are still folded in
 * and all others are spilled; each partition is then aggregated like the input,
 * and may spill again.  A partial aggregate does not spill: it hands out its
 * groups and starts afresh.  One whose keys include a partition key finishes
 * each bucket group before it reads the next.  For the last phase of a parallel
 * aggregate, see shared.c.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "exec/aggregate/results.h"
#include "exec/aggregate/sets.h"
#include "exec/aggregate/shared.h"
#include "exec/core/explain.h"
#include "rows/catalog_call.h"
#include "rows/spill_queue.h"

/* The least work_mem, which a sort of stock's would have for each call. */
#define MIN_COLLECTED_SIZE ((Size) 64 * 1024)

typedef struct AggNode
{
	AccelNode node;
	const AggregateSpec *spec;
	Input input;
	SetExpansion sets;
	Groups groups;
	GroupResults results;
	Size memory_limit; /* of the groups */
	bool input_done;
	bool complete; /* the groups in memory are all there are */

	SpillQueue rounds;
	SpillReader *reader;
	Columns spilled_columns;
} AggNode;

/* The calls that collect their rows share most of the memory, if there are any. */
static void
divide_memory(AggNode *agg, Size limit)
{
	Groups *groups = &agg->groups;
	Size for_rows = groups->keys ? limit / 3 * 2 : limit;
	ListCell *cell;

	agg->memory_limit = groups->ncollecting > 0 ? limit - for_rows : limit;
	foreach(cell, groups->catalog_calls)
		catalog_call_limit_memory(
			lfirst(cell),
			Max(for_rows / Max(1, groups->ncollecting), MIN_COLLECTED_SIZE));
}

static void
begin_aggregate(AccelNode *node)
{
	AggNode *agg = (AggNode *) node;
	const AggregateSpec *spec = agg->spec = aggregate_spec(node->spec);
	List *inputs = group_results_init(&agg->results, node, &agg->groups);

	input_init(&agg->input, node, 0, inputs);
	if (agg->groups.keys != NULL || agg->groups.ncollecting > 0)
		input_expect_copying(&agg->input);
	agg->sets = set_expansion_create(spec);
	agg->input_done = node->spec->bucket_groups > 0;
	agg->rounds.needs_alone[0] = true;
	divide_memory(agg, spec->shares_groups ? shared_groups_memory()
										   : get_hash_memory_limit());
	agg->spilled_columns = columns_create(node->pool, list_length(inputs));
}

static Batch *
next_input(AggNode *agg)
{
	return agg->spec->sets ? set_expansion_next(&agg->sets, &agg->input)
						   : input_next(&agg->input);
}

static void
note_memory(AggNode *agg)
{
	Size size = groups_size(&agg->groups);
	ListCell *cell;

	foreach(cell, agg->groups.catalog_calls)
		size += catalog_call_rows_size(lfirst(cell));
	node_note_memory(&agg->node, size);
}

/* Spill the rows of a batch, but for those whose group is in "groups", if given. */
static void
spill_rows(AggNode *agg, Batch *batch, Groups *groups, SpillWriter *writer)
{
	VectorBuffer *buffer = buffer_borrow(agg->node.pool);
	uint64 *hashes = (uint64 *) buffer->cells;
	Rows rows = first_rows(batch->nrows);
	const Vector *columns =
		columns_fetch(&agg->spilled_columns, batch, agg->input.type.ncolumns, rows);

	keys_hash(agg->groups.keys, 0, columns, rows.count, hashes);
	if (groups != NULL)
		rows = groups_add_to_existing(groups, batch, columns, hashes, buffer->ids);
	spill_write(writer, columns, hashes, rows);
	buffer_return(agg->node.pool, buffer);
}

/* Returns when all participants have put in their rows. */
static void
exchange_input(AggNode *agg)
{
	SpillWriter *writer = begin_exchanging_groups(&agg->node, agg->input.type);
	Batch *batch;

	agg->input_done = true;
	if (writer == NULL)
		return;
	while ((batch = input_next(&agg->input)) != NULL)
		spill_rows(agg, batch, NULL, writer);
	end_exchanging_groups(&agg->node, writer);
}

/* Aggregate the input, or a spilled partition of "depth" if one is given. */
static void
fill_groups(AggNode *agg, const SpillPartition *partition, int depth)
{
	Groups *groups = &agg->groups;
	SpillWriter *writer = NULL;
	double expected =
		partition ? (double) partition->nrows : agg->spec->expected_groups;

	groups->expected = Min(expected, agg->spec->expected_groups);
	groups_start(groups);
	if (partition == NULL && agg->spec->sets != NIL)
		add_groups_of_empty_sets(&agg->sets, groups, agg->memory_limit);
	for (;;)
	{
		bool full = writer != NULL || !groups_make_room(groups, agg->memory_limit);
		Batch *batch;

		if (full && agg->spec->is_partial)
			break;
		batch = partition ? spill_reader_next(agg->reader) : next_input(agg);
		if (batch == NULL)
		{
			agg->input_done = true;
			break;
		}
		if (full && writer == NULL)
		{
			double size = expected / groups->count * (double) groups_size(groups);

			writer =
				spill_create(agg->input.type, agg->node.pool,
							 spill_partition_count(size, agg->memory_limit), depth + 1);
		}
		if (full)
			spill_rows(agg, batch, groups, writer);
		else
			groups_add(groups, batch);
	}

	note_memory(agg);
	if (writer != NULL)
	{
		agg->node.counters[COUNT_SPILLED] += writer->size;
		spill_queue_add_split(&agg->rounds, (SpillWriter *[2]){writer}, 0);
	}
	group_results_rewind(&agg->results);
}

static void
fill_from_round(AggNode *agg, const SpillRound *round)
{
	if (agg->reader == NULL)
		agg->reader = spill_reader_create(agg->input.type, agg->node.pool);
	spill_reader_start(agg->reader, &round->sides[0]);
	fill_groups(agg, &round->sides[0], round->depth);
	spill_queue_end_round(&agg->rounds);
}

/* Load the next groups to hand out; false if there are no more. */
static bool
refill_groups(AggNode *agg)
{
	bool first = agg->groups.memory == NULL;
	bool is_shared = agg->spec->shares_groups && agg->node.shared != NULL;
	BucketGroup buckets;

	groups_free(&agg->groups);
	if (!agg->input_done && is_shared)
		exchange_input(agg);
	if (!agg->input_done)
	{
		fill_groups(agg, NULL, 0);
		agg->complete = first && agg->input_done && agg->rounds.waiting == NIL;
		return true;
	}

	if (is_shared)
		claim_groups(&agg->node, &agg->rounds);
	if (spill_queue_next(&agg->rounds) != NULL)
	{
		fill_from_round(agg, agg->rounds.current);
		return true;
	}
	if (!next_bucket_group(&agg->node, &buckets))
		return false;
	input_select_buckets(&agg->input, buckets);
	fill_groups(agg, NULL, 0);
	return true;
}

static Batch *
next_groups(AccelNode *node)
{
	AggNode *agg = (AggNode *) node;
	Batch *batch;

	/* Complete groups stay, as they can serve a rescan. */
	while ((batch = group_results_next(&agg->results)) == NULL)
	{
		if (agg->complete || !refill_groups(agg))
			return NULL;
	}
	return batch;
}

static void
end_aggregate(AccelNode *node)
{
	AggNode *agg = (AggNode *) node;

	spill_queue_clear(&agg->rounds);
	agg->complete = false;
	groups_free(&agg->groups);
}

static void
rescan_aggregate(AccelNode *node)
{
	AggNode *agg = (AggNode *) node;

	group_results_rewind(&agg->results);

	/*
	 * Stock runs a plain aggregate's input again, which shows if that is volatile.  And
	 * a final function may have used its state up.
	 */
	if (agg->groups.keys != NULL && agg->groups.catalog_calls == NIL && agg->complete &&
		!input_changed(&agg->input))
		return;
	end_aggregate(node);
	agg->input_done = node->spec->bucket_groups > 0;
	input_rescan(&agg->input);
}

static void
drain_input(AccelNode *node)
{
	input_pass_demand(&((AggNode *) node)->input, true);
}

static void
explain_aggregate(AccelNode *node, List *deparse_context, ExplainState *es)
{
	const AggregateSpec *spec = aggregate_spec(node->spec);

	if (spec->is_partial)
		ExplainPropertyText("Partial Mode", "Partial", es);
	if (spec->shares_groups)
		ExplainPropertyText("Groups", "Shared", es);
	explain_keys("Group Key", list_copy_tail(spec->keys, spec->sets != NIL),
				 deparse_context, es);
	if (spec->sets != NIL)
		ExplainPropertyInteger("Grouping Sets", NULL, list_length(spec->sets), es);
	explain_bucket_groups(node, es);
}

const NodeMethods aggregate_methods = {
	.name = "AccelAggregate",
	.size = sizeof(AggNode),
	.begin = begin_aggregate,
	.next = next_groups,
	.rescan = rescan_aggregate,
	.end = end_aggregate,
	.explain = explain_aggregate,
	.pass_demand = drain_input,
	.shared_size = shared_groups_size,
	.shared_start = shared_groups_start,
	.shared_restart = shared_groups_restart,
};
