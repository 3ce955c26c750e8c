/*
 * query.c
 *	  What the nodes of one query share.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "miscadmin.h"

#include "exec/core/query.h"
#include "settings.h"
#include "tree/spec.h"
#include "tree/stats.h"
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
	int *cte_scans; /* for each subplan; NULL until it is needed */
} EnlistedQuery;

static dlist_head enlisted_queries = DLIST_STATIC_INIT(enlisted_queries);

static inline EnlistedQuery *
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
	stats_flush();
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

		/* The first flush attaches, which the one in a callback must not have to. */
		stats_flush();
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

pg_attribute_hot bool
query_note_first_run(EState *estate)
{
	EnlistedQuery *query = find_query(estate);

	if (query == NULL || query->has_run)
		return false;
	query->has_run = true;
	return true;
}

static void
count_cte_scans(Plan *plan, int *counts)
{
	ListCell *cell;

	check_stack_depth();
	if (plan == NULL)
		return;
	if (IsA(plan, CteScan))
		counts[((CteScan *) plan)->ctePlanId - 1]++;
	foreach(cell, child_places(plan))
		count_cte_scans(*(Plan **) lfirst(cell), counts);
}

bool
cte_has_one_scan(EState *estate, int plan_id)
{
	EnlistedQuery *query = find_query(estate);
	PlannedStmt *statement = estate->es_plannedstmt;
	ListCell *cell;

	Assert(query != NULL && plan_id >= 1 &&
		   plan_id <= list_length(statement->subplans));
	if (query->cte_scans == NULL)
	{
		query->cte_scans = MemoryContextAllocZero(
			estate->es_query_cxt, sizeof(int) * list_length(statement->subplans));
		count_cte_scans(statement->planTree, query->cte_scans);
		foreach(cell, statement->subplans)
			count_cte_scans(lfirst(cell), query->cte_scans);
	}
	return query->cte_scans[plan_id - 1] == 1;
}
