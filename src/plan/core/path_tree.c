/*
 * path_tree.c
 *	  Walking and copying the paths that PostgreSQL has chosen.
 *
 * The paths of a query level share their subpaths, so we never change one in
 * place.  A node that gets other children is copied first.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plan/core/path_tree.h"

/* PostgreSQL assumes at least this size for a table that was never analyzed. */
#define ASSUMED_PAGES 10

/* The rows of a table are an estimate, but its pages are not, and hold only so many. */
#define MAX_PAGE_COST 4

typedef struct PathLayout
{
	Size size;
	Size children[2]; /* the offsets of its subpaths, or 0 */
	Size child_list;  /* the offset of a list of them, or 0 */
} PathLayout;

#define LEAF(type)                                                                     \
	case T_##type:                                                                     \
		return (PathLayout)                                                            \
		{                                                                              \
			sizeof(type)                                                               \
		}
#define UNARY(type)                                                                    \
	case T_##type:                                                                     \
		return (PathLayout)                                                            \
		{                                                                              \
			sizeof(type),                                                              \
			{                                                                          \
				offsetof(type, subpath)                                                \
			}                                                                          \
		}
#define BINARY(type, left, right)                                                      \
	case T_##type:                                                                     \
		return (PathLayout)                                                            \
		{                                                                              \
			sizeof(type),                                                              \
			{                                                                          \
				offsetof(type, left), offsetof(type, right)                            \
			}                                                                          \
		}
#define JOIN(type) BINARY(type, jpath.outerjoinpath, jpath.innerjoinpath)
#define MULTIPLE(type)                                                                 \
	case T_##type:                                                                     \
		return (PathLayout)                                                            \
		{                                                                              \
			sizeof(type), {0}, offsetof(type, subpaths)                                \
		}

/* A kind that is not named here has no size and no children, and is left alone. */
static PathLayout
layout_of(const Path *path)
{
	switch (nodeTag(path))
	{
		LEAF(BitmapHeapPath);
		LEAF(IndexPath);
		LEAF(Path);
		UNARY(AggPath);
		UNARY(GatherMergePath);
		UNARY(GatherPath);
		UNARY(GroupingSetsPath);
		UNARY(GroupPath);
		UNARY(LimitPath);
		UNARY(LockRowsPath);
		UNARY(MaterialPath);
		UNARY(MemoizePath);
		UNARY(ModifyTablePath);
		UNARY(ProjectionPath);
		UNARY(ProjectSetPath);
		UNARY(SemiUniquePath);
		UNARY(SortPath);
		UNARY(SubqueryScanPath);
		UNARY(UpperUniquePath);
		UNARY(WindowAggPath);
		BINARY(RecursiveUnionPath, leftpath, rightpath);
		JOIN(HashPath);
		JOIN(MergePath);
		JOIN(NestPath);
		MULTIPLE(AppendPath);
		MULTIPLE(MergeAppendPath);
		case T_IncrementalSortPath:
			return (PathLayout){sizeof(IncrementalSortPath),
								{offsetof(SortPath, subpath)}};
		case T_SetOpPath:
			return (PathLayout){sizeof(SetOpPath), {SET_OPERATION_INPUTS}};
		default:
			return (PathLayout){0};
	}
}

List *
subpath_places(Path *path)
{
	PathLayout layout = layout_of(path);
	List *places = NIL;
	ListCell *cell;

	for (int i = 0; i < 2 && layout.children[i] > 0; i++)
		places = lappend(places, (char *) path + layout.children[i]);
	foreach(cell,
			layout.child_list ? *(List **) ((char *) path + layout.child_list) : NIL)
		places = lappend(places, &lfirst(cell));
	return places;
}

Path *
copy_path_node(const Path *path)
{
	PathLayout layout = layout_of(path);
	char *copy;

	Assert(layout.size > 0);
	copy = memcpy(palloc(layout.size), path, layout.size);
	if (layout.child_list > 0)
	{
		List **children = (List **) (copy + layout.child_list);

		*children = list_copy(*children);
	}
	return (Path *) copy;
}

List *
subpaths_of(Path *path)
{
	List *children = IsA(path, CustomPath) ? ((CustomPath *) path)->custom_paths : NIL;
	ListCell *cell;

	foreach(cell, subpath_places(path))
		children = lappend(children, *(Path **) lfirst(cell));
	return children;
}

List *
index_paths_of(Path *scan)
{
	List *operands = NIL;
	List *found = NIL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(scan, IndexPath))
		return list_make1(scan);
	if (IsA(scan, BitmapHeapPath))
		operands = list_make1(((BitmapHeapPath *) scan)->bitmapqual);
	else if (IsA(scan, BitmapAndPath))
		operands = ((BitmapAndPath *) scan)->bitmapquals;
	else if (IsA(scan, BitmapOrPath))
		operands = ((BitmapOrPath *) scan)->bitmapquals;
	foreach(cell, operands)
		found = list_concat(found, index_paths_of(lfirst(cell)));
	return found;
}

