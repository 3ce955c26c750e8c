/*
 * node.c
 *	  AccelHashJoin: its methods, and the phases of a round.
 *
 * The join is a state machine that resumes each time it is asked for a batch:
 *
 *	JOIN_STARTING		 Build the table, after a peek at the sides if stock would take
 * one.  JOIN_PROBING Return the pairs of one probe batch after another.
 *	JOIN_FINISHING		 Return the build rows that come on their own, if any do.
 *	JOIN_BETWEEN_ROUNDS	 Go on to the next spilled round or bucket group, or end.
 *
 * A table that holds the whole build side serves the next scan too, unless a parameter
 * that it depends on has changed.  join.h gives an overview of the other files.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "exec/core/demand.h"
#include "exec/join/join.h"
#include "expr/make_expr.h"
#include "vector/memory.h"

/* Stock stops at a row's first null key, so a later one must not raise. */
static List *
guarded_keys(List *keys, List *null_safe)
{
	List *guarded = NIL;
	List *guards = NIL;
	ListCell *cell;

	foreach(cell, keys)
	{
		Expr *key = lfirst(cell);
		Expr *guard = is_not_null(key);

		if (guards != NIL && expr_can_raise((Node *) key))
			key = expr_if(make_ands_explicit(list_copy(guards)), key);
		guarded = lappend(guarded, key);
		if (!list_member_int(null_safe, foreach_current_index(cell)))
			guards = lappend(guards, guard);
	}
	return guarded;
}

/* The key that is just this column of the scan tuple, or -1. */
static int
key_number(List *keys, int column)
{
	ListCell *cell;

	foreach(cell, keys)
	{
		Expr *key = without_relabeling(lfirst(cell));

		if (IsA(key, Var) && ((Var *) key)->varattno == column + 1)
			return foreach_current_index(cell);
	}
	return -1;
}

static bool
is_colocated(const HashJoinNode *join)
{
	return join->node.spec->bucket_groups > 0;
}

static void
rewind_join(HashJoinNode *join)
{
	join->probe.batch = NULL;
	join->phase = is_colocated(join) ? JOIN_BETWEEN_ROUNDS : JOIN_STARTING;
}

static void
begin_join(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;
	const HashJoinSpec *spec = join->spec = hash_join_spec(node->spec);
	Plan *plan = node->css.ss.ps.plan;
	Bitmapset *filtered = columns_read((Node *) spec->on.filter);
	Bitmapset *returned =
		columns_read((Node *) list_make2(plan->targetlist, plan->qual));

	join->columns =
		palloc0(sizeof(PairColumn) * list_length(node_plan(node)->custom_scan_tlist));
	for (int number = 0; number < 2; number++)
	{
		JoinSide *side = &join->sides[number];
		List *exprs = guarded_keys(spec->on.keys[number], spec->on.null_safe);
		bool is_returned = spec->returns_pairs || spec->returns_match ||
						   spec->side_rows[number] != SIDE_NO_ROWS;
		int end =
			join->ncolumns + list_length(node_child(node, number)->plan->targetlist);

		for (; join->ncolumns < end; join->ncolumns++)
		{
			join->columns[join->ncolumns].side = number;
			join->columns[join->ncolumns].key =
				key_number(spec->on.keys[number], join->ncolumns);
			if (bms_is_member(join->ncolumns, filtered) ||
				(is_returned && bms_is_member(join->ncolumns, returned)))
				join->columns[join->ncolumns].column =
					input_column_for(&exprs, scan_tuple_var(node, join->ncolumns));
		}
		input_init(&side->input, node, number, exprs);
		side->rows = spec->side_rows[number];
		side->reading = plan_reading(plan, number);
		join->rounds.needs_alone[number] = side->rows == SIDE_UNMATCHED_ROWS;
		side->columns = columns_create(node->pool, list_length(exprs));
	}

	input_expect_copying(&join->sides[BUILD_SIDE].input);
	join->keys =
		keys_create(spec->on.operators, spec->on.collations, spec->on.keys[PROBE_SIDE],
					spec->on.keys[BUILD_SIDE], node->pool);
	for (int i = 0; i < join->keys->nkeys; i++)
		join->keys->keys[i].is_null_safe = list_member_int(spec->on.null_safe, i);
	join->memory_limit = get_hash_memory_limit();
	join->build = BUILD_SIDE;

	if (node->spec->batch_price > 0)
		loop_init(join);
	pairs_init(join);
	filter_init(join);
	search_init(join);
	offer_runtime_filters(join);
	rewind_join(join);
}

static void
end_join(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;

	withdraw_runtime_filters(join);
	drop_rounds(join);
	join->spilled = join->in_shared_table = join->awaits_shared_table = false;
	if (join->loop != NULL)
		loop_end(join);
}

static bool
shares_build(const HashJoinNode *join)
{
	return join->spec->shares_build && join->node.shared != NULL;
}

