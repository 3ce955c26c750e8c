/*
 * agg_steps.h
 *	  Paths for AccelAggregate.
 */
#ifndef PLAN_AGG_STEPS_H
#define PLAN_AGG_STEPS_H

#include "plan/partition/bucketing.h"

/* What one node computes. */
typedef struct Step
{
	PlannerInfo *root;
	RelOptInfo *rel;
	List *keys;
	List *operators;
	List *dependents; /* columns that the keys determine */
	List *calls;	  /* of AggCall */
	PathTarget *target;
	List *having;
	bool is_partial;
	bool shares_groups;
	const Bucketing *bucketing; /* of the input, if no group crosses buckets */
} Step;

/* Offer the ways of computing "step" from the rows of "input". */
extern void offer_steps(const Step *step, RelOptInfo *input);

#endif
