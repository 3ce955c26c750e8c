/*
 * guard.c
 *	  The condition under which an expression evaluates a SubPlan within it.
 *
 * A join computes its mark ahead of the expression.  Where that could raise an
 * error, it must leave out the rows that AND, OR, CASE or COALESCE would stop
 * earlier.  Each conjunct of the condition is itself only evaluated where
 * PostgreSQL would evaluate it, given the ones before.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "expr/make_expr.h"
#include "plan/subquery/subquery.h"

typedef struct GuardSearch
{
	SubPlan *subplan;
	List *conjuncts; /* gathered on the way back up */
	bool is_known;
} GuardSearch;

static bool leads_to_subplan(Node *node, GuardSearch *search);

/* What holds of an operand of the node when evaluation goes on to the next. */
static Expr *
goes_past(Node *node, Expr *operand)
{
	NullTest *test;

	if (IsA(node, CaseExpr))
		return truth_test(castNode(CaseWhen, operand)->expr, IS_NOT_TRUE);
	if (IsA(node, BoolExpr))
		return truth_test(operand, is_andclause(node) ? IS_NOT_FALSE : IS_NOT_TRUE);

	test = makeNode(NullTest);
	test->arg = operand;
	test->nulltesttype = IS_NULL;
	test->location = -1;
	return (Expr *) test;
}

static bool
search_in_turn(Node *node, List *operands, GuardSearch *search)
{
	ListCell *cell;

	foreach(cell, operands)
	{
		if (!leads_to_subplan(lfirst(cell), search))
			continue;
		for (int i = foreach_current_index(cell) - 1; i >= 0; i--)
			search->conjuncts =
				lcons(goes_past(node, list_nth(operands, i)), search->conjuncts);
		return true;
	}
	return false;
}

static bool
search_guarded(Expr *guard, Node *guarded, GuardSearch *search)
{
	if (leads_to_subplan((Node *) guard, search))
		return true;
	if (!leads_to_subplan(guarded, search))
		return false;
	if (guard != NULL)
		search->conjuncts = lcons(truth_test(guard, IS_TRUE), search->conjuncts);
	return true;
}

static bool
leads_to_subplan(Node *node, GuardSearch *search)
{
	if (node == NULL || node == (Node *) search->subplan)
		return node != NULL;

	switch (nodeTag(node))
	{
		case T_BoolExpr:
			return search_in_turn(node, ((BoolExpr *) node)->args, search);
		case T_CoalesceExpr:
			return search_in_turn(node, ((CoalesceExpr *) node)->args, search);
		case T_CaseExpr:
			if (((CaseExpr *) node)->arg == NULL)
				return search_in_turn(node,
									  lappend(list_copy(((CaseExpr *) node)->args),
											  ((CaseExpr *) node)->defresult),
									  search);
			if (leads_to_subplan((Node *) ((CaseExpr *) node)->arg, search))
				return true;
			break;
		case T_CaseWhen:
			return search_guarded(((CaseWhen *) node)->expr,
								  (Node *) ((CaseWhen *) node)->result, search);
		case T_Aggref:
			if (((Aggref *) node)->aggdirectargs == NIL)
				return search_guarded(((Aggref *) node)->aggfilter,
									  (Node *) ((Aggref *) node)->args, search);
			break;

		/* These evaluate all of their operands. */
		case T_ArrayExpr:
		case T_BooleanTest:
		case T_CoerceToDomain:
		case T_CoerceViaIO:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_List:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_RowExpr:
		case T_ScalarArrayOpExpr:
		case T_TargetEntry:
			return expression_tree_walker(node, leads_to_subplan, search);
		default:
			break;
	}

	if (!expression_tree_walker(node, leads_to_subplan, search))
		return false;
	search->is_known = false;
	return true;
}

bool
find_guard(Node *expr, SubPlan *subplan, List **conjuncts)
{
	GuardSearch search = {subplan, NIL, true};

	leads_to_subplan(expr, &search);
	*conjuncts = search.conjuncts;
	return search.is_known;
}
