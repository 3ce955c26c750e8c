/*
 * ordering.h
 *	  Which inequalities can be answered by searching sorted values.
 */
#ifndef EXPR_ORDERING_H
#define EXPR_ORDERING_H

#include "nodes/primnodes.h"

typedef struct Ordering
{
	bool left_is_less; /* < or <=, and not > or >= */
	bool allows_equal;
	bool is_integer;	  /* both operands order as their cells do */
	Oid compare_across;	  /* the B-tree function for a left and a right operand */
	Oid compare_in_right; /* and for two right ones */

	/* The type of an operand that must first be taken as_instant(); else InvalidOid. */
	Oid local_types[2];
} Ordering;

/* False unless it is an inequality whose functions may see any two values. */
extern bool ordering_of(const OpExpr *comparison, Ordering *ordering);

#endif
