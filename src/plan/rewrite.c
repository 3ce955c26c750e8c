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
 * The walk carries a Demand (demand.c), which says what the node above needs: an order,
 * all rows or only the first.  Each of our paths bears the costs of the one that it
 * replaces, so the levels above are planned exactly as they would be without us.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "expr/expr.h"
#include "plan/aggregate/aggregate.h"
#include "plan/core/cost.h"
#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/core/row_identity.h"
#include "plan/core/storage_probe.h"
#include "plan/force.h"
#include "plan/join/join.h"
#include "plan/scan/scan.h"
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

	/* A run that may end at its first row is over before a batch could begin. */
	if (risks_time(level->is_cheap ||
				   (demand.is_repeated && demand.stop == STOP_LIKELY)))
		return false;
	return pays_off(
		(demand.is_repeated ? evident_cost(level->root, stock) : stock->total_cost) >=
		Min(least, accel_settings.min_cost));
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

	/* Stock gets the order for nothing, where we would have to sort. */
	if (!pays_off(false) || !can_restore_order(stock, demand) ||
		refuse_volatile(level->root, target) != NULL)
		return false;
	return demand.stop < STOP_POSSIBLE ||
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

/*
 * Our rows come in another order, which may cost such a loop one more turn.  They are
 * also dealt to workers otherwise, and one that finds no row runs all of its turns.
 */
static bool
may_add_turns(const Path *path, const Path *child, Demand demand)
{
	const JoinPath *loop = (const JoinPath *) path;

	return IsA(path, NestPath) && demand.stop == STOP_LIKELY &&
		   child == loop->outerjoinpath &&
		   (child->total_cost < loop->innerjoinpath->total_cost ||
			(child->parallel_workers > 0 && loop->innerjoinpath->param_info == NULL));
}

static bool
scans_most_rows(Path *path)
{
	ListCell *cell;

	if (!IsA(path, AppendPath) && !IsA(path, MergeAppendPath) &&
		!IsA(path, ProjectionPath) && !IsA(path, SortPath))
		return expects_most_of_table(path);
	foreach(cell, subpaths_of(path))
	{
		if (!scans_most_rows(lfirst(cell)))
			return false;
	}
	return true;
}

/*
 * A batch scan and our sort beat an incremental sort.  For a parent of ours they also
 * beat reading most of an index, which would leave that parent to stock.  Returns NULL
 * if the rows are better left in their stream.
 */
static Path *
sorted_anew(const Level *level, Path *stock, Demand demand)
{
	bool is_incremental = IsA(stock, IncrementalSortPath);
	Path *input = is_incremental ? first_subpath(stock) : stock;
	Demand unordered = demand_for_all_batches(demand);

	if (demand.order == NIL || demand.stop > STOP_BY_CLIENT || demand.is_repeated ||
		stock->pathkeys == NIL || IsA(stock, SortPath) ||
		!(is_incremental || demand.takes_batches) || !scans_most_rows(input) ||
		is_too_wide_to_spill(stock->pathtarget->width) || !accel_settings.enable_sort ||
		refuse_holding_rows(stock->pathtarget->exprs, stock->pathtarget->width,
							demand.takes_batches) != NULL ||
		!can_restore_order(stock, demand))
		return NULL;
	input = rewrite_path(level, input, unordered);
	if (!yields_batches(input))
		return NULL;
	input = restore_order(level, input, demand);
	take_estimates(input, stock);
	return input;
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

		if (!must_restore_marks(copy, place) &&
			!risks_time(may_add_turns(path, child, demand)))
			*place = rewrite_path(&inner, child,
								  demand_on_child(level->root, path, child,
												  foreach_current_index(cell), demand));
		changed |= *place != child;
		copy->parallel_safe &= (*place)->parallel_safe;
	}
	return changed ? copy : path;
}

Path *
rewrite_path(const Level *level, Path *path, Demand demand)
{
	Refusal refusal = NULL;
	Path *result = NULL;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if ((result = sorted_anew(level, path, demand)) != NULL)
		return result;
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
			result = rewrite_scan(level, path, demand, &refusal);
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

		/* A node with a refusal is told by its address, so it must be a copy. */
		if (refusal != NULL && level->refusals != NULL && result == path)
			result = copy_path_node(path);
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

/* Its paths do not include that, and may expect one row of a CTE that has a million. */
static Cost
cost_of_ctes(const PlannerInfo *root)
{
	Cost cost = 0;
	bool reads_any = false;
	ListCell *cell;

	foreach(cell, root->parse->rtable)
		reads_any |= lfirst_node(RangeTblEntry, cell)->rtekind == RTE_CTE;
	for (; root != NULL; root = reads_any ? root->parent_root : NULL)
	{
		foreach(cell, root->init_plans)
		{
			const SubPlan *subplan = lfirst(cell);

			if (subplan->subLinkType == CTE_SUBLINK)
				cost += subplan->per_call_cost;
		}
	}
	return cost;
}

/* The caller picks one of the final paths, by a fraction that we are not told. */
void
rewrite_level(PlannerInfo *root, RelOptInfo *final_rel, bool is_clients)
{
	List *refusals = NIL;
	Level level = {root, .refusals = accel_settings.log_declined ? &refusals : NULL};
	Cost of_ctes = cost_of_ctes(root);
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

		level.cost = of_ctes + stock->total_cost;
		if (is_below_min_cost(level.cost) && level.refusals == NULL)
			continue;
		level.evident_cost = of_ctes + evident_cost(root, stock);
		level.is_cheap = is_below_min_cost(Min(level.cost, level.evident_cost));
		weigh_refusal(level.is_cheap ? COST_REFUSAL : NULL);
		if (level.is_cheap && level.refusals == NULL)
			continue;
		name_row_identity(root, stock);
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
