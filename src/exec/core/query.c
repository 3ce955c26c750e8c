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
#include "miscadmin.h"

#include "compat.h"
#include "exec/core/demand.h"
#include "exec/core/query.h"
#include "settings.h"
#include "tree/spec.h"
#include "tree/walk.h"
#include "vector/memory.h"

/*
 * Nodes hold a vector for each column in several places, outside their memory
 * limits, and pass over each of them several times.  So wide rows get shorter
 * batches, of about this many values, which also stay in the cache.
 */
#define MAX_BATCH_CELLS (64 * 1024)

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

/* The most columns that a node of ours reads or returns. */
static int
widest_row(Plan *plan)
{
	int width = 0;
	ListCell *cell;

	check_stack_depth();
	if (plan == NULL)
		return 0;
	if (plan_is_accelerated(plan))
		width = Max(list_length(plan->targetlist),
					list_length(((CustomScan *) plan)->custom_scan_tlist));
	foreach(cell, child_places(plan))
	{
		int below = widest_row(*(Plan **) lfirst(cell));

		width = Max(width, below);
	}
	return width;
}

/* A parallel worker sees a part of the plan, so its batches are never the shorter. */
static int
choose_batch_size(PlannedStmt *statement)
{
	int width = widest_row(statement->planTree);
	ListCell *cell;

	foreach(cell, statement->subplans)
	{
		int of_subplan = widest_row(lfirst(cell));

		width = Max(width, of_subplan);
	}
	return Min(accel_settings.batch_size, MAX_BATCH_CELLS / Max(1, width));
}

BufferPool *
query_buffer_pool(EState *estate)
{
	EnlistedQuery *query = find_query(estate);

	if (query == NULL)
	{
		keep_working_memory();
		query = MemoryContextAlloc(estate->es_query_cxt, sizeof(EnlistedQuery));
		*query = (EnlistedQuery){
			.on_free = {forget_query, query},
			.estate = estate,
			.pool = {estate->es_query_cxt, choose_batch_size(estate->es_plannedstmt)}};
		MemoryContextRegisterResetCallback(estate->es_query_cxt, &query->on_free);
		dlist_push_head(&enlisted_queries, &query->link);
	}
	return &query->pool;
}

/* Every statement passes here; see plan/hooks.c. */
static pg_attribute_hot void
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
