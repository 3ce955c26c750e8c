/*
 * force.c
 *	  The questions that join_accel.force answers in the planner's place.
 *
 * The planner asks two things of each change: whether it is legal, which means the same
 * rows and no new error, and whether it is sure to be faster.  Forcing takes the second
 * for granted, so that tests reach every node with small tables, and users can see what
 * a node would do.  It never touches the first, and it changes no cost or price.
 *
 * Only this file reads the setting.  A test that is about speed passes its answer
 * through one of these functions, so any test that does not is about correctness.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"

#include "plan/core/path.h"
#include "plan/core/rel_risk.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "settings.h"

/* A small table is searched as if it had so many pages. */
#define LEAST_FORCED_PAGES 8192

bool
pays_off(bool gains)
{
	return gains || accel_settings.force;
}

bool
risks_time(bool might_lose)
{
	return !pays_off(!might_lose);
}

Refusal
unless_forced(Refusal refusal)
{
	return accel_settings.force ? NULL : refusal;
}

/* Every statement passes here; see hooks.c. */
pg_attribute_hot bool
is_below_min_cost(Cost cost)
{
	return cost < accel_settings.min_cost && !accel_settings.force;
}

bool
keeps_stock_way(void)
{
	return !accel_settings.force;
}

double
pages_to_search_for(double npages)
{
	return Max(npages, accel_settings.force ? LEAST_FORCED_PAGES : 0);
}

/* Otherwise only an aggregate above it puts a join into workers, being sure to gain. */
Path *
forced_into_workers(const Level *level, Path *stock, Demand demand)
{
	Path *partial;
	Path *gather;

	if (!accel_settings.force || stock->parallel_workers > 0 || demand.in_workers ||
		demand.is_repeated || demand.order != NIL ||
		(demand.stop > STOP_NEVER && rel_can_raise(level->root, stock->parent)) ||
		(partial = rewrite_for_workers(level, stock, workers_for(stock))) == NULL)
		return NULL;
	gather = (Path *) create_gather_path(level->root, stock->parent, partial,
										 stock->pathtarget, NULL, &stock->rows);
	take_estimates(gather, stock);
	gather->parallel_safe = false;
	return gather;
}
