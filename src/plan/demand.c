/*
 * demand.c
 *	  What the node above a path asks of it.
 *
 * Whether a path may be replaced depends on its consumer.  A hash join loses the order
 * of a merge join, reads rows that a LIMIT would have spared, and takes time to start
 * that a rescan pays again.  So the rewriting carries a Demand down from the top of
 * each query level.  How far a node reads its children is in tree/traits.c; the order
 * that it needs of them, and whether it repeats them, is worked out here.
 */
#include "postgres.h"

#include "compat.h"
#include "plan/core/eligibility.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/demand.h"
#include "plan/subquery/statement.h"
#include "settings.h"

/* Some paths stand for several nodes, the lowest of which reads the child. */
static Reading
path_reading(Path *path, int child)
{
	NodeFacts facts = {path->pathtype};

	switch (nodeTag(path))
	{
		case T_AggPath:
			facts.strategy = ((AggPath *) path)->aggstrategy;
			break;
		case T_GroupingSetsPath:
			facts.strategy = ((GroupingSetsPath *) path)->aggstrategy;
			break;
		case T_SetOpPath:
			facts.strategy = ((SetOpPath *) path)->strategy == SETOP_HASHED
								 ? AGG_HASHED
								 : AGG_SORTED;
			break;
		case T_HashPath:
		case T_NestPath:
			facts.join_type = ((JoinPath *) path)->jointype;
			facts.inner_unique = ((JoinPath *) path)->inner_unique;
			break;
		case T_MergePath:
			if (merge_join_sorts((MergePath *) path, child > 0))
				facts.tag = T_Sort;
			break;
		case T_SemiUniquePath:
			if (makes_side_unique(path))
				facts.tag = T_Sort;
			break;
		case T_WindowAggPath:
			facts.may_end_early =
				has_run_condition((WindowAggPath *) path) &&
				((WindowAggPath *) path)->winclause->partitionClause == NIL;
			break;
		default:
			break;
	}
	return reading_of(facts, child);
}

static List *
order_of_child(Path *path, Path *child, int number, List *above)
{
	switch (nodeTag(path))
	{
		case T_AggPath:
			/* The planner may have sorted the input for an aggregate's ORDER BY. */
			return ((AggPath *) path)->aggstrategy == AGG_HASHED ? NIL
																 : child->pathkeys;
		case T_AppendPath:
			return above ? child->pathkeys : NIL;
		case T_GatherPath:
		case T_MaterialPath:
		case T_ProjectionPath:
		case T_ProjectSetPath:
			return above;
		case T_HashPath:
		case T_ModifyTablePath:
		case T_RecursiveUnionPath:
		case T_SortPath:
			return NIL;
		case T_LimitPath:
			/* Without an ORDER BY, other rows would be as right, but a surprise. */
			return above ? above : child->pathkeys;
		case T_MergePath:
			return merge_join_sorts((MergePath *) path, number > 0) ? NIL
																	: child->pathkeys;
		case T_NestPath:
			return number == 0 ? above : NIL;
		case T_SubqueryScanPath:
			return above ? child->pathkeys : path->parent->subroot->sort_pathkeys;
		case T_SemiUniquePath:
			return makes_side_unique(path) ? NIL : above;
		default:
			return child->pathkeys;
	}
}

/* An Append passes batches on, and the others mostly leave no node in the plan. */
static bool
lets_batches_through(const Path *path)
{
	return IsA(path, AppendPath) || IsA(path, ProjectionPath) ||
		   (IsA(path, SubqueryScanPath) && path->parent->baserestrictinfo == NIL) ||
		   semi_unique_by(path, UNIQUE_PATH_NOOP);
}

/* Whether plan/upper is likely to replace it, if its input comes in batches. */
static bool
becomes_ours(PlannerInfo *root, const Path *path)
{
	if (IsA(path, SortPath))
		return accel_settings.enable_sort;
	if (IsA(path, UpperUniquePath) && root->parse->hasDistinctOn)
		return accel_settings.enable_sort_quota;
	if (IsA(path, WindowAggPath))
		return accel_settings.enable_window;
	return root->parse->setOperations != NULL && accel_settings.enable_set_op &&
		   (IsA(path, AggPath) || IsA(path, SetOpPath));
}

static bool
repeats_child(const Path *path, const Path *child, int number)
{
	return number > 0 && (IsA(path, RecursiveUnionPath) ||
						  (IsA(path, NestPath) && !IsA(child, MaterialPath)));
}

Demand
demand_on_child(PlannerInfo *root, Path *path, Path *child, int number, Demand above)
{
	Demand demand = {
		.order = order_of_child(path, child, number, above.order),
		.stop = early_stop_below(path_reading(path, number), above.stop),
		.is_repeated = above.is_repeated || repeats_child(path, child, number),
		.takes_batches =
			(above.takes_batches && lets_batches_through(path)) ||
			(becomes_ours(root, path) &&
			 refuse_holding_rows(child->pathtarget->exprs, child->pathtarget->width,
								 above.takes_batches || !IsA(path, SortPath)) == NULL),
		.in_workers =
			above.in_workers || IsA(path, GatherPath) || IsA(path, GatherMergePath)};

	/* A hash join may peek at one group, for which we would compute all. */
	if (IsA(path, HashPath) && number == 0 && streams_groups(child, false))
		demand.stop = STOP_LIKELY;
	return demand;
}

/* The CTEs of a level are planned before anything else in it. */
static bool
is_cte(const PlannerInfo *root)
{
	return root->parent_root != NULL &&
		   list_length(root->parent_root->cte_plan_ids) <
			   list_length(root->parent_root->parse->cteList);
}

/*
 * A CTE is planned before its readers, and the planner is not told that they will stop.
 * We go by the clauses of the query that they are in.
 */
static bool
stop_is_likely(PlannerInfo *root)
{
	Query *reader;

	if (!is_cte(root))
		return root->tuple_fraction > 0 && !subquery_is_read_whole(root);
	reader = root->parent_root->parse;
	return !reader->hasAggs && reader->groupClause == NIL &&
		   reader->distinctClause == NIL && reader->sortClause == NIL &&
		   (reader->limitCount != NULL || stop_is_likely(root->parent_root));
}

static EarlyStop
early_stop_of_level(PlannerInfo *root, bool is_clients)
{
	if (stop_is_likely(root))
		return STOP_LIKELY;
	if (root->tuple_fraction > 0 || is_cte(root))
		return STOP_POSSIBLE;
	if (root->parent_root != NULL)
		return STOP_NEVER;
	return is_clients ? STOP_BY_CLIENT : STOP_POSSIBLE;
}

Demand
demand_on_level(PlannerInfo *root, Path *path, bool is_clients)
{
	Demand demand = {root->sort_pathkeys, early_stop_of_level(root, is_clients),
					 .takes_batches = subquery_is_read_whole(root),
					 .in_workers = root->parent_root != NULL && path->parallel_safe};

	if (CTE_SCANS_KNOW_ORDER && is_cte(root))
		demand.order = path->pathkeys;
	for (PlannerInfo *above = root->parent_root; above; above = above->parent_root)
		demand.is_repeated |= above->plan_params != NIL;
	return demand;
}
