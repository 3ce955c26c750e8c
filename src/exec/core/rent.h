/*
 * rent.h
 *	  What stock's way of running an adaptive node costs, in nanoseconds.
 *
 * An adaptive node can go on renting rows from an index, one at a time, or buy them
 * all with a batch scan, whose price the planner has worked out (plan/core/cost.c).  It
 * reckons the rent from counts and not from a clock, so that a statement takes the
 * same way on every run.  The times are at the low end of what was measured, so a
 * node leaves the index late rather than early.
 */
#ifndef EXEC_CORE_RENT_H
#define EXEC_CORE_RENT_H

#include "access/xact.h"
#include "executor/instrument.h"
#include "nodes/execnodes.h"

#define RENT_OF_SEARCH 100.0 /* starting one, beside the pages that it visits */
#define RENT_OF_ROW 60.0

/* Visiting a page that is in the CPU's caches, in shared buffers, or in neither. */
#define RENT_OF_WARM_PAGE 200.0
#define RENT_OF_COLD_PAGE 750.0
#define RENT_OF_READ 2500.0

/* About as many pages stay in the CPU's caches. */
#define WARM_PAGES 1024

/* Adds up the rent of the lookups of a nested loop. */
typedef struct RentMeter
{
	double rent;
	int64 nlookups;

	List *scans; /* the PlanStates that search an index */
	int64 nhits; /* of the current lookup */
	int64 nreads;
	uint32 recent_places[WARM_PAGES];
} RentMeter;

extern void meter_init(RentMeter *meter, PlanState *lookup);

static inline void
meter_charge_buffers(RentMeter *meter, int sign)
{
	const BufferUsage *usage = &pgBufferUsage;

	meter->nhits += sign * (usage->shared_blks_hit + usage->local_blks_hit);
	meter->nreads += sign * (usage->shared_blks_read + usage->local_blks_read);
}

/* The pages that are visited between these two calls are charged to the lookup. */
static inline void
meter_start(RentMeter *meter)
{
	meter_charge_buffers(meter, -1);
}

static inline void
meter_stop(RentMeter *meter)
{
	meter_charge_buffers(meter, 1);
}

/* A serializable transaction locks all of a table that it scans, not so by an index. */
static inline bool
scan_would_widen_locks(void)
{
	return IsolationIsSerializable() && !(XactReadOnly && XactDeferrable);
}

/* By this backend, so far. */
static inline int64
pages_visited(void)
{
	return pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
		   pgBufferUsage.local_blks_hit + pgBufferUsage.local_blks_read;
}

/* The current lookup, if any, is over. */
extern void meter_end_lookup(RentMeter *meter);

#endif
