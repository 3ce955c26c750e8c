/*
 * conjunct_order.c
 *	  The order in which a node tests its conditions.
 *
 * PostgreSQL orders them by security level and cost, and so do our joins and
 * aggregates.  For a batch scan most of the cost is fetching the column, so the
 * condition that drops most rows should go first.  Only the leading conditions
 * that cannot raise an error are moved, which nobody can observe.  Those on the
 * same columns stay together.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"

#include "expr/expr.h"
#include "plan/core/conjunct_order.h"
#include "plan/core/cost.h"

/* Grouping is quadratic, and so many conditions come from a list of rows. */
#define MAX_REORDERED 32

typedef struct RankedClause
{
	Index security_level;
	Cost cost;
	int position;
	Node *clause;
} RankedClause;

static int
compare_ranks(const void *left, const void *right)
{
	const RankedClause *a = left;
	const RankedClause *b = right;

	if (a->security_level != b->security_level)
		return a->security_level < b->security_level ? -1 : 1;
	if (a->cost != b->cost)
		return a->cost < b->cost ? -1 : 1;
	return a->position - b->position;
}

/* The rule of order_qual_clauses, which is not exported. */
List *
ordered_clauses(PlannerInfo *root, List *clauses)
{
	RankedClause *ranked = palloc(sizeof(RankedClause) * list_length(clauses));
	List *result = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		RankedClause *entry = &ranked[foreach_current_index(cell)];
		RestrictInfo *info = lfirst(cell);
		QualCost cost;

		cost_qual_eval_node(&cost, lfirst(cell), root);
		*entry = (RankedClause){0, cost.per_tuple, foreach_current_index(cell),
								lfirst(cell)};
		if (!IsA(info, RestrictInfo))
			continue;
		entry->clause = (Node *) info->clause;
		if (!info->leakproof || cost.per_tuple >= 10 * cpu_operator_cost)
			entry->security_level = info->security_level;
	}
	qsort(ranked, list_length(clauses), sizeof(RankedClause), compare_ranks);
	for (int i = 0; i < list_length(clauses); i++)
		result = lappend(result, ranked[i].clause);
	return result;
}

typedef struct ConjunctSet
{
	Bitmapset *columns;
	List *restrictions;
	int position;
	double cost_per_drop;
} ConjunctSet;

static List *
add_to_set(List *sets, RelOptInfo *rel, RestrictInfo *info)
{
	ConjunctSet *set;
	Bitmapset *columns = NULL;
	ListCell *cell;

	pull_varattnos((Node *) info->clause, rel->relid, &columns);
	foreach(cell, sets)
	{
		set = lfirst(cell);
		if (bms_equal(set->columns, columns))
		{
			set->restrictions = lappend(set->restrictions, info);
			return sets;
		}
	}
	set = palloc(sizeof(ConjunctSet));
	*set = (ConjunctSet){columns, list_make1(info), list_length(sets)};
	return lappend(sets, set);
}

static int
compare_groups(const ListCell *left, const ListCell *right)
{
	const ConjunctSet *a = lfirst(left);
	const ConjunctSet *b = lfirst(right);

	if (a->cost_per_drop != b->cost_per_drop)
		return a->cost_per_drop < b->cost_per_drop ? -1 : 1;
	return a->position - b->position;
}

List *
order_scan_conjuncts(PlannerInfo *root, RelOptInfo *rel, List *restrictions)
{
	List *sets = NIL;
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *info = lfirst(cell);

		if (list_length(restrictions) > MAX_REORDERED || info->security_level > 0 ||
			expr_can_raise((Node *) info->clause))
			break;
		sets = add_to_set(sets, rel, info);
	}

	foreach(cell, sets)
	{
		ConjunctSet *set = lfirst(cell);
		Selectivity kept =
			clauselist_selectivity(root, set->restrictions, 0, JOIN_INNER, NULL);

		set->cost_per_drop =
			cost_of_conjuncts(root, set->restrictions, bms_num_members(set->columns)) /
			Max(1 - kept, 1e-3);
	}
	list_sort(sets, compare_groups);
	foreach(cell, sets)
		ordered = list_concat(ordered, ((ConjunctSet *) lfirst(cell))->restrictions);

	ordered = list_concat(ordered, list_copy_tail(restrictions, list_length(ordered)));
	return extract_actual_clauses(ordered, false);
}
