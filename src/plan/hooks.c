/*
 * hooks.c
 *	  Where join_accel enters the planner.
 *
 * PostgreSQL plans each query level by itself, and we then put our nodes into the
 * path that it chose (rewrite.c).  Subqueries become joins in the finished plan
 * (subquery/), which is touched up last (finish.c).
 *
 * Every statement of the database passes these hooks, and most are too cheap for us.
 * What those pay is mostly cache and TLB misses on our code.  So they are turned away
 * within this file, and the hooks are marked hot to have them placed together.
 */
#include "postgres.h"

#include "optimizer/planner.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/core/storage_probe.h"
#include "plan/finish.h"
#include "plan/force.h"
#include "plan/hooks.h"
#include "plan/rewrite.h"
#include "plan/subquery/statement.h"
#include "plan/upper/upper.h"
#include "settings.h"
#include "tree/stats.h"
#include "tree/walk.h"

static planner_hook_type next_planner;
static create_upper_paths_hook_type next_upper_hook;

/* Whether the statement that is being planned is the one that the client sent. */
static bool planning_clients_statement;

/* A function in FROM may be inlined as a subquery. */
static bool
has_several_levels(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RTEKind kind = lfirst_node(RangeTblEntry, cell)->rtekind;

		if (kind == RTE_SUBQUERY || kind == RTE_FUNCTION)
			return true;
	}
	return query->hasSubLinks || query->cteList != NIL;
}

static pg_attribute_hot PlannedStmt *
plan_statement(Query *query, const char *text, int cursor_options,
			   ParamListInfo params EXPLAIN_STATE_PARAMETER)
{
	PlanRequest request = {next_planner ? next_planner : standard_planner,
						   query,
						   text,
						   cursor_options,
						   params,
						   EXPLAIN_STATE_GIVEN};
	uint64 made_before = plan_nodes_made;
	PlannedStmt *statement;
	Bitmapset *joined = NULL;
	Refusal outer_refusal = foremost_refusal;
	bool is_plain;
	bool made_nodes;
	bool is_cheap;
	bool was_clients = planning_clients_statement;

	if (!accel_settings.enabled)
		return call_next_planner(&request, query);

	/* A single level can wait until it is known not to be cheap; see rewrite_level. */
	is_plain = !has_several_levels(query) && !accel_settings.log_declined;
	if (!is_plain && query_probes_storage(query))
	{
		int level;

		if (accel_settings.log_declined)
			notice_declined("the statement", "it can see how values are stored");
		level = disable_for_now();
		statement = call_next_planner(&request, query);
		AtEOXact_GUC(true, level);
		stats_add(is_below_min_cost(statement->planTree->total_cost)
					  ? STAT_DECLINED_CHEAP
					  : STAT_DECLINED_OTHER,
				  1);
		return statement;
	}

	/* After an error the flag may be left false, which is the careful answer. */
	planning_clients_statement = text == debug_query_string;
	foremost_refusal = NULL;
	statement = is_plain ? call_next_planner(&request, query)
						 : plan_with_subquery_joins(&request, &joined);
	planning_clients_statement = was_clients;
	made_nodes = plan_nodes_made != made_before;
	is_cheap = !made_nodes && is_below_min_cost(statement->planTree->total_cost);
	if (made_nodes)
		finish_statement(statement, query, cursor_options, text == debug_query_string,
						 joined);
	else if (!is_cheap || accel_settings.log_declined)
		report_upper_nodes(statement);

	if (is_cheap)
		stats_count_cheap_statement();
	else if (!made_nodes || !statement_is_accelerated(statement))
		count_declined_statement();
	foremost_refusal = outer_refusal;
	return statement;
}

static bool
has_only_cheap_paths(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		if (!is_below_min_cost(((Path *) lfirst(cell))->total_cost))
			return false;
	}
	return true;
}

static pg_attribute_hot void
finish_level(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
			 RelOptInfo *output, void *extra)
{
	if (next_upper_hook != NULL)
		next_upper_hook(root, stage, input, output, extra);
	if (stage != UPPERREL_FINAL || !accel_settings.enabled)
		return;
	if (accel_settings.log_declined || root->glob->subplans != NIL ||
		!has_only_cheap_paths(output))
		rewrite_level(root, output, planning_clients_statement);
	if (root->parent_root != NULL)
		price_subquery(root, output);
}

void
install_planner_hooks(void)
{
	next_planner = planner_hook;
	planner_hook = plan_statement;
	next_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = finish_level;
}
