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
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "pg/make_expr.h"
#include "plan/cost.h"
#include "plan/estimates.h"

/* The columns of an index are taken to be independent, which they rarely are. */
#define COMPOSITE_LOOKUP_ROWS 4

/* A table that is smaller by more than this may just list a few wanted keys. */
#define MAX_ROWS_PER_PARENT 16

/* The other tables that are joined on every column which the index scan searches. */
static Relids
tables_with_all_keys(PlannerInfo *root, const IndexPath *path)
{
	Relids tables = bms_difference(root->all_baserels, path->path.parent->relids);
	ListCell *cell;

	foreach(cell, path->indexclauses)
	{
		const EquivalenceClass *class =
			((IndexClause *) lfirst(cell))->rinfo->parent_ec;

		tables = bms_int_members(tables, class ? class->ec_relids : NULL);
	}
	return tables;
}

/* If each row's key is in another table, there are no more keys than that has rows. */
static double
rows_per_lookup(PlannerInfo *root, const IndexPath *path)
{
	double ntuples = path->path.parent->tuples;
	double nrows = clamp_row_est(path->indexselectivity * ntuples);
	Relids parents;

	if (list_length(path->indexclauses) < 2 || path->indexinfo->unique)
		return nrows;
	parents = tables_with_all_keys(root, path);
	for (int i = -1; (i = bms_next_member(parents, i)) >= 0;)
	{
		double per_parent = ntuples / Max(1, root->simple_rel_array[i]->tuples);

		if (per_parent <= MAX_ROWS_PER_PARENT)
			nrows = Max(nrows, per_parent);
	}
	return Max(nrows, COMPOSITE_LOOKUP_ROWS);
}

/*
 * An index scan that is repeated often is charged almost nothing for its pages,
 * since they will be cached.  But a scan is charged for cached pages in full.
 */
static void
charge_repeated_lookups(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		Path *path = lfirst(cell);
		WorkCost least;
		Cost extra;

		if (!IsA(path, IndexPath) || path->param_info == NULL)
			continue;
		least = cost_of_cached_lookup((IndexPath *) path,
									  rows_per_lookup(root, (IndexPath *) path));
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

	charge_repeated_lookups(root, rel);
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (rel->reloptkind == RELOPT_BASEREL && index->unique &&
			index->nkeycolumns > 1 && index->indpred == NIL)
			assume_foreign_keys(root, rel, index);
	}
}
