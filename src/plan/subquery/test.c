/*
 * test.c
 *	  From a SubPlan's test to keys and a join filter.
 *
 * The test is a conjunction.  Its bare equalities are the compared columns.  A
 * term under IS TRUE is never unknown: it is a strict key if it is an equality
 * that can be computed for all rows of each side, and else part of the filter.
 * One under IS NOT UNKNOWN is the sublink as it was written, see sublinks.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/join/condition.h"
#include "plan/subquery/subquery.h"

/* The subquery's columns as Vars that no other expression of a plan has. */
static Node *
name_subquery_columns(Node *node, SubPlan *subplan)
{
	ListCell *cell;

	if (node == NULL || !IsA(node, Param) || ((Param *) node)->paramkind != PARAM_EXEC)
		return expression_tree_mutator(node, name_subquery_columns, subplan);

	foreach(cell, subplan->paramIds)
	{
		if (lfirst_int(cell) == ((Param *) node)->paramid)
			return (Node *) var_like(SUBQUERY_VAR, foreach_current_index(cell), node);
	}
	return node;
}

/* Sets reads[side] for each side whose rows, or rescans, change the expression. */
static bool
find_sides(Node *node, bool *reads)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varno == SUBQUERY_VAR)
		reads[BUILD_SIDE] = true;
	else if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
			 IsA(node, SubPlan) ||
			 (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC))
		reads[PROBE_SIDE] = true;
	return expression_tree_walker(node, find_sides, reads);
}

/* An operand that reads neither side is the same for all outer rows. */
static int
side_of(Node *operand, const void *unused)
{
	bool reads[2] = {false, false};

	find_sides(operand, reads);
	return !reads[BUILD_SIDE]	? PROBE_SIDE
		   : !reads[PROBE_SIDE] ? BUILD_SIDE
								: NEITHER_SIDE;
}

static bool
add_key(JoinCondition *on, Node *term)
{
	OpExpr *equality = as_equality(term, (JoinSides){side_of});

	if (equality != NULL)
		add_join_key(on, equality, false);
	return equality != NULL;
}

static void
add_conditions(MarkJoinSpec *spec, Expr *condition)
{
	ListCell *cell;

	foreach(cell, make_ands_implicit(condition))
	{
		Node *term = lfirst(cell);

		if ((is_opclause(term) && expr_can_raise((Node *) ((OpExpr *) term)->args)) ||
			!add_key(&spec->on, term))
			spec->on.filter = lappend(spec->on.filter, term);
	}
}

/* EXPLAIN finds the fields of such a column only in an ordinary child. */
static bool
reads_anonymous_record(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->varno == SUBQUERY_VAR &&
			   ((Var *) node)->vartype == RECORDOID;
	return expression_tree_walker(node, reads_anonymous_record, unused);
}

Refusal
describe_test(SubPlan *subplan, MarkJoinSpec *spec)
{
	bool is_all = subplan->subLinkType == ALL_SUBLINK;
	Node *test = name_subquery_columns(subplan->testexpr, subplan);
	List *comparisons = NIL;
	ListCell *cell;

	if (reads_anonymous_record(test, NULL))
		return "it returns a column of type record";

	foreach(cell, make_ands_implicit((Expr *) (is_all ? negate_clause(test) : test)))
	{
		BooleanTest *term = lfirst(cell);

		if (IsA(term, BooleanTest) && term->booltesttype == IS_TRUE)
			add_conditions(spec, term->arg);
		else if (IsA(term, BooleanTest) && term->booltesttype == IS_NOT_UNKNOWN &&
				 IsA(term->arg, SubPlan))
			spec->stock_call = list_make1(term->arg);
		else
			comparisons = lappend(comparisons, term);
	}
	foreach(cell, comparisons)
	{
		if (!add_key(&spec->on, lfirst(cell)))
			return "its comparison is not a hashable equality";
	}
	if (spec->on.operators == NIL)
		return "no condition can be its key: an equality of its two sides that is under no OR and cannot raise an error";

	/* Where unknown may pass for false, no NULL needs a second look. */
	spec->ncompared = subplan->unknownEqFalse && !is_all ? 0 : list_length(comparisons);
	if (spec->ncompared > MAX_COMPARED_COLUMNS)
		return "it compares more than " CppAsString2(MAX_COMPARED_COLUMNS) " columns";

	fix_opfuncids(
		(Node *) list_make3(spec->on.keys[0], spec->on.keys[1], spec->on.filter));
	return NULL;
}
