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

static inline bool
stops_at_first_match(const JoinPath *join)
{
	return join->inner_unique || join->jointype == JOIN_SEMI ||
		   join->jointype == JOIN_ANTI;
}

/* Whether a merge join sorts all of one side itself, before it takes a row of it. */
extern bool merge_join_sorts(const MergePath *join, bool is_inner);

#endif
