/*
 * match.h
 *	  A list of rows, recognized in the boolean expression that the parser made.
 */
#ifndef EXPR_IN_LIST_MATCH_H
#define EXPR_IN_LIST_MATCH_H

#include "expr/in_list/in_list.h"

/* One comparison of an arm. */
typedef struct RowField
{
	int operand; /* its number in RowList */
	Expr *item;
	Equality equality;
	Oid function;
	VecExpr *item_step; /* once it is compiled */
} RowField;

/* One row of the list.  It compares no operand twice. */
typedef struct RowArm
{
	List *fields;  /* RowField */
	bool has_null; /* a comparison was folded to NULL */
} RowArm;

#define MAX_ROW_OPERANDS 32

typedef struct RowList
{
	bool negated;
	int noperands;
	Expr *operands[MAX_ROW_OPERANDS];
	Equality equalities[MAX_ROW_OPERANDS];
	List *arms; /* RowArm */
} RowList;

/* Returns false unless the AND or OR is a list worth a set. */
extern bool match_row_list(BoolExpr *expr, RowList *list);

#endif
