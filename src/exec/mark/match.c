/*
 * match.c
 *	  From lookups to marks, and the join filter.
 *
 * An outer row needs only one pair that passes the filter.  Its run of stored
 * rows is therefore tried a few pairs at a time, and one at a time if the filter
 * can raise an error: PostgreSQL stops at the first match too.
 *
 * Outer rows are only stored if there is no filter.  A run is then marked whole,
 * and only once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "exec/mark/mark.h"
#include "vector/memory.h"

static Vector
fetch_pair_column(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	MarkFilter *filter = (MarkFilter *) batch;
	int nouter = filter->ncolumns[PROBE_SIDE];
	int side = column < nouter ? PROBE_SIDE : BUILD_SIDE;
	VectorBuffer *list = buffer_borrow(filter->context.pool);
	Vector vector;

	rows = rows_within((Rows){filter->pair_rows[side], batch->nrows}, rows, list->ids);
	if (side == PROBE_SIDE)
		vector = vector_gather(filter->outer[column], rows, out);
	else
		vector = store_fetch(filter->store,
							 filter->store->ncolumns - filter->ncolumns[BUILD_SIDE] +
								 column - nouter,
							 0, rows, out);
	buffer_return(filter->context.pool, list);
	return vector;
}

void
mark_filter_init(MarkNode *join, List *conjuncts)
{
	MarkFilter *filter = &join->filter;
	BufferPool *pool = join->node.pool;
	ListCell *cell;

	if (conjuncts == NIL)
		return;
	filter->pairs.fetch = fetch_pair_column;
	filter->context = (VecContext){&join->node.css.ss.ps, pool,
								   create_context("join_accel filter values")};
	filter->can_raise = expr_can_raise((Node *) conjuncts);
	filter->slice_size = Min(FIRST_SLICE_SIZE, pool->batch_size);
	filter->runs = palloc(sizeof(Run) * pool->batch_size);
	foreach(cell, conjuncts)
		filter->conjuncts =
			lappend(filter->conjuncts, vexpr_compile(lfirst(cell), &filter->context));
}

/* Take the next pairs off the last runs; returns the first run that it touched. */
static int
take_pairs(MarkFilter *filter, int nruns, RowId *outer, RowId *stored)
{
	int ntouched = Min(nruns, filter->slice_size);
	uint32 quota = filter->can_raise ? 1 : filter->slice_size / ntouched;
	int npairs = 0;

	for (int i = nruns - ntouched; i < nruns; i++)
	{
		Run *run = &filter->runs[i];
		uint32 count = Min(quota, run->length);

		run->length -= count;
		for (; count > 0; count--, npairs++)
		{
			outer[npairs] = run->probe;
			stored[npairs] = run->first++;
		}
	}
	filter->pairs.nrows = npairs;
	return nruns - ntouched;
}

static Rows
filter_current_pairs(MarkNode *join, RowId *kept)
{
	MarkFilter *filter = &join->filter;
	Rows rows = first_rows(filter->pairs.nrows);
	ListCell *cell;

	foreach(cell, filter->conjuncts)
	{
		if (rows.count > 0)
			rows = (Rows){kept, vexpr_select(lfirst(cell), &filter->pairs, rows, kept)};
	}
	join->node.counters[COUNT_PAIRS_REMOVED] += filter->pairs.nrows - rows.count;
	filter->slice_size = adapt_slice(filter->slice_size, &filter->context);
	MemoryContextReset(filter->context.values);
	return rows;
}

static void
mark_filtered_runs(MarkNode *join, int nruns, Mark mark)
{
	MarkFilter *filter = &join->filter;
	VectorBuffer *pairs = buffer_borrow(join->node.pool);
	VectorBuffer *kept = buffer_borrow(join->node.pool);
	RowId *outer = pairs->ids;
	RowId *stored = (RowId *) pairs->cells;

	filter->pair_rows[PROBE_SIDE] = outer;
	filter->pair_rows[BUILD_SIDE] = stored;
	while (nruns > 0)
	{
		int nleft = take_pairs(filter, nruns, outer, stored);
		Rows passed = filter_current_pairs(join, kept->ids);

		for (int i = 0; i < passed.count; i++)
			join->marks[outer[row_at(passed, i)]] = mark;
		for (int i = nleft; i < nruns; i++)
		{
			Run run = filter->runs[i];

			filter->runs[nleft] = run;
			nleft += run.length > 0 && join->marks[run.probe] < mark;
		}
		nruns = nleft;
		CHECK_FOR_INTERRUPTS();
	}
	buffer_return(join->node.pool, kept);
	buffer_return(join->node.pool, pairs);
}

static void
mark_if_filter_passes(void *context, const PatternIndex *index, Rows rows,
					  const RowId *found, Mark mark)
{
	MarkNode *join = context;
	int nruns = 0;

	for (int i = 0; i < rows.count; i++)
	{
		if (found[i] != NO_ROW && join->marks[row_at(rows, i)] < mark)
			join->filter.runs[nruns++] =
				(Run){row_at(rows, i), run_start(index, found[i]),
					  run_end(index, found[i]) - run_start(index, found[i])};
	}
	join->filter.store = index->store;
	mark_filtered_runs(join, nruns, mark);
}

static void
mark_if_found(void *context, const PatternIndex *index, Rows rows, const RowId *found,
			  Mark mark)
{
	raise_marks(found, rows, mark, ((MarkNode *) context)->marks);
}

void
match_outer_rows(MarkNode *join, PatternTable *table, const Vector *columns, int count)
{
	join->filter.outer = columns + join->keys.all->nkeys;
	patterns_search(table, columns, count, join->marks,
					join->filter.conjuncts ? mark_if_filter_passes : mark_if_found,
					join);
}

static void
mark_stored_runs(void *context, const PatternIndex *index, Rows rows,
				 const RowId *found, Mark mark)
{
	const RowStore *store = index->store;
	const int32 *numbers = (const int32 *) store->columns[store->ncolumns - 1].cells;

	for (int i = 0; i < rows.count; i++)
	{
		RowId first = found[i] == NO_ROW ? NO_ROW : run_start(index, found[i]);

		if (first == NO_ROW || index->marked[first])
			continue;
		index->marked[first] = true;
		for (RowId row = first; row < run_end(index, found[i]); row++)
		{
			CHECK_FOR_INTERRUPTS();
			raise_held_mark(context, numbers[row], mark);
		}
	}
}

void
match_subquery_rows(MarkNode *join, PatternTable *table, const Vector *columns,
					int count)
{
	patterns_search(table, columns, count, NULL, mark_stored_runs, &join->held);
}
