/*
 * shared.h
 *	  The last step of an aggregate, shared among parallel workers.
 */
#ifndef EXEC_AGGREGATE_SHARED_H
#define EXEC_AGGREGATE_SHARED_H

#include "exec/input.h"
#include "pg/spill.h"

extern Size shared_groups_size(AccelNode *node, ParallelContext *pcxt);
extern void shared_groups_start(AccelNode *node, ParallelContext *pcxt);
extern void shared_groups_restart(AccelNode *node);

/* Returns when all participants have put in their rows.  Each may use "memory". */
extern void exchange_groups(AccelNode *node, Input *input, const KeySet *keys,
							Size memory);

/* The rows of some groups that no one else has; false when all are taken. */
extern bool claim_groups(AccelNode *node, Partition *partition);

#endif
