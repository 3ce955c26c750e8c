/*
 * node.c
 *	  AccelAggregate: count, sum, avg, min and max, plain or by hashed groups.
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

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "exec/aggregate/shared.h"
#include "exec/core/explain.h"
#include "exec/core/input.h"
#include "expr/permission.h"
#include "rows/groups.h"
#include "rows/spill_queue.h"
#include "vector/memory.h"

/* A column of the scan tuple: a stored column, or an aggregate's result. */
typedef struct ResultColumn
{
	int stored; /* -1 for an aggregate */
	AggKind kind;
	Oid type;
	Accumulator *values;
	Accumulator *counts;
	Vector vector; /* for the current groups, once fetched */
} ResultColumn;

typedef struct AggNode
{
	AccelNode node;
	const AggregateSpec *spec;
	Batch output;
	Input input;
	Groups groups;
	Size memory_limit;
	bool input_done;
	bool complete; /* the groups in memory are all there are */

	int ncolumns;
	ResultColumn *columns;
	Columns results;
	MemoryContext result_values;
	RowId first_group; /* of the output */

	SpillQueue rounds;
	SpillReader *reader;
	Columns spilled_columns;
} AggNode;

static Vector
fetch_result(Batch *batch, int number, Rows rows, VectorBuffer *out)
{
	AggNode *agg = (AggNode *) ((char *) batch - offsetof(AggNode, output));
	ResultColumn *column = &agg->columns[number];

	if (column->stored >= 0)
		return store_fetch(agg->groups.index.store, column->stored, agg->first_group,
						   rows, out);
	if (column->vector.cells == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(agg->result_values);

		column->vector = accumulator_results(
			column->values, column->kind, column->type, column->counts,
			agg->first_group, batch->nrows,
			buffer_hold(agg->node.pool, &agg->results.buffers[number]));
		MemoryContextSwitchTo(previous);
	}
	return vector_gather(column->vector, rows, out);
}

/* Aggregates that fold one argument in one way share an accumulator. */
static Accumulator *
find_accumulator(Groups *groups, List **inputs, AggKind kind, Expr *argument,
				 const Aggref *aggref)
{
	Accumulator *new = &groups->accumulators[groups->naccumulators];
	int column = argument ? input_column_for(inputs, argument) : -1;

	accumulator_init(new, kind, argument ? getBaseType(exprType((Node *) argument)) : 0,
					 aggref);
	for (int i = 0; i < groups->naccumulators; i++)
	{
		Accumulator *old = &groups->accumulators[i];

		if (groups->arguments[i] == column && old->fold == new->fold &&
			old->checks_variance == new->checks_variance &&
			old->choose.fn_oid == new->choose.fn_oid &&
			old->collation == new->collation)
			return old;
	}
	groups->arguments[groups->naccumulators++] = column;
	return new;
}

static void
begin_aggregate(AccelNode *node)
{
	AggNode *agg = (AggNode *) node;
	const AggregateSpec *spec = agg->spec = aggregate_spec(node->spec);
	CustomScan *plan = node_plan(node);
	Groups *groups = &agg->groups;
	int naggs = list_length(spec->kinds);
	List *inputs = list_copy(spec->keys);
	Bitmapset *read = columns_read(
		(Node *) list_make2(plan->scan.plan.targetlist, plan->scan.plan.qual));
	int first_result = list_length(plan->custom_scan_tlist) - naggs;

	agg->ncolumns = first_result + naggs;
	agg->columns = palloc0(sizeof(ResultColumn) * agg->ncolumns);
	for (int i = 0; i < first_result; i++)
	{
		if (bms_is_member(i, read))
			agg->columns[i].stored = input_column_for(&inputs, scan_tuple_var(node, i));
	}

	*groups = (Groups){.pool = node->pool,
					   .type = row_type_of(inputs),
					   .accumulators = palloc(sizeof(Accumulator) * 2 * naggs),
					   .arguments = palloc(sizeof(int) * 2 * naggs)};
	if (spec->keys != NIL)
		groups->keys = keys_create(spec->operators, spec->collations, spec->keys,
								   spec->keys, node->pool);

	for (int i = 0; i < naggs; i++)
	{
		Aggref *aggref =
			castNode(Aggref, list_nth_node(TargetEntry, plan->custom_scan_tlist,
										   first_result + i)
								 ->expr);
		ResultColumn *column = &agg->columns[first_result + i];
		Expr *counts = list_nth(spec->counts, i);

		/* The query did not call the aggregates of a first phase. */
		if (aggref->aggsplit == AGGSPLIT_SIMPLE)
			check_aggregate_permission(aggref->aggfnoid);
		*column = (ResultColumn){-1, list_nth_int(spec->kinds, i), aggref->aggtype};
		column->values =
			find_accumulator(groups, &inputs, counts ? AGG_SUM : column->kind,
							 list_nth(spec->values, i), aggref);
		if (counts != NULL)
			column->counts = find_accumulator(groups, &inputs, AGG_SUM, counts, aggref);
	}

	input_init(&agg->input, node, 0, inputs);
	if (groups->keys != NULL)
		input_expect_copying(&agg->input);
	agg->input_done = node->spec->bucket_groups > 0;
	agg->output.fetch = fetch_result;
	agg->rounds.needs_alone[0] = true;

	agg->memory_limit =
		spec->shares_groups ? shared_groups_memory() : get_hash_memory_limit();
	agg->results = columns_create(node->pool, agg->ncolumns);
	agg->result_values = create_context("join_accel results");
	agg->spilled_columns = columns_create(node->pool, list_length(inputs));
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
	for (;;)
	{
		bool full = writer != NULL || !groups_make_room(groups, agg->memory_limit);
		Batch *batch;

		if (full && agg->spec->is_partial)
			break;
		batch = partition ? spill_reader_next(agg->reader) : input_next(&agg->input);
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

	node_note_memory(&agg->node, groups_size(groups));
	if (writer != NULL)
	{
		agg->node.counters[COUNT_SPILLED] += writer->size;
		spill_queue_add_split(&agg->rounds, (SpillWriter *[2]){writer}, 0);
	}
	agg->first_group = agg->output.nrows = 0;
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
	Groups *groups = &agg->groups;

	agg->first_group += agg->output.nrows;
	while (groups->memory == NULL || agg->first_group == groups->count)
	{
		/* These can serve a rescan. */
		if (agg->complete)
			return NULL;
		if (!refill_groups(agg))
			return NULL;
	}

	MemoryContextReset(agg->result_values);
	for (int i = 0; i < agg->ncolumns; i++)
		agg->columns[i].vector.cells = NULL;
	agg->output.nrows =
		(int) Min(groups->count - agg->first_group, (uint32) node->pool->batch_size);
	return &agg->output;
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

	agg->first_group = agg->output.nrows = 0;

	/* Stock runs a plain aggregate's input again, which shows if that is volatile. */
	if (agg->groups.keys != NULL && agg->complete && !input_changed(&agg->input))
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
	List *keys = NIL;
	ListCell *cell;

	if (spec->is_partial)
		ExplainPropertyText("Partial Mode", "Partial", es);
	if (spec->shares_groups)
		ExplainPropertyText("Groups", "Shared", es);
	foreach(cell, spec->keys)
		keys = lappend(keys, explain_deparse(lfirst(cell), deparse_context, es));
	if (keys != NIL)
		ExplainPropertyList("Group Key", keys, es);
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
