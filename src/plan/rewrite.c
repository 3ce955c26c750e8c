/*
 * rewrite.c
 *	  Putting our nodes into the paths that PostgreSQL has chosen.
 *
 * Row estimates are often wrong by a factor of a thousand, in either direction,
 * so no cost model can promise that another plan is not slower.  We therefore
 * offer the planner no paths, and change none of its estimates.  When it has
 * finished a query level, we walk the chosen path from the top and replace those
 * nodes whose work we do faster whatever the numbers of rows turn out to be:
 *
 * - A sequential scan, hash join or aggregate becomes ours, like for like.  So
 *	 does a merge join or nested loop that is certain to read most of its inputs.
 * - A scan or nested loop that uses an index becomes an adaptive node.  That
 *	 keeps stock's way inside it, and leaves it only at run time, once the rows
 *	 have shown that it costs more.
 * - The order of the joins stays as it is, and so does anything that streams rows to
 *	 a consumer that may stop early.
 *
 * The walk carries a Demand, which says what the node above needs: an order, all
 * rows or only the first.  Each of our paths bears the costs of the one that it
 * replaces, so the levels above are planned exactly as they would be without us.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "expr/expr.h"
#include "plan/aggregate/aggregate.h"
#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/core/storage_probe.h"
#include "plan/join/join.h"
#include "plan/scan/scan.h"
#include "plan/subquery/statement.h"
#include "settings.h"

/*
 * Setting up a node takes about as long as stock needs for a few hundred rows.  The
 * scans of partitions share their buffers, and cost less.
 */
#define NODE_COST_IN_TUPLES 2000
#define PARTITION_COST_IN_TUPLES 700

bool
is_worth_a_node(const Level *level, Path *stock, Demand demand)
{
	Cost least =
		cpu_tuple_cost *
		(IS_OTHER_REL(stock->parent) ? PARTITION_COST_IN_TUPLES : NODE_COST_IN_TUPLES);

	if (accel_settings.force)
		return true;

	/* A run that may end at its first row is over before a batch could begin. */
	if (level->is_cheap || (demand.is_repeated && demand.may_stop))
		return false;
	return (demand.is_repeated
				? evident_cost(level->root, stock)
				: stock->total_cost) >= Min(least, accel_settings.min_cost);
}

static bool
has_sort_column(Path *path, PathKey *key)
{
	ListCell *cell;

	foreach(cell, key->pk_eclass->ec_has_volatile ? NIL : path->pathtarget->exprs)
	{
		if (find_ec_member_matching_expr(
				key->pk_eclass, lfirst(cell),
				IS_OTHER_REL(path->parent) ? path->parent->relids : NULL) != NULL)
			return true;
	}
	return false;
}

bool
can_restore_order(Path *stock, Demand demand)
{
	ListCell *cell;

	foreach(cell, demand.order)
	{
		if (!has_sort_column(stock, lfirst(cell)))
			return false;
	}
	return true;
}

bool
can_leave_order(const Level *level, Path *stock, Demand demand)
{
	Node *target = (Node *) stock->pathtarget->exprs;

	if (demand.order == NIL)
		return true;
	if (!accel_settings.force || !can_restore_order(stock, demand) ||
		refuse_volatile(level->root, target) != NULL)
		return false;
	return !demand.could_stop ||
		   !(expr_can_raise(target) || rel_can_raise(level->root, stock->parent) ||
			 streams_groups(stock, true));
}

Path *
restore_order(const Level *level, Path *ours, Demand demand)
{
	Path *sort;

	if (demand.order == NIL)
		return ours;
	sort = (Path *) create_sort_path(level->root, ours->parent, ours, demand.order, -1);
	take_estimates(sort, ours);
	return sort;
}

static Demand
demand_on_join_input(JoinPath *join, bool is_inner, Demand above)
{
	Path *input = is_inner ? join->innerjoinpath : join->outerjoinpath;
	Demand demand = {.may_stop = above.may_stop, .is_repeated = above.is_repeated};

	if (IsA(join, HashPath))
		demand.may_stop = !is_inner && (above.may_stop || streams_groups(input, false));
	else if (IsA(join, MergePath))
	{
		demand.may_stop = !merge_join_sorts((MergePath *) join, is_inner);
		demand.order = demand.may_stop ? input->pathkeys : NIL;
	}
	else if (is_inner)
	{
		demand.may_stop |= stops_at_first_match(join);
		demand.is_repeated |= !IsA(input, MaterialPath);
	}
	else
		demand.order = above.order;
	return demand;
}

