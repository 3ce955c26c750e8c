/*
 * finish.c
 *	  Touching up a finished plan.
 *
 * Two things depend on a node's surroundings, which a path does not know.  A
 * batch scan that would only hand all its rows to a stock node, or that a cursor
 * may move backward, becomes a sequential scan again.  And JIT is decided anew
 * on the cost of the stock nodes alone, since ours run no compiled expression.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "plan/finish.h"
#include "plan/force.h"
#include "plan/subquery/scans.h"
#include "plan/upper/upper.h"
#include "settings.h"
#include "tree/spec.h"
#include "tree/traits.h"
#include "tree/walk.h"

typedef enum Consumer
{
	STOCK_NODE,
	BOUNDED_SORT,
	LIMIT_NODE,
	ACCELERATED_NODE,
	CURSOR,
} Consumer;

typedef struct Survey
{
	bool any_accelerated;
	Cost stock_cost;
} Survey;

static Consumer
consumer_below(Plan *plan, Consumer above)
{
	if (plan_is_accelerated(plan))
		return ACCELERATED_NODE;
	if (plan_has_trait(plan, PASSES_BATCHES))
		return above == BOUNDED_SORT ? STOCK_NODE : above;
	if (above == CURSOR && plan_has_trait(plan, PASSES_POSITION))
		return CURSOR;
	if (IsA(plan, Limit))
		return LIMIT_NODE;
	return above == LIMIT_NODE && IsA(plan, Sort) ? BOUNDED_SORT : STOCK_NODE;
}

static bool
stock_scan_is_better(Plan *plan, Consumer consumer)
{
	if (consumer == CURSOR)
		return true;
	return risks_time(plan->qual == NIL &&
					  !scan_spec(plan_spec(plan))->replaces_index &&
					  (consumer == STOCK_NODE || consumer == LIMIT_NODE));
}

static Node *
read_table_row(Node *node, List *scan_tuple)
{
	if (node == NULL || !IsA(node, Var) || ((Var *) node)->varno != INDEX_VAR)
		return expression_tree_mutator(node, read_table_row, scan_tuple);
	return (Node *) list_nth_node(TargetEntry, scan_tuple, ((Var *) node)->varattno - 1)
		->expr;
}

static Plan *
stock_scan_for(CustomScan *ours)
{
	Plan *scan = &ours->scan.plan;

	if (ours->custom_scan_tlist != NIL)
	{
		scan->targetlist =
			(List *) read_table_row((Node *) scan->targetlist, ours->custom_scan_tlist);
		scan->qual =
			(List *) read_table_row((Node *) scan->qual, ours->custom_scan_tlist);
	}
	if (ours->custom_plans == NIL)
	{
		scan = (Plan *) makeNode(SeqScan);
		*(Scan *) scan = ours->scan;
		NodeSetTag(scan, T_SeqScan);
		return scan;
	}
	scan = linitial(ours->custom_plans);
	scan->targetlist = ours->scan.plan.targetlist;
	scan->initPlan = ours->scan.plan.initPlan;
	scan->extParam = ours->scan.plan.extParam;
	scan->allParam = ours->scan.plan.allParam;
	return scan;
}

static void
survey_plan(Plan **place, Consumer consumer, Survey *survey)
{
	Plan *plan = *place;
	Cost own_cost = plan->total_cost;
	ListCell *cell;

	check_stack_depth();
	if (plan_is_of_kind(plan, NODE_SCAN) && stock_scan_is_better(plan, consumer))
		*place = plan = stock_scan_for((CustomScan *) plan);

	foreach(cell, child_places(plan))
	{
		Plan **child = lfirst(cell);

		/* An adaptive node runs stock's way only for as long as that is cheap. */
		if (!is_stock_way(plan, *child))
			survey_plan(child, consumer_below(plan, consumer), survey);
		own_cost -= (*child)->total_cost;
	}
	if (plan_is_accelerated(plan))
		survey->any_accelerated = true;
	else if (!plan_has_trait(plan, PASSES_BATCHES))
		survey->stock_cost += Max(own_cost, 0);
}

/*
 * A SCROLL cursor got a Material because our scans cannot move backward.  That
 * would hide the current row from WHERE CURRENT OF, so take it off if we can.
 */
static void
survey_scrolled_plan(Plan **place, Survey *survey)
{
	Plan *material = *place;

	survey_plan(&material->lefttree, CURSOR, survey);
	if (ExecSupportsBackwardScan(material->lefttree))
	{
		*place = material->lefttree;
		(*place)->initPlan = list_concat((*place)->initPlan, material->initPlan);
	}
}

void
finish_statement(PlannedStmt *statement, const Query *query, int cursor_options,
				 bool is_clients, Bitmapset *joined)
{
	/* Only a statement that runs to its end at once may be parallel. */
	bool may_be_cursor = !(cursor_options & CURSOR_OPT_PARALLEL_OK) ||
						 (cursor_options & (CURSOR_OPT_SCROLL | CURSOR_OPT_FAST_PLAN));
	Survey survey = {0};
	ListCell *cell;

	replace_upper_nodes(
		statement,
		(StatementReader){is_clients && !may_be_cursor ? STOP_BY_CLIENT : STOP_POSSIBLE,
						  query->setOperations == NULL || query->sortClause != NIL,
						  may_be_cursor && !(cursor_options & CURSOR_OPT_NO_SCROLL)});
	if (accel_settings.enable_cte)
		joined = bms_join(joined, scan_subqueries_in_batches(statement));
	if ((cursor_options & CURSOR_OPT_SCROLL) && IsA(statement->planTree, Material))
		survey_scrolled_plan(&statement->planTree, &survey);
	else
		survey_plan(&statement->planTree, may_be_cursor ? CURSOR : STOCK_NODE, &survey);
	foreach(cell, statement->subplans)
	{
		if (lfirst(cell) != NULL)
			survey_plan((Plan **) &lfirst(cell),
						bms_is_member(foreach_current_index(cell) + 1, joined)
							? ACCELERATED_NODE
							: STOCK_NODE,
						&survey);
	}

	if (!survey.any_accelerated)
		return;
	if (survey.stock_cost <= jit_above_cost)
		statement->jitFlags = PGJIT_NONE;
	if (survey.stock_cost <= jit_optimize_above_cost)
		statement->jitFlags &= ~PGJIT_OPT3;
	if (survey.stock_cost <= jit_inline_above_cost)
		statement->jitFlags &= ~PGJIT_INLINE;
}
