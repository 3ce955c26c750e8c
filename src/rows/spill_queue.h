/*
 * spill_queue.h
 *	  Spilled rows that wait for their turn.
 */
#ifndef ROWS_SPILL_QUEUE_H
#define ROWS_SPILL_QUEUE_H

#include "rows/spill.h"

/* Rows of one or two inputs whose keys can equal only each other's. */
typedef struct SpillRound
{
	SpillPartition sides[2];
	int depth;		/* how often they have been partitioned */
	bool can_split; /* doing so again is likely to part them */
} SpillRound;

/* It is empty when zeroed. */
typedef struct SpillQueue
{
	bool needs_alone[2]; /* set by the owner: a side's rows count without the other's */
	List *waiting;
	SpillRound *current; /* or NULL */
} SpillQueue;

/* Takes over the round's files. */
extern void spill_queue_add(SpillQueue *queue, SpillRound round);

/*
 * Adds a round for each partition of the writers, and frees them.  The second may be
 * NULL.  "built" is the side that has to fit in memory.
 */
extern void spill_queue_add_split(SpillQueue *queue, SpillWriter *const *writers,
								  int built);

/* Closes the current round, and makes the next one current; NULL if none waits. */
extern SpillRound *spill_queue_next(SpillQueue *queue);

/* For an owner that is done with the current round before it needs the next. */
extern void spill_queue_end_round(SpillQueue *queue);

/* Closes all rounds. */
extern void spill_queue_clear(SpillQueue *queue);

#endif
