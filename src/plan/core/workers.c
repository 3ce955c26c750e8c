/*
 * workers.c
 *	  Dividing the work of a path among parallel workers, or undoing that.
 *
 * Our nodes can share work that stock's cannot, such as finishing many groups.  Where
 * stock runs such a path in one process, above a Gather or once in every worker, we
 * divide it.  We pretend that stock had made it partial, rewrite that, and keep the
 * result only if no stock node is left that would need all the rows.  This is done
 * only above scans that are large for certain.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "plan/core/cost.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "settings.h"

/* Our scans are quick, so they must be this much more work than starting workers. */
#define MIN_COST_IN_STARTUPS 20
#define CERTAIN_COST_IN_STARTUPS 3

/* Twice what it takes to start a worker, load its catalogs and wait for its exit. */
#define WORKER_NS 1e7
#define PASSED_ROW_NS 10.0

/* Stock must expect little work beside the scans, such as a costly function's. */
#define MAX_COST_IN_SCANS 2

/* Each worker may repeat an inner side that is no more than this share of a join. */
#define MAX_REPEATED_SHARE 0.1

double
parallel_divisor(int workers)
{
	double leader = parallel_leader_participation ? Max(0, 1 - 0.3 * workers) : 0;

	return workers > 0 ? workers + leader : 1;
}

Path *
serial_version(Path *path)
{
	Path *serial;
	ListCell *cell;

	check_stack_depth();
	if (path->parallel_workers == 0)
		return path;
	if (!IsA(path, Path) && !IsA(path, IndexPath) && !IsA(path, BitmapHeapPath) &&
		!IsA(path, AppendPath) && !IsA(path, ProjectionPath) && !IsA(path, HashPath) &&
		!IsA(path, MergePath) && !IsA(path, NestPath))
		return NULL;
	serial = copy_path_node(path);
	serial->rows *= parallel_divisor(path->parallel_workers);
	serial->parallel_workers = 0;
	serial->parallel_aware = false;
	if (IsA(serial, AppendPath))
		((AppendPath *) serial)->first_partial_path =
			list_length(((AppendPath *) serial)->subpaths);
	foreach(cell, subpath_places(serial))
	{
		Path **child = lfirst(cell);

		if ((*child = serial_version(*child)) == NULL)
			return NULL;
	}
	return serial;
}

static bool
is_gather(const Path *path)
{
	return IsA(path, GatherPath) || IsA(path, GatherMergePath);
}

/*
 * Adds up stock's cost for the scans, and returns our time; HUGE_VAL if it has other
 * work.
 */
static double
time_of_cached_scans(PlannerInfo *root, Path *path, Cost *cost)
{
	RelOptInfo *rel = path->parent;
	double time = 0;
	ListCell *cell;

	check_stack_depth();
	if (path->pathtype == T_SeqScan)
	{
		*cost += path->total_cost;
		if (share_of_scan_left(root, rel) < 1)
			return scan_time(root, rel, rel->baserestrictinfo);
		return time_of_cost(path->total_cost) *
			   parallel_divisor(path->parallel_workers);
	}
	if (!IsA(path, HashPath) && !IsA(path, AppendPath) && !IsA(path, ProjectionPath))
		return HUGE_VAL;
	foreach(cell, subpaths_of(path))
		time += time_of_cached_scans(root, lfirst(cell), cost);
	return time + path->rows * parallel_divisor(path->parallel_workers) * PASSED_ROW_NS;
}

bool
is_quicker_alone(PlannerInfo *root, Path *path, const Path *top)
{
	Cost of_scans = 0;

	return accel_settings.cache_size > 0 &&
		   risks_time(time_of_cached_scans(root, path, &of_scans) <
						  WORKER_NS * parallel_setup_cost /
							  DEFAULT_PARALLEL_SETUP_COST &&
					  top->total_cost < MAX_COST_IN_SCANS * of_scans);
}

static bool
is_join(const Path *path)
{
	return IsA(path, HashPath) || IsA(path, MergePath) || IsA(path, NestPath);
}

/* A table's rows are an estimate, and may be many times what its pages can hold. */
static Cost
likely_cost_of_scans(Path *path)
{
	const RelOptInfo *table = path->parent;
	Cost cost = 0;
	ListCell *cell;

	check_stack_depth();
	if (reads_whole_table(path))
		return path->total_cost *
			   Min(1, likely_rows(table->tuples, table->pages) / Max(1, table->tuples));
	foreach(cell, subpath_places(path))
		cost += likely_cost_of_scans(*(Path **) lfirst(cell));
	return subpath_places(path) != NIL ? cost : path->total_cost;
}

/* If an outer side is empty, stock starts neither the inner one nor its workers. */
static bool
may_end_at_once(const JoinPath *join)
{
	return join->jointype != JOIN_RIGHT && join->jointype != JOIN_FULL &&
		   join->jointype != JOIN_RIGHT_ANTI &&
		   likely_cost_of_scans(join->outerjoinpath) < parallel_setup_cost;
}

