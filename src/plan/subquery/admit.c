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
#include "optimizer/optimizer.h"

#include "pg/expr/expr.h"
#include "pg/plan_parts.h"
#include "pg/settings.h"
#include "plan/subquery/subquery.h"

/* With fewer outer rows, or pairs of rows, PostgreSQL's hashed SubPlan does as well. */
#define MIN_OUTER_ROWS 1000
#define MIN_PAIRS 100000

/* The bytes that a table takes for a row, beside its columns. */
#define STORED_ROW_OVERHEAD 24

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
	return accel_settings.force || !subplan->useHashTable ||
		   outer_rows >= MIN_OUTER_ROWS ||
		   (list_length(subplan->paramIds) > 1 && !subplan->unknownEqFalse &&
			outer_rows * subquery->plan_rows >= MIN_PAIRS);
}

/* Hashed, a SubPlan computes all of its keys; else only as far as AND gets. */
static Refusal
refuse_risky_keys(const NodeSpec *spec, SubPlan *subplan, bool decorrelated)
{
	int first = decorrelated ? 0 : 1;

	if (!subplan->useHashTable &&
		expr_can_raise((Node *) list_make2(list_copy_tail(spec->keys[0], first),
										   list_copy_tail(spec->keys[1], first))))
		return "a compared value could fail where PostgreSQL does not compute it";
	return NULL;
}

static Refusal
guard_against_errors(Placement *placement, const Site *site, Graft *graft)
{
	NodeSpec *spec = &graft->spec;
	bool decorrelated = placement->fates[spec->subplan_id - 1].decorrelated;
	bool keys_can_raise = expr_can_raise((Node *) spec->keys[BUILD_SIDE]);
	Plan *subquery = graft->subquery;

	if (IsA(subquery, Material))
		subquery = subquery->lefttree;
	spec->subquery_can_raise = keys_can_raise || plan_can_raise(subquery);
	if (decorrelated && spec->subquery_can_raise)
		return UNREACHED_REFUSAL;
	spec->reads_sparingly = !site->subplan->useHashTable && spec->subquery_can_raise &&
							(keys_can_raise || !plan_allows_read_ahead(subquery));
	if (spec->reads_sparingly && spec->join_filter != NIL)
		return UNREACHED_REFUSAL;

	if ((spec->subquery_can_raise || expr_can_raise((Node *) list_make2(
										 spec->keys[PROBE_SIDE], spec->join_filter))) &&
		(!find_reach(site->expr, site->subplan, &spec->reached_if) ||
		 !expr_can_be_repeated((Node *) spec->reached_if) ||
		 expr_has_effects(placement->statement, (Node *) spec->reached_if)))
		return "it could fail, and the rows that reach it cannot be told in advance";
	return refuse_risky_keys(spec, site->subplan, decorrelated);
}

/* A large subquery is not worth reading if no row reaches it. */
static void
guard_against_waste(const Site *site, NodeSpec *spec)
{
	List *conjuncts;

	if (spec->reached_if == NIL && !site->subplan->useHashTable &&
		find_reach(site->expr, site->subplan, &conjuncts) &&
		!expr_can_raise((Node *) conjuncts) &&
		!contain_volatile_functions((Node *) conjuncts))
		spec->reached_if = conjuncts;
}

/* Of the node's own expressions, only the earlier conjuncts stay below the join. */
static bool
outer_allows_read_ahead(const Site *site)
{
	Plan *plan = site->plan;
	Plan whole = *plan;
	bool allows;

	if (site->conjunct < 0)
		return plan_allows_read_ahead(first_child(plan));
	plan->qual = list_truncate(list_copy(plan->qual), site->conjunct);
	plan->targetlist = NIL;
	allows = plan_allows_read_ahead(plan);
	*plan = whole;
	return allows;
}

/*
 * When neither side fits and outer rows cannot be held back, each would cost a
 * pass over the whole subquery.  The correlated one may well have had an index.
 */
static bool
may_spill_for_each_row(const Site *site, Surroundings around, const Graft *graft)
{
	Plan *subquery = graft->subquery;

	return around.may_stop_early && !accel_settings.force &&
		   subquery->plan_rows * (subquery->plan_width + STORED_ROW_OVERHEAD) >
			   (double) get_hash_memory_limit() &&
		   (expr_can_raise(
				(Node *) list_make2(graft->spec.join_filter, graft->spec.reached_if)) ||
			!outer_allows_read_ahead(site));
}

bool
prepare_graft(Placement *placement, const Site *site, Surroundings around, Graft *graft)
{
	PlannedStmt *statement = placement->statement;
	SubPlan *subplan = site->subplan;
	SubplanFate *fate = &placement->fates[subplan->plan_id - 1];
	Refusal refusal = around.pinned;

	if (!is_candidate(subplan))
		return false;
	if (!is_worth_joining(placement, subplan, site->outer_rows))
	{
		fate->refusal = COST_REFUSAL;
		return false;
	}

	*graft = (Graft){subplan,
					 subplan_plan(statement, subplan->plan_id),
					 {.subplan_id = subplan->plan_id},
					 site->outer_rows,
					 .in_parallel = around.in_parallel};
	if (refusal == NULL)
		refusal = describe_test(subplan, &graft->spec);
	if (refusal == NULL && (expr_has_effects(statement, (Node *) subplan) ||
							inputs_have_effects(statement, site->plan)))
		refusal = "it, or its input, calls a volatile function or locks rows";
	if (refusal == NULL)
		refusal = guard_against_errors(placement, site, graft);
	if (refusal == NULL && fate->decorrelated &&
		may_spill_for_each_row(site, around, graft))
		refusal = "it exceeds work_mem, and its outer rows cannot be read ahead";
	if (refusal != NULL)
	{
		fate->refusal = refusal;
		return false;
	}
	guard_against_waste(site, &graft->spec);

	if (placement->last_node_id < 0)
		placement->last_node_id = last_plan_node_id(statement);
	graft->plan_node_id = ++placement->last_node_id;
	graft->spec.builds_outer =
		outer_is_smaller(&graft->spec, site->outer_rows, graft->subquery);
	fate->joined = true;
	fate->joined_sparingly |= graft->spec.reads_sparingly;
	return true;
}
