/*
 * subquery.h
 *	  What the files that turn subqueries into joins share.
 *
 * PostgreSQL runs an IN, NOT IN or EXISTS that it cannot make a semi or anti join as a
 * SubPlan: an expression that runs the subquery, or looks into a hash table of it, once
 * for each row.  Which sublinks end up so, and at which node, shows only in the
 * finished plan.  So unlike our other nodes, a mark join is put into the plan and not
 * into a path.
 *
 * An uncorrelated SubPlan can be replaced as it stands.  A correlated one must first be
 * rewritten in the query, which is then planned again.  The correlated subqueries that
 * are left after that, scalar ones above all, get an apply.
 *
 *	statement.c		the attempts at planning
 *	sublinks.c		finding sublinks, and moving their correlation into their test
 *	price.c			what calls cost, against reading the subquery once
 *	place.c			which SubPlans of a finished plan become joins
 *	admit.c			whether one may, and what guards it
 *	apply.c			the same for an apply, which needs no second planning
 *	test.c			from a SubPlan's test to keys and a join filter
 *	guard.c			the condition under which a SubPlan is evaluated
 *	splice.c		putting the node into the plan
 *	hoist.c			moving it above an Append or a Limit
 *	divide.c		sharing the reading of a subquery among parallel workers
 *	scans.c			batches through the scans of subqueries and CTEs
 *	plan_tree.c		looking into finished plans
 */
#ifndef PLAN_SUBQUERY_SUBQUERY_H
#define PLAN_SUBQUERY_SUBQUERY_H

#include "plan/core/eligibility.h"
#include "plan/subquery/plan_tree.h"
#include "tree/spec.h"
#include "tree/traits.h"

/* sublinks.c */

/* Those that PostgreSQL leaves as SubPlans, inner ones first, in a fixed order. */
extern List *find_sublinks(Query *query);
extern bool sublink_is_correlated(SubLink *sublink);
extern Refusal refuse_decorrelation(SubLink *sublink);
extern bool is_correlated_by_equalities(SubLink *sublink);

/* For sublinks of the query that are about to be decorrelated. */
extern void prevent_pull_up(Query *query, List *sublinks);
extern void decorrelate(SubLink *sublink, bool keeps_stock_call);

/* place.c */

/* What is known of a subplan, and what became of it. */
typedef struct SubplanFate
{
	bool decorrelated; /* so it now makes rows that stock might not */
	bool joined;
	bool read_repeatedly;
	bool rented;		 /* a join calls it until it has read its own subquery */
	SubPlan *stock_call; /* one that is left in the plan */
	Refusal refusal;

	/* If it is correlated: where a join could take its place. */
	double expected_calls;
	List *calling_scans;

	/* What would take a walk over its plan at each call, of which there may be many. */
	bool is_surveyed;
	bool has_effects;
	bool can_raise;
	bool allows_read_ahead;
	int rent_limit;
	bool call_uses_index;
} SubplanFate;

/* "fates" has an entry for each subplan. */
extern void place_mark_joins(PlannedStmt *statement, int cursor_options,
							 SubplanFate *fates);
extern void place_applies(PlannedStmt *statement, int cursor_options);

/* price.c */

/* What decorrelating a sublink may bring. */
typedef struct Prospect
{
	bool is_called;
	bool uses_index;
	Cost gain;
} Prospect;

/* Whether the plan uses no index. */
extern bool reads_table_whole(PlannedStmt *statement, Plan *plan);

/* The size of the tables that a plan scans or looks into. */
extern double pages_read_by(PlannedStmt *statement, Plan *plan);

extern void note_calls(SubplanFate *fate, Plan *caller, double expected_calls);
extern void add_prospect(Prospect *prospect, PlannedStmt *statement,
						 const SubplanFate *fate);

/* For the subquery of a join; the stock call may be NULL. */
extern void set_rent_limit(SubplanFate *fate, PlannedStmt *statement, Plan *subquery,
						   SubPlan *stock_call);

/* test.c */

/* Until a node is made, the varno of the subquery's columns. */
#define SUBQUERY_VAR ROWID_VAR

/* Fills in the keys, the filter and the stock call. */
extern Refusal describe_test(SubPlan *subplan, MarkJoinSpec *spec);

/* guard.c */

/* The conjuncts under which "expr" evaluates the SubPlan; false if they are unknown. */
extern bool find_guard(Node *expr, SubPlan *subplan, List **conjuncts);

/* splice.c */

typedef struct Splice
{
	SubPlan *subplan;
	Plan *subquery; /* whose columns a mark join reads; NULL for an apply */
	NodeSpec *spec;
	List *children;
	double outer_rows;
	int plan_node_id;
	bool in_parallel;
} Splice;

/* The SubPlan is in the target list, or in the qual's conjunct of that number. */
extern Plan *splice_above(Plan *plan, int conjunct, Splice *splice);

/* The SubPlan is in an aggregate's argument, or a join's key for this child. */
extern void splice_below(Plan *parent, int child, Splice *splice);

/* Far fewer outer rows than the subquery has are the better side to build on. */
extern bool outer_is_smaller(const MarkJoinSpec *spec, double outer_rows,
							 Plan *subquery);

/* The join stands where "model" stood, as far as costs and parameters go. */
extern void take_place_of(Plan *join, const Plan *model);

/* hoist.c */

/* Leave the conditions of a loop's inner scan to the loop, from this one on. */
extern void lift_conditions(NestLoop *loop, int first);

/* Move a join from below the node to above it, if that is better; else NULL. */
extern Plan *hoist_join(Plan *plan, PlannedStmt *statement, const Bitmapset *effectful);

/* admit.c */

typedef struct Placement
{
	PlannedStmt *statement;
	SubplanFate *fates;
	bool places_applies;  /* and not mark joins */
	int last_node_id;	  /* -1 until it is needed */
	int nunnested;		  /* the nodes that were made for unnested plans */
	Bitmapset *effectful; /* the ids of the subplans that have effects */
} Placement;

/* What the nodes above expect of a node. */
typedef struct Surroundings
{
	Refusal pinned;	 /* why a scan must stay their direct input */
	bool in_buckets; /* they run it one bucket group at a time */
	bool in_parallel;
	EarlyStop stop;
} Surroundings;

/* A SubPlan, and where it is. */
typedef struct Site
{
	Plan *plan;
	SubPlan *subplan;
	Node *expr; /* evaluated for each outer row */
	double outer_rows;
	int conjunct; /* as for splice_above; -1 in an aggregate */
} Site;

extern bool is_cheap_to_repeat(List *conjuncts);
extern int next_node_id(Placement *placement);
extern bool is_worth_joining(Placement *placement, SubPlan *subplan, double outer_rows);

/* False, with the reason noted in its fate, if the SubPlan stays. */
extern bool prepare_mark_join(Placement *placement, const Site *site,
							  Surroundings around, Splice *splice);

/* divide.c */
extern void divide_subqueries(PlannedStmt *statement);

/* apply.c */

extern bool is_worth_applying(Placement *placement, SubPlan *subplan,
							  double outer_rows);
extern bool prepare_apply(Placement *placement, const Site *site, Surroundings around,
						  Splice *splice);

/* An apply in place of a LATERAL join's loop, or NULL. */
extern Plan *apply_for_loop(Placement *placement, NestLoop *loop, Surroundings around);

#endif
