/*
 * grouping.h
 *	  Paths for AccelAggregate.
 */
#ifndef PLAN_AGGREGATE_GROUPING_H
#define PLAN_AGGREGATE_GROUPING_H

#include "plan/aggregate/call.h"
#include "plan/partition/bucketing.h"

/* What one node computes. */
typedef struct Grouping
{
	PlannerInfo *root;
	const Path *stock; /* that the top phase replaces */
	List *keys;
	List *operators;
	List *dependents;	 /* columns that the keys determine */
	List *calls;		 /* of AggCall */
	List *sets;			 /* as the query has them */
	List *nullable_keys; /* see sets.c */
	List *groupings;	 /* the calls of GROUPING */
	PathTarget *target;
	List *having;
	bool is_repeated;
	bool is_partial;
	bool shares_groups;
	const Bucketing *bucketing; /* of the input, if no group crosses buckets */
} Grouping;

/* Its keys, their dependents and its aggregates, as they are. */
extern PathTarget *grouping_results(const Grouping *grouping);

extern bool any_call(const Grouping *grouping, bool (*test)(const AggCall *));

/* Whether one phase could combine what another has begun. */
extern bool can_split(const Grouping *grouping);

/* Whether that would change no result, not even by rounding. */
extern bool can_split_exactly(const Grouping *grouping);

extern bool can_share_groups(const Grouping *grouping);

/*
 * The phases that compute "grouping" from "input"; with a Gather, if only that is
 * partial.
 */
extern Path *aggregate_path(Grouping grouping, Path *input, List *order);

/* The same by workers that each take whole buckets of a serial input; or NULL. */
extern Path *claim_buckets(Grouping grouping, Path *serial, int workers, List *order);

#endif