bool
reads_whole_index(const Path *scan)
{
	return IsA(scan, IndexPath) && ((const IndexPath *) scan)->indexclauses == NIL &&
		   ((const IndexPath *) scan)->indexinfo->indpred == NIL;
}

bool
expects_most_of_table(const Path *scan)
{
	const IndexPath *index = (const IndexPath *) scan;

	return reads_whole_table(scan) ||
		   (IsA(scan, IndexPath) && index->indexinfo->indpred == NIL &&
			index->indexselectivity > 0.5);
}

bool
merge_join_sorts(const MergePath *join, bool is_inner)
{
	List *keys = is_inner ? join->innersortkeys : join->outersortkeys;
	Path *input = is_inner ? join->jpath.innerjoinpath : join->jpath.outerjoinpath;

	/* Input that is in order by the first key may be sorted incrementally. */
	return keys != NIL &&
		   (input->pathkeys == NIL || linitial(input->pathkeys) != linitial(keys));
}

bool
returns_one_row(Path *path)
{
	while (IsA(path, SubqueryScanPath) || IsA(path, ProjectionPath))
		path = first_subpath(path);
	return IsA(path, AggPath) && ((AggPath *) path)->aggstrategy == AGG_PLAIN;
}

static bool
reads_parameter(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, Param) || expression_tree_walker(node, reads_parameter, unused));
}

/* Statistics tell how many rows an equal key of another table finds, but no more. */
static bool
has_unknown_bound(Path *scan)
{
	ListCell *index;
	ListCell *cell;

	foreach(index, index_paths_of(scan))
	{
		foreach(cell, lfirst_node(IndexPath, index)->indexclauses)
		{
			RestrictInfo *info = lfirst_node(IndexClause, cell)->rinfo;

			if (bms_is_subset(info->clause_relids, scan->parent->relids)
					? scan->param_info == NULL &&
						  reads_parameter((Node *) info->clause, NULL)
					: !OidIsValid(info->hashjoinoperator))
				return true;
		}
	}
	return false;
}

/* Only a function with a support routine, as generate_series has, knows its rows. */
static bool
function_rows_are_known(const RangeTblEntry *entry)
{
	FuncExpr *call =
		(FuncExpr *) linitial_node(RangeTblFunction, entry->functions)->funcexpr;

	return IsA(call, FuncExpr) && OidIsValid(get_func_support(call->funcid)) &&
		   !reads_parameter((Node *) call, NULL);
}

static bool
rows_are_guessed(PlannerInfo *root, Path *scan)
{
	switch (scan->pathtype)
	{
		case T_FunctionScan:
			return scan->param_info == NULL &&
				   !function_rows_are_known(
					   root->simple_rte_array[scan->parent->relid]);
		case T_SeqScan:
			return scan->param_info == NULL && scan->parent->pages == ASSUMED_PAGES;
		case T_TableFuncScan:
		case T_WorkTableScan:
			return true;
		default:
			return has_unknown_bound(scan);
	}
}

static Cost
descent_cost(const Path *lookup)
{
	return IsA(lookup, IndexPath) ? lookup->startup_cost : 0;
}

static Cost
cost_without_guesses(PlannerInfo *root, Path *path, bool *any_guess)
{
	List *places = subpath_places(path);
	bool guessed = places == NIL && rows_are_guessed(root, path);
	bool outer_is_guessed = false;
	Cost of_children = 0;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, places)
	{
		Path *child = *(Path **) lfirst(cell);

		of_children += cost_without_guesses(
			IsA(path, SubqueryScanPath) ? path->parent->subroot : root, child,
			&guessed);
		outer_is_guessed |= guessed && foreach_current_index(cell) == 0;
	}

	/* Whatever a lookup finds, it takes a descent of its index. */
	if (guessed && IsA(path, NestPath) && !outer_is_guessed)
		of_children += ((JoinPath *) path)->outerjoinpath->rows *
					   descent_cost(((JoinPath *) path)->innerjoinpath);
	*any_guess |= guessed;
	return guessed ? Min(of_children, path->total_cost) : path->total_cost;
}

Cost
evident_cost(PlannerInfo *root, Path *path)
{
	bool any_guess = false;

	return cost_without_guesses(root, path, &any_guess);
}

/* A join may end when either side does, and a nested loop never start its inner one. */
Cost
certain_cost(Path *path)
{
	List *children = subpaths_of(path);
	Cost cost = 0;
	ListCell *cell;

	check_stack_depth();
	if (reads_whole_table(path))
		return Min(path->total_cost,
				   MAX_PAGE_COST * seq_page_cost * path->parent->pages);
	if (IsA(path, HashPath) || IsA(path, MergePath))
		return fmin(certain_cost(linitial(children)), certain_cost(lsecond(children)));
	if (IsA(path, NestPath))
		return certain_cost(linitial(children));
	foreach(cell, IsA(path, LimitPath) ? NIL : children)
		cost += certain_cost(lfirst(cell));
	return cost;
}
