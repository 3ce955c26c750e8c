/*
 * join.h
 *	  Paths for AccelHashJoin.
 */
#ifndef PLAN_JOIN_JOIN_H
#define PLAN_JOIN_JOIN_H

#include "plan/rewrite.h"

/* Our path for a stock join; or NULL, and the reason. */
extern Path *rewrite_join(const Level *level, JoinPath *stock, Demand demand,
						  Refusal *refusal);

#endif
