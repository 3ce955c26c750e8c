/*
 * request.h
 *	  A stock join, described for the files that make a hash join of it.
 *
 *	condition.c		its conjuncts as keys and as a search
 *	request.c	what it computes, and whether we can compute that
 *	join.c		a hash join over the same inputs
 *	lookup.c	an adaptive join in place of a loop over an index
 *	plan.c			from the path to the plan
 */
#ifndef PLAN_JOIN_REQUEST_H
#define PLAN_JOIN_REQUEST_H

#include "plan/core/path.h"
#include "plan/join/condition.h"
#include "plan/rewrite.h"

/* The sides as stock has them.  Either may become our PROBE_SIDE or BUILD_SIDE. */
#define OUTER_SIDE 0
#define INNER_SIDE 1

typedef struct JoinRequest
{
	const Level *level;
	PlannerInfo *root;
	JoinPath *stock;
	Demand demand;

	Path *sides[2];	   /* without the nodes that only the join's method needs */
	bool is_sorted[2]; /* one of those was a Sort */
	SideRows side_rows[2];
	bool returns_pairs;
	bool returns_match;		 /* see semi.c */
	bool streams_to_matches; /* see join.c */

	/* Its conditions by their part; refuse_join sorts them. */
	List *hash_clauses; /* RestrictInfos */
	List *null_safe;	/* bare clauses that are keys too */
	List *computed;		/* operands that stock computes for every row of their side */
	List *filter;		/* bare clauses, in their order */
	List *qual;			/* likewise; applies after null extension */
} JoinRequest;

typedef struct HashJoinPath
{
	AccelPath accel;
	List *qual;
} HashJoinPath;

/* request.c */

extern JoinRequest describe_join(const Level *level, JoinPath *stock, Demand demand);

/*
 * Add some of the join's own conditions, which stock evaluates after those that were
 * added before.  It computes both operands of the "computed" ones for every row.
 */
extern void add_join_conditions(JoinRequest *request, List *restrictions,
								List *computed);

/* Adds the conditions that stock's join node has, too. */
extern Refusal refuse_join(JoinRequest *request);

static inline bool
has_keys(const JoinRequest *request)
{
	return request->hash_clauses != NIL || request->null_safe != NIL;
}

/* For a join that builds its table of this side. */
extern JoinSearch search_for(const JoinRequest *request, int built);

extern bool are_bounds(const JoinRequest *request, List *conjuncts);
extern List *keys_of_side(const JoinRequest *request, int side);
extern bool side_can_raise(const JoinRequest *request, int side);

/* Whether the join's filter allows the table to be made of this side. */
extern bool filter_allows_building(const JoinRequest *request, int side);

/* The estimated size of a table of all of a side's rows. */
extern double size_as_table(const Path *side);

/* If an order is asked for, a Sort above our join reads all rows. */
static inline Demand
demand_on_probe_side(const JoinRequest *request)
{
	Demand demand = demand_for_all_batches(request->demand);

	if (request->demand.order == NIL)
		demand.stop = request->demand.stop;
	return demand;
}

/* "inputs" are our paths for the two sides. */
extern HashJoinPath *hash_join_path(const JoinRequest *request, Path *const *inputs,
									int built);

/* lookup.c */

extern Path *rewrite_lookup_join(JoinRequest *request, Refusal *refusal);

/* plan.c */

extern bool target_can_be_planned(const JoinRequest *request);
extern bool returns_input_columns(const JoinRequest *request, List *outputs);
extern Plan *plan_join(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom,
					   List *tlist, List *clauses, List *children);

#endif