static bool
has_row_that_can_match(HashJoinNode *join, Batch *batch)
{
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	const Vector *keys = columns_fetch(&probe_side(join)->columns, batch,
									   join->keys->nkeys, first_rows(batch->nrows));
	Rows rows = keys_not_null(join->keys, keys, batch->nrows, buffer->ids);

	buffer_return(join->node.pool, buffer);
	return rows.count > 0;
}

/* What a look at the first rows says about building the table. */
typedef enum TableNeed
{
	TABLE_NEEDED,
	TABLE_NOT_YET_NEEDED,
	TABLE_NOT_NEEDED,
} TableNeed;

/*
 * Stock does not run one side if the other is empty, see plan/join/join.c.  To its hash
 * table and to its merge join, rows with a NULL in a key do not count.
 */
static TableNeed
peek_at_sides(HashJoinNode *join)
{
	const HashJoinSpec *spec = join->spec;
	Input *probe = &probe_side(join)->input;
	Batch *batch;

	if (spec->peeks == PEEK_NEITHER ||
		(spec->peeks == PEEK_BOTH_SIDES && !input_peek(&build_side(join)->input)))
		return TABLE_NEEDED;
	if (spec->peeks == PEEK_PROBE_ROW)
		return input_peek(probe) ? TABLE_NEEDED : TABLE_NOT_NEEDED;
	while ((batch = input_next(probe)) != NULL)
	{
		bool can_match = has_row_that_can_match(join, batch);

		if (can_match || keeps_unmatched_probe_rows(join))
		{
			input_unread(probe, batch);
			return can_match || spec->peeks == PEEK_BOTH_SIDES ? TABLE_NEEDED
															   : TABLE_NOT_YET_NEEDED;
		}
	}
	return TABLE_NOT_NEEDED;
}

static void
build_table_if_needed(HashJoinNode *join)
{
	TableNeed need = peek_at_sides(join);

	join->table_is_stand_in = need == TABLE_NOT_YET_NEEDED;
	if (need == TABLE_NOT_YET_NEEDED)
		build_empty_table(join);
	if (need != TABLE_NEEDED)
		return;
	input_drain(&build_side(join)->input);
	build_table(join);
}

/* A peek is all that the probe side gets if the table then turns out empty. */
static bool
drains_probe_side(HashJoinNode *join)
{
	bool has_rows = join->table != NULL && join->table->index.store->nrows > 0 &&
					!join->spec->ends_when_matched;

	return is_drained_below(has_rows ? READS_AS_ASKED : join->sides[PROBE_SIDE].reading,
							join->node.stage.drained);
}

static bool
builds_outer_rows_of_loop(const HashJoinNode *join)
{
	return join->loop != NULL && join->spec->outer_side == BUILD_SIDE;
}

/* Whether that is certain before the join has begun. */
static bool
drains_build_side(HashJoinNode *join)
{
	return is_drained_below(join->sides[BUILD_SIDE].reading, join->node.stage.drained);
}

/* Of the workers that probe one table, the last returns its rows. */
static JoinPhase
end_probing(HashJoinNode *join)
{
	bool is_last = !join->in_shared_table || leave_shared_table(join);

	return is_last && build_side(join)->rows != SIDE_NO_ROWS &&
				   !join->spec->returns_match
			   ? JOIN_FINISHING
			   : JOIN_BETWEEN_ROUNDS;
}

/* Rows with a NULL in a key are stored only if the join returns them unmatched. */
static bool
table_can_match(HashJoinNode *join)
{
	const RowStore *store = join->table->index.store;

	for (RowId row = 0; row < store->nrows; row++)
	{
		bool has_null = false;

		for (int i = 0; i < join->keys->nkeys; i++)
			has_null |= !join->keys->keys[i].is_null_safe &&
						store->columns[i].nulls != NULL && store->columns[i].nulls[row];
		if (!has_null)
			return true;
	}
	return false;
}

static JoinPhase
first_phase(HashJoinNode *join)
{
	join->next_build_row = join->nmatched = 0;
	if (join->table == NULL)
		return JOIN_BETWEEN_ROUNDS;
	if (keeps_unmatched_probe_rows(join))
		return JOIN_PROBING;
	if (join->table->index.store->nrows == 0)
		return JOIN_BETWEEN_ROUNDS;
	return join->rounds.current == NULL && !table_can_match(join) ? end_probing(join)
																  : JOIN_PROBING;
}

static JoinPhase
start_join(HashJoinNode *join)
{
	if (join->probe.runs == NULL)
		probe_init(join);

	if (shares_build(join))
		build_shared_table(join);
	else if (join->table == NULL)
		build_table_if_needed(join);
	if (drains_probe_side(join))
		input_drain(&probe_side(join)->input);
	return first_phase(join);
}

static bool
all_rows_are_matched(HashJoinNode *join)
{
	const JoinTable *table = join->table;

	if (!join->spec->ends_when_matched || join->spilled || join->table_is_stand_in)
		return false;
	while (join->nmatched < table->index.store->nrows && table->matched[join->nmatched])
		join->nmatched++;
	return join->nmatched == table->index.store->nrows;
}

