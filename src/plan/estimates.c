/*
 * estimates.c
 *	  Corrections to stock's estimates that would hide a batch join from the planner.
 *
 * Two errors make a nested loop over an index look far cheaper than it is.
 * Beside a stock hash join that rarely matters; beside ours it decides.  Both
 * corrections only ever raise an estimate.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/paths.h"

#include "pg/make_expr.h"
#include "plan/cost.h"
#include "plan/estimates.h"

/*
 * An index scan that is repeated often is charged almost nothing for its pages,
 * since they will be cached.  But a scan is charged for cached pages in full.
 */
static void
charge_repeated_lookups(RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		Path *path = lfirst(cell);
		WorkCost least;
		Cost extra;

		if (!IsA(path, IndexPath) || path->param_info == NULL)
			continue;
		least = cost_of_cached_lookup((IndexPath *) path);
		extra = Max(0, Min(least.startup - path->startup_cost,
						   least.startup + least.run - path->total_cost));
		path->startup_cost += extra;
		path->total_cost = Max(path->total_cost + extra, least.startup + least.run);
	}
}

/* The equivalence class that joins a column of "rel", or NULL. */
static EquivalenceClass *
class_of_column(PlannerInfo *root, RelOptInfo *rel, int column)
{
	for (int i = -1; (i = bms_next_member(rel->eclass_indexes, i)) >= 0;)
	{
		EquivalenceClass *class = list_nth(root->eq_classes, i);
		ListCell *cell;

		foreach(cell, class->ec_members)
		{
			Expr *expr =
				without_relabeling(((EquivalenceMember *) lfirst(cell))->em_expr);

			if (!class->ec_has_const && IsA(expr, Var) &&
				((Var *) expr)->varno == (int) rel->relid &&
				((Var *) expr)->varattno == column)
				return class;
		}
	}
	return NULL;
}

/*
 * The columns of a composite key are taken to be independent, so a join on all
 * of them is estimated orders of magnitude too low, unless a foreign key is
 * declared.  We let the planner assume one.
 */
static void
assume_foreign_keys(PlannerInfo *root, RelOptInfo *rel, IndexOptInfo *index)
{
	ForeignKeyOptInfo key = {.type = T_ForeignKeyOptInfo,
							 .ref_relid = rel->relid,
							 .nkeys = index->nkeycolumns,
							 .nmatched_ec = index->nkeycolumns};
	Relids others = bms_del_member(bms_copy(root->all_baserels), (int) rel->relid);

	for (int i = 0; i < key.nkeys; i++)
	{
		key.eclass[i] = class_of_column(root, rel, index->indexkeys[i]);
		if (key.eclass[i] == NULL)
			return;
		others = bms_int_members(others, key.eclass[i]->ec_relids);
	}
	for (int other = -1; (other = bms_next_member(others, other)) >= 0;)
	{
		key.con_relid = other;
		root->fkey_list =
			lappend(root->fkey_list, memcpy(palloc(sizeof(key)), &key, sizeof(key)));
	}
}

void
correct_estimates(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	charge_repeated_lookups(rel);
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (rel->reloptkind == RELOPT_BASEREL && index->unique &&
			index->nkeycolumns > 1 && index->indpred == NIL)
			assume_foreign_keys(root, rel, index);
	}
}
