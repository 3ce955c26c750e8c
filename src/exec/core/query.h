/*
 * query.h
 *	  What the nodes of one query share, and the hook that sees it start.
 */
#ifndef EXEC_CORE_QUERY_H
#define EXEC_CORE_QUERY_H

#include "nodes/execnodes.h"

#include "vector/batch.h"

extern void install_executor_hook(void);

/* The pool that a query's nodes share.  Asking for it enlists the query. */
extern BufferPool *query_buffer_pool(EState *estate);

#endif
