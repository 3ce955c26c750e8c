/*
 * unnest.c
 *	  The top of a correlated subquery's plan: its limit, its order, and the sublink's
 * test.
 *
 * The unnested plan has neither limit nor order.  It returns the sort keys with each
 * row, and the apply keeps each entry's best rows.  A test is the same: IN is true if
 * its best row compares as true, where true is better than NULL and NULL better than
 * false.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/core/cost.h"
#include "plan/force.h"
#include "plan/subquery/plan_tree.h"
#include "plan/unnest/block.h"
#include "tree/walk.h"

/* Starting the nodes of an unnested plan, in nanoseconds. */
#define STARTUP_NS 50000.0

/* What it takes for an entry at least. */
#define ENTRY_NS 150.0

#define ORDER_REFUSAL "the order of its rows under LIMIT cannot be told"

typedef struct Top
{
	Unnesting *unnesting;
	ApplySpec *spec;
	QueryBlock block;
	List *values;
	List *sort_keys;
	int64 limit; /* -1 if there is none */
} Top;

static void
add_sort_key(Top *top, Expr *key, Oid operator, Oid collation, bool nulls_first)
{
	ApplySpec *spec = top->spec;

	top->sort_keys = lappend(top->sort_keys, key);
	spec->sort_operators = lappend_oid(spec->sort_operators, operator);
	spec->sort_collations = lappend_oid(spec->sort_collations, collation);
	spec->nulls_first = lappend_int(spec->nulls_first, nulls_first);
}

/* For a Sort, an IncrementalSort or a MergeAppend, whose fields have the same names. */
#define ADD_SORT_KEYS(top, node)                                                       \
	for (int i = 0; i < (node)->numCols; i++)                                          \
	add_sort_key(top, list_nth((top)->values, (node)->sortColIdx[i] - 1),              \
				 (node)->sortOperators[i], (node)->collations[i],                      \
				 (node)->nullsFirst[i])

static bool
is_fixed(const Leaf *leaf, Expr *column, Oid family)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(leaf->searched,
								   ((TableScan *) linitial(leaf->scans))->conjuncts))
	{
		if (is_opclause(lfirst(cell)) &&
			equal(without_relabeling((Expr *) get_leftop(lfirst(cell))), column) &&
			!list_member_int(varnos_of(get_rightop(lfirst(cell))), leaf->varno) &&
			get_op_opfamily_strategy(lfirst_node(OpExpr, cell)->opno, family) ==
				BTEqualStrategyNumber &&
			lfirst_node(OpExpr, cell)->inputcollid == exprCollation((Node *) column))
			return true;
	}
	return false;
}

/*
 * The plan does not say whether the query asked for the order of its index, so we keep
 * it.
 */
static void
add_index_order(Top *top, const Leaf *leaf, Oid oid, bool is_backward)
{
	Relation index = index_open(oid, NoLock);

	for (int i = 0; index->rd_rel->relam == BTREE_AM_OID &&
					i < IndexRelationGetNumberOfKeyAttributes(index);
		 i++)
	{
		AttrNumber number = index->rd_index->indkey.values[i];
		bool descends = ((index->rd_indoption[i] & INDOPTION_DESC) != 0) != is_backward;
		Oid type;
		int32 typmod;
		Oid collation;
		Expr *column;

		if (number <= 0)
		{
			refuse_unnesting(top->unnesting, ORDER_REFUSAL);
			break;
		}
		get_atttypetypmodcoll(index->rd_index->indrelid, number, &type, &typmod,
							  &collation);
		column = (Expr *) makeVar(leaf->varno, number, type, typmod, collation, 0);
		if (!is_fixed(leaf, column, index->rd_opfamily[i]) ||
			collation != index->rd_indcollation[i])
			add_sort_key(
				top, column,
				get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
									index->rd_opcintype[i],
									descends ? BTGreaterStrategyNumber
											 : BTLessStrategyNumber),
				index->rd_indcollation[i],
				((index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0) != is_backward);
	}
	index_close(index, NoLock);
	if (is_backward)
		top->spec->rule = RULE_BEST_ROWS_BACKWARD;
}

