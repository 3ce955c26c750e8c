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

typedef struct ConjunctGroup
{
	Bitmapset *columns;
	List *restrictions;
	int position;
	double cost_per_drop;
} ConjunctGroup;

static List *
add_to_group(List *groups, RelOptInfo *rel, RestrictInfo *info)
{
	ConjunctGroup *group;
	Bitmapset *columns = NULL;
	ListCell *cell;

	pull_varattnos((Node *) info->clause, rel->relid, &columns);
	foreach(cell, groups)
	{
		group = lfirst(cell);
		if (bms_equal(group->columns, columns))
		{
			group->restrictions = lappend(group->restrictions, info);
			return groups;
		}
	}
	group = palloc(sizeof(ConjunctGroup));
	*group = (ConjunctGroup){columns, list_make1(info), list_length(groups)};
	return lappend(groups, group);
}

static int
compare_groups(const ListCell *left, const ListCell *right)
{
	const ConjunctGroup *a = lfirst(left);
	const ConjunctGroup *b = lfirst(right);

	if (a->cost_per_drop != b->cost_per_drop)
		return a->cost_per_drop < b->cost_per_drop ? -1 : 1;
	return a->position - b->position;
}

List *
order_scan_conjuncts(PlannerInfo *root, RelOptInfo *rel, List *restrictions)
{
	List *groups = NIL;
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *info = lfirst(cell);

		if (list_length(restrictions) > MAX_REORDERED || info->security_level > 0 ||
			expr_can_raise((Node *) info->clause))
			break;
		groups = add_to_group(groups, rel, info);
	}

	foreach(cell, groups)
	{
		ConjunctGroup *group = lfirst(cell);
		Selectivity kept =
			clauselist_selectivity(root, group->restrictions, 0, JOIN_INNER, NULL);

		group->cost_per_drop = cost_of_conjuncts(root, group->restrictions,
												 bms_num_members(group->columns)) /
							   Max(1 - kept, 1e-3);
	}
	list_sort(groups, compare_groups);
	foreach(cell, groups)
		ordered = list_concat(ordered, ((ConjunctGroup *) lfirst(cell))->restrictions);

	ordered = list_concat(ordered, list_copy_tail(restrictions, list_length(ordered)));
	return extract_actual_clauses(ordered, false);
}
