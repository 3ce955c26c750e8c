/*
 * admit.c
 *	  Whether a SubPlan may become a join, and what keeps that from new errors.
 *
 * A join computes keys for whole sides, and its mark ahead of the expression that
 * reads it.  Whatever in that can raise an error is either restricted to the rows
 * for which PostgreSQL would compute it, or a reason to decline.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "expr/expr.h"
#include "plan/force.h"
#include "plan/subquery/subquery.h"
#include "tree/risk.h"

/* With fewer outer rows, or pairs of rows, PostgreSQL's hashed SubPlan does as well. */
#define MIN_OUTER_ROWS 1000
#define MIN_PAIRS 100000

/* In operators: the most that conditions may cost to be evaluated a second time. */
#define MAX_REPEATED_COST 50

#define UNREACHED_REFUSAL "it could fail on rows that PostgreSQL does not reach"

static bool
is_candidate(SubPlan *subplan)
{
	return (subplan->subLinkType == ANY_SUBLINK ||
			subplan->subLinkType == ALL_SUBLINK) &&
		   subplan->parParam == NIL;
}

/* A hashed SubPlan compares rows with NULLs in several columns one by one. */
bool
is_worth_joining(Placement *placement, SubPlan *subplan, double outer_rows)
{
	Plan *subquery = subplan_plan(placement->statement, subplan->plan_id);

	if (!is_candidate(subplan))
		return false;
	return pays_off(!subplan->useHashTable || outer_rows >= MIN_OUTER_ROWS ||
					(list_length(subplan->paramIds) > 1 && !subplan->unknownEqFalse &&
					 outer_rows * subquery->plan_rows >= MIN_PAIRS));
}

/* Hashed, a SubPlan computes all of its keys; else only as far as AND gets. */
static Refusal
refuse_risky_keys(const MarkJoinSpec *spec, SubPlan *subplan, bool decorrelated)
{
	int first = decorrelated ? 0 : 1;

	if (!subplan->useHashTable &&
		expr_can_raise((Node *) list_make2(list_copy_tail(spec->on.keys[0], first),
										   list_copy_tail(spec->on.keys[1], first))))
		return "a compared value could fail where PostgreSQL does not compute it";
	return NULL;
}

static Plan *
without_material(Plan *plan)
{
	return IsA(plan, Material) ? plan->lefttree : plan;
}

static void
survey_subquery(Placement *placement, const Splice *splice)
{
	SubplanFate *fate = &placement->fates[mark_join_spec(splice->spec)->subplan_id - 1];
	List *stock_call = mark_join_spec(splice->spec)->stock_call;
	Plan *subquery = without_material(splice->subquery);

	if (fate->is_surveyed)
		return;
	fate->is_surveyed = true;
	fate->has_effects =
		expr_has_effects(placement->effectful, (Node *) splice->subplan);
	fate->can_raise = plan_can_raise(subquery);
	fate->allows_read_ahead = plan_allows_read_ahead(subquery);
	if (!splice->subplan->useHashTable)
		set_rent_limit(fate, placement->statement, subquery,
					   stock_call != NIL ? linitial(stock_call) : NULL);
}

static Refusal
guard_against_errors(Placement *placement, const Site *site, Splice *splice)
{
	MarkJoinSpec *spec = mark_join_spec(splice->spec);
	const SubplanFate *fate = &placement->fates[spec->subplan_id - 1];
	bool decorrelated = fate->decorrelated;
	bool keys_can_raise = expr_can_raise((Node *) spec->on.keys[BUILD_SIDE]);

	spec->subquery_can_raise = keys_can_raise || fate->can_raise;
	if (decorrelated && spec->subquery_can_raise)
		return UNREACHED_REFUSAL;
	spec->reads_sparingly = !site->subplan->useHashTable && spec->subquery_can_raise &&
							(keys_can_raise || !fate->allows_read_ahead);
	if (spec->reads_sparingly && spec->on.filter != NIL)
		return UNREACHED_REFUSAL;

	if ((spec->subquery_can_raise || spec->stock_call != NIL ||
		 expr_can_raise(
			 (Node *) list_make2(spec->on.keys[PROBE_SIDE], spec->on.filter))) &&
		(!find_guard(site->expr, site->subplan, &spec->guard) ||
		 !expr_can_be_repeated((Node *) spec->guard) ||
		 expr_has_effects(placement->effectful, (Node *) spec->guard)))
		return "it could fail, and the rows that reach it cannot be told in advance";
	return refuse_risky_keys(spec, site->subplan, decorrelated);
}

