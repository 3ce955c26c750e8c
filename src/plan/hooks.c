/*
 * hooks.c
 *	  Where join_accel enters the planner.
 *
 * Scans, joins and aggregates get paths of ours beside PostgreSQL's, and the
 * cheapest wins.  The finished plan is then touched up, see finish.c.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

#include "pg/settings.h"
#include "pg/storage_probe.h"
#include "plan/aggregate.h"
#include "plan/declined.h"
#include "plan/finish.h"
#include "plan/hooks.h"
#include "plan/join.h"
#include "plan/path.h"
#include "plan/scan.h"
#include "plan/subquery/statement.h"

static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_rel_hook;
static set_join_pathlist_hook_type next_join_hook;
static create_upper_paths_hook_type next_upper_hook;

static PlannedStmt *
plan_statement(Query *query, const char *text, int cursor_options, ParamListInfo params)
{
	planner_hook_type planner = next_planner ? next_planner : standard_planner;
	uint64 made_before = plan_nodes_made;
	PlannedStmt *statement;
	Bitmapset *joined;

	if (!accel_settings.enabled)
		return planner(query, text, cursor_options, params);
	if (query_probes_storage(query))
	{
		int level = disable_for_now();

		statement = planner(query, text, cursor_options, params);
		AtEOXact_GUC(true, level);
		return statement;
	}

	statement = plan_with_subquery_joins(
		&(PlanRequest){planner, query, text, cursor_options, params}, &joined);
	if (plan_nodes_made != made_before)
		finish_statement(statement, cursor_options, joined);
	return statement;
}

static void
add_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	if (next_rel_hook != NULL)
		next_rel_hook(root, rel, index, entry);
	if (accel_settings.enabled)
		add_scan_paths(root, rel, entry);
}

static void
add_joinrel_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
				  RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	if (next_join_hook != NULL)
		next_join_hook(root, rel, outer, inner, type, extra);
	if (!accel_settings.enabled)
		return;

	add_join_paths(root, rel, outer, inner, type, extra);
	if (accel_settings.force && enable_material)
		spare_forced_rescans(rel);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				RelOptInfo *output, void *extra)
{
	if (next_upper_hook != NULL)
		next_upper_hook(root, stage, input, output, extra);
	if (!accel_settings.enabled)
		return;

	if (stage == UPPERREL_GROUP_AGG)
		add_aggregate_paths(root, input, output, extra);
	else if (stage == UPPERREL_DISTINCT)
		add_distinct_paths(root, input, output);
	else if (stage == UPPERREL_FINAL)
	{
		if (accel_settings.log_declined)
			report_declined(root, output);
		price_subquery(root, output);
	}
}

void
install_planner_hooks(void)
{
	next_planner = planner_hook;
	planner_hook = plan_statement;
	next_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_rel_paths;
	next_join_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_joinrel_paths;
	next_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
