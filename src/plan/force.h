/*
 * force.h
 *	  The questions that join_accel.force answers in the planner's place.
 */
#ifndef PLAN_FORCE_H
#define PLAN_FORCE_H

#include "plan/rewrite.h"

/* Whether a change of plan that is legal, and expected to gain or not, is made. */
extern bool pays_off(bool gains);

/* Whether one that is legal, but might be slower than stock, is left out. */
extern bool risks_time(bool might_lose);

/* The same for a refusal that guards only time or space; it may be NULL. */
extern Refusal unless_forced(Refusal refusal);

/* Whether a plan of this cost stays exactly as PostgreSQL made it. */
extern bool is_below_min_cost(Cost cost);

/* Whether a node starts with stock's index or subquery, and leaves it at run time. */
extern bool keeps_stock_way(void);

/* The size by which a scan's search of an index for a join's keys is limited. */
extern double pages_to_search_for(double npages);

/* A Gather over our version of a serial join, or NULL. */
extern Path *forced_into_workers(const Level *level, Path *stock, Demand demand);

#endif
