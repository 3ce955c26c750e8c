/*
 * cost.h
 *	  What our nodes' own work costs, in the planner's units.
 */
#ifndef PLAN_COST_H
#define PLAN_COST_H

#include "nodes/pathnodes.h"

typedef struct WorkCost
{
	Cost startup;
	Cost run;
	bool blocks; /* it reads all its input before the first row */
} WorkCost;

/* All row counts are those that one process sees. */
typedef struct JoinWork
{
	Path *probe;
	Path *build;
	int nkeys;
	bool integer_key;	/* there is one key, and it may get a direct table */
	double key_cost[2]; /* of computing them, for a row of each side */
	double npairs;
	QualCost filter;
	double nsharing; /* processes that build one table together, else 1 */
} JoinWork;

typedef struct AggregateWork
{
	double nrows;
	double ngroups;
	int nkeys;
	int naggregates;
	int group_width;
	QualCost arguments;
	bool is_partial;
	bool shares_groups;
} AggregateWork;

extern Cost least_node_cost(void);

/* Beyond what the Gather charges. */
extern Cost cost_of_starting_workers(void);

/* Takes expressions or RestrictInfos. */
extern QualCost cost_of_conjuncts(PlannerInfo *root, List *conjuncts);
extern QualCost cost_of_target(PlannerInfo *root, PathTarget *target);

/* From batches to a stock parent, and from a stock child to batches. */
extern Cost cost_of_handover(PathTarget *target, double nrows);
extern Cost cost_of_gathering(Path *path);

extern WorkCost cost_of_scan(PlannerInfo *root, RelOptInfo *rel, double divisor);
extern Cost cost_of_fetching(int ncolumns);

/* The least that one of many runs of a stock index scan costs. */
extern WorkCost cost_of_cached_lookup(const IndexPath *path, double nfetched);

extern WorkCost cost_of_join(const JoinWork *work);
extern WorkCost cost_of_aggregate(const AggregateWork *work);

/* The memory that a join's table takes for so many rows of a path. */
extern double join_table_size(Path *build, double nrows);

#endif
