/*
 * shared.h
 *	  What the participants of a join with one build side keep in shared memory.
 */
#ifndef EXEC_JOIN_SHARED_H
#define EXEC_JOIN_SHARED_H

#include "storage/barrier.h"
#include "storage/sharedfileset.h"

#include "exec/join/join.h"

/* What one participant collected. */
typedef struct Share
{
	uint32 nrows;
	Size values_size;
	Size table_size;
	dsa_pointer blooms; /* if it spilled */
	Size bloom_words;
} Share;

typedef struct SharedJoin
{
	Barrier barrier;
	SharedFileSet files;
	dsm_handle segment;
	int nshares;
	int npartitions;

	/* Settings may have changed between the leader's start and the workers'. */
	Size memory_limit;
	int least_batch_size;

	bool spills;
	pg_atomic_uint32 next_partition;
	pg_atomic_uint64 nrows[2][SPILL_MAX_PARTITIONS];
	pg_atomic_uint64 sizes[2][SPILL_MAX_PARTITIONS];

	dsa_pointer rows;
	TableShape shape;
	pg_atomic_uint32 next_row; /* to be numbered */
	pg_atomic_uint32 nkeys;
	Share shares[FLEXIBLE_ARRAY_MEMBER];
	/* and for each build column, whether it has a NULL */
} SharedJoin;

static inline dsa_area *
query_area(HashJoinNode *join)
{
	return join->node.css.ss.ps.state->es_query_dsa;
}

static inline int
own_share(void)
{
	return ParallelWorkerNumber + 1;
}

/* shared_spill.c */
extern void spill_share(HashJoinNode *join, SharedJoin *shared, RowStore *store,
						bool complete);
extern void spill_probe_share(HashJoinNode *join, SharedJoin *shared);

#endif
