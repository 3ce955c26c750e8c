/*
 * eager.h
 *	  Undoing eager aggregation, where that cannot multiply rows.
 */
#ifndef PLAN_AGGREGATE_EAGER_H
#define PLAN_AGGREGATE_EAGER_H

#include "nodes/pathnodes.h"

/* Whether the input of a final aggregate is a join of groups that were begun below it.
 */
extern bool is_grouped_eagerly(Path *input);

/* A path for the same join over plain rows; NULL if that might be slower. */
extern Path *ungrouped_join(PlannerInfo *root, const Path *aggregate, Path *input);

#endif
