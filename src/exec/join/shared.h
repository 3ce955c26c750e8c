/*
 * shared.h
 *	  What the participants of a join with one build side keep in shared memory.
 */
#ifndef EXEC_JOIN_SHARED_H
#define EXEC_JOIN_SHARED_H

#include "storage/barrier.h"

#include "exec/exchange.h"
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
	Size memory_limit; /* the settings may change before the workers start */

	bool spills;
	Exchange exchange;

	dsa_pointer rows;
	TableShape shape;
	pg_atomic_uint32 next_row; /* to be numbered */
	pg_atomic_uint32 nkeys;
	Share shares[FLEXIBLE_ARRAY_MEMBER];
	/* and for each build column, whether it has a NULL */
} SharedJoin;

/* shared_spill.c */
extern void spill_share(HashJoinNode *join, SharedJoin *shared, RowStore *store,
						bool complete);
extern void spill_probe_share(HashJoinNode *join, SharedJoin *shared);

#endif
