/*
 * join.h
 *	  Paths for AccelHashJoin.
 */
#ifndef PLAN_JOIN_H
#define PLAN_JOIN_H

#include "plan/eligibility.h"
#include "plan/path.h"

/* A join of two relations, whichever is built. */
typedef struct JoinRequest
{
	PlannerInfo *root;
	RelOptInfo *rel;
	RelOptInfo *outer;
	RelOptInfo *inner;
	JoinType type; /* inner, left, right, full, semi or anti */
	List *restrictions;

	/* The restrictions by their part; refuse_join sorts them. */
	List *hash_clauses;
	List *filter;
	List *qual; /* applies after null extension */

	Selectivity unique_match_share; /* of outer rows, if the inner side is unique */
} JoinRequest;

typedef struct HashJoinPath
{
	AccelPath accel; /* the keys and the filter of its spec are filled in last */
	List *hash_clauses;
	List *filter;
	List *qual;
} HashJoinPath;

extern Refusal refuse_join(JoinRequest *request);
extern void add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
						   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

/* join_plan.c */
extern bool target_can_be_planned(const JoinRequest *request);
extern Plan *plan_join(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom,
					   List *tlist, List *clauses, List *children);

#endif
