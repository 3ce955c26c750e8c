/*
 * upper.h
 *	  Sorts, windows and set operations, in the finished plan.
 */
#ifndef PLAN_UPPER_UPPER_H
#define PLAN_UPPER_UPPER_H

#include "nodes/plannodes.h"

#include "tree/traits.h"

/* What is known of a statement's reader. */
typedef struct StatementReader
{
	EarlyStop stop;
	bool needs_order;
	bool may_move_backward;
} StatementReader;

extern void replace_upper_nodes(PlannedStmt *statement, StatementReader reader);

/* For a statement without a node of ours: why they were left to PostgreSQL. */
extern void report_upper_nodes(PlannedStmt *statement);

#endif
