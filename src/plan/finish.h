/*
 * finish.h
 *	  Touching up a finished plan.
 */
#ifndef PLAN_FINISH_H
#define PLAN_FINISH_H

#include "nodes/plannodes.h"

extern void finish_statement(PlannedStmt *statement, int cursor_options);

/* The places, each a Plan **, that hold a plan's children. */
extern List *child_places(Plan *plan);

#endif
