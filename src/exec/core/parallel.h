/*
 * parallel.h
 *	  A node's part of a parallel query's shared memory.
 */
#ifndef EXEC_CORE_PARALLEL_H
#define EXEC_CORE_PARALLEL_H

#include "exec/core/node.h"

extern Size parallel_estimate(CustomScanState *state, ParallelContext *pcxt);
extern void parallel_start(CustomScanState *state, ParallelContext *pcxt, void *space);
extern void parallel_restart(CustomScanState *state, ParallelContext *pcxt,
							 void *space);
extern void parallel_join_worker(CustomScanState *state, shm_toc *toc, void *space);

/* The segment is about to go; nothing may point into it after this. */
extern void parallel_leave(AccelNode *node);

/* 0, 1, 2 and so on, each number to one participant. */
extern uint32 parallel_take_turn(AccelNode *node);

#endif
