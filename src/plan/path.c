/*
 * path.c
 *	  Our paths, and their plans.
 *
 * A path's cost includes handing its rows to a stock parent one by one.  A
 * parent of ours takes that part off again.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "pg/compat.h"
#include "pg/expr/expr.h"
#include "pg/make_expr.h"
#include "pg/settings.h"
#include "plan/cost.h"
#include "plan/path.h"

/* join_accel.force scales our costs, so that they keep their order among themselves. */
#define FORCED_COST_SCALE 1e-6

/*
 * add_path calls costs within 1% of each other equal, and above a large scan
 * that is more than a whole join.  But it never drops a path for one with more
 * rows.  A hair fewer keep ours in the list, where exact costs then decide.
 */
#define ROWS_HANDICAP (1 - 1e-9)

uint64 plan_nodes_made;

static double
cost_scale(void)
{
	return accel_settings.force ? FORCED_COST_SCALE : 1;
}

static Plan *
plan_path(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	return ((AccelPath *) path)->plan(root, rel, path, tlist, clauses, children);
}

/* One for all our paths, so that the join search can tell them by a pointer. */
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

double
parallel_divisor(int workers)
{
	double leader = parallel_leader_participation ? Max(0, 1 - 0.3 * workers) : 0;

	return workers > 0 ? workers + leader : 1;
}

/* What reading a path in batches costs more, or less, than reading its rows. */
static Cost
batch_surcharge(Path *path)
{
	AccelPath *ours = as_accel_path(path);
	Cost surcharge = 0;
	ListCell *cell;

	if (ours != NULL)
		return -ours->handover;
	if (IsA(path, ProjectionPath) &&
		IsA(((ProjectionPath *) path)->subpath, AppendPath))
		path = ((ProjectionPath *) path)->subpath;
	if (!IsA(path, AppendPath))
		return accel_settings.force ? 0 : cost_of_gathering(path);

	/* Append charges half a tuple's cost for each row, and passes a batch for that. */
	foreach(cell, ((AppendPath *) path)->subpaths)
	{
		Path *child = lfirst(cell);

		surcharge += batch_surcharge(child);
		if (as_accel_path(child) != NULL)
			surcharge -= cpu_tuple_cost / 2 * child->rows;
	}
	return Max(surcharge, (path->startup_cost - path->total_cost) * 0.9);
}

Path *
cheapest_input(List *paths, bool parallel_safe)
{
	Path *best = NULL;
	ListCell *cell;

	/* The list is sorted, so only a path of ours can overtake the first. */
	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info != NULL || (parallel_safe && !path->parallel_safe))
			continue;
		/* Forced, a node runs in the workers rather than above them. */
		if (best == NULL || (accel_settings.force && IsA(best, GatherPath)))
			best = path;
		else if (as_accel_path(path) != NULL && !has_more_disabled_nodes(path, best) &&
				 path->total_cost + batch_surcharge(path) <
					 best->total_cost + batch_surcharge(best))
			best = path;
	}
	return best;
}

bool
is_beyond_reach(RelOptInfo *rel)
{
	Path *best = rel->pathlist ? linitial(rel->pathlist) : NULL;

	return !accel_settings.force && best != NULL && best->param_info == NULL &&
		   best->total_cost < least_node_cost();
}

void
charge_for_workers(AccelPath *scan)
{
	scan->workers_startup = cost_scale() * cost_of_starting_workers();
	scan->custom.path.startup_cost += scan->workers_startup;
	scan->custom.path.total_cost += scan->workers_startup;
}

/* The same workers run all scans below a Gather. */
static void
start_workers_once(AccelPath *parent, const AccelPath *child)
{
	Cost repeated = Min(parent->workers_startup, child->workers_startup);

	parent->custom.path.startup_cost -= repeated;
	parent->custom.path.total_cost -= repeated;
	parent->workers_startup += child->workers_startup - repeated;
}

AccelPath *
make_path(PlannerInfo *root, const PathRequest *request)
{
	AccelPath *result = palloc0(request->size);
	Path *path = &result->custom.path;
	double scale = cost_scale();
	QualCost projection = cost_of_target(root, request->target);
	ListCell *cell;

	NodeSetTag(result, T_CustomPath);
	result->custom.flags = CUSTOMPATH_SUPPORT_PROJECTION;
	result->custom.custom_paths = request->children;
	result->custom.methods = &path_methods;
	result->plan = request->plan;
	result->handover = scale * cost_of_handover(request->target, request->rows);

	path->pathtype = T_CustomScan;
	path->parent = request->rel;
	path->pathtarget = request->target;
	path->parallel_aware = request->workers > 0;
	path->parallel_safe = request->rel->consider_parallel;
	path->parallel_workers = request->workers;
	path->rows = request->rows;
	path->startup_cost = scale * (request->startup + projection.startup);
	path->total_cost = path->startup_cost + result->handover +
					   scale * (request->run + projection.per_tuple * request->rows);

	foreach(cell, request->children)
	{
		Path *child = lfirst(cell);
		AccelPath *ours = as_accel_path(child);
		double child_scale = ours ? 1 : scale;
		Cost total = child->total_cost + batch_surcharge(child);
		bool streams = !request->blocks && foreach_current_index(cell) == 0;

		path->startup_cost += child_scale * (streams ? child->startup_cost : total);
		path->total_cost += child_scale * total;
		path->parallel_safe &= child->parallel_safe;
		inherit_disabled_nodes(path, child);
		if (ours != NULL && child->parallel_workers > 0)
			start_workers_once(result, ours);
	}

	return result;
}

/* A path that is parameterized may be the only one that some join can use. */
static List *
without_rivals(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL && as_accel_path(path) == NULL)
			paths = foreach_delete_current(paths, cell);
	}
	return paths;
}

void
offer_path(AccelPath *offered)
{
	Path *path = &offered->custom.path;
	RelOptInfo *rel = path->parent;

	if (path->parallel_workers == 0)
	{
		if (accel_settings.force)
			rel->pathlist = without_rivals(rel->pathlist);
		path->rows *= ROWS_HANDICAP;
		add_path(rel, path);

		/* Stock nodes above would round less than a row down to no groups. */
		if (list_member_ptr(rel->pathlist, path))
			path->rows = Max(path->rows, 1);
	}
	else if (path->parallel_safe)
	{
		if (accel_settings.force)
			rel->partial_pathlist = without_rivals(rel->partial_pathlist);
		add_partial_path(rel, path);
	}
}

/*
 * Forced costs make running our nodes, and even starting workers, for each outer row
 * look cheaper than storing their rows.
 */
void
spare_forced_rescans(RelOptInfo *joinrel)
{
	ListCell *cell;

	foreach(cell, joinrel->pathlist)
	{
		JoinPath *join = lfirst(cell);
		Path *inner = IsA(join, NestPath) ? join->innerjoinpath : NULL;

		if (inner != NULL && (IsA(inner, GatherPath) || as_accel_path(inner) != NULL))
			join->innerjoinpath = (Path *) create_material_path(inner->parent, inner);
	}
}

CustomScan *
make_plan(const NodeSpec *spec, List *tlist, List *qual, List *scan_columns,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = group_row_lists(qual, AND_EXPR);
	plan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	plan->custom_plans = children;
	plan->custom_scan_tlist = tlist_of(copyObject(scan_columns));
	plan->methods = node_plan_methods(spec->kind);
	spec_encode(spec, &plan->custom_private, &plan->custom_exprs);
	plan_nodes_made++;
	return plan;
}
