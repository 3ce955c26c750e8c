/*
 * match.c
 *	  From lookups to marks, and the join filter.
 *
 * A search of the table (patterns.c) finds, for each row that is sought, a run of
 * stored rows that equal it, or that might.  A mark starts as false and only rises, to
 * unknown or to true, so the runs can be visited in any order.
 *
 * If the subquery is stored, the row that is sought gets the mark.  With a join filter
 * it does so only once a pair of its run has passed; see core/pair_filter.c.  If outer
 * rows are stored, which needs a join without a filter, all rows of the run get the
 * mark, and a flag spares the run a second visit.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "exec/mark/mark.h"

static Vector
fetch_pair_column(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	MarkFilter *filter = (MarkFilter *) batch;
	int nouter = filter->ncolumns[PROBE_SIDE];
	int side = column < nouter ? PROBE_SIDE : BUILD_SIDE;
	BufferPool *pool = filter->conditions->context.pool;
	VectorBuffer *list = buffer_borrow(pool);
	Vector vector;

	rows = rows_within(side == PROBE_SIDE ? filter->pairs.probe : filter->pairs.build,
					   rows, list->ids);
	if (side == PROBE_SIDE)
		vector = vector_gather(filter->outer[column], rows, out);
	else
		vector = store_fetch(filter->store,
							 filter->store->ncolumns - filter->ncolumns[BUILD_SIDE] +
								 column - nouter,
							 0, rows, out);
	buffer_return(pool, list);
	return vector;
}

void
mark_filter_init(MarkNode *join, List *conjuncts)
{
	MarkFilter *filter = &join->filter;

	if (conjuncts == NIL)
		return;
	filter->pairs.batch.fetch = fetch_pair_column;
	filter->runs = palloc(sizeof(Run) * join->node.pool->batch_size);
	filter->conditions = pair_filter_create(&join->node);
	pair_filter_compile(filter->conditions, conjuncts);
}

static void
mark_if_filter_passes(void *context, const PatternIndex *index, Rows rows,
					  const RowId *found, Mark mark)
{
	MarkNode *join = context;
	MatchSearch search = {join->filter.conditions, &join->filter.pairs, join->marks,
						  mark};
	int nruns = 0;

	for (int i = 0; i < rows.count; i++)
	{
		if (found[i] != NO_ROW)
			join->filter.runs[nruns++] =
				(Run){row_at(rows, i), run_start(index, found[i]),
					  run_end(index, found[i]) - run_start(index, found[i])};
	}
	join->filter.store = index->store;
	find_first_matches(&search, join->filter.runs, nruns, true);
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
					join->filter.conditions ? mark_if_filter_passes : mark_if_found,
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

void
note_memory(MarkNode *join, const PatternTable *table)
{
	node_note_memory(&join->node, MemoryContextMemAllocated(table->memory, true) +
									  join->held.marks_size +
									  spool_memory(&join->held.rows) +
									  spool_memory(&outer_side(join)->spool) +
									  spool_memory(&subquery_side(join)->spool));
}
