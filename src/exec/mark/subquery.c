/*
 * subquery.c
 *	  Reading the subquery of a mark join.
 *
 * The subquery stays one of the statement's subplans, which other nodes may run
 * too: copies of the same condition for other partitions, say.  So each reading
 * starts with a rescan and ends before we return, and only meanwhile does the
 * subplan hand out batches.
 *
 * Without a hash table PostgreSQL reads no further than the first match of each
 * outer row.  If later rows can raise an error we do the same: the subquery is
 * streamed past held outer rows, until one of them has needed all of it.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "exec/core/rent.h"
#include "exec/mark/mark.h"

static void
ask_for_batches(Input *input, bool wanted)
{
	ListCell *cell;

	foreach(cell, input->producers)
		((AccelNode *) lfirst(cell))->hands_batches = wanted;
}

static bool
may_be_streamed(const MarkJoinSpec *spec)
{
	return spec->reads_sparingly || spec->streams_first || spec->builds_outer;
}

void
subquery_init(MarkNode *join, List *exprs)
{
	CustomScanState *state = &join->node.css;
	MarkSide *side = subquery_side(join);
	PlanState *subplan =
		list_nth(state->ss.ps.state->es_subplanstates, join->spec->subplan_id - 1);
	int first_column = list_length(outerPlan(node_plan(&join->node))->targetlist);

	if (state->custom_ps != NIL)
	{
		input_init_over(&join->divided.input, &join->node, linitial(state->custom_ps),
						first_column, exprs);
		input_expect_copying(&join->divided.input);
	}

	/* The subplan is shown as a child, unless we can never run it. */
	if (!subquery_is_divided(join) || may_be_streamed(join->spec))
		state->custom_ps = lcons(subplan, state->custom_ps);
	input_init_over(&side->input, &join->node, subplan, first_column, exprs);
	input_expect_copying(&side->input);
	ask_for_batches(&side->input, false);
	side->type = side->input.type;
	side->columns = columns_create(join->node.pool, side->type.ncolumns);
	side->spool = node_create_spool(&join->node, side->type, join->memory_limit / 8);
}

/* The executor ends the subplan. */
void
subquery_end(MarkNode *join)
{
	CustomScanState *state = &join->node.css;

	forget_subquery(join);
	state->custom_ps =
		list_delete_ptr(state->custom_ps, subquery_side(join)->input.child);
}

static void
start_reading(MarkSide *side, bool to_the_end)
{
	input_rescan(&side->input);
	ask_for_batches(&side->input, true);
	side->input.stage.drained = to_the_end;
}

static void
stop_reading(MarkSide *side)
{
	ask_for_batches(&side->input, false);
	columns_release(&side->columns);
}

static int
read_rows(MarkSide *side)
{
	return load_columns(side, input_next(&side->input));
}

/* A NULL in a strict key rules a row out, whatever the outer row. */
static bool
any_can_match(MarkNode *join, int count)
{
	KeySet strict = *join->keys.all;
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	Rows rows;

	strict.nkeys = join->keys.nstrict;
	rows = keys_not_null(&strict, subquery_side(join)->columns.vectors, count,
						 buffer->ids);
	buffer_return(join->node.pool, buffer);
	return rows.count > 0;
}

static bool
counts_as_empty(MarkNode *join)
{
	MarkSide *side = subquery_side(join);
	int count;

	start_reading(side, false);
	do
		count = read_rows(side);
	while (count > 0 && !join->spec->reads_sparingly && !any_can_match(join, count));
	stop_reading(side);
	return count == 0;
}

/*
 * PostgreSQL evaluates no outer key for an empty subquery, so that must be known.
 * A hashed SubPlan is empty too if it has only rows that cannot match.
 */
void
reach_subquery(MarkNode *join)
{
	const MarkJoinSpec *spec = join->spec;

	if (!spec->reads_sparingly && !spec->streams_first &&
		!(spec->builds_outer && may_hold_rows(join) &&
		  ((spec->stock_call == NIL && !spec->replaces_hash_table) ||
		   join->node.stage.drained)))
		read_subquery(join);
	else if (join->keys_can_raise && counts_as_empty(join))
		join->state = SUBQUERY_EMPTY;
	else
		join->state = SUBQUERY_STREAMED;
}

