/*
 * subexpr.h
 *	  Replacing parts of expressions by columns that hold their values.
 */
#ifndef EXPR_SUBEXPR_H
#define EXPR_SUBEXPR_H

#include "nodes/primnodes.h"

/* Returns what shall stand for the expression, or NULL to look inside it. */
typedef Expr *(*Replacer)(Expr *expr, void *context);

/* Offers the parts that compute something and can be evaluated on their own. */
extern List *replace_subexpressions(List *exprs, Replacer replace, void *context);

#endif
