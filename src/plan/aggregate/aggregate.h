/*
 * aggregate.h
 *	  Paths for AccelAggregate.
 */
#ifndef PLAN_AGGREGATE_AGGREGATE_H
#define PLAN_AGGREGATE_AGGREGATE_H

#include "plan/rewrite.h"

/* Our path for a stock Agg, Group or Unique; or NULL, and any reason to log. */
extern Path *rewrite_aggregate(const Level *level, Path *stock, Demand demand,
							   Refusal *refusal);

#endif
