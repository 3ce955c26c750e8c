/*
 * finish.h
 *	  Touching up a finished plan.
 */
#ifndef PLAN_FINISH_H
#define PLAN_FINISH_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

/* "joined" has the ids of the subplans that nodes of ours read. */
extern void finish_statement(PlannedStmt *statement, const Query *query,
							 int cursor_options, bool is_clients, Bitmapset *joined);

#endif
