/*
 * plan.c
 *	  From a join path to its plan.
 *
 * From PostgreSQL 16 a Var is marked with the outer joins that may have nulled
 * it, so one column is spelled differently below and above a join.  A custom
 * scan has a single list of input columns, which setrefs matches exactly.  We
 * spell each as the join's output does, and respell the clauses to agree.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "expr/expr.h"
#include "plan/join/request.h"
#include "plan/partition/bucketing.h"

static bool
is_column(const Node *node)
{
	return IsA(node, Var) || IsA(node, PlaceHolderVar);
}

static bool
same_column(const Node *a, const Node *b)
{
	if (IsA(a, Var) && IsA(b, Var))
		return ((const Var *) a)->varno == ((const Var *) b)->varno &&
			   ((const Var *) a)->varattno == ((const Var *) b)->varattno;
	return IsA(a, PlaceHolderVar) && IsA(b, PlaceHolderVar) &&
		   ((const PlaceHolderVar *) a)->phid == ((const PlaceHolderVar *) b)->phid;
}

static ListCell *
find_column(List *columns, const Node *column)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		if (same_column(lfirst(cell), column))
			return cell;
	}
	return NULL;
}

/* Spell the input columns as the expression does. */
static bool
adopt_spelling(Node *node, List *columns)
{
	ListCell *cell =
		node != NULL && is_column(node) ? find_column(columns, node) : NULL;

	if (cell == NULL)
		return expression_tree_walker(node, adopt_spelling, columns);
	lfirst(cell) = node;
	return false;
}

/* Spell the expression as the input columns are. */
static Node *
respell(Node *node, List *columns)
{
	ListCell *cell =
		node != NULL && is_column(node) ? find_column(columns, node) : NULL;

	return cell ? copyObject(lfirst(cell))
				: expression_tree_mutator(node, respell, columns);
}

static bool
spells_otherwise(Node *node, List *columns)
{
	ListCell *cell =
		node != NULL && is_column(node) ? find_column(columns, node) : NULL;

	/* Setrefs does not look at the marks of a whole row or a system column. */
	if (cell != NULL && IsA(node, Var) && ((Var *) node)->varattno <= 0)
		return false;
	return cell ? !equal(lfirst(cell), node)
				: expression_tree_walker(node, spells_otherwise, columns);
}

bool
target_can_be_planned(const JoinRequest *request)
{
	Path *stock = &request->stock->path;
	Node *target = (Node *) stock->pathtarget->exprs;
	List *columns;
	ListCell *cell;

	/* MERGE names the columns of a view as if its join could not null them. */
	if (request->root->parse->commandType == CMD_MERGE &&
		bms_is_subset(request->root->all_baserels, stock->parent->relids) &&
		spells_otherwise((Node *) request->root->processed_tlist, (List *) target))
		return false;
	if (request->root->placeholder_list == NIL && !IS_OTHER_REL(stock->parent))
		return true;

	/* Partitions may give converted rows, and a placeholder may be computed here. */
	columns = list_concat_copy(request->sides[OUTER_SIDE]->pathtarget->exprs,
							   request->sides[INNER_SIDE]->pathtarget->exprs);
	foreach(cell, columns)
	{
		if (!is_column(lfirst(cell)))
			return false;
	}
	adopt_spelling(target, columns);
	return !spells_otherwise(target, columns) &&
		   refuse_volatile(request->root, target) == NULL;
}

bool
returns_input_columns(const JoinRequest *request, List *outputs)
{
	ListCell *cell;

	foreach(cell, outputs)
	{
		if (find_column(request->sides[OUTER_SIDE]->pathtarget->exprs, lfirst(cell)) ==
				NULL &&
			find_column(request->sides[INNER_SIDE]->pathtarget->exprs, lfirst(cell)) ==
				NULL)
			return false;
	}
	return true;
}

/* For each column of an adaptive join's nested loop, its place in the scan tuple. */
static List *
places_of_outputs(Plan *loop, List *columns)
{
	List *places = NIL;
	ListCell *cell;

	foreach(cell, get_tlist_exprs(loop->targetlist, true))
		places = lappend_int(
			places, list_cell_number(columns, find_column(columns, lfirst(cell))));
	return places;
}

Plan *
plan_join(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom, List *tlist,
		  List *clauses, List *children)
{
	HashJoinPath *path = (HashJoinPath *) custom;
	CustomScan *plan;
	HashJoinSpec *spec = copy_spec(path->accel.spec);
	List *columns = NIL;

	for (int side = 0; side < 2; side++)
		columns = list_concat(
			columns,
			get_tlist_exprs(((Plan *) list_nth(children, side))->targetlist, true));
	if (list_length(children) > 2)
		spec->node.stock_columns = places_of_outputs(lthird(children), columns);
	adopt_spelling((Node *) custom->path.pathtarget->exprs, columns);

	spec->on.filter = merge_row_lists(spec->on.filter, AND_EXPR);
	plan_buckets(root, &path->accel, children, &spec->node);
	plan = make_plan(&spec->node, tlist, (List *) respell((Node *) path->qual, columns),
					 columns, children);
	plan->custom_exprs = (List *) respell((Node *) plan->custom_exprs, columns);
	return &plan->scan.plan;
}