/* For the child of a Limit. */
static void
add_order(Top *top, Plan *plan)
{
	const Leaf *leaf = top->block.leaves ? linitial(top->block.leaves) : NULL;

	if (IsA(plan, Sort) || IsA(plan, IncrementalSort))
		ADD_SORT_KEYS(top, (Sort *) plan);
	else if (IsA(plan, MergeAppend))
		ADD_SORT_KEYS(top, (MergeAppend *) plan);
	else if (IsA(plan, IndexScan))
		add_index_order(top, leaf, ((IndexScan *) plan)->indexid,
						ScanDirectionIsBackward(((IndexScan *) plan)->indexorderdir));
	else if (IsA(plan, IndexOnlyScan))
		add_index_order(
			top, leaf, ((IndexOnlyScan *) plan)->indexid,
			ScanDirectionIsBackward(((IndexOnlyScan *) plan)->indexorderdir));
	else if (!IsA(plan, SeqScan) && !IsA(plan, BitmapHeapScan) &&
			 !plan_is_of_kind(plan, NODE_SCAN) && most_rows_of(plan) != 1)
		refuse_unnesting(top->unnesting, ORDER_REFUSAL);
}

/* Above the Limit of a LATERAL subquery, a SubqueryScan may pick some columns. */
static void
read_top(Top *top, Plan *plan)
{
	Unnesting *unnesting = top->unnesting;
	List *all;
	ListCell *cell;

	if (IsA(plan, SubqueryScan) && IsA(first_child(plan), Limit) && plan->qual == NIL &&
		plan->initPlan == NIL)
	{
		read_top(top, first_child(plan));
		all = top->values;
		top->values = NIL;
		foreach(cell, unnesting->refusal == NULL ? output_of(plan) : NIL)
		{
			if (IsA(lfirst(cell), Var) && lfirst_node(Var, cell)->varattno > 0)
				top->values = lappend(
					top->values, list_nth(all, lfirst_node(Var, cell)->varattno - 1));
			else
				refuse_unnesting(unnesting, SHAPE_REFUSAL);
		}
		return;
	}
	if (!IsA(plan, Limit))
	{
		top->values = flatten(unnesting, &top->block, plan);
		return;
	}

	top->limit = constant_limit((Limit *) plan);
	if (top->limit <= 0 || plan->initPlan != NIL)
		refuse_unnesting(unnesting,
						 "it has an OFFSET, or a LIMIT that is not a constant");
	top->block.stops_early = !IsA(outerPlan(plan), Sort);
	top->values = flatten(unnesting, &top->block, outerPlan(plan));
	if (unnesting->refusal == NULL)
		add_order(top, outerPlan(plan));
}

/*
 * What reads only arguments fails for a row if it does for the first, which stock tests
 * too.
 */
static bool
test_can_raise(Node *node, void *unused)
{
	if (node == NULL ||
		(!IsA(node, List) && equal(varnos_of(node), list_make1_int(DOMAIN_VAR))))
		return false;
	if (is_opclause(node) && !call_can_raise(node))
		return test_can_raise((Node *) ((OpExpr *) node)->args, unused);
	if (IsA(node, List) || IsA(node, BoolExpr))
		return expression_tree_walker(node, test_can_raise, unused);
	return expr_can_raise(node);
}

static void
add_test(Top *top, bool is_all)
{
	Oid less = lookup_type_cache(BOOLOID, TYPECACHE_LT_OPR)->lt_opr;
	Expr *test = (Expr *) test_over_domain(top->unnesting, top->values);

	if (contain_subplans((Node *) test) || test_can_raise((Node *) test, NULL))
		refuse_unnesting(top->unnesting, RISK_REFUSAL);
	add_sort_key(top, truth_test(test, is_all ? IS_TRUE : IS_FALSE), less, InvalidOid,
				 false);
	add_sort_key(top, truth_test(test, IS_UNKNOWN), less, InvalidOid, false);
	top->values = list_make1(test);
}

static void
add_sublink(Top *top, SubLinkType type)
{
	ApplySpec *spec = top->spec;

	spec->is_test = type != EXPR_SUBLINK;
	spec->is_true_if_empty = type == ALL_SUBLINK;
	if (type == EXISTS_SUBLINK)
		top->values = list_make1(makeBoolConst(true, false));
	else if ((type == ANY_SUBLINK || type == ALL_SUBLINK) && top->limit < 0)
		add_test(top, type == ALL_SUBLINK);
	else if (type != EXPR_SUBLINK)
		refuse_unnesting(top->unnesting, "it is of a kind that cannot be unnested");
	else
	{
		top->values = list_truncate(top->values, 1);
		if (top->limit != 1)
			spec->rule = RULE_ONLY_ROW;
	}
}

