/*
 * spill_queue.c
 *	  Spilled rows that wait for their turn.
 *
 * A join or an aggregate whose rows exceed its memory partitions them by the hash of
 * their keys.  Each partition, with its counterpart from a join's other side, is then a
 * round: a smaller task of the same kind, which may have to be split again.  The last
 * round added goes first, so the files of only one split at each depth are open.
 *
 * Splitting cannot part rows with equal keys.  A round that kept nearly all rows of its
 * split is taken to hold one hot key, and its owner must find another way.
 */
#include "postgres.h"

#include "rows/spill_queue.h"

/* After so many splits, rows that are still together have equal hashes. */
#define MAX_SPLIT_DEPTH 12

static void
close_round(SpillRound *round)
{
	spill_partition_close(&round->sides[0]);
	spill_partition_close(&round->sides[1]);
}

static bool
is_needed(const SpillQueue *queue, const SpillRound *round, int side)
{
	return round->sides[side].nrows > 0 &&
		   (round->sides[1 - side].nrows > 0 || queue->needs_alone[side]);
}

void
spill_queue_add(SpillQueue *queue, SpillRound round)
{
	SpillRound *kept;

	if (!is_needed(queue, &round, 0) && !is_needed(queue, &round, 1))
	{
		close_round(&round);
		return;
	}
	kept = palloc(sizeof(SpillRound));
	*kept = round;
	queue->waiting = lappend(queue->waiting, kept);
}

void
spill_queue_add_split(SpillQueue *queue, SpillWriter *const *writers, int built)
{
	int nsides = writers[1] != NULL ? 2 : 1;
	int npartitions = writers[0]->npartitions;
	int64 nrows = 0;

	Assert(built < nsides && writers[nsides - 1]->npartitions == npartitions);
	for (int i = 0; i < npartitions; i++)
		nrows += writers[built]->partitions[i].nrows;
	for (int i = 0; i < npartitions; i++)
	{
		SpillRound round = {.depth = writers[0]->depth};

		for (int side = 0; side < nsides; side++)
		{
			round.sides[side] = writers[side]->partitions[i];
			writers[side]->partitions[i] = (SpillPartition){0};
		}
		round.can_split = round.depth < MAX_SPLIT_DEPTH &&
						  round.sides[built].nrows < nrows - nrows / 10;
		spill_queue_add(queue, round);
	}
	for (int side = 0; side < nsides; side++)
		spill_free(writers[side]);
}

void
spill_queue_end_round(SpillQueue *queue)
{
	if (queue->current == NULL)
		return;
	close_round(queue->current);
	pfree(queue->current);
	queue->current = NULL;
}

SpillRound *
spill_queue_next(SpillQueue *queue)
{
	spill_queue_end_round(queue);
	queue->current = queue->waiting != NIL ? llast(queue->waiting) : NULL;
	queue->waiting = list_delete_last(queue->waiting);
	return queue->current;
}

void
spill_queue_clear(SpillQueue *queue)
{
	while (spill_queue_next(queue) != NULL)
		;
}
