/*
 * demand.h
 *	  Which nodes will be read to their end.
 */
#ifndef EXEC_CORE_DEMAND_H
#define EXEC_CORE_DEMAND_H

#include "nodes/execnodes.h"

/* Tell our nodes at and below "state" whether it will be read to its end. */
extern void pass_demand(PlanState *state, bool drained);

#endif