static Unnesting
start_unnesting(const UnnestRequest *request, ApplySpec *spec)
{
	const CorrelatedCall *call = request->call;
	Unnesting unnesting = {request, call->statement, .arguments = spec->arguments,
						   .price = STARTUP_NS};
	ListCell *cell;

	unnesting.domain =
		vars_like(DOMAIN_VAR, lcons(makeNullConst(INT8OID, -1, InvalidOid),
									list_copy(spec->arguments)));
	foreach(cell, call->param_ids)
		unnesting.params = bms_add_member(unnesting.params, lfirst_int(cell));

	/* The new nodes keep nothing from one run to the next. */
	spec->rescan_param = list_length(call->statement->paramExecTypes);
	unnesting.plan_params = bms_add_member(
		bms_difference(call->plan->allParam, unnesting.params), spec->rescan_param);
	return unnesting;
}

static void
set_prices(const Top *top, const Plan *plan)
{
	Unnesting *unnesting = top->unnesting;
	ApplySpec *spec = top->spec;
	bool stops_early = false;
	ListCell *cell;

	for (const QueryBlock *block = &top->block; block != NULL; block = block->grouped)
		stops_early = block->stops_early;
	foreach(cell, unnesting->leaves)
		spec->call_uses_index |= ((Leaf *) lfirst(cell))->uses_index;
	foreach(cell, top->sort_keys)
		add_price_of_keeping(unnesting, lfirst(cell), 0, plan->plan_rows);
	spec->price = microseconds(unnesting->price);
	spec->spill_price = microseconds(unnesting->spill_price);
	spec->entry_price = (int) Min(ENTRY_NS + unnesting->entry_price, PG_INT32_MAX);
	spec->least_rent = stops_early ? 0 : microseconds(unnesting->least_rent);
	spec->expected_rent =
		spec->call_uses_index
			? microseconds(unnesting->expected_rent + unnesting->least_rent)
			: spec->price;
	spec->skips_calls = !keeps_stock_way();
}

Plan *
unnest(const UnnestRequest *request, ApplySpec *spec, Refusal *refusal)
{
	const SubPlan *sublink = request->call->sublink;
	ApplySpec *draft = copy_spec(&spec->node);
	Unnesting unnesting = start_unnesting(request, draft);
	Top top = {&unnesting, draft, .limit = -1};
	WantedRows wanted = {.only_existence =
							 sublink != NULL && sublink->subLinkType == EXISTS_SUBLINK};
	Plan *plan = NULL;

	draft->rule = RULE_BEST_ROWS;
	top.block.stops_early = sublink != NULL && sublink->subLinkType != EXPR_SUBLINK;
	read_top(&top, request->call->plan);
	if (top.block.stops_early &&
		(top.block.grouped == NULL || top.block.has_group_by) &&
		expr_can_raise((Node *) top.values))
		refuse_unnesting(&unnesting, RISK_REFUSAL);
	if (sublink != NULL && unnesting.refusal == NULL)
		add_sublink(&top, sublink->subLinkType);

	wanted.outputs = list_concat(
		list_concat(list_make1(linitial(unnesting.domain)), top.values), top.sort_keys);
	wanted.in_table_order = top.limit > 0 && top.sort_keys == NIL;
	if (top.limit > 0 && top.sort_keys != NIL && draft->rule != RULE_ONLY_ROW)
	{
		wanted.nearest_by = linitial(top.sort_keys);
		wanted.nearest_order = linitial_oid(draft->sort_operators);
		wanted.nearest_collation = linitial_oid(draft->sort_collations);
		wanted.nearest = (int) top.limit;
	}
	if (unnesting.refusal == NULL)
		plan = plan_block(&unnesting, &top.block, wanted);
	*refusal = unnesting.refusal;
	if (*refusal != NULL)
		return NULL;

	/* The planner knew the widths of the values. */
	plan->plan_width = Max(plan->plan_width, request->call->plan->plan_width);
	set_prices(&top, plan);
	memcpy(spec, draft, sizeof(ApplySpec));
	unnesting.statement->paramExecTypes =
		lappend_oid(unnesting.statement->paramExecTypes, InvalidOid);
	return plan;
}