bool
is_cheap_to_repeat(List *conjuncts)
{
	QualCost cost;

	if (contain_subplans((Node *) conjuncts) ||
		contain_volatile_functions((Node *) conjuncts))
		return false;
	cost_qual_eval(&cost, conjuncts, NULL);
	return cost.per_tuple <= MAX_REPEATED_COST * cpu_operator_cost;
}

/* A large subquery is not worth reading if no row reaches it. */
static Refusal
guard_against_waste(const Site *site, MarkJoinSpec *spec)
{
	List *conjuncts;

	if (!find_guard(site->expr, site->subplan, &conjuncts) ||
		!is_cheap_to_repeat(conjuncts))
		return "the rows that reach it cannot be told cheaply in advance";
	spec->guard = conjuncts;
	return NULL;
}

/*
 * Of a subquery that does most of its work before its first row, PostgreSQL saves
 * little by stopping at a match.  One that is streamed for a few rows at a time
 * keeps its Material, so that it runs no more often than in PostgreSQL.
 */
static void
plan_renting(Placement *placement, Surroundings around, Splice *splice)
{
	MarkJoinSpec *spec = mark_join_spec(splice->spec);
	SubplanFate *fate = &placement->fates[spec->subplan_id - 1];
	Plan *subquery = without_material(splice->subquery);

	spec->replaces_hash_table = splice->subplan->useHashTable && keeps_stock_way();
	spec->rent_limit = keeps_stock_way() ? fate->rent_limit : 0;
	spec->call_uses_index = fate->call_uses_index;
	spec->streams_first = keeps_stock_way() && !fate->decorrelated &&
						  !splice->subplan->useHashTable && spec->on.filter == NIL &&
						  subquery->startup_cost < subquery->total_cost / 2;
	fate->read_repeatedly |=
		spec->reads_sparingly || (spec->streams_first && around.stop > STOP_NEVER);
	if (spec->stock_call != NIL)
		placement->fates[linitial_node(SubPlan, spec->stock_call)->plan_id - 1].rented =
			true;
}

int
next_node_id(Placement *placement)
{
	if (placement->last_node_id < 0)
		placement->last_node_id = last_plan_node_id(placement->statement);
	return ++placement->last_node_id;
}

bool
prepare_mark_join(Placement *placement, const Site *site, Surroundings around,
				  Splice *splice)
{
	PlannedStmt *statement = placement->statement;
	SubPlan *subplan = site->subplan;
	SubplanFate *fate = &placement->fates[subplan->plan_id - 1];
	Refusal refusal = around.pinned;

	CHECK_FOR_INTERRUPTS();
	if (!is_candidate(subplan))
		return false;
	if (!is_worth_joining(placement, subplan, site->outer_rows))
	{
		fate->refusal = COST_REFUSAL;
		return false;
	}

	*splice = (Splice){subplan, subplan_plan(statement, subplan->plan_id),
					   make_spec(NODE_MARK_JOIN), .outer_rows = site->outer_rows,
					   .in_parallel = around.in_parallel};
	mark_join_spec(splice->spec)->subplan_id = subplan->plan_id;
	if (refusal == NULL)
		refusal = describe_test(subplan, mark_join_spec(splice->spec));
	if (refusal == NULL)
		survey_subquery(placement, splice);
	if (refusal == NULL &&
		(fate->has_effects || inputs_have_effects(placement->effectful, site->plan)))
		refusal = VOLATILE_INPUT_REFUSAL;
	if (refusal == NULL)
		refusal = guard_against_errors(placement, site, splice);
	if (refusal == NULL)
		refusal =
			unless_forced(guard_against_waste(site, mark_join_spec(splice->spec)));
	if (refusal == NULL && files_are_limited())
		refusal = refuse_spilling(pages_read_by(statement, site->plan) +
								  pages_read_by(statement, splice->subquery));
	if (refusal != NULL)
	{
		fate->refusal = refusal;
		return false;
	}

	splice->plan_node_id = next_node_id(placement);
	mark_join_spec(splice->spec)->builds_outer = outer_is_smaller(
		mark_join_spec(splice->spec), site->outer_rows, splice->subquery);
	plan_renting(placement, around, splice);
	fate->joined = true;
	return true;
}
