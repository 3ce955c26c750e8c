/*
 * probe.c
 *	  From a probe batch to the rows that the join returns.
 *
 * A lookup gives each probe row a run of build rows.  The runs are expanded to
 * a batch of pairs at a time, so memory does not grow with the fan-out, and the
 * probe can stop in the middle of a run.  Rows come out in probe order.
 *
 * If every key is unique and there is no filter, the lookup's result is the list of
 * pairs already.  Otherwise each slice of pairs goes through the join filter.  Unless
 * the join is drained that is speculative, and the pairs of a slice that gives up are
 * taken again one at a time.  Outer joins note which rows of either side have found a
 * match.
 */
#include "postgres.h"

#include "exec/join/join.h"
#include "kernel/gather.h"
#include "kernel/select.h"

void
probe_init(HashJoinNode *join)
{
	Size length = join->node.pool->batch_size + KERNEL_PADDING;

	join->probe.runs = palloc(sizeof(Run) * length * join->probe.max_runs);
	join->probe.found = palloc(sizeof(RowId) * length);
	join->probe.states = palloc(length);
}

/* Whether each probe row makes one pair at most, and the pair stands. */
static bool
is_one_to_one(HashJoinNode *join)
{
	return join->spec->returns_pairs && join->table->starts == NULL &&
		   join->filter == NULL && join->match_file == NULL;
}

static bool
returns_only_probe_rows(HashJoinNode *join)
{
	return !join->spec->returns_pairs && probe_side(join)->rows != SIDE_NO_ROWS;
}

/*
 * With no filter, all build rows of a key are matched together, and only once.  The
 * runs that did that are left if the join returns its matches.
 */
static void
mark_runs(HashJoinNode *join)
{
	Probe *probe = &join->probe;
	bool *matched = join->table->matched;
	int nleft = 0;

	for (int i = 0; i < probe->nruns; i++)
	{
		Run run = probe->runs[i];

		if (matched[run.first])
			continue;
		memset(matched + run.first, true, run.length);
		probe->runs[nleft] = run;
		nleft += join->spec->returns_match;
	}
	probe->nruns = nleft;
}

void
probe_start(HashJoinNode *join, Batch *batch)
{
	Probe *probe = &join->probe;

	pairs_forget_probe_batch(join);
	probe->batch = batch;
	probe->cursor = (RunCursor){0};
	probe->ncareful = probe->next_row = 0;
	probe->fans_out = false;
	probe->order = NULL;
	table_look_up(join->table,
				  columns_fetch(&probe_side(join)->columns, batch, join->keys->nkeys,
								first_rows(batch->nrows)),
				  batch->nrows, probe->found);

	if (probe_side(join)->rows != SIDE_NO_ROWS)
		load_match_states(join);
	if (returns_only_probe_rows(join))
		start_semi_join(join);
	else if (!is_one_to_one(join))
	{
		find_runs(join);
		if (!join->spec->returns_pairs && join->filter == NULL)
			mark_runs(join);
	}
}

/* Workers share the flags, so write only those that change. */
static void
mark_build_rows(HashJoinNode *join, Rows pairs)
{
	bool *matched = join->table->matched;
	const RowId *build = join->pairs.list.build.ids;

	for (int i = 0; matched != NULL && i < pairs.count; i++)
	{
		RowId row = build[row_at(pairs, i)];

		if (row != NO_ROW && (join->table->area == NULL || !matched[row]))
			matched[row] = true;
	}
}

static bool
pair_one_to_one(HashJoinNode *join)
{
	Probe *probe = &join->probe;
	int nrows = probe->batch->nrows;
	RowId *ids = pair_ids(join, PROBE_SIDE);
	int npairs = nrows;

	probe->next_row = nrows;
	if (!keeps_unmatched_probe_rows(join) && !all_keys_found(probe->found, nrows))
		npairs = pairs_from_keys(probe->found, nrows, ids, probe->found);
	set_pairs(join, (Rows){npairs < nrows ? ids : NULL, npairs},
			  (Rows){probe->found, npairs});
	join->pairs.some_unmatched = keeps_unmatched_probe_rows(join);
	mark_build_rows(join, first_rows(npairs));
	return npairs > 0;
}

/* Keep the pairs that passed, and a null-extended one for a row that ends without. */
static bool
keep_outer_pairs(HashJoinNode *join, Rows passed)
{
	RowId *probe = pair_ids(join, PROBE_SIDE);
	RowId *build = pair_ids(join, BUILD_SIDE);
	uint8 *states = join->probe.states;
	int npairs = join->pairs.list.batch.nrows;
	int next_run = join->probe.cursor.run;
	RowId next_row =
		next_run < join->probe.nruns ? join->probe.runs[next_run].probe : NO_ROW;
	int next_passed = 0;
	int nkept = 0;

	for (int i = 0; i < npairs; i++)
	{
		RowId row = probe[i];
		bool matches =
			next_passed < passed.count && row_at(passed, next_passed) == (RowId) i;
		bool is_last = (i + 1 < npairs ? probe[i + 1] : next_row) != row;

		next_passed += matches;
		states[row] |= matches;
		probe[nkept] = row;
		build[nkept] = matches ? build[i] : NO_ROW;
		nkept += matches | (is_last & (states[row] == UNMATCHED) & !join->more_chunks);
	}
	set_pairs(join, (Rows){probe, nkept}, (Rows){build, nkept});
	join->pairs.some_unmatched = true;
	return nkept > 0;
}

