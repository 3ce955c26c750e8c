/*
 * foreign.h
 *	  Leaving to foreign servers what they can do.
 */
#ifndef PLAN_PARTITION_FOREIGN_H
#define PLAN_PARTITION_FOREIGN_H

#include "plan/eligibility.h"

/* Whether one of the relation's tables has such a partition, at any depth. */
extern bool has_foreign_partition(PlannerInfo *root, const RelOptInfo *rel);

extern Refusal refuse_foreign_join(PlannerInfo *root, const RelOptInfo *rel);
extern Refusal refuse_foreign_aggregate(PlannerInfo *root, const RelOptInfo *input);

#endif
