/*
 * storage_probe.h
 *	  Statements that can tell how a value is stored.
 */
#ifndef PLAN_CORE_STORAGE_PROBE_H
#define PLAN_CORE_STORAGE_PROBE_H

#include "nodes/parsenodes.h"

/*
 * If it does, no part of the statement may have our nodes.  Planned subqueries are not
 * looked into.
 */
extern bool query_probes_storage(Query *query);

#endif
