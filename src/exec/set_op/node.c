/*
 * node.c
 *	  AccelSetOp: INTERSECT and EXCEPT, with and without ALL.
 *
 * The rows of the first input are grouped and counted.  Those of the second only count
 * towards the groups that exist, and the two counts say how often a group is returned.
 * When memory is full, the rows of all other groups are spilled, from both inputs, and
 * each pair of partitions is a further round.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "exec/core/explain.h"
#include "exec/core/input.h"
#include "kernel/select.h"
#include "rows/groups.h"
#include "rows/spill_queue.h"

typedef struct SetOpNode
{
	AccelNode node;
	const SetOpSpec *spec;
	Batch output;
	Input inputs[2];
	int *places; /* of the scan tuple's columns in the inputs */
	Columns columns;

	/*
	 * A group's Total has the count of the first input, and as its value the second's.
	 */
	Groups groups;
	Accumulator counter;
	int counted_column;

	bool has_started;
	bool complete; /* the groups in memory are all there are */
	SpillQueue rounds;
	SpillReader *reader;

	RowId next_group;
	int64 ncopies_made; /* of that */
	VectorBuffer *picked;
} SetOpNode;

static Vector
fetch_picked_group(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	SetOpNode *set = (SetOpNode *) ((char *) batch - offsetof(SetOpNode, output));
	VectorBuffer *list = buffer_borrow(set->node.pool);
	Vector vector = store_fetch(
		set->groups.index.store, set->places[column], 0,
		rows_within((Rows){set->picked->ids, batch->nrows}, rows, list->ids), out);

	buffer_return(set->node.pool, list);
	return vector;
}

static void
begin_set_op(AccelNode *node)
{
	SetOpNode *set = (SetOpNode *) node;
	const SetOpSpec *spec = set->spec = set_op_spec(node->spec);
	List *inputs = list_copy(spec->keys);

	set->places = input_columns_read(node, node->stage.nsources, &inputs);
	input_init(&set->inputs[0], node, 0, inputs);
	input_init_over(&set->inputs[1], node, node_child(node, 0), 0, inputs);
	input_expect_copying(&set->inputs[0]);
	set->columns = columns_create(node->pool, list_length(inputs));

	accumulator_init(&set->counter, AGG_COUNT, InvalidOid, NULL);
	set->counted_column = -1;
	set->groups = (Groups){node->pool,
						   keys_create(spec->operators, spec->collations, spec->keys,
									   spec->keys, node->pool),
						   set->inputs[0].type,
						   1,
						   &set->counter,
						   &set->counted_column};
	set->rounds.needs_alone[0] = !spec->intersects;
	set->output.fetch = fetch_picked_group;
}

/* From a round if there is one, else from the input. */
static Batch *
next_rows_of(SetOpNode *set, int side)
{
	return set->rounds.current ? spill_reader_next(set->reader)
							   : input_next(&set->inputs[side]);
}

static void
start_side(SetOpNode *set, int side)
{
	if (set->rounds.current == NULL)
		return;
	if (set->reader == NULL)
		set->reader = spill_reader_create(set->groups.type, set->node.pool);
	spill_reader_start(set->reader, &set->rounds.current->sides[side]);
}

/* Count the rows that have a group, and spill the others if there is a writer. */
static void
count_or_spill(SetOpNode *set, int side, Batch *batch, SpillWriter *writer)
{
	VectorBuffer *buffer = buffer_borrow(set->node.pool);
	uint64 *hashes = (uint64 *) buffer->cells;
	Rows all = first_rows(batch->nrows);
	const Vector *columns =
		columns_fetch(&set->columns, batch, set->columns.count, all);

	keys_hash(set->groups.keys, 0, columns, all.count, hashes);
	key_index_find_hashed(&set->groups.index, columns, hashes, all.count, buffer->ids);
	for (int i = 0; i < all.count; i++)
	{
		RowId group = buffer->ids[i];

		buffer->nulls[i] = group == NO_ROW;
		if (group != NO_ROW)
		{
			set->counter.totals[group].count += side == 0;
			set->counter.totals[group].value += side == 1;
		}
	}
	if (writer != NULL)
		spill_write(
			writer, columns, hashes,
			(Rows){buffer->ids, select_rows(buffer->nulls, true, all, buffer->ids)});
	buffer_return(set->node.pool, buffer);
}

