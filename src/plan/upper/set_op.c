/*
 * set_op.c
 *	  AccelAggregate for a UNION, and AccelSetOp for INTERSECT and EXCEPT.
 *
 * Where stock sorts the inputs we hash them instead.  If the node above relies on the
 * order, an INTERSECT or EXCEPT gets the sort on top, where it has fewer rows.  A UNION
 * then keeps its sort, which drops the duplicates as it goes (sort.c).
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/equality.h"
#include "expr/make_expr.h"
#include "plan/force.h"
#include "plan/subquery/subquery.h"
#include "plan/upper/replace.h"
#include "settings.h"

#define ORDER_REFUSAL "the query needs the order in which it returns its rows"

/* The columns that a stock node compares. */
typedef struct ComparedColumns
{
	int count;
	const AttrNumber *columns;
	const Oid *operators;
	const Oid *collations;
	bool by_order; /* the operators are for sorting */
} ComparedColumns;

static Refusal
describe_keys(ComparedColumns compared, Plan *input, List **keys, List **operators,
			  List **collations)
{
	if (!accel_settings.enable_set_op)
		return "join_accel.enable_set_op" IS_OFF;
	if (!enable_hashagg)
		return "enable_hashagg" IS_OFF;
	if (compared.count == 0)
		return "it compares no column";
	for (int i = 0; i < compared.count; i++)
	{
		Expr *key = input_column(input, compared.columns[i]);
		Oid equality =
			compared.by_order
				? get_equality_op_for_ordering_op(compared.operators[i], NULL)
				: compared.operators[i];

		if (!key_can_be_hashed(equality, exprType((Node *) key),
							   compared.collations[i]))
			return "a column cannot be hashed";
		*keys = lappend(*keys, key);
		*operators = lappend_oid(*operators, equality);
		*collations = lappend_oid(*collations, compared.collations[i]);
	}
	return refuse_holding_rows(*keys, input->plan_width, true);
}

static Plan *
without_sort(Plan *plan)
{
	return unsorted_input(plan) ? unsorted_input(plan) : plan;
}

/* NULL unless it merges sorts of ours. */
static Plan *
append_of_unsorted(MergeAppend *merge, const UpperSite *site)
{
	Append *append = makeNode(Append);
	ListCell *cell;

	if (pruning_of(site->statement, &merge->plan) != NULL)
		return NULL;
	append->plan = merge->plan;
	NodeSetTag(append, T_Append);
	set_pruning(site->statement, append, NULL);
	append->apprelids = merge->apprelids;
	append->first_partial_plan = list_length(merge->mergeplans);
	foreach(cell, merge->mergeplans)
		append->appendplans = lappend(append->appendplans, without_sort(lfirst(cell)));
	return has_batches_below(site, &append->plan) ? &append->plan : NULL;
}

/* Any other grouping was decided on as a path. */
Refusal
replace_union(const UpperSite *site, Plan **place)
{
	Plan *stock = *place;
	Agg *agg = (Agg *) stock;
	Unique *unique = (Unique *) stock;
	Plan *input = without_sort(outerPlan(stock));
	ComparedColumns compared =
		IsA(stock, Agg)
			? (ComparedColumns){agg->numCols, agg->grpColIdx, agg->grpOperators,
								agg->grpCollations}
			: (ComparedColumns){unique->numCols, unique->uniqColIdx,
								unique->uniqOperators, unique->uniqCollations};
	AggregateSpec *spec = make_spec(NODE_AGGREGATE);
	Refusal refusal;

	if (IsA(stock, Agg) ? agg->aggstrategy != AGG_HASHED || agg->groupingSets != NIL ||
							  stock->qual != NIL || calls_aggregates(stock)
						: site->needs_order || site->stop == STOP_LIKELY ||
							  compared.count < list_length(input->targetlist))
		return ORDER_REFUSAL;
	if (IsA(stock, Unique) && IsA(input, MergeAppend) && site->stop <= STOP_BY_CLIENT)
		input = append_of_unsorted((MergeAppend *) input, site);
	else if (IsA(stock, Unique) && input == outerPlan(stock))
		return ORDER_REFUSAL;
	if (!accel_settings.enable_aggregate)
		return "join_accel.enable_aggregate" IS_OFF;
	if (input == NULL || !IsA(input, Append) ||
		!pays_off(has_batches_below(site, input)))
		return NO_BATCHES_REFUSAL;
	refusal = describe_keys(compared, input, &spec->keys, &spec->operators,
							&spec->collations);
	if (refusal != NULL)
		return refusal;
	spec->expected_groups = (int) Min(stock->plan_rows, PG_INT32_MAX);
	*place = upper_node(&spec->node, stock, input, NIL);
	return NULL;
}

/* Before 18 a SetOp reads one Append of both, the one that it hashes first. */
static List *
inputs_of(SetOp *stock)
{
	Plan *first = without_sort(outerPlan(stock));

	if (innerPlan(stock) != NULL)
		return list_make2(first, without_sort(innerPlan(stock)));
	if (!IsA(first, Append) || first->initPlan != NIL ||
		list_length(((Append *) first)->appendplans) != 2)
		return NIL;
	return ((Append *) first)->appendplans;
}

static Plan *
sorted_as(Plan *sort, Plan *plan)
{
	Plan model = *plan;

	model.targetlist = tlist_of(vars_like(OUTER_VAR, output_of(plan)));
	model.plan_node_id = sort->plan_node_id;
	for (int i = 0; i < list_length(model.targetlist); i++)
	{
		TargetEntry *entry = list_nth(model.targetlist, i);
		Expr *column = entry->expr;

		*entry = *list_nth_node(TargetEntry, plan->targetlist, i);
		entry->expr = column;
	}
	plan->initPlan = NIL;
	return upper_node(plan_spec(sort), &model, plan, NIL);
}

Refusal
replace_set_op(const UpperSite *site, Plan **place)
{
	SetOp *stock = castNode(SetOp, *place);
	bool is_sorted = stock->strategy == SETOP_SORTED;
	List *inputs = inputs_of(stock);
	SetOpSpec *spec = make_spec(NODE_SET_OP);
	Refusal refusal;

	if (inputs == NIL || !pays_off(has_batches_below(site, linitial(inputs)) ||
								   has_batches_below(site, lsecond(inputs))))
		return NO_BATCHES_REFUSAL;
	if (is_sorted &&
		(unsorted_input(outerPlan(stock)) == NULL ||
		 (innerPlan(stock) != NULL && unsorted_input(innerPlan(stock)) == NULL)))
		return "one of its inputs comes in order already";
	refusal = describe_keys(
		(ComparedColumns){stock->numCols, SET_OPERATION_COLUMNS(stock)},
		linitial(inputs), &spec->keys, &spec->operators, &spec->collations);
	if (refusal != NULL)
		return refusal;

	spec->intersects =
		stock->cmd == SETOPCMD_INTERSECT || stock->cmd == SETOPCMD_INTERSECT_ALL;
	spec->keeps_duplicates =
		stock->cmd == SETOPCMD_INTERSECT_ALL || stock->cmd == SETOPCMD_EXCEPT_ALL;
	spec->expected_groups = (int) Min(stock->numGroups, PG_INT32_MAX);
	*place = upper_node(&spec->node, &stock->plan, linitial(inputs), NIL);
	((CustomScan *) *place)->custom_plans = list_make1(lsecond(inputs));
	if (is_sorted && site->needs_order)
		*place = sorted_as(outerPlan(stock), *place);
	return NULL;
}