static void
add_to_spool(void *spool, const Vector *columns, Rows rows)
{
	spool_add(spool, columns, rows);
}

void
spool_subquery(MarkNode *join)
{
	note_memory(join, join->table);
	patterns_visit_rows(join->table, add_to_spool, &subquery_side(join)->spool);
	patterns_free(join->table);
	join->table = NULL;
	join->state = SUBQUERY_SPOOLED;
}

/*
 * PostgreSQL's hash table ignores the limit.  Ours does too if the consumer may stop,
 * since outer rows then cannot wait, and a spilled table would cost a pass for every
 * few of them.
 */
static Size
table_limit(const MarkNode *join)
{
	return join->spec->replaces_hash_table && !join->node.stage.drained
			   ? MaxAllocHugeSize
			   : join->memory_limit;
}

void
read_subquery(MarkNode *join)
{
	MarkSide *side = subquery_side(join);
	const Vector *columns = side->columns.vectors;
	bool first_reached = join->state == SUBQUERY_UNREACHED;
	bool any = false;
	int count;

	join->table =
		patterns_create(&join->keys, BUILD_SIDE, side->type, table_limit(join));
	join->table->expected_lookups = outer_side(join)->input.expected_rows;
	join->state = SUBQUERY_INDEXED;
	side->nullable = 0;

	if (subquery_is_divided(join))
		start_divided_subquery(join);
	else
		start_reading(side, true);
	while ((count = load_columns(side, subquery_is_divided(join)
										   ? next_of_divided_subquery(join)
										   : input_next(&side->input))) > 0)
	{
		any = any || any_can_match(join, count);
		side->nullable |= nullable_columns(&join->keys, columns);
		if (join->table == NULL)
			spool_add(&side->spool, columns, first_rows(count));
		else
		{
			patterns_add(join->table, columns, count, first_rows(count));
			if (!patterns_fit(join->table, outer_side(join)->nullable))
				spool_subquery(join);
		}
	}
	stop_reading(side);

	/* Rows that have their keys already go on to the empty table. */
	if (!any && first_reached)
		join->state = SUBQUERY_EMPTY;

	/* A pass over the file for every few rows would be worse than any rent. */
	if (join->state == SUBQUERY_SPOOLED && !may_hold_rows(join) &&
		(join->spec->streams_first || (join->rent.call != NULL && first_reached)))
	{
		forget_subquery(join);
		join->rent.is_for_good = true;
		if (join->spec->streams_first)
			join->state = SUBQUERY_STREAMED;
	}
}

/*
 * A second set of held rows shows that the outer side was not so small after all.  But
 * while all rows find a match early on, PostgreSQL would not read the rest.
 */
void
stream_subquery(MarkNode *join)
{
	MarkSide *side = subquery_side(join);
	bool sparingly = join->spec->reads_sparingly;

	/* An error that PostgreSQL would meet is not to be hidden either. */
	bool to_the_end =
		join->spec->subquery_can_raise && !sparingly && !join->spec->streams_first;
	int64 pages_before = pages_visited();
	int batch_size = join->node.pool->batch_size;
	int64 nread = 0;

	start_reading(side, false);
	while (join->held.nopen > 0 || to_the_end)
	{
		int count;

		/* A match may be near, and a row that was never read before may raise. */
		side->input.stage.drained =
			sparingly ? nread + batch_size <= join->nsafe
					  : !join->spec->streams_first || nread >= batch_size;
		count = read_rows(side);
		if (count == 0)
			break;
		match_subquery_rows(join, join->held.table, side->columns.vectors, count);
		nread += count;
	}
	stop_reading(side);
	join->nsafe = Max(join->nsafe, nread);

	join->rent.paid += Max(pages_visited() - pages_before, 1 + nread / batch_size);

	if (join->rent.is_for_good)
		return;
	if (join->held.nopen > 0 ||
		(!sparingly && !(join->spec->streams_first && keeps_renting(join, 0))))
		join->state = SUBQUERY_WANTED;
}

void
forget_subquery(MarkNode *join)
{
	if (join->table != NULL)
		patterns_free(join->table);
	join->table = NULL;
	spool_clear(&subquery_side(join)->spool);
	join->state = SUBQUERY_UNREACHED;
	join->nsafe = join->nmarked = join->rent.nmarked_before_run = join->rent.paid = 0;
	join->rent.is_for_good = false;
}
