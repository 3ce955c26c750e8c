/*
 * semi.c
 *	  The probe of a semi or anti join that returns probe rows.
 *
 * A semi or anti join needs only a first match.  It takes one pair from every
 * run, then two from those still unmatched, then four.  All but the first of
 * these steps may go beyond a first match, and so are speculative.
 */
#include "postgres.h"

#include "exec/join/join.h"
#include "kernel/select.h"

/* Take "done" pairs off each run, and drop the runs that are empty or matched. */
static int
advance_runs(const Probe *probe, Run *runs, int nruns, uint32 done)
{
	int nleft = 0;

	for (int i = 0; i < nruns; i++)
	{
		Run run = runs[i];

		runs[nleft] = (Run){run.probe, run.first + done, run.length - done};
		nleft += (run.length > done) & (probe->states[run.probe] == UNMATCHED);
	}
	return nleft;
}

/* Filter up to "quota" pairs of each run; false if that gave up. */
static bool
match_some(HashJoinNode *join, const Run *runs, int nruns, uint32 quota,
		   bool speculative)
{
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	RunCursor cursor = {0};
	bool done = true;

	while (done && cursor.run < nruns)
	{
		RunCursor start = cursor;
		Rows rows;

		CHECK_FOR_INTERRUPTS();
		expand_runs(join, runs, nruns, quota, &cursor, filter_slice(join));
		rows = first_rows(join->pairs.batch.nrows);
		done = filter_pairs(join, &rows, speculative, buffer->ids);
		for (int i = 0; done && i < rows.count; i++)
			join->probe.states[join->pairs.probe.ids[row_at(rows, i)]] = MATCHED;

		/* Its values were too large, and the slice is smaller now. */
		if (!done && !speculative)
		{
			cursor = start;
			done = true;
		}
	}
	buffer_return(join->node.pool, buffer);
	return done;
}

/*
 * Look for a match in each run.  Unless all their rows are "wanted", stop where
 * an error could arise, and return the number of runs left undecided.
 */
static int
find_first_matches(HashJoinNode *join, Run *runs, int nruns, bool wanted)
{
	uint32 most = join->node.pool->batch_size;
	uint32 quota = 1;

	while (nruns > 0)
	{
		bool done = match_some(join, runs, nruns, quota, !wanted || quota > 1);

		nruns = advance_runs(&join->probe, runs, nruns, done ? quota : 0);
		if (!done && !wanted)
			break;
		if (!done)
			most = 1;
		quota = Min(2 * quota, most);
	}
	return nruns;
}

void
start_semi_join(HashJoinNode *join)
{
	Probe *probe = &join->probe;

	probe->nruns = 0;
	if (join->filter == NULL)
	{
		for (int i = 0; i < probe->batch->nrows; i++)
			probe->states[i] = Max(probe->states[i], probe->found[i] != NO_ROW);
		return;
	}
	find_runs(join);
	probe->nruns = advance_runs(probe, probe->runs, probe->nruns, 0);
	probe->nruns =
		find_first_matches(join, probe->runs, probe->nruns, join->node.stage.drained);
}

/* Return the decided rows before the first undecided one, or decide that one. */
bool
next_probe_rows(HashJoinNode *join)
{
	Probe *probe = &join->probe;
	MatchState wanted = keeps_unmatched_probe_rows(join) ? UNMATCHED : MATCHED;
	int first = probe->next_row;
	RowId *ids = pair_ids(join, PROBE_SIDE);
	bool *flags = join->pairs.buffers[PROBE_SIDE]->nulls;
	Rows rows;

	if (probe->cursor.run < probe->nruns &&
		probe->runs[probe->cursor.run].probe == (RowId) first)
		find_first_matches(join, &probe->runs[probe->cursor.run++], 1, true);
	probe->next_row = probe->cursor.run < probe->nruns
						  ? (int) probe->runs[probe->cursor.run].probe
						  : probe->batch->nrows;
	if (wanted == UNMATCHED && join->more_chunks)
		return false;

	rows = consecutive_rows(first, probe->next_row - first, ids);
	for (int i = 0; i < rows.count; i++)
		flags[i] = probe->states[first + i] == wanted;
	return set_pairs(join, (Rows){ids, select_rows(flags, true, rows, ids)},
					 first_rows(0));
}
