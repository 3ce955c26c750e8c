/*
 * grouping.h
 *	  Paths for AccelAggregate.
 */
#ifndef PLAN_AGGREGATE_GROUPING_H
#define PLAN_AGGREGATE_GROUPING_H

#include "plan/partition/bucketing.h"

/* What one node computes. */
typedef struct Step
{
	PlannerInfo *root;
	const Path *stock; /* that the top step replaces */
	List *keys;
	List *operators;
	List *dependents; /* columns that the keys determine */
	List *calls;	  /* of AggCall */
	PathTarget *target;
	List *having;
	bool is_repeated;
	bool is_partial;
	bool shares_groups;
	const Bucketing *bucketing; /* of the input, if no group crosses buckets */
} Step;

/* Its keys, their dependents and its aggregates, as they are. */
extern PathTarget *step_results(const Step *step);

extern bool can_share_groups(const Step *step);

/*
 * The steps that compute "step" from "input"; with a Gather, if only that is partial.
 */
extern Path *aggregate_path(Step step, Path *input, List *order);

/* The same by workers that each take whole buckets of a serial input; or NULL. */
extern Path *claim_buckets(Step step, Path *serial, int workers, List *order);

#endif
