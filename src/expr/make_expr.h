/*
 * make_expr.h
 *	  Making the expressions and target lists that planner and executor both need.
 */
#ifndef EXPR_MAKE_EXPR_H
#define EXPR_MAKE_EXPR_H

#include "nodes/primnodes.h"

/* Vars of the expressions' types; columns are numbered from 0. */
extern Expr *var_like(int varno, int column, Node *expr);
extern List *vars_like(int varno, List *exprs);

/* One for a column of a batch, or of a scan tuple. */
static inline Expr *
column_var(int column, Expr *expr)
{
	return var_like(INDEX_VAR, column, (Node *) expr);
}

static inline Expr *
without_relabeling(Expr *expr)
{
	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	return expr;
}

extern List *tlist_of(List *exprs);

/* CASE WHEN condition THEN value END, for expressions that only some rows may reach. */
extern Expr *expr_if(Expr *condition, Expr *value);

extern Expr *truth_test(Expr *arg, BoolTestType type);

extern Expr *is_not_null(Expr *value);

#endif