/* What a stock node that stays asks of its child of this number. */
static Demand
demand_on_child(Path *path, Path *child, int number, Demand above)
{
	Demand in_own_order = {child->pathkeys, above.may_stop, above.is_repeated};
	Demand all_rows = {.is_repeated = above.is_repeated};

	switch (nodeTag(path))
	{
		case T_AggPath:
			if (((AggPath *) path)->aggstrategy == AGG_HASHED)
				return all_rows;

			/* The planner may have sorted the input for an aggregate's ORDER BY. */
			in_own_order.may_stop &= ((AggPath *) path)->aggstrategy != AGG_PLAIN;
			return in_own_order;
		case T_AppendPath:
			above.order = above.order ? child->pathkeys : NIL;
			return above;
		case T_HashPath:
		case T_MergePath:
		case T_NestPath:
			return demand_on_join_input((JoinPath *) path, number > 0, above);
		case T_LimitPath:
			/* Without an ORDER BY, other rows would be as right, but a surprise. */
			in_own_order.order = above.order ? above.order : child->pathkeys;
			in_own_order.may_stop = true;
			return in_own_order;
		case T_GatherPath:
		case T_MaterialPath:
		case T_ProjectSetPath:
			above.takes_batches = false;
			return above;
		case T_ModifyTablePath:
		case T_SortPath:
			return all_rows;
		case T_ProjectionPath:
			return above;
		case T_RecursiveUnionPath:
			return (Demand){NIL, above.may_stop, above.is_repeated || number > 0};
		case T_SubqueryScanPath:
			if (above.order == NIL)
				in_own_order.order = path->parent->subroot->sort_pathkeys;
			in_own_order.takes_batches =
				above.takes_batches && path->parent->baserestrictinfo == NIL;
			return in_own_order;
		case T_UniquePath:
			return ((UniquePath *) path)->umethod == UNIQUE_PATH_NOOP ? above
																	  : all_rows;
		default:
			return in_own_order;
	}
}

/* A merge join goes back to a marked row of its inner side, which only stock can do. */
static bool
must_restore_marks(Path *parent, Path **child)
{
	MergePath *join = (MergePath *) parent;

	return IsA(parent, MergePath) && child == &join->jpath.innerjoinpath &&
		   !join->skip_mark_restore && !join->materialize_inner &&
		   join->innersortkeys == NIL && !IsA(*child, SortPath) &&
		   !IsA(*child, MaterialPath);
}

/* Only an Append without an order lets batches through. */
static Path *
without_order(Path *path)
{
	AppendPath *append = makeNode(AppendPath);

	append->path = *path;
	NodeSetTag(append, T_AppendPath);
	append->path.pathtype = T_Append;
	append->path.pathkeys = NIL;
	append->subpaths = IsA(path, AppendPath) ? ((AppendPath *) path)->subpaths
											 : ((MergeAppendPath *) path)->subpaths;
	append->first_partial_path = list_length(append->subpaths);
	append->limit_tuples = -1;
	return &append->path;
}

/* In a subquery, a condition on a window function may end its scan. */
static bool
child_could_stop(const Level *level, Path *path, Path *child, int number, Demand above)
{
	above.may_stop = above.could_stop ||
					 (IsA(path, WindowAggPath) && level->root->parent_root != NULL);
	return demand_on_child(path, child, number, above).may_stop;
}

/* Our rows come in another order, which may cost such a loop one more turn. */
static bool
is_cheaper_than_one_turn(const Path *path, const Path *child, Demand demand)
{
	const JoinPath *loop = (const JoinPath *) path;

	return IsA(path, NestPath) && demand.may_stop && !accel_settings.force &&
		   child == loop->outerjoinpath &&
		   child->total_cost < loop->innerjoinpath->total_cost;
}

static Path *
rewrite_children(const Level *level, Path *path, Demand demand)
{
	Level inner = *level;
	Path *copy;
	bool changed = false;
	ListCell *cell;

	if (subpath_places(path) == NIL)
		return path;
	if (IsA(path, SubqueryScanPath))
		inner.root = path->parent->subroot;
	copy = copy_path_node(path);
	foreach(cell, subpath_places(copy))
	{
		Path **place = lfirst(cell);
		Path *child = *place;
		Demand on_child =
			demand_on_child(path, child, foreach_current_index(cell), demand);

		on_child.could_stop =
			child_could_stop(level, path, child, foreach_current_index(cell), demand);
		on_child.in_workers =
			demand.in_workers || IsA(path, GatherPath) || IsA(path, GatherMergePath);
		if (!must_restore_marks(copy, place) &&
			!is_cheaper_than_one_turn(path, child, demand))
			*place = rewrite_path(&inner, child, on_child);
		changed |= *place != child;
		copy->parallel_safe &= (*place)->parallel_safe;
	}

	/* A node with a refusal is told by its address, so it must be a copy. */
	return changed || level->refusals != NULL ? copy : path;
}

