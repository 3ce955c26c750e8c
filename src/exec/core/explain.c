/*
 * explain.c
 *	  What EXPLAIN shows of our nodes.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"

#include "exec/core/explain.h"
#include "tree/walk.h"

char *
explain_deparse(Node *expr, List *deparse_context, ExplainState *es)
{
	return deparse_expression(expr, deparse_context,
							  list_length(es->rtable) > 1 || es->verbose, false);
}

void
explain_conjuncts(const char *label, List *conjuncts, List *deparse_context,
				  ExplainState *es)
{
	if (conjuncts != NIL)
		ExplainPropertyText(label,
							explain_deparse((Node *) make_ands_explicit(conjuncts),
											deparse_context, es),
							es);
}

void
explain_keys(const char *label, List *keys, List *deparse_context, ExplainState *es)
{
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, keys)
		texts = lappend(texts, explain_deparse(lfirst(cell), deparse_context, es));
	if (texts != NIL)
		ExplainPropertyList(label, texts, es);
}

/* As in ORDER BY, without what goes without saying. */
char *
explain_sort_key(Node *key, Oid ordering, Oid collation, bool nulls_first,
				 List *deparse_context, ExplainState *es)
{
	TypeCacheEntry *type =
		lookup_type_cache(exprType(key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	StringInfo text = makeStringInfo();
	bool descends = false;

	appendStringInfoString(text, explain_deparse(key, deparse_context, es));
	if (OidIsValid(collation) && collation != get_typcollation(exprType(key)))
		appendStringInfo(text, " COLLATE %s",
						 quote_identifier(get_collation_name(collation)));
	get_equality_op_for_ordering_op(ordering, &descends);
	if (ordering == type->gt_opr)
		appendStringInfoString(text, " DESC");
	else if (ordering != type->lt_opr)
		appendStringInfo(text, " USING %s", get_opname(ordering));
	if (nulls_first != descends)
		appendStringInfoString(text, nulls_first ? " NULLS FIRST" : " NULLS LAST");
	return text->data;
}

void
explain_join_condition(const JoinCondition *on, List *deparse_context, ExplainState *es)
{
	explain_conjuncts("Hash Cond", key_conditions(on), deparse_context, es);
	explain_conjuncts("Join Filter", on->filter, deparse_context, es);
}

void
explain_row_count(AccelNode *node, const char *label, NodeCounter counter,
				  ExplainState *es)
{
	double nloops = Max(1, node->css.ss.ps.instrument->nloops);

	if (node->counters[counter] > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyFloat(label, NULL, (double) node->counters[counter] / nloops, 0,
							 es);
}

void
explain_adaptive(AccelNode *node, const char *stock_method, const char *batch_method,
				 ExplainState *es)
{
	const NodeInstrumentation *instrument = node->css.ss.ps.instrument;
	bool took_batches = node->counters[COUNT_BATCH_RUNS] > 0;

	ExplainPropertyBool("Adaptive", true, es);
	if (!es->analyze || instrument == NULL || instrument->nloops == 0)
		return;
	ExplainPropertyText("Method Taken",
						!took_batches						   ? stock_method
						: node->counters[COUNT_STOCK_RUNS] > 0 ? "Both"
															   : batch_method,
						es);
}

void
explain_bucket_groups(AccelNode *node, ExplainState *es)
{
	if (node->spec->bucket_groups > 0)
		ExplainPropertyInteger("Bucket Groups", NULL, node->spec->bucket_groups, es);
}

void
explain_alias(AccelNode *node, List *deparse_context, ExplainState *es)
{
	int entry = bms_singleton_member(node_plan(node)->custom_relids) - 1;
	const char *cte = list_nth_node(RangeTblEntry, es->rtable, entry)->ctename;

	if (cte != NULL)
		ExplainPropertyText("CTE Name", cte, es);
	ExplainPropertyText("Alias", list_nth(es->rtable_names, entry), es);
}

static void
explain_kilobytes(const char *label, int64 bytes, ExplainState *es)
{
	ExplainPropertyInteger(label, "kB", (bytes + 1023) / 1024, es);
}

static void
explain_pages(AccelNode *node, const char *label, NodeCounter counter, ExplainState *es)
{
	if (node->counters[counter] > 0)
		ExplainPropertyInteger(label, NULL, node->counters[counter], es);
}

static void
explain_counters(AccelNode *node, ExplainState *es)
{
	if (!node->methods->holds_no_rows)
	{
		explain_kilobytes("Peak Memory", node->counters[COUNT_PEAK_MEMORY], es);
		if (node->counters[COUNT_SPILLED] > 0 || es->format != EXPLAIN_FORMAT_TEXT)
			explain_kilobytes("Spilled", node->counters[COUNT_SPILLED], es);
	}
	if (node->stage.runtime_filters != NIL)
		explain_row_count(node, "Rows Removed by Runtime Filter", COUNT_RUNTIME_DROPPED,
						  es);
	explain_pages(node, "Pages Skipped by Index", COUNT_PAGES_SKIPPED, es);
	explain_pages(node, "Pages from Cache", COUNT_PAGES_CACHED, es);
	explain_pages(node, "Pages Skipped by Range", COUNT_PAGES_RULED_OUT, es);
	if (node->counters[COUNT_TOP_N_DROPPED] > 0)
		explain_row_count(node, "Rows Withheld from Sort", COUNT_TOP_N_DROPPED, es);
	if (node->counters[COUNT_REPEATS_DROPPED] > 0)
		explain_row_count(node, "Rows Already Changed", COUNT_REPEATS_DROPPED, es);
}

/*
 * EXPLAIN names a SubPlan's parameters after its arguments.  We compile copies
 * whose Vars are renumbered, so hand their states the plan's own.
 */
static bool
restore_subplans(Node *node, List *states)
{
	ListCell *cell;

	foreach(cell, node != NULL && IsA(node, SubPlan) ? states : NIL)
	{
		SubPlanState *state = lfirst(cell);

		if (state->subplan->plan_id == ((SubPlan *) node)->plan_id)
			state->subplan = (SubPlan *) node;
	}
	return expression_tree_walker(node, restore_subplans, states);
}

/*
 * Whether it is the SubPlan that the node replaces, and calls only until batches pay.
 */
static bool
is_stock_call(AccelNode *node, Node *expr)
{
	List *call = NIL;

	if (is_mark_join(node->css.ss.ps.plan))
		call = mark_join_spec(node->spec)->stock_call;
	else if (node->spec->kind == NODE_APPLY)
		call = apply_spec(node->spec)->stock_call;
	return call != NIL && IsA(expr, SubPlan) &&
		   ((SubPlan *) expr)->plan_id == linitial_node(SubPlan, call)->plan_id;
}

static void
explain_row_by_row(AccelNode *node, Node *exprs, List *deparse_context,
				   ExplainState *es)
{
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, expr_parts_without_kernel(exprs))
	{
		if (!is_stock_call(node, lfirst(cell)))
			parts = lappend(parts, explain_deparse(lfirst(cell), deparse_context, es));
	}
	if (parts != NIL)
		ExplainPropertyList("Row by Row", parts, es);
}

void
explain_node(CustomScanState *state, List *ancestors, ExplainState *es)
{
	AccelNode *node = (AccelNode *) state;
	Plan *plan = state->ss.ps.plan;
	Node *exprs = (Node *) list_make3(node_plan(node)->custom_exprs, plan->qual,
									  get_tlist_exprs(plan->targetlist, true));
	List *strategies = expr_in_strategies(exprs);
	List *deparse_context = set_deparse_context_plan(es->deparse_cxt, plan, ancestors);

	restore_subplans((Node *) plan_expressions(plan), state->ss.ps.subPlan);
	if (node->methods->explain != NULL)
		node->methods->explain(node, deparse_context, es);
	if (strategies != NIL)
		ExplainPropertyList("IN Strategy", strategies, es);
	explain_row_by_row(node, exprs, deparse_context, es);
	if (es->analyze && state->ss.ps.instrument != NULL)
		explain_counters(node, es);
}
