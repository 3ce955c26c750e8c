/*
 * condition.h
 *	  The conjuncts of a join that a hash table or a search can answer.
 */
#ifndef PLAN_JOIN_CONDITION_H
#define PLAN_JOIN_CONDITION_H

#include "tree/spec.h"

#define NEITHER_SIDE (-1)

typedef struct JoinSides
{
	/* PROBE_SIDE or BUILD_SIDE if the expression reads just that, else NEITHER_SIDE. */
	int (*side_of)(Node *expr, const void *context);
	const void *context;
} JoinSides;

/*
 * These two return a hashable equality with its probe operand first, or NULL.  The
 * second is for IS NOT DISTINCT FROM, and its spelling with OR.
 */
extern OpExpr *as_equality(Node *conjunct, JoinSides sides);
extern OpExpr *as_null_safe_equality(Node *conjunct, JoinSides sides);

/* Likewise an inequality that a range index can answer. */
extern OpExpr *as_inequality(Node *conjunct, JoinSides sides);

extern void add_join_key(JoinCondition *on, const OpExpr *equality, bool is_null_safe);

/* What stock's way of evaluating a filter allows a search. */
typedef struct SearchRules
{
	List *computed; /* expressions that it computes for every row of their side */

	/* The side whose rows it pairs only up to a first match, or NEITHER_SIDE. */
	int matched_once;
} SearchRules;

/* Fills in a zeroed search, if the filter has one.  It must be in stock's order. */
extern void choose_search(JoinSearch *search, List *filter, JoinSides sides,
						  SearchRules rules);

/* How many of its comparisons are sure to be used. */
extern int count_certain_comparisons(const JoinSearch *search);

#endif
