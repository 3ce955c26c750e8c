/*
 * distribution.h
 *	  How a join's sides meet when tables are partitioned.
 */
#ifndef PLAN_PARTITION_DISTRIBUTION_H
#define PLAN_PARTITION_DISTRIBUTION_H

#include "plan/cost.h"
#include "plan/join.h"
#include "plan/partition/bucketing.h"

/* Two inputs that can be joined group by group. */
typedef struct Colocation
{
	BucketedPath sides[2];
	int ngroups;
	double spread; /* as in Bucketing, for the groups */
} Colocation;

/* Fills in "colocation", unless it refuses. */
extern Refusal refuse_colocation(const JoinRequest *request, RelOptInfo *probe,
								 RelOptInfo *build, bool parallel_safe,
								 Colocation *colocation);

/* "work" is that of one process, as if it made one table. */
extern WorkCost cost_of_colocated_join(const JoinWork *work,
									   const Colocation *colocation);

/* Make a join path colocated.  A partial one was costed over partial inputs. */
extern void colocate_path(const JoinRequest *request, AccelPath *path,
						  const Colocation *colocation);

extern bool can_broadcast(PlannerInfo *root, Path *probe, Path *build);

/* The buckets that a broadcast join keeps of its probe side's, or NULL. */
extern const Bucketing *broadcast_bucketing(const JoinRequest *request,
											const AccelPath *path,
											const Bucketing *probe);

/* A factor on a join's cost, by which join_accel.force ranks the distributions. */
extern double forced_handicap(const JoinRequest *request, Distribution distribution);

/* Call after offering a colocated path. */
extern void supersede_partitionwise_join(RelOptInfo *rel);

#endif
