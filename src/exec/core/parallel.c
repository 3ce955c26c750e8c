/*
 * parallel.c
 *	  A node's part of a parallel query's shared memory.
 *
 * It starts with the counters, to which each worker adds its own as it leaves
 * and which the leader then takes.  What the node's kind shares follows.
 */
#include "postgres.h"

#include "storage/spin.h"

#include "exec/core/parallel.h"

typedef struct SharedCounters
{
	pg_atomic_uint32 nturns;
	slock_t mutex;
	int64 counters[FLEXIBLE_ARRAY_MEMBER];
} SharedCounters;

static Size
counters_size(const AccelNode *node)
{
	return MAXALIGN(offsetof(SharedCounters, counters) +
					sizeof(int64) * node->ncounters);
}

static void
attach(AccelNode *node, void *space)
{
	node->shared_counters = space;
	node->shared = (char *) space + counters_size(node);
}

Size
parallel_estimate(CustomScanState *state, ParallelContext *pcxt)
{
	AccelNode *node = (AccelNode *) state;

	return add_size(counters_size(node), node->methods->shared_size
											 ? node->methods->shared_size(node, pcxt)
											 : 0);
}

void
parallel_start(CustomScanState *state, ParallelContext *pcxt, void *space)
{
	AccelNode *node = (AccelNode *) state;

	/* Without a segment no worker starts, and the leader does it all. */
	if (pcxt->seg == NULL)
		return;

	attach(node, memset(space, 0, counters_size(node)));
	pg_atomic_init_u32(&node->shared_counters->nturns, 0);
	SpinLockInit(&node->shared_counters->mutex);
	if (node->methods->shared_start != NULL)
		node->methods->shared_start(node, pcxt);
}

void
parallel_restart(CustomScanState *state, ParallelContext *pcxt, void *space)
{
	AccelNode *node = (AccelNode *) state;

	if (node->shared == NULL)
		return;
	pg_atomic_write_u32(&node->shared_counters->nturns, 0);
	if (node->methods->shared_restart != NULL)
		node->methods->shared_restart(node);
}

void
parallel_join_worker(CustomScanState *state, shm_toc *toc, void *space)
{
	attach((AccelNode *) state, space);
}

uint32
parallel_take_turn(AccelNode *node)
{
	return pg_atomic_fetch_add_u32(&node->shared_counters->nturns, 1);
}

static void
move_counters(int64 *from, int64 *to, int count)
{
	for (int i = 0; i < count; i++)
	{
		to[i] = i == COUNT_PEAK_MEMORY ? Max(to[i], from[i]) : to[i] + from[i];
		from[i] = 0;
	}
}

void
parallel_leave(AccelNode *node)
{
	SharedCounters *shared = node->shared_counters;

	if (shared == NULL)
		return;
	if (node->methods->shared_leave != NULL)
		node->methods->shared_leave(node);

	SpinLockAcquire(&shared->mutex);
	if (IsParallelWorker())
		move_counters(node->counters, shared->counters, node->ncounters);
	else
		move_counters(shared->counters, node->counters, node->ncounters);
	SpinLockRelease(&shared->mutex);

	node->shared_counters = NULL;
	node->shared = NULL;
}
