/*
 * row_identity.c
 *	  The columns by which a statement finds the rows of a partitioned target again.
 *
 * Above the Append of a target's partitions, the planner calls those columns by a
 * placeholder, ROWID_VAR.  Stock joins only refer to their children's outputs, so it
 * never reaches the finished plan.  A custom scan lists its input columns by name, and
 * there neither setrefs nor EXPLAIN accepts it.  For ordinary tables it stands for ctid
 * or tableoid, so we call it that.  The plan means the same afterwards.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "plan/core/path_tree.h"
#include "plan/core/row_identity.h"

static bool
is_row_identity(const Node *node)
{
	return IsA(node, Var) && (int) ((const Var *) node)->varno == ROWID_VAR;
}

static void
rename_columns(PlannerInfo *root, Path *path)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, path->pathtarget->exprs)
	{
		Var *var = lfirst(cell);
		const RowIdentityVarInfo *identity;

		if (!is_row_identity((Node *) var))
			continue;
		identity = list_nth(root->row_identity_vars, var->varattno - 1);
		var->varnosyn = var->varno = root->parse->resultRelation;
		var->varattnosyn = var->varattno = identity->rowidvar->varattno;
	}
	foreach(cell, IsA(path, SubqueryScanPath) ? NIL : subpaths_of(path))
		rename_columns(root, lfirst(cell));
}

void
name_row_identity(PlannerInfo *root, Path *path)
{
	ListCell *cell;

	/* A foreign table may be identified by anything. */
	foreach(cell, root->row_identity_vars)
	{
		if (lfirst_node(RowIdentityVarInfo, cell)->rowidvar->varattno >= 0)
			return;
	}
	if (root->row_identity_vars != NIL)
		rename_columns(root, path);
}

Refusal
refuse_unnamed_row_identity(List *exprs)
{
	ListCell *cell;

	foreach(cell, exprs)
	{
		if (is_row_identity(lfirst(cell)))
			return "it changes a table that has foreign partitions";
	}
	return NULL;
}
