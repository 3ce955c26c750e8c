/*
 * conjunct_order.h
 *	  The order in which a node tests its conditions.
 */
#ifndef PLAN_CORE_CONJUNCT_ORDER_H
#define PLAN_CORE_CONJUNCT_ORDER_H

#include "nodes/pathnodes.h"

/* The bare clauses, in the order in which PostgreSQL evaluates them. */
extern List *ordered_clauses(PlannerInfo *root, List *clauses);

/* Takes RestrictInfos in PostgreSQL's order, and returns the bare clauses. */
extern List *order_scan_conjuncts(PlannerInfo *root, RelOptInfo *rel,
								  List *restrictions);

#endif