static JoinPhase
start_next_probe_batch(HashJoinNode *join)
{
	Batch *batch =
		all_rows_are_matched(join) ? NULL : side_next(join, probe_side(join));

	if (batch == NULL)
		return end_probing(join);
	if (join->table_is_stand_in && has_row_that_can_match(join, batch))
	{
		input_unread(&probe_side(join)->input, batch);
		drop_table(join);
		return JOIN_STARTING;
	}
	probe_start(join, batch);
	return JOIN_PROBING;
}

static bool
start_next_bucket_group(HashJoinNode *join)
{
	BucketGroup group;

	end_join(&join->node);
	while (next_bucket_group(&join->node, &group))
	{
		input_select_buckets(&probe_side(join)->input, group);
		input_select_buckets(&build_side(join)->input, group);
		if (build_side(join)->rows == SIDE_UNMATCHED_ROWS ||
			!input_is_pruned(&probe_side(join)->input))
			return true;
	}
	return false;
}

static Batch *
next_join_batch(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;

	while (!budget_is_spent(node->budget))
	{
		CHECK_FOR_INTERRUPTS();
		switch (join->phase)
		{
			case JOIN_STARTING:
				join->phase = start_join(join);
				break;
			case JOIN_PROBING:
				if (join->probe.batch != NULL && probe_next(join))
					return &join->pairs.list.batch;
				join->phase = start_next_probe_batch(join);
				break;
			case JOIN_FINISHING:
				if (next_build_rows(join))
					return &join->pairs.list.batch;
				join->phase = JOIN_BETWEEN_ROUNDS;
				break;
			case JOIN_BETWEEN_ROUNDS:
				if (join->spilled && start_next_round(join))
					join->phase = first_phase(join);
				else if (is_colocated(join) && start_next_bucket_group(join))
					join->phase = JOIN_STARTING;
				else
				{
					pairs_release(join);
					return NULL;
				}
				break;
		}
	}
	return NULL;
}

static void
rescan_join(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;
	Input *build = &join->sides[BUILD_SIDE].input;
	Input *probe = &join->sides[PROBE_SIDE].input;

	if (join->table == NULL || join->spilled || join->spec->shares_build ||
		is_colocated(join) || builds_outer_rows_of_loop(join) || input_changed(build))
	{
		end_join(node);
		input_rescan(build);
		if (build->stage.drained && !drains_build_side(join))
			input_pass_demand(build, false);
	}
	else if (join->table->matched != NULL)
		array_clear(join->table->matched, join->table->index.store->nrows);

	/* The last table may have drained the probe side, where the next will not. */
	if (probe->stage.drained && !drains_probe_side(join))
		input_pass_demand(probe, false);

	/* The operands of the search may read a parameter. */
	if (node->css.ss.ps.chgParam != NULL)
		search_forget_table(join);
	filter_rescan(join);
	input_rescan(probe);
	if (join->loop != NULL)
		loop_rescan(join);
	rewind_join(join);
}

/* A broadcast table serves every group, unless it did not fit in memory. */
static void
select_join_buckets(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;

	rewind_join(join);
	if (is_colocated(join))
		return;
	if (join->spilled)
	{
		end_join(node);
		input_rescan(&join->sides[BUILD_SIDE].input);
	}
	input_select_buckets(&join->sides[PROBE_SIDE].input, node->selection);
}

static void
leave_shared_join(AccelNode *node)
{
	if (hash_join_spec(node->spec)->shares_build)
	{
		end_join(node);
		((HashJoinNode *) node)->phase = JOIN_BETWEEN_ROUNDS;
	}
}

static void
pass_join_demand(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;

	input_pass_demand(&join->sides[PROBE_SIDE].input, drains_probe_side(join));
	input_pass_demand(&join->sides[BUILD_SIDE].input, drains_build_side(join));
}

/* Dropping probe rows must not turn build rows unmatched. */
static bool
push_filter_through(AccelNode *node, int number, const RuntimeFilter *filter)
{
	HashJoinNode *join = (HashJoinNode *) node;
	PairColumn *column = &join->columns[number];

	return column->side == PROBE_SIDE && join->sides[BUILD_SIDE].rows == SIDE_NO_ROWS &&
		   input_push_filter(&join->sides[PROBE_SIDE].input, column->column, filter);
}

const NodeMethods hash_join_methods = {
	.name = "AccelHashJoin",
	.size = sizeof(HashJoinNode),
	.next = next_join_batch,
	.rescan = rescan_join,
	.next_stock_row = next_row_of_loop,
	.begin = begin_join,
	.end = end_join,
	.explain = explain_join,
	.pass_demand = pass_join_demand,
	.push_filter = push_filter_through,
	.select_buckets = select_join_buckets,
	.shared_size = shared_join_size,
	.shared_start = shared_join_start,
	.shared_restart = shared_join_restart,
	.shared_leave = leave_shared_join,
};
