/*
 * query.c
 *	  What the nodes of one query share, and the hook that sees it start.
 *
 * Only when a query first runs is it known whether the client wants all rows.
 * Its nodes are told so then, see demand.c.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/ilist.h"

#include "exec/demand.h"
#include "exec/query.h"
#include "pg/compat.h"
#include "pg/settings.h"

/* A query that has nodes of ours; it lives in the query's memory. */
typedef struct EnlistedQuery
{
	dlist_node link;
	MemoryContextCallback on_free;
	EState *estate;
	BufferPool pool;
	bool has_run;
} EnlistedQuery;

static dlist_head enlisted_queries = DLIST_STATIC_INIT(enlisted_queries);
static ExecutorRun_hook_type next_executor_run;

static EnlistedQuery *
find_query(EState *estate)
{
	dlist_iter iter;

	dlist_foreach(iter, &enlisted_queries)
	{
		EnlistedQuery *query = dlist_container(EnlistedQuery, link, iter.cur);

		if (query->estate == estate)
			return query;
	}
	return NULL;
}

static void
forget_query(void *query)
{
	dlist_delete(&((EnlistedQuery *) query)->link);
}

BufferPool *
query_buffer_pool(EState *estate)
{
	EnlistedQuery *query = find_query(estate);

	if (query == NULL)
	{
		query = MemoryContextAlloc(estate->es_query_cxt, sizeof(EnlistedQuery));
		*query =
			(EnlistedQuery){.on_free = {forget_query, query},
							.estate = estate,
							.pool = {estate->es_query_cxt, accel_settings.batch_size}};
		MemoryContextRegisterResetCallback(estate->es_query_cxt, &query->on_free);
		dlist_push_head(&enlisted_queries, &query->link);
	}
	return &query->pool;
}

static void
run_executor(QueryDesc *desc, ScanDirection direction,
			 uint64 count EXECUTE_ONCE_PARAMETER)
{
	EnlistedQuery *query = find_query(desc->estate);

	if (query != NULL && !query->has_run)
	{
		MemoryContext previous = MemoryContextSwitchTo(desc->estate->es_query_cxt);

		query->has_run = true;
		pass_demand(desc->planstate, count == 0 && ScanDirectionIsForward(direction));
		MemoryContextSwitchTo(previous);
	}
	(next_executor_run ? next_executor_run : standard_ExecutorRun)(
		desc, direction, count EXECUTE_ONCE_ARGUMENT);
}

void
install_executor_hook(void)
{
	next_executor_run = ExecutorRun_hook;
	ExecutorRun_hook = run_executor;
}