static bool
keep_pairs(HashJoinNode *join, Rows passed)
{
	RowId *probe = pair_ids(join, PROBE_SIDE);
	RowId *build = pair_ids(join, BUILD_SIDE);

	if (passed.count == join->pairs.list.batch.nrows)
		return true;
	gather_ids(probe, passed, probe);
	gather_ids(build, passed, build);
	return set_pairs(join, (Rows){probe, passed.count}, (Rows){build, passed.count});
}

/* The pairs that have a build row, come for the first time, and still matter. */
static Rows
open_pairs(HashJoinNode *join, VectorBuffer *buffer)
{
	RowId *build = pair_ids(join, BUILD_SIDE);
	Rows all = first_rows(join->pairs.list.batch.nrows);
	bool *is_closed = buffer->nulls;

	if (join->probe.order != NULL)
		translate_pairs(join, build, is_closed);
	else if (join->spec->returns_pairs && !keeps_unmatched_probe_rows(join))
		return all;
	else
		memset(is_closed, false, all.count);

	if (!join->spec->returns_pairs)
	{
		for (int i = 0; i < all.count; i++)
			is_closed[i] |= join->table->matched[build[i]];
	}
	else if (keeps_unmatched_probe_rows(join))
	{
		for (int i = 0; i < all.count; i++)
			is_closed[i] |= build[i] == NO_ROW;
	}
	return (Rows){buffer->ids, select_rows(is_closed, false, all, buffer->ids)};
}

static void
expand_runs(HashJoinNode *join, int room)
{
	RowId *probe = pair_ids(join, PROBE_SIDE);
	RowId *build = pair_ids(join, BUILD_SIDE);
	int npairs = runs_expand(join->probe.runs, join->probe.nruns, PG_UINT32_MAX,
							 &join->probe.cursor, room, probe, build);

	set_pairs(join, (Rows){probe, npairs}, (Rows){build, npairs});
}

/* Returns the pairs that are the first to match their build row. */
static Rows
mark_first_pairs(HashJoinNode *join, Rows pairs, RowId *ids)
{
	bool *matched = join->table->matched;
	int count = 0;

	Assert(join->table->area == NULL);
	for (int i = 0; i < pairs.count; i++)
	{
		RowId row = join->pairs.list.build.ids[row_at(pairs, i)];

		ids[count] = row_at(pairs, i);
		count += !matched[row];
		matched[row] = true;
	}
	return (Rows){ids, count};
}

static bool
pair_runs(HashJoinNode *join, VectorBuffer *buffer)
{
	Probe *probe = &join->probe;
	RunCursor start = probe->cursor;
	bool careful = probe->ncareful > 0;
	Rows rows;

	expand_runs(join, careful		 ? 1
					  : join->filter ? join->filter->slice_size
									 : join->node.pool->batch_size);
	join->pairs.in_runs = !keeps_unmatched_probe_rows(join) && probe->order == NULL;
	join->pairs.first_run = start;
	probe->ncareful -= careful;
	if (join->spec->returns_match && join->filter == NULL)
		return true;

	rows = open_pairs(join, buffer);
	if (join->filter != NULL &&
		!filter_pairs(join->filter, &join->pairs.list.batch, &rows,
					  !careful && !join->node.stage.drained &&
						  join->spec->returns_pairs,
					  buffer->ids))
	{
		probe->ncareful = join->pairs.list.batch.nrows;
		probe->cursor = start;
		return false;
	}
	if (join->spec->returns_match)
		return keep_pairs(join, mark_first_pairs(join, rows, buffer->ids));
	mark_build_rows(join, rows);
	if (!join->spec->returns_pairs)
		return false;
	return keeps_unmatched_probe_rows(join) ? keep_outer_pairs(join, rows)
											: keep_pairs(join, rows);
}

/* Set up the next pairs; false when the probe batch is finished. */
bool
probe_next(HashJoinNode *join)
{
	Probe *probe = &join->probe;
	bool any = false;

	if (returns_only_probe_rows(join))
	{
		while (!any && probe->next_row < probe->batch->nrows &&
			   !budget_is_spent(join->node.budget))
			any = next_probe_rows(join);
	}
	else if (is_one_to_one(join))
		any = probe->next_row == 0 && pair_one_to_one(join);
	else
	{
		VectorBuffer *buffer = buffer_borrow(join->node.pool);

		while (!any && probe->cursor.run < probe->nruns &&
			   !budget_is_spent(join->node.budget))
		{
			CHECK_FOR_INTERRUPTS();
			any = pair_runs(join, buffer);
		}
		buffer_return(join->node.pool, buffer);
	}

	if (!any)
	{
		save_match_states(join);
		probe->batch = NULL;
	}
	return any;
}

/* After probing: set up the next build rows that the join returns on their own. */
bool
next_build_rows(HashJoinNode *join)
{
	uint32 nrows = join->table->index.store->nrows;
	RowId *ids = pair_ids(join, BUILD_SIDE);
	int nfound = 0;

	while (nfound == 0 && join->next_build_row < nrows)
	{
		RowId first = join->next_build_row;
		int count = (int) Min(nrows - first, (uint32) join->node.pool->batch_size);

		CHECK_FOR_INTERRUPTS();
		nfound = select_rows(join->table->matched + first,
							 build_side(join)->rows == SIDE_MATCHED_ROWS,
							 consecutive_rows(first, count, ids), ids);
		join->next_build_row += count;
	}
	return set_pairs(join, first_rows(0), (Rows){ids, nfound});
}
