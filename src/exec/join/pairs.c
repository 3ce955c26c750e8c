/*
 * pairs.c
 *	  The columns of a join's pairs.
 *
 * A pair is two row numbers, and a column is gathered only when someone fetches
 * it.  When pairs repeat probe rows, a probe column is read from below once and
 * spread from there; long runs are copied whole.
 */
#include "postgres.h"

#include "exec/join/join.h"

/* The average length from which copying runs beats gathering rows. */
#define MIN_COPIED_RUN 12

static bool
wants_whole_runs(HashJoinNode *join, Rows rows)
{
	int nruns = join->probe.cursor.run - join->pairs.first_run.run + 1;

	return join->pairs.in_runs && rows.ids == NULL &&
		   rows.count >= MIN_COPIED_RUN * nruns;
}

static Vector
fetch_probe_column(HashJoinNode *join, PairColumn *column, int number, Rows rows,
				   VectorBuffer *out, RowId *ids)
{
	Probe *probe = &join->probe;

	if (!probe->fans_out)
		return batch_fetch(probe->batch, number,
						   rows_within(join->pairs.list.probe, rows, ids), out);

	if (column->spread.cells == NULL)
		column->spread =
			batch_fetch(probe->batch, number, first_rows(probe->batch->nrows),
						buffer_hold(join->node.pool, &column->buffer));
	if (column->spread.nulls != NULL || !wants_whole_runs(join, rows))
		return vector_gather(column->spread,
							 rows_within(join->pairs.list.probe, rows, ids), out);
	runs_repeat(probe->runs, join->pairs.first_run, rows.count, column->spread.cells,
				out->cells);
	return (Vector){out->cells, NULL};
}

static Vector
fetch_build_column(HashJoinNode *join, int number, Rows rows, VectorBuffer *out,
				   RowId *ids)
{
	const RowStore *store = join->table->index.store;
	const StoredColumn *column = &store->columns[number];
	const RowId *build = join->pairs.list.build.ids;
	bool had_nulls;

	if (wants_whole_runs(join, rows) && column->nulls == NULL && store->base == NULL)
	{
		runs_copy(join->probe.runs, join->pairs.first_run, rows.count, column->cells,
				  column->width, out->cells);
		return (Vector){out->cells, NULL};
	}
	if (!join->pairs.some_unmatched)
		return store_fetch(store, number, 0,
						   rows_within(join->pairs.list.build, rows, ids), out);
	if (store->nrows == 0)
		return vector_of_nulls(rows.count, out);

	/* Read any row for an unmatched pair, and then make it null. */
	for (int i = 0; i < rows.count; i++)
		ids[i] = Min(build[row_at(rows, i)], store->nrows - 1);
	had_nulls =
		store_fetch(store, number, 0, (Rows){ids, rows.count}, out).nulls != NULL;
	for (int i = 0; i < rows.count; i++)
		out->nulls[i] =
			(had_nulls && out->nulls[i]) | (build[row_at(rows, i)] == NO_ROW);
	return (Vector){out->cells, out->nulls};
}

static Vector
fetch_pair_column(Batch *batch, int number, Rows rows, VectorBuffer *out)
{
	HashJoinNode *join = join_of_pairs(batch);
	PairColumn *column = &join->columns[number];
	int side = column->side;
	int source = column->column;
	VectorBuffer *list;
	Vector vector;

	if (column->lifted != NULL)
		return fetch_lifted(join, column, rows, out);
	if ((side == join->build ? join->pairs.list.build : join->pairs.list.probe).count ==
		0)
	{
		if (join->sides[1 - side].rows != SIDE_MATCHED_ROWS || column->key < 0)
			return vector_of_nulls(rows.count, out);

		/* A semi join keeps no match: the key that it equalled stands in. */
		side = 1 - side;
		source = column->key;
	}

	list = buffer_borrow(join->node.pool);
	vector = side == join->build
				 ? fetch_build_column(join, source, rows, out, list->ids)
				 : fetch_probe_column(join, column, source, rows, out, list->ids);
	buffer_return(join->node.pool, list);
	return vector;
}

/* A build column's codes are the numbers of the build rows, and one more for no row. */
static Codes
fetch_pair_codes(Batch *batch, int number, Rows rows, VectorBuffer *out)
{
	HashJoinNode *join = join_of_pairs(batch);
	PairColumn *column = &join->columns[number];
	Rows build = join->pairs.list.build;
	uint32 nrows;

	if (column->lifted != NULL ||
		(column->side == join->build ? build : join->pairs.list.probe).count == 0)
		return (Codes){0};
	if (column->side != join->build)
		return batch_forward_codes(join->node.pool, join->probe.batch, column->column,
								   join->pairs.list.probe, rows, out);

	nrows = join->table->index.store->nrows;
	if (join->table->dictionary == 0)
		join->table->dictionary = new_dictionary_id();
	for (int i = 0; i < rows.count; i++)
		out->cells[i] = Min(row_at(build, row_at(rows, i)), nrows);
	return (Codes){join->table->dictionary, nrows + 1,
				   rows.count > 0 ? out->cells : NULL,
				   !join->table->index.store->has_long_values};
}

RowId *
pair_ids(HashJoinNode *join, int side)
{
	return buffer_hold(join->node.pool, &join->pairs.buffers[side])->ids;
}

/* A side whose list has no rows is all NULLs. */
bool
set_pairs(HashJoinNode *join, Rows probe, Rows build)
{
	Pairs *pairs = &join->pairs;

	pairs->list.probe = probe;
	pairs->list.build = build;
	pairs->list.batch.nrows = Max(probe.count, build.count);
	pairs->some_unmatched = pairs->in_runs = false;
	return pairs->list.batch.nrows > 0;
}

void
pairs_init(HashJoinNode *join)
{
	join->pairs.list.batch = (Batch){0, fetch_pair_column, fetch_pair_codes};
}

void
pairs_forget_probe_batch(HashJoinNode *join)
{
	for (int i = 0; i < join->ncolumns; i++)
		join->columns[i].spread.cells = NULL;
	filter_forget_side(join, 1 - join->build);
}

void
pairs_release(HashJoinNode *join)
{
	for (int i = 0; i < join->ncolumns; i++)
		buffer_let_go(join->node.pool, &join->columns[i].buffer);
	for (int side = 0; side < 2; side++)
	{
		buffer_let_go(join->node.pool, &join->pairs.buffers[side]);
		columns_release(&join->sides[side].columns);
	}
}
