/*
 * upper.h
 *	  Sorts, windows and set operations, in the finished plan.
 */
#ifndef PLAN_UPPER_UPPER_H
#define PLAN_UPPER_UPPER_H

#include "nodes/plannodes.h"

#include "tree/traits.h"

/* "stop" is that of the statement's reader. */
extern void replace_upper_nodes(PlannedStmt *statement, EarlyStop stop,
								bool may_move_backward);

#endif
