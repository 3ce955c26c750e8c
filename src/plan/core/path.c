/*
 * path.c
 *	  Our paths, and their plans.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"

#include "compat.h"
#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/core/path.h"

uint64 plan_nodes_made;

static Plan *
plan_path(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	return ((AccelPath *) path)->plan(root, rel, path, tlist, clauses, children);
}

/* One for all our paths, so that a pointer tells them. */
static const CustomPathMethods path_methods = {"join_accel", plan_path};

AccelPath *
as_accel_path(Path *path)
{
	if (IsA(path, ProjectionPath))
		path = ((ProjectionPath *) path)->subpath;
	if (IsA(path, CustomPath) && ((CustomPath *) path)->methods == &path_methods)
		return (AccelPath *) path;
	return NULL;
}

bool
yields_batches(Path *path)
{
	ListCell *cell;

	foreach(cell, IsA(path, AppendPath) ? ((AppendPath *) path)->subpaths : NIL)
	{
		if (yields_batches(lfirst(cell)))
			return true;
	}
	return as_accel_path(path) != NULL;
}

void
take_estimates(Path *path, const Path *model)
{
	path->rows = model->rows;
	path->startup_cost = model->startup_cost;
	path->total_cost = model->total_cost;
	path->parallel_safe = model->parallel_safe;
	take_disabled_nodes(path, model);
}

void *
make_path(Size size, PlanMaker plan, const Path *model, List *children)
{
	AccelPath *result = palloc0(size);
	Path *path = &result->custom.path;
	ListCell *cell;

	Assert(size >= sizeof(AccelPath));
	NodeSetTag(result, T_CustomPath);
	result->custom.flags = CUSTOMPATH_SUPPORT_PROJECTION;
	result->custom.custom_paths = children;
	result->custom.methods = &path_methods;
	result->plan = plan;
	path->pathtype = T_CustomScan;
	path->parent = model->parent;
	path->pathtarget = model->pathtarget;
	path->parallel_workers = model->parallel_workers;
	path->parallel_aware = model->parallel_workers > 0;
	take_estimates(path, model);
	foreach(cell, children)
		path->parallel_safe &= ((Path *) lfirst(cell))->parallel_safe;
	return result;
}

CustomScan *
make_plan(const NodeSpec *spec, List *tlist, List *qual, List *scan_columns,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	/* What reads no column is computed once, and the rest in any order. */
	Assert(!contain_volatile_functions((Node *) qual));
	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = merge_row_lists(qual, AND_EXPR);
	plan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	plan->custom_plans = children;
	plan->custom_scan_tlist = tlist_of(copyObject(scan_columns));
	store_spec(&plan->scan.plan, spec);
	plan_nodes_made++;
	return plan;
}
