/*
 * rounds.c
 *	  A join's rounds over spilled rows.
 *
 * A round builds on whichever of its partitions is much the smaller.  One that
 * neither fits nor splits is built a chunk at a time, and its probe rows are
 * read once for each chunk.  A file then carries each probe row's MatchState
 * from one pass to the next.
 */
#include "postgres.h"

#include "exec/join/join.h"

/* Swap the sides when the planned build side is so many times the larger. */
#define SWAP_RATIO 2

static void
end_round(HashJoinNode *join)
{
	drop_table(join);
	if (join->match_file != NULL)
		BufFileClose(join->match_file);
	filter_forget_side(join, 1 - join->build);
	join->match_file = NULL;
	join->more_chunks = false;
	join->build = BUILD_SIDE;
}

void
drop_rounds(HashJoinNode *join)
{
	end_round(join);
	spill_queue_clear(&join->rounds);
}

static double
size_as_table(const SpillPartition *partition)
{
	return (double) (partition->size + partition->nrows * TABLE_BYTES_PER_ROW);
}

static bool
should_swap(HashJoinNode *join)
{
	double build_size = size_as_table(&join->rounds.current->sides[BUILD_SIDE]);

	/* The planner chose the search for these sides. */
	if (join->search != NULL && !join->spec->search.is_optional)
		return false;

	/* Only a probe row's pairs can be stopped at the first match. */
	if (!join->spec->returns_pairs && join->filter != NULL && join->filter->can_raise)
		return false;
	return build_size >
		   SWAP_RATIO * size_as_table(&join->rounds.current->sides[PROBE_SIDE]);
}

static void
read_from_start(HashJoinNode *join, int number)
{
	JoinSide *side = &join->sides[number];

	if (side->reader == NULL)
		side->reader = spill_reader_create(side->input.type, join->node.pool);
	spill_reader_start(side->reader, &join->rounds.current->sides[number]);
}

/* Builds the next table, unless that spills again.  False when all is done. */
bool
start_next_round(HashJoinNode *join)
{
	if (join->more_chunks)
		drop_table(join);
	else
	{
		end_round(join);
		claim_shared_round(join);
		if (spill_queue_next(&join->rounds) == NULL)
			return false;
		if (should_swap(join))
		{
			join->build = PROBE_SIDE;
			join->node.counters[COUNT_SWAPPED]++;
		}
		read_from_start(join, join->build);
	}

	read_from_start(join, 1 - join->build);
	join->nprobed = 0;
	build_table(join);
	if (join->more_chunks && join->match_file == NULL &&
		probe_side(join)->rows != SIDE_NO_ROWS)
		join->match_file = BufFileCreateTemp(false);
	return true;
}

static void
seek_match_states(HashJoinNode *join)
{
	if (BufFileSeekBlock(join->match_file, join->nprobed / BLCKSZ) != 0 ||
		BufFileSeek(join->match_file, 0, join->nprobed % BLCKSZ, SEEK_CUR) != 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not seek in temporary file")));
}

void
load_match_states(HashJoinNode *join)
{
	Probe *probe = &join->probe;
	Size nknown = 0;

	/* The first pass finds the end of the file. */
	if (join->match_file != NULL)
	{
		seek_match_states(join);
		nknown = BufFileRead(join->match_file, probe->states, probe->batch->nrows);
	}
	memset(probe->states + nknown, UNMATCHED, probe->batch->nrows - nknown);
}

void
save_match_states(HashJoinNode *join)
{
	Probe *probe = &join->probe;

	if (join->match_file == NULL)
		return;
	for (int i = 0; i < probe->batch->nrows; i++)
		probe->states[i] = probe->states[i] == UNMATCHED ? UNMATCHED : MATCHED_EARLIER;
	seek_match_states(join);
	BufFileWrite(join->match_file, probe->states, probe->batch->nrows);
	join->nprobed += probe->batch->nrows;
}
