/*
 * shared.h
 *	  The last phase of an aggregate, shared among parallel workers.
 */
#ifndef EXEC_AGGREGATE_SHARED_H
#define EXEC_AGGREGATE_SHARED_H

#include "exec/core/node.h"
#include "rows/spill_queue.h"

extern Size shared_groups_size(AccelNode *node, ParallelContext *pcxt);
extern void shared_groups_start(AccelNode *node, ParallelContext *pcxt);
extern void shared_groups_restart(AccelNode *node);

/* What a participant may use for its groups, and again for the rows it exchanges. */
extern Size shared_groups_memory(void);

/* Where this participant's rows go, or NULL if the others have used up the input. */
extern SpillWriter *begin_exchanging_groups(AccelNode *node, RowType type);

/* Frees the writer, and waits for the others to finish theirs. */
extern void end_exchanging_groups(AccelNode *node, SpillWriter *writer);

/* Unless a round is waiting, queue the rows of some groups that no one else has. */
extern void claim_groups(AccelNode *node, SpillQueue *rounds);

#endif
