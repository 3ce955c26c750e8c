/*
 * eager.c
 *	  Undoing eager aggregation, where that cannot multiply rows.
 *
 * From 19 PostgreSQL may begin its groups below a join.  Our nodes cannot pass its
 * partial results on, so we take the plan that it has made for the join of plain rows.
 * That loses without bound if a join multiplies rows, which no estimate rules out.  A
 * unique key does.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/planmain.h"

#include "compat.h"
#include "plan/aggregate/eager.h"
#include "plan/core/path_tree.h"
#include "plan/force.h"

/* Our nodes are at least so much faster than those that the costs are of. */
#define MAX_COST_FACTOR 2

bool
is_grouped_eagerly(Path *input)
{
	return IS_GROUPED_REL(input->parent) ||
		   (IsA(input, ProjectionPath) && is_grouped_eagerly(first_subpath(input)));
}

static bool
has_unique_side(PlannerInfo *root, const JoinPath *join)
{
	return join->inner_unique || join->jointype == JOIN_SEMI ||
		   join->jointype == JOIN_ANTI || join->jointype == JOIN_RIGHT_SEMI ||
		   join->jointype == JOIN_RIGHT_ANTI ||
		   innerrel_is_unique(root, join->path.parent->relids,
							  join->innerjoinpath->parent->relids,
							  join->outerjoinpath->parent, join->jointype,
							  join->joinrestrictinfo, false);
}

static bool
may_multiply_rows(PlannerInfo *root, Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if ((IsA(path, HashPath) || IsA(path, MergePath) || IsA(path, NestPath)) &&
		!has_unique_side(root, (JoinPath *) path))
		return true;
	foreach(cell, IsA(path, SubqueryScanPath) ? NIL : subpaths_of(path))
	{
		if (may_multiply_rows(root, lfirst(cell)))
			return true;
	}
	return false;
}

Path *
ungrouped_join(PlannerInfo *root, const Path *aggregate, Path *input)
{
	RelOptInfo *rel;
	Path *join;

	while (!IS_GROUPED_REL(input->parent))
		input = first_subpath(input);
	rel = find_join_rel(root, input->parent->relids);
	if (rel == NULL || (input->parallel_workers > 0 && rel->partial_pathlist == NIL))
		return NULL;
	join = input->parallel_workers > 0 ? linitial(rel->partial_pathlist)
									   : rel->cheapest_total_path;
	return risks_time(join->total_cost > MAX_COST_FACTOR * aggregate->total_cost ||
					  may_multiply_rows(root, join))
			   ? NULL
			   : join;
}
