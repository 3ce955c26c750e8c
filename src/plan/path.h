/*
 * path.h
 *	  Our paths, and their plans.
 */
#ifndef PLAN_PATH_H
#define PLAN_PATH_H

#include "nodes/pathnodes.h"

#include "exec/spec.h"

typedef Plan *(*PlanMaker)(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
						   List *tlist, List *clauses, List *children);

typedef struct AccelPath
{
	CustomPath custom;
	PlanMaker plan;
	NodeSpec spec;
	Cost handover; /* the part of the total cost that a parent of ours does not pay */
	Cost workers_startup;			   /* the part that is paid once below a Gather */
	const struct Bucketing *bucketing; /* if it can return its rows bucket by bucket */
} AccelPath;

/*
 * A path over "children" (of Paths) that costs what they cost as batches, plus
 * "startup" and "run".  It is partial if it has workers.  "size" is that of the
 * caller's struct, which starts with an AccelPath.
 */
typedef struct PathRequest
{
	Size size;
	PlanMaker plan;
	RelOptInfo *rel;
	PathTarget *target;
	List *children;
	int workers;
	double rows;
	Cost startup;
	Cost run;
	bool blocks; /* no row comes out before all children are read */
} PathRequest;

extern AccelPath *make_path(PlannerInfo *root, const PathRequest *request);

/* Add the time until workers run to a parallel scan's cost. */
extern void charge_for_workers(AccelPath *scan);

/* Whether no path of ours could win; a point lookup should not pay for our checks. */
extern bool is_beyond_reach(RelOptInfo *rel);

/* Enter a path among its relation's, or its partial ones.  It may be freed. */
extern void offer_path(AccelPath *offered);

extern void spare_forced_rescans(RelOptInfo *joinrel);

/* The path, if it is ours; a projection on top does not count. */
extern AccelPath *as_accel_path(Path *path);

/* The path of a list that is cheapest to read in batches, or NULL. */
extern Path *cheapest_input(List *paths, bool parallel_safe);

/* The share of a partial path's rows that one process sees is one over this. */
extern double parallel_divisor(int workers);

extern CustomScan *make_plan(const NodeSpec *spec, List *tlist, List *qual,
							 List *scan_columns, List *children);

/* Counts the calls of make_plan.  If planning leaves it alone, the plan is stock. */
extern uint64 plan_nodes_made;

#endif
