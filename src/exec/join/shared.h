/*
 * shared.h
 *	  What the participants of a join with one build side keep in shared memory.
 */
#ifndef EXEC_JOIN_SHARED_H
#define EXEC_JOIN_SHARED_H

#include "storage/barrier.h"
#include "storage/spin.h"

#include "exec/core/exchange.h"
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

/* How the participants of an adaptive join choose between its methods. */
typedef struct SharedChoice
{
	Barrier barrier; /* in its first phase while they count their rows */
	pg_atomic_uint32 has_begun;
	slock_t mutex; /* guards the rest, until the barrier opens */
	double rent;
	int64 nlookups;
	int64 nheld;
	bool buys;
} SharedChoice;

typedef struct SharedJoin
{
	SharedChoice choice;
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

/* shared.c */

/* Keep the table from being built without our rows; false if it is too late. */
extern bool reserve_share_of_table(HashJoinNode *join);
extern void give_up_share_of_table(HashJoinNode *join);

/* shared_spill.c */
extern void spill_share(HashJoinNode *join, SharedJoin *shared, RowStore *store,
						bool complete);
extern void spill_probe_share(HashJoinNode *join, SharedJoin *shared);

#endif