Path *
rewrite_path(const Level *level, Path *path, Demand demand)
{
	Refusal refusal = NULL;
	Path *result = NULL;

	Assert(demand.could_stop || !demand.may_stop);
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	switch (path->pathtype)
	{
		case T_Append:
		case T_MergeAppend:
			if (path->pathkeys != NIL && demand.order == NIL && demand.takes_batches)
				path = without_order(path);
			break;
		case T_BitmapHeapScan:
		case T_IndexOnlyScan:
		case T_IndexScan:
		case T_SeqScan:
			result = rewrite_scan(level, path, demand);
			break;
		case T_HashJoin:
		case T_MergeJoin:
		case T_NestLoop:
			result = rewrite_join(level, (JoinPath *) path, demand, &refusal);
			break;
		case T_Agg:
		case T_Group:
		case T_Unique:
			result = rewrite_aggregate(level, path, demand, &refusal);
			break;
		default:
			break;
	}
	if (result == NULL)
	{
		result = rewrite_children(level, path, demand);
		note_refusal(level, result, refusal);
	}
	return result;
}

/* Such a level is rewritten with the level above, which knows what it needs of it. */
static bool
is_in_from_clause(const PlannerInfo *root)
{
	return root->parent_root != NULL && root->parent_root->simple_rel_array != NULL;
}

/* The CTEs of a level are planned before anything else in it. */
static bool
is_cte(const PlannerInfo *root)
{
	return root->parent_root != NULL &&
		   list_length(root->parent_root->cte_plan_ids) <
			   list_length(root->parent_root->parse->cteList);
}

/* The planner is not told that a CTE is read only in part, but its readers show it. */
static bool
level_may_stop(PlannerInfo *root)
{
	if (!is_cte(root))
		return root->tuple_fraction > 0 && !subquery_is_read_whole(root);
	root = root->parent_root;
	return streams_rows(root) &&
		   (root->parse->limitCount != NULL || level_may_stop(root));
}

static Demand
demand_on_level(PlannerInfo *root, Path *path, bool is_clients)
{
	Demand demand = {root->sort_pathkeys, level_may_stop(root),
					 .takes_batches = subquery_is_read_whole(root),
					 .in_workers = root->parent_root != NULL && path->parallel_safe};

	demand.could_stop = root->parent_root == NULL ? !is_clients : is_cte(root);
	demand.could_stop |= demand.may_stop || root->tuple_fraction > 0;
	if (CTE_SCANS_KNOW_ORDER && is_cte(root))
		demand.order = path->pathkeys;
	for (PlannerInfo *above = root->parent_root; above; above = above->parent_root)
		demand.is_repeated |= above->plan_params != NIL;
	return demand;
}

/* The caller picks one of the final paths, by a fraction that we are not told. */
void
rewrite_level(PlannerInfo *root, RelOptInfo *final_rel, bool is_clients)
{
	List *refusals = NIL;
	Level level = {root, .refusals = accel_settings.log_declined ? &refusals : NULL};
	Path *likely = NULL;
	Path *likely_result = NULL;
	ListCell *cell;

	if (is_in_from_clause(root) ||
		(root->parent_root == NULL && query_probes_storage(root->parse)))
		return;
	foreach(cell, final_rel->pathlist)
	{
		Path *stock = lfirst(cell);
		Path *result;

		level.is_cheap = !accel_settings.force &&
						 (stock->total_cost < accel_settings.min_cost ||
						  evident_cost(root, stock) < accel_settings.min_cost);
		if (level.is_cheap && level.refusals == NULL)
			continue;
		result = rewrite_path(&level, stock, demand_on_level(root, stock, is_clients));
		if (!level.is_cheap)
			lfirst(cell) = result;
		if (likely == NULL ||
			compare_fractional_path_costs(stock, likely, root->tuple_fraction) < 0)
		{
			likely = stock;
			likely_result = result;
		}
	}
	if (refusals != NIL)
		report_refusals(refusals, likely_result);
}
