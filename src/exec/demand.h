/*
 * demand.h
 *	  Which nodes will be read to their end, and which may be read ahead of.
 */
#ifndef EXEC_DEMAND_H
#define EXEC_DEMAND_H

#include "nodes/execnodes.h"

#include "pg/batch.h"

extern void install_executor_hook(void);

/* The pool that a query's nodes share.  Asking for it enlists the query. */
extern BufferPool *query_buffer_pool(EState *estate);

/* Tell our nodes at and below "state" whether it will be read to its end. */
extern void pass_demand(PlanState *state, bool drained);

#endif
