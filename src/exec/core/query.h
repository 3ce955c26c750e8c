/*
 * query.h
 *	  What the nodes of one query share.
 */
#ifndef EXEC_CORE_QUERY_H
#define EXEC_CORE_QUERY_H

#include "nodes/execnodes.h"

#include "vector/batch.h"

/* The pool that a query's nodes share.  Asking for it enlists the query. */
extern BufferPool *query_buffer_pool(EState *estate);

/* True once, if the query is enlisted. */
extern bool query_note_first_run(EState *estate);

/* For a subplan of an enlisted query. */
extern bool cte_has_one_scan(EState *estate, int plan_id);

#endif
