/*
 * pair_filter.c
 *	  A join filter over pairs of rows, and the search for a first pair that passes it.
 *
 * A lookup gives each probe row a run of build rows with equal keys.  The join's other
 * conditions are evaluated over a slice of such pairs at a time, and each conjunct sees
 * only the pairs that passed the ones before.
 *
 * A semi, anti or mark join needs only one pair of a run to pass, and PostgreSQL looks
 * no further.  To try one pair at a time would lose the batch, and to try all would
 * waste work.  So we take one pair from every run, then two from those still unmatched,
 * then four, which at most doubles the pairs seen.
 *
 * From the second pass on, a pair may lie beyond its run's first match, and must then
 * not raise an error.  Those passes are speculative.  If one gives up, we go back to
 * one pair a run, which are just the pairs that PostgreSQL would try.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "exec/core/pair_filter.h"
#include "kernel/gather.h"
#include "vector/memory.h"

PairFilter *
pair_filter_create(AccelNode *join)
{
	PairFilter *filter = palloc(sizeof(PairFilter));

	*filter = (PairFilter){
		.context = {&join->css.ss.ps, join->pool, create_context("join_accel filter")},
		.join = join,
		.can_raise = expr_can_raise((Node *) spec_join_condition(join->spec)->filter),
		.slice_size = Min(FIRST_SLICE_SIZE, join->pool->batch_size)};
	return filter;
}

void
pair_filter_compile(PairFilter *filter, List *conjuncts)
{
	ListCell *cell;

	filter->conjuncts = palloc(sizeof(VecExpr *) * list_length(conjuncts));
	filter->nreached = palloc(sizeof(int) * list_length(conjuncts));
	foreach(cell, conjuncts)
		filter->conjuncts[filter->nconjuncts++] =
			vexpr_compile(lfirst(cell), &filter->context);
}

bool
filter_pairs(PairFilter *filter, Batch *pairs, Rows *rows, bool speculative,
			 RowId *kept)
{
	int npairs = rows->count;
	int nrun = 0;

	if (npairs == 0)
		return true;

	filter->context.speculative = speculative;
	filter->context.divisible = npairs > 1;
	filter->context.gave_up = false;
	for (; nrun < filter->nconjuncts && rows->count > 0 && !filter->context.gave_up;
		 nrun++)
	{
		int nkept = vexpr_select(filter->conjuncts[nrun], pairs, *rows, kept);

		filter->nreached[nrun] = rows->count;
		if (nkept < rows->count)
			*rows = (Rows){kept, nkept};
	}
	filter->slice_size =
		adapt_slice(Min(filter->slice_size, 2 * npairs), &filter->context);
	MemoryContextReset(filter->context.values);
	if (filter->context.gave_up)
		return false;

	for (int i = 0; i < nrun; i++)
		filter->join->counters[COUNT_PAIRS + i] += filter->nreached[i];
	budget_charge(filter->join->budget, CHARGE_FOR_ROW * filter->nconjuncts, npairs);
	filter->join->counters[COUNT_PAIRS_REMOVED] += npairs - rows->count;
	filter->npairs += npairs;
	return true;
}

/* Take "done" pairs off each run, and drop the runs that are empty or matched. */
static int
advance_runs(const MatchSearch *search, Run *runs, int nruns, uint32 done)
{
	int nleft = 0;

	for (int i = 0; i < nruns; i++)
	{
		Run run = runs[i];

		runs[nleft] = (Run){run.probe, run.first + done, run.length - done};
		nleft += (run.length > done) & (search->states[run.probe] < search->matched);
	}
	return nleft;
}

/* Filter up to "quota" pairs of each run; false if that gave up. */
static bool
match_some(const MatchSearch *search, const Run *runs, int nruns, uint32 quota,
		   bool speculative)
{
	PairFilter *filter = search->filter;
	PairList *pairs = search->pairs;
	VectorBuffer *lists = buffer_borrow(filter->context.pool);
	VectorBuffer *kept = buffer_borrow(filter->context.pool);
	RowId *probe = lists->ids;
	RowId *build = (RowId *) lists->cells;
	RunCursor cursor = {0};
	bool done = true;

	while (done && cursor.run < nruns)
	{
		RunCursor start = cursor;
		Rows rows = first_rows(
			runs_expand(runs, nruns, quota, &cursor, filter->slice_size, probe, build));

		CHECK_FOR_INTERRUPTS();
		if (search->order != NULL)
			gather_ids(search->order, (Rows){build, rows.count}, build);
		pairs->batch.nrows = rows.count;
		pairs->probe = (Rows){probe, rows.count};
		pairs->build = (Rows){build, rows.count};
		done = filter_pairs(filter, &pairs->batch, &rows, speculative, kept->ids);
		for (int i = 0; done && i < rows.count; i++)
			search->states[probe[row_at(rows, i)]] = search->matched;
		for (int i = rows.count - 1; done && search->matches != NULL && i >= 0; i--)
			search->matches[probe[row_at(rows, i)]] = build[row_at(rows, i)];

		/* Its values were too large, and the slice is smaller now. */
		if (!done && !speculative)
		{
			cursor = start;
			done = true;
		}
	}
	buffer_return(filter->context.pool, kept);
	buffer_return(filter->context.pool, lists);
	return done;
}

int
find_first_matches(const MatchSearch *search, Run *runs, int nruns, bool wanted)
{
	uint32 most = search->filter->context.pool->batch_size;
	uint32 quota = 1;

	nruns = advance_runs(search, runs, nruns, 0);
	while (nruns > 0 && !budget_is_spent(search->filter->join->budget))
	{
		bool done = match_some(search, runs, nruns, quota, !wanted || quota > 1);

		nruns = advance_runs(search, runs, nruns, done ? quota : 0);
		if (!done && !wanted)
			break;
		if (!done)
			most = 1;
		quota = Min(2 * quota, most);
	}
	return nruns;
}
