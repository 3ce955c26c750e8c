/*
 * aggregate.h
 *	  Paths for AccelAggregate.
 */
#ifndef PLAN_AGGREGATE_H
#define PLAN_AGGREGATE_H

#include "plan/eligibility.h"

extern void add_aggregate_paths(PlannerInfo *root, RelOptInfo *input,
								RelOptInfo *output, GroupPathExtraData *extra);
extern void add_distinct_paths(PlannerInfo *root, RelOptInfo *input,
							   RelOptInfo *output);

/* For the grouping of a whole query level, with this output. */
extern Refusal refuse_aggregate(PlannerInfo *root, PathTarget *target);

#endif
