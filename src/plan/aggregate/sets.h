/*
 * sets.h
 *	  GROUPING SETS, ROLLUP and CUBE.
 */
#ifndef PLAN_AGGREGATE_SETS_H
#define PLAN_AGGREGATE_SETS_H

#include "plan/aggregate/grouping.h"
#include "plan/core/eligibility.h"

/* For a grouping whose keys are those of the query's GROUP BY. */
extern Refusal describe_sets(Grouping *grouping);

/* Expressions over the input, with the keys in them as the nodes above name those. */
extern List *with_nullable_keys(const Grouping *grouping, List *exprs);

/* Completes the spec of the phase that has the sets. */
extern void add_sets_to_spec(const Grouping *grouping, AggregateSpec *spec);

#endif
