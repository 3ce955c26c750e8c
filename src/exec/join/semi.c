/*
 * semi.c
 *	  The probe of a semi or anti join that returns probe rows.
 *
 * Without a join filter, the lookup decides every row.  With one, we search each row's
 * run for a first match (core/pair_filter.c).  If the consumer may stop, that search
 * leaves rows undecided rather than risk an error.  Each of those is then decided
 * alone, once the rows before it have been returned and the consumer asks for more.
 *
 * If the join returns each row's match, that takes the place of its key number.
 */
#include "postgres.h"

#include "exec/join/join.h"
#include "kernel/gather.h"
#include "kernel/select.h"

static int
search_runs(HashJoinNode *join, Run *runs, int nruns, bool wanted)
{
	MatchSearch search = {
		join->filter,		&join->pairs.list,
		join->probe.states, MATCHED,
		join->probe.order,	join->spec->returns_match ? join->probe.found : NULL};

	/* Forget how the last pairs lay, which the search does not tell. */
	set_pairs(join, first_rows(0), first_rows(0));
	return find_first_matches(&search, runs, nruns, wanted);
}

static void
take_first_of_runs(HashJoinNode *join)
{
	const RowId *starts = join->table->starts;
	RowId *found = join->probe.found;

	for (int i = 0; starts != NULL && i < join->probe.batch->nrows; i++)
		found[i] = found[i] == NO_ROW ? NO_ROW : starts[found[i]];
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
		if (join->spec->returns_match)
			take_first_of_runs(join);
		return;
	}
	find_runs(join);
	probe->nruns =
		search_runs(join, probe->runs, probe->nruns, join->node.stage.drained);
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
		search_runs(join, &probe->runs[probe->cursor.run++], 1, true);
	probe->next_row = probe->cursor.run < probe->nruns
						  ? (int) probe->runs[probe->cursor.run].probe
						  : probe->batch->nrows;
	if (wanted == UNMATCHED && join->more_chunks)
		return false;

	rows = consecutive_rows(first, probe->next_row - first, ids);
	for (int i = 0; i < rows.count; i++)
		flags[i] = probe->states[first + i] == wanted;
	rows = (Rows){ids, select_rows(flags, true, rows, ids)};
	if (!join->spec->returns_match)
		return set_pairs(join, rows, first_rows(0));
	gather_ids(probe->found, rows, pair_ids(join, BUILD_SIDE));
	return set_pairs(join, rows, (Rows){pair_ids(join, BUILD_SIDE), rows.count});
}
