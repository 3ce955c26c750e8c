/*
 * path.h
 *	  Our paths, and their plans.
 */
#ifndef PLAN_CORE_PATH_H
#define PLAN_CORE_PATH_H

#include "nodes/pathnodes.h"

#include "tree/spec.h"

typedef Plan *(*PlanMaker)(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
						   List *tlist, List *clauses, List *children);

typedef struct AccelPath
{
	CustomPath custom;
	PlanMaker plan;
	NodeSpec *spec;
	const struct Bucketing *bucketing; /* if it can return its rows bucket by bucket */
	bool nests_buckets[2];			   /* it reads a child by its nested buckets */
} AccelPath;

/*
 * A path that stands where "model" stood, with its relation, target, estimates and
 * workers, but in no order.  "size" is that of the caller's struct, which starts
 * with an AccelPath.
 */
extern void *make_path(Size size, PlanMaker plan, const Path *model, List *children);

/* The planner must see the same figures in a path as in the one that it replaces. */
extern void take_estimates(Path *path, const Path *model);

/* The path, if it is ours; a projection on top does not count. */
extern AccelPath *as_accel_path(Path *path);

/* Whether a parent of ours gets batches from it, or from some of its partitions. */
extern bool yields_batches(Path *path);

extern CustomScan *make_plan(const NodeSpec *spec, List *tlist, List *qual,
							 List *scan_columns, List *children);

/* Counts the calls of make_plan.  If planning leaves it alone, the plan is stock. */
extern uint64 plan_nodes_made;

#endif