/* Adds up the scans that workers could share. */
static void
survey_scans(Path *path, Cost *cost, int *workers)
{
	ListCell *cell;

	check_stack_depth();
	if (!path->parent->consider_parallel || path->param_info != NULL)
		return;
	if (is_join(path) && may_end_at_once((JoinPath *) path))
		return;
	if (is_gather(path))
	{
		/* Stock starts them anyway. */
		*cost += MIN_COST_IN_STARTUPS * parallel_setup_cost;
		*workers = Max(*workers, first_subpath(path)->parallel_workers);
		return;
	}
	if (reads_whole_table(path))
	{
		*cost += likely_cost_of_scans(path);
		*workers =
			Max(*workers, compute_parallel_worker(path->parent, path->parent->pages, -1,
												  max_parallel_workers_per_gather));
	}
	foreach(cell, subpath_places(path))
		survey_scans(*(Path **) lfirst(cell), cost, workers);
}

int
workers_for(Path *path)
{
	Cost cost = 0;
	int workers = 0;

	if (max_parallel_workers_per_gather > 0)
		survey_scans(path, &cost, &workers);

	/* A join whose other side is empty may be over before a worker has started. */
	if (workers > 0 && path->parallel_safe &&
		certain_cost(path) < CERTAIN_COST_IN_STARTUPS * parallel_setup_cost)
		return 0;
	return cost >= MIN_COST_IN_STARTUPS * parallel_setup_cost ? workers : 0;
}

static bool
can_repeat_inner_side(const JoinPath *join)
{
	return (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT ||
			join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI) &&
		   join->innerjoinpath->parallel_safe &&
		   (IsA(join, NestPath) || join->innerjoinpath->total_cost <=
									   MAX_REPEATED_SHARE * join->path.total_cost);
}

/*
 * A path with a Gather in it is not marked parallel safe.  We are about to take that
 * Gather out, and so must look at the node's own expressions.
 */
bool
node_can_run_in_workers(PlannerInfo *root, const Path *path)
{
	return path->parent->consider_parallel &&
		   (path->parallel_safe ||
			(is_parallel_safe(root, (Node *) path->pathtarget->exprs) &&
			 !(IsA(path, SubqueryScanPath) &&
			   path->parent->subroot->init_plans != NIL)));
}

/* The path as if it were partial, or NULL.  It may be no valid plan. */
static Path *
as_if_partial(PlannerInfo *root, Path *path, int workers)
{
	List *places;
	Path *partial;
	ListCell *cell;

	check_stack_depth();
	if (!node_can_run_in_workers(root, path) || path->param_info != NULL ||
		(subpath_places(path) == NIL && !reads_whole_table(path)))
		return NULL;

	/* A condition that reads no table may end the path before a worker has started. */
	if (risks_time(root->hasPseudoConstantQuals && path->parallel_safe))
		return NULL;
	if (is_gather(path))
		return equal(path->pathtarget->exprs, first_subpath(path)->pathtarget->exprs) &&
					   first_subpath(path)->parallel_workers > 0
				   ? first_subpath(path)
				   : NULL;
	if (IsA(path, SubqueryScanPath) &&
		(root = path->parent->subroot)->parse->sortClause != NIL)
		return NULL;
	partial = copy_path_node(path);
	partial->parallel_safe = true;
	partial->rows = clamp_row_est(path->rows / parallel_divisor(workers));
	partial->parallel_workers = workers;
	partial->parallel_aware = reads_whole_table(path) || IsA(path, AppendPath);
	if (IsA(partial, AppendPath))
	{
		partial->pathkeys = NIL;
		((AppendPath *) partial)->first_partial_path = 0;
	}

	places = subpath_places(partial);
	foreach(cell, places)
	{
		Path **child = lfirst(cell);
		bool is_inner = is_join(path) && foreach_current_index(cell) > 0;

		if (is_inner && can_repeat_inner_side((JoinPath *) path))
			continue;
		if ((is_inner && !enable_parallel_hash) ||
			(*child = as_if_partial(root, *child, workers)) == NULL)
			return NULL;
	}
	return partial;
}

/* An index scan that we only marked as parallel may be of an index that cannot be. */
static bool
is_parallel_scan(Path *path)
{
	return path->pathtype == T_SeqScan || IsA(path, BitmapHeapPath) ||
		   (IsA(path, IndexPath) && ((IndexPath *) path)->indexinfo->amcanparallel);
}

/* Whether every node with a share of the rows gives the right result for that share. */
static bool
is_valid_for_workers(Path *path)
{
	bool is_ours = IsA(path, CustomPath);
	ListCell *cell;

	check_stack_depth();
	if (path->parallel_workers == 0)
		return true;
	if (is_join(path))
	{
		if (IsA(path, MergePath) ||
			((JoinPath *) path)->innerjoinpath->parallel_workers > 0)
			return false;
	}
	else if (!is_ours && !is_parallel_scan(path) && !IsA(path, AppendPath) &&
			 !IsA(path, ProjectionPath) && !IsA(path, SubqueryScanPath))
		return false;
	foreach(cell, subpaths_of(path))
	{
		if (!is_valid_for_workers(lfirst(cell)))
			return false;
	}
	return true;
}

Path *
rewrite_for_workers(const Level *level, Path *stock, int workers)
{
	Path *path = workers > 0 ? as_if_partial(level->root, stock, workers) : NULL;

	if (path == NULL)
		return NULL;
	path =
		rewrite_path(level, path, (Demand){.takes_batches = true, .in_workers = true});
	return is_valid_for_workers(path) ? path : NULL;
}
