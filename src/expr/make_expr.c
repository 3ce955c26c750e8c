/*
 * make_expr.c
 *	  Making the expressions and target lists that planner and executor both need.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "expr/make_expr.h"

Expr *
var_like(int varno, int column, Node *expr)
{
	return (Expr *) makeVar(varno, (AttrNumber) (column + 1), exprType(expr),
							exprTypmod(expr), exprCollation(expr), 0);
}

List *
vars_like(int varno, List *exprs)
{
	List *vars = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		vars =
			lappend(vars, var_like(varno, foreach_current_index(cell), lfirst(cell)));
	return vars;
}

List *
tlist_of(List *exprs)
{
	List *tlist = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		tlist = lappend(tlist,
						makeTargetEntry(lfirst(cell),
										(AttrNumber) (foreach_current_index(cell) + 1),
										NULL, false));
	return tlist;
}

Expr *
expr_if(Expr *condition, Expr *value)
{
	CaseExpr *result = makeNode(CaseExpr);
	CaseWhen *when = makeNode(CaseWhen);

	when->expr = condition;
	when->result = value;
	result->casetype = exprType((Node *) value);
	result->casecollid = exprCollation((Node *) value);
	result->args = list_make1(when);
	result->defresult = (Expr *) makeNullConst(
		result->casetype, exprTypmod((Node *) value), result->casecollid);
	return (Expr *) result;
}

Expr *
truth_test(Expr *arg, BoolTestType type)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = arg;
	test->booltesttype = type;
	test->location = -1;
	return (Expr *) test;
}

Expr *
is_not_null(Expr *value)
{
	NullTest *test = makeNode(NullTest);

	test->arg = value;
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return (Expr *) test;
}