static void
count_groups(SetOpNode *set)
{
	const SpillRound *round = set->rounds.current;
	Groups *groups = &set->groups;
	Size limit = get_hash_memory_limit();
	double expected =
		round ? (double) round->sides[0].nrows : set->inputs[0].expected_rows;
	SpillWriter *writers[2] = {NULL, NULL};
	Batch *batch;

	groups->expected = Min(expected, set->spec->expected_groups);
	groups_start(groups);
	start_side(set, 0);
	while (groups_make_room(groups, limit) && (batch = next_rows_of(set, 0)) != NULL)
		groups_add(groups, batch);

	while ((batch = next_rows_of(set, 0)) != NULL)
	{
		for (int side = 0; side < 2 && writers[side] == NULL; side++)
			writers[side] = spill_create(
				groups->type, set->node.pool,
				spill_partition_count(
					expected / groups->count * (double) groups_size(groups), limit),
				round ? round->depth + 1 : 1);
		count_or_spill(set, 0, batch, writers[0]);
	}

	start_side(set, 1);
	while ((groups->count > 0 || !SET_OPERATIONS_SKIP_SECOND_INPUT) &&
		   (batch = next_rows_of(set, 1)) != NULL)
		count_or_spill(set, 1, batch, writers[1]);

	columns_release(&set->columns);
	node_note_memory(&set->node, groups_size(groups));
	spill_queue_end_round(&set->rounds);
	if (writers[0] != NULL)
	{
		set->node.counters[COUNT_SPILLED] += writers[0]->size + writers[1]->size;
		spill_queue_add_split(&set->rounds, writers, 0);
	}
	set->next_group = 0;
}

static inline int64
copies_of(const SetOpSpec *spec, Total counts)
{
	if (!spec->keeps_duplicates)
		return spec->intersects == (counts.value > 0);
	return spec->intersects ? Min(counts.count, counts.value)
							: Max(0, counts.count - counts.value);
}

static int
pick_groups(SetOpNode *set)
{
	RowId *picked = buffer_hold(set->node.pool, &set->picked)->ids;
	int count = 0;

	while (set->next_group < set->groups.count && count < set->node.pool->batch_size)
	{
		if (set->ncopies_made++ <
			copies_of(set->spec, set->counter.totals[set->next_group]))
			picked[count++] = set->next_group;
		else
		{
			set->next_group++;
			set->ncopies_made = 0;
		}
	}
	return count;
}

static Batch *
next_set_rows(AccelNode *node)
{
	SetOpNode *set = (SetOpNode *) node;

	if (!set->has_started)
	{
		set->has_started = true;
		count_groups(set);
		set->complete = set->node.counters[COUNT_SPILLED] == 0;
	}
	while ((set->output.nrows = pick_groups(set)) == 0)
	{
		if (spill_queue_next(&set->rounds) == NULL)
			return NULL;
		groups_free(&set->groups);
		count_groups(set);
	}
	return &set->output;
}

static void
end_set_op(AccelNode *node)
{
	SetOpNode *set = (SetOpNode *) node;

	spill_queue_clear(&set->rounds);
	groups_free(&set->groups);
	set->has_started = set->complete = false;
}

static void
rescan_set_op(AccelNode *node)
{
	SetOpNode *set = (SetOpNode *) node;

	set->next_group = 0;
	set->ncopies_made = 0;
	if (set->complete && !input_changed(&set->inputs[0]) &&
		!input_changed(&set->inputs[1]))
		return;
	end_set_op(node);
	input_rescan(&set->inputs[0]);
	input_rescan(&set->inputs[1]);
}

static void
drain_both_inputs(AccelNode *node)
{
	input_pass_demand(&((SetOpNode *) node)->inputs[0], true);
	input_pass_demand(&((SetOpNode *) node)->inputs[1], true);
}

static void
explain_set_op(AccelNode *node, List *deparse_context, ExplainState *es)
{
	const SetOpSpec *spec = set_op_spec(node->spec);

	ExplainPropertyText("Command",
						psprintf("%s%s", spec->intersects ? "Intersect" : "Except",
								 spec->keeps_duplicates ? " All" : ""),
						es);
}

const NodeMethods set_op_methods = {
	.name = "AccelSetOp",
	.size = sizeof(SetOpNode),
	.begin = begin_set_op,
	.next = next_set_rows,
	.rescan = rescan_set_op,
	.end = end_set_op,
	.explain = explain_set_op,
	.pass_demand = drain_both_inputs,
};
