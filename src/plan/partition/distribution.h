/*
 * distribution.h
 *	  How a join's sides meet when tables are partitioned.
 */
#ifndef PLAN_PARTITION_DISTRIBUTION_H
#define PLAN_PARTITION_DISTRIBUTION_H

#include "plan/join/request.h"
#include "plan/partition/bucketing.h"

extern bool both_are_partitioned(const JoinRequest *request);
extern bool can_broadcast(PlannerInfo *root, Path *probe, Path *build);

/*
 * Make a join colocated if it can be, and note the buckets of its output.  Returns
 * the reason if both sides are partitioned and it is not.
 */
extern Refusal distribute_join(const JoinRequest *request, AccelPath *path);

/* Make a colocated join stand for the partial path, if that keeps its workers busy. */
extern bool share_bucket_groups(Path *serial, const Path *partial);

#endif
