/*
 * rewrite.h
 *	  Putting our nodes into the paths that PostgreSQL has chosen.
 */
#ifndef PLAN_REWRITE_H
#define PLAN_REWRITE_H

#include "plan/core/eligibility.h"
#include "plan/demand.h"

/* A query level that is being rewritten. */
typedef struct Level
{
	PlannerInfo *root;
	bool is_cheap; /* it stays as it is, and is walked only for its notices */
	Cost cost;	   /* of its path, and the part that rests on no guess */
	Cost evident_cost;
	List **refusals; /* see declined.h; NULL unless they are logged */
} Level;

/* For the final relation of each query level; see demand_on_level for "is_clients". */
extern void rewrite_level(PlannerInfo *root, RelOptInfo *final_rel, bool is_clients);

/* The path with our nodes in it, or the same path if there are none to put in. */
extern Path *rewrite_path(const Level *level, Path *path, Demand demand);

/* Whether the work of a stock path repays setting up a node of ours. */
extern bool is_worth_a_node(const Level *level, Path *stock, Demand demand);

/* Whether a Sort above the path could give its rows the order that is asked for. */
extern bool can_restore_order(Path *stock, Demand demand);

/* The same for a scan or join, of which that Sort may read more than stock would. */
extern bool can_leave_order(const Level *level, Path *stock, Demand demand);

extern Path *restore_order(const Level *level, Path *ours, Demand demand);

#endif
