/*
 * compat.h
 *	  The differences between PostgreSQL 15, 16, 17 and 18.
 */
#ifndef PG_COMPAT_H
#define PG_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "join_accel supports PostgreSQL 15 to 18"
#endif

#include "access/heapam.h"
#include "access/syncscan.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "executor/execPartition.h"
#include "miscadmin.h"
#include "nodes/pathnodes.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* Catalogs */

/* The record of a built-in setting. */
static inline struct config_generic *
find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
#endif
}

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                        \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define function_aclcheck(function, role, mode) pg_proc_aclcheck(function, role, mode)
#endif

#if PG_VERSION_NUM >= 180000
#define collation_orders_bytes(collation)                                              \
	(pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define collation_orders_bytes(collation) lc_collate_is_c(collation)
#endif

/* Heap scans */

/* How far a scan has come, where its descriptor does not keep that for us. */
typedef struct BlockSource
{
	BlockNumber nread;
} BlockSource;

/* Pin the scan's next block.  From 17 a read stream does, and reads ahead. */
static inline Buffer
heap_scan_next_buffer(HeapScanDesc scan, BlockSource *source)
{
#if PG_VERSION_NUM >= 170000
	return read_stream_next_buffer(scan->rs_read_stream, NULL);
#else
	Relation relation = scan->rs_base.rs_rd;
	ParallelBlockTableScanDesc parallel = (void *) scan->rs_base.rs_parallel;
	BlockNumber block = InvalidBlockNumber;

	if (parallel != NULL)
	{
		if (source->nread == 0)
			table_block_parallelscan_startblock_init(
				relation, scan->rs_parallelworkerdata, parallel);
		block = table_block_parallelscan_nextpage(relation, scan->rs_parallelworkerdata,
												  parallel);
	}
	else if (source->nread < scan->rs_nblocks)
	{
		block = ((uint64) scan->rs_startblock + source->nread) % scan->rs_nblocks;
		if (scan->rs_base.rs_flags & SO_ALLOW_SYNC)
			ss_report_location(relation, (block + 1) % scan->rs_nblocks);
	}
	if (block == InvalidBlockNumber)
		return InvalidBuffer;
	source->nread++;
	return ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL,
							  scan->rs_strategy);
#endif
}

static inline void
check_snapshot_age(Snapshot snapshot, Relation relation, Page page)
{
#if PG_VERSION_NUM < 170000
	TestForOldSnapshot(snapshot, relation, page);
#endif
}

static inline void
count_tuples_returned(Relation relation, int count)
{
#if PG_VERSION_NUM >= 160000
	relation->pgstat_info->counts.tuples_returned += count;
#else
	relation->pgstat_info->t_counts.t_tuples_returned += count;
#endif
}

/* Executor */

/* What an ExecutorRun hook takes and passes on after the count. */
#if PG_VERSION_NUM >= 180000
#define EXECUTE_ONCE_PARAMETER
#define EXECUTE_ONCE_ARGUMENT
#else
#define EXECUTE_ONCE_PARAMETER , bool execute_once
#define EXECUTE_ONCE_ARGUMENT , execute_once
#endif

/* The children of an Append that the present parameters leave. */
static inline Bitmapset *
subplans_after_pruning(PartitionPruneState *pruning)
{
#if PG_VERSION_NUM >= 180000
	return ExecFindMatchingSubPlans(pruning, false, NULL);
#else
	return ExecFindMatchingSubPlans(pruning, false);
#endif
}

/* Planner */

static inline List *
planned_group_clause(PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
	return root->processed_groupClause;
#else
	return root->parse->groupClause;
#endif
}

static inline List *
planned_distinct_clause(PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
	return root->processed_distinctClause;
#else
	return root->parse->distinctClause;
#endif
}

/* From 18 disabled nodes are counted; before, they are part of the cost. */
static inline void
inherit_disabled_nodes(Path *path, const Path *child)
{
#if PG_VERSION_NUM >= 180000
	path->disabled_nodes += child->disabled_nodes;
#endif
}

static inline bool
has_more_disabled_nodes(const Path *path, const Path *other)
{
#if PG_VERSION_NUM >= 180000
	return path->disabled_nodes > other->disabled_nodes;
#else
	return false;
#endif
}

/* Before 17 the join hook is not called for a join with a gating condition. */
#define HOOK_SEES_GATED_JOINS (PG_VERSION_NUM >= 170000)

static inline void
keep_gating_clauses(CustomPath *path, List *restrictlist)
{
#if PG_VERSION_NUM >= 170000
	path->custom_restrictinfo = restrictlist;
#endif
}

#endif
