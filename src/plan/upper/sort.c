/*
 * sort.c
 *	  AccelSort in place of a Sort, and of a Unique above it.
 */
#include "postgres.h"

#include "plan/force.h"
#include "plan/subquery/plan_tree.h"
#include "plan/upper/replace.h"
#include "settings.h"

Refusal
replace_sort(const UpperSite *site, Plan **place)
{
	Sort *stock = castNode(Sort, *place);
	Plan *input = outerPlan(stock);
	Refusal refusal =
		refuse_holding_rows(output_of(input), input->plan_width, site->takes_batches);
	SortSpec *spec;

	/* Our nodes spare the heap most of their rows. */
	if (site->bound != NO_BOUND && site->bound <= MAX_TOP_N)
		return "PostgreSQL's heap is best for the few rows that its LIMIT keeps";
	if (refusal != NULL)
		return refusal;
	if (site->goes_back)
		return "a cursor or a merge join may go back in its rows";
	if (!pays_off(has_batches_below(site, input)))
		return NO_BATCHES_REFUSAL;

	spec = make_spec(NODE_SORT);
	for (int i = 0; i < stock->numCols; i++)
	{
		spec->keys = lappend(spec->keys, input_column(input, stock->sortColIdx[i]));
		spec->operators = lappend_oid(spec->operators, stock->sortOperators[i]);
		spec->collations = lappend_oid(spec->collations, stock->collations[i]);
		spec->nulls_first = lappend_int(spec->nulls_first, stock->nullsFirst[i]);
	}
	if (site->bound != NO_BOUND && site->bound < PG_INT32_MAX)
		spec->quota = (int) site->bound;
	*place = upper_node(&spec->node, &stock->plan, input, NIL);
	return NULL;
}

/* Nothing is ever added to the target list of a sort, so it has its input's columns. */
Plan *
unsorted_input(Plan *plan)
{
	return plan_is_of_kind(plan, NODE_SORT) && plan->initPlan == NIL &&
				   sort_spec(plan_spec(plan))->quota == 0
			   ? outerPlan(plan)
			   : NULL;
}

static bool
starts_with_columns(List *keys, ColumnList columns)
{
	for (int i = 0; i < columns.count; i++)
	{
		if (i == list_length(keys) ||
			list_nth_node(Var, keys, i)->varattno != columns.numbers[i])
			return false;
	}
	return true;
}

/*
 * The sort's keys must be the group's columns and, where ties count, then just those of
 * the order.  They are not if the planner has left out one that is constant.
 */
bool
limit_sorted_groups(Plan *sort, int count, QuotaUnit unit, ColumnList group,
					ColumnList order)
{
	SortSpec *spec;

	if (!accel_settings.enable_sort_quota || unsorted_input(sort) == NULL)
		return false;
	spec = sort_spec(plan_spec(sort));
	if (!starts_with_columns(spec->keys, group) ||
		(unit != QUOTA_ROWS &&
		 (list_length(spec->keys) != group.count + order.count ||
		  !starts_with_columns(list_copy_tail(spec->keys, group.count), order))))
		return false;
	spec->quota = count;
	spec->quota_unit = unit;
	spec->ngroup_keys = group.count;
	store_spec(sort, &spec->node);
	return true;
}

Refusal
replace_unique(const UpperSite *site, Plan **place)
{
	Unique *stock = castNode(Unique, *place);
	Plan *sort = outerPlan(stock);
	Refusal refusal = replace_union(site, place);

	if (refusal == NULL ||
		!limit_sorted_groups(sort, 1, QUOTA_ROWS,
							 (ColumnList){stock->numCols, stock->uniqColIdx},
							 (ColumnList){0}))
		return refusal;
	*place = upper_node(plan_spec(sort), &stock->plan, outerPlan(sort), NIL);
	return NULL;
}
