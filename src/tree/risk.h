/*
 * risk.h
 *	  Whether running a plan sooner, or further, than PostgreSQL would can raise.
 */
#ifndef TREE_RISK_H
#define TREE_RISK_H

#include "nodes/plannodes.h"

#include "rows/accumulator.h"

/* Whether one of our aggregates can, leaving its arguments aside. */
extern bool total_can_raise(AggKind kind, Aggref *label);

/* False only if no expression in the plan can raise an error or be volatile. */
extern bool plan_can_raise(Plan *plan);

/* Whether reading more than its first row can go unnoticed. */
extern bool plan_allows_read_ahead(Plan *plan);

#endif
