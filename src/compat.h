/*
 * compat.h
 *	  The differences between PostgreSQL 15 to 19.
 */
#ifndef JOIN_ACCEL_COMPAT_H
#define JOIN_ACCEL_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 200000
#error "join_accel supports PostgreSQL 15 to 19"
#endif

#include "access/genam.h"
#include "access/heapam.h"

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "common/file_utils.h"
#include "executor/execPartition.h"
#include "miscadmin.h"
#include "nodes/pathnodes.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/guc_tables.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM >= 190000
#include "nodes/miscnodes.h"
#endif

/* Catalogs */

#if PG_VERSION_NUM < 170000
#define F_PG_COLUMN_TOAST_CHUNK_ID InvalidOid
#endif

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

/* What RESET would give a setting that is a string. */
#if PG_VERSION_NUM >= 190000
#define reset_string(setting) ((setting)->_string.reset_val)
#else
#define reset_string(setting) (((struct config_string *) (setting))->reset_val)
#endif

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                        \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#define owns_relation(relation, role)                                                  \
	object_ownercheck(RelationRelationId, relation, role)
#define owns_database(database, role)                                                  \
	object_ownercheck(DatabaseRelationId, database, role)
#else
#define owns_relation(relation, role) pg_class_ownercheck(relation, role)
#define owns_database(database, role) pg_database_ownercheck(database, role)
#define function_aclcheck(function, role, mode) pg_proc_aclcheck(function, role, mode)
#endif

#if PG_VERSION_NUM >= 180000
#define collation_orders_bytes(collation)                                              \
	(pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define collation_orders_bytes(collation) lc_collate_is_c(collation)
#endif

/* TZ, DTZ, DYNTZ or UNKNOWN_FIELD.  The name is in lower case. */
static inline int
find_zone_abbreviation(char *name, int *offset)
{
	pg_tz *rules;
#if PG_VERSION_NUM >= 160000
	DateTimeErrorExtra extra;
	int kind;

	return DecodeTimezoneAbbrev(0, name, &kind, offset, &rules, &extra) == 0 ? kind
																			 : DYNTZ;
#else
	return DecodeTimezoneAbbrev(0, name, offset, &rules);
#endif
}

/* Of a date or a timestamp.  Beyond the range it sets "overflow" to -1 or 1. */
static inline TimestampTz
instant_or_overflow(bool is_date, Datum value, int *overflow)
{
#if PG_VERSION_NUM >= 190000
	ErrorSaveContext errors = {T_ErrorSaveContext};
	TimestampTz instant =
		is_date
			? date2timestamptz_safe(DatumGetDateADT(value), (Node *) &errors)
			: timestamp2timestamptz_safe(DatumGetTimestamp(value), (Node *) &errors);

	*overflow = !errors.error_occurred ? 0 : instant > 0 ? 1 : -1;
	return instant;
#else
	return is_date
			   ? date2timestamptz_opt_overflow(DatumGetDateADT(value), overflow)
			   : timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), overflow);
#endif
}

/* Heap scans */

static inline TableScanDesc
begin_table_scan(Relation relation, Snapshot snapshot, ParallelTableScanDesc parallel)
{
#if PG_VERSION_NUM >= 190000
	return parallel ? table_beginscan_parallel(relation, parallel, SO_NONE)
					: table_beginscan(relation, snapshot, 0, NULL, SO_NONE);
#else
	return parallel ? table_beginscan_parallel(relation, parallel)
					: table_beginscan(relation, snapshot, 0, NULL);
#endif
}

static inline void
choose_start_block(Relation relation, ParallelBlockTableScanWorker worker,
				   ParallelBlockTableScanDesc parallel)
{
#if PG_VERSION_NUM >= 190000
	table_block_parallelscan_startblock_init(relation, worker, parallel,
											 InvalidBlockNumber, InvalidBlockNumber);
#else
	table_block_parallelscan_startblock_init(relation, worker, parallel);
#endif
}

/* From 19 this may mark the page all-visible, which a writer would only undo. */
static inline void
prune_page(Relation relation, Buffer buffer)
{
#if PG_VERSION_NUM >= 190000
	Buffer map = InvalidBuffer;

	heap_page_prune_opt(relation, buffer, &map,
						!TransactionIdIsValid(GetTopTransactionIdIfAny()));
	if (BufferIsValid(map))
		ReleaseBuffer(map);
#else
	heap_page_prune_opt(relation, buffer);
#endif
}

static inline int
usage_count(Buffer buffer)
{
	BufferDesc *header = GetBufferDescriptor(buffer - 1);

#if PG_VERSION_NUM >= 190000
	return (int) BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u64(&header->state));
#else
	return (int) BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u32(&header->state));
#endif
}

/* Read streams, which combine and overlap reads, exist from 17. */
#if PG_VERSION_NUM < 180000
#define READ_STREAM_USE_BATCHING 0
#endif

#if PG_VERSION_NUM >= 170000
#define begin_page_stream(scan, sequential, next_block, state)                         \
	read_stream_begin_relation(                                                        \
		((sequential) ? READ_STREAM_SEQUENTIAL : READ_STREAM_DEFAULT) |                \
			READ_STREAM_USE_BATCHING,                                                  \
		(scan)->rs_strategy, (scan)->rs_base.rs_rd, MAIN_FORKNUM, next_block, state,   \
		0)
#else
typedef struct ReadStream ReadStream;
#define begin_page_stream(scan, sequential, next_block, state) NULL
#define read_stream_next_buffer(stream, data) InvalidBuffer
#define read_stream_reset(stream) ((void) 0)
#define read_stream_end(stream) ((void) 0)
#endif

#if PG_VERSION_NUM >= 160000
#define relation_locator(relation) ((relation)->rd_locator)
#define relation_tablespace(relation) ((relation)->rd_locator.spcOid)
#define relation_file_number(relation) ((relation)->rd_locator.relNumber)
#else
#define relation_locator(relation) ((relation)->rd_node)
#define relation_tablespace(relation) ((relation)->rd_node.spcNode)
#define relation_file_number(relation) ((relation)->rd_node.relNode)
#endif

/* Of a permanent relation's first file, from the data directory. */
static inline char *
relation_file_path(Relation relation)
{
#if PG_VERSION_NUM >= 180000
	return pstrdup(relpathperm(relation_locator(relation), MAIN_FORKNUM).str);
#else
	return relpathperm(relation_locator(relation), MAIN_FORKNUM);
#endif
}

/* False if another process has the lock, or the lock table has no room for it. */
static inline bool
try_exclusive_lock(const LOCKTAG *tag)
{
#if PG_VERSION_NUM >= 180000
	return LockAcquireExtended(tag, ExclusiveLock, false, true, false, NULL, false) !=
		   LOCKACQUIRE_NOT_AVAIL;
#else
	return LockAcquireExtended(tag, ExclusiveLock, false, true, false, NULL) !=
		   LOCKACQUIRE_NOT_AVAIL;
#endif
}

/* Whether reading a page may raise "snapshot too old". */
static inline bool
snapshots_can_expire(void)
{
#if PG_VERSION_NUM < 170000
	return old_snapshot_threshold >= 0;
#else
	return false;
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

#if PG_VERSION_NUM >= 190000
#define begin_index_scan(table, index, snapshot, nkeys)                                \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0, SO_NONE)
#elif PG_VERSION_NUM >= 180000
#define begin_index_scan(table, index, snapshot, nkeys)                                \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)
#else
#define begin_index_scan(table, index, snapshot, nkeys)                                \
	index_beginscan(table, index, snapshot, nkeys, 0)
#endif

/* Executor */

#if PG_VERSION_NUM < 190000
typedef Instrumentation NodeInstrumentation;
#define TupleDescFinalize(columns) ((void) 0)
#endif

/* What an ExecutorRun hook takes and passes on after the count. */
#if PG_VERSION_NUM >= 180000
#define EXECUTE_ONCE_PARAMETER
#define EXECUTE_ONCE_ARGUMENT
#else
#define EXECUTE_ONCE_PARAMETER , bool execute_once
#define EXECUTE_ONCE_ARGUMENT , execute_once
#endif

static inline void
run_to_end(QueryDesc *query)
{
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query, ForwardScanDirection, 0);
#else
	ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
}

#define EXPLAIN_HAS_EXTENSION_OPTIONS (PG_VERSION_NUM >= 180000)

#if PG_VERSION_NUM >= 190000
#define register_boolean_explain_option(name, handler)                                 \
	RegisterExtensionExplainOption(name, handler, GUCCheckBooleanExplainOption)
#else
#define register_boolean_explain_option RegisterExtensionExplainOption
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

/* From 19 a planner is also given the state of the EXPLAIN that it works for. */
#if PG_VERSION_NUM >= 190000
#define EXPLAIN_STATE_PARAMETER , ExplainState *explain_state
#define EXPLAIN_STATE_GIVEN explain_state
#define call_planner(planner, query, text, options, params, explain)                   \
	(planner)(query, text, options, params, explain)
#else
#define EXPLAIN_STATE_PARAMETER
#define EXPLAIN_STATE_GIVEN NULL
#define call_planner(planner, query, text, options, params, explain)                   \
	(planner)(query, text, options, params)
#endif

#if PG_VERSION_NUM >= 190000
#define material_path(rel, input) create_material_path(rel, input, true)
#define is_unique_by_restrictions(root, rel)                                           \
	relation_has_unique_index_for(root, rel, NIL, NULL)
#define has_null_treatment(call) ((call)->ignore_nulls != NO_NULLTREATMENT)
#else
#define material_path create_material_path
#define is_unique_by_restrictions(root, rel)                                           \
	relation_has_unique_index_for(root, rel, NIL, NIL, NIL)
#define has_null_treatment(call) false
#endif

/* From 19 a relation's rows may be partial groups, made before it is joined. */
#if PG_VERSION_NUM < 190000
#define IS_GROUPED_REL(rel) false
#endif

/*
 * Up to 18 the inner side of a semi join is made unique by a path of its own kind. From
 * 19 that is done as for DISTINCT, whose UpperUniquePath has taken over the name.
 */
#if PG_VERSION_NUM >= 190000
typedef UniquePath UpperUniquePath;
typedef UniquePath SemiUniquePath;
#define T_UpperUniquePath T_UniquePath
#define T_SemiUniquePath T_Invalid
#define semi_unique_by(path, method) false
#else
typedef UniquePath SemiUniquePath;
#define T_SemiUniquePath T_UniquePath
#define semi_unique_by(path, method)                                                   \
	(IsA(path, UniquePath) && ((const UniquePath *) (path))->umethod == (method))
#endif

static inline bool
makes_side_unique(const Path *path)
{
#if PG_VERSION_NUM >= 190000
	return (IsA(path, UniquePath) || IsA(path, AggPath)) &&
		   !IS_UPPER_REL(path->parent) && !IS_GROUPED_REL(path->parent);
#else
	return IsA(path, UniquePath) && !semi_unique_by(path, UNIQUE_PATH_NOOP);
#endif
}

/* The keys of such a path, and operators with their types on the right; or NIL. */
static inline List *
unique_side_keys(PlannerInfo *root, const Path *path, List **operators)
{
#if PG_VERSION_NUM >= 190000
	const RelOptInfo *side = IS_SIMPLE_REL(path->parent)
								 ? find_base_rel(root, (int) path->parent->relid)
								 : find_join_rel(root, path->parent->relids);
	const Path *input = IsA(path, AggPath) ? ((const AggPath *) path)->subpath
										   : ((const UniquePath *) path)->subpath;

	*operators = NIL;
	foreach_node(SortGroupClause, clause, side->unique_groupclause) *operators =
		lappend_oid(*operators, clause->eqop);
	return get_sortgrouplist_exprs(side->unique_groupclause,
								   make_tlist_from_pathtarget(input->pathtarget));
#else
	*operators = ((const UniquePath *) path)->in_operators;
	return ((const UniquePath *) path)->uniq_exprs;
#endif
}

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
take_disabled_nodes(Path *path, const Path *model)
{
#if PG_VERSION_NUM >= 180000
	path->disabled_nodes = model->disabled_nodes;
#endif
}

/* Whether the plan sorts all rows for the aggregate, once for all with that order. */
static inline bool
is_presorted(const Aggref *aggref)
{
#if PG_VERSION_NUM >= 160000
	return aggref->aggpresorted;
#else
	return false;
#endif
}

/* A mutator is also shown nodes that have no type, and that a walker does not take. */
static inline bool
is_expression(const Node *node)
{
#if PG_VERSION_NUM >= 160000
	if (node != NULL && (IsA(node, JsonFormat) || IsA(node, JsonReturning)))
		return false;
#endif
	return node != NULL && !IsA(node, List) && !IsA(node, CaseWhen);
}

/* JSON_ARRAYAGG or JSON_OBJECTAGG, around their Aggref. */
static inline bool
is_json_aggregate(const Node *node)
{
#if PG_VERSION_NUM >= 160000
	return IsA(node, JsonConstructorExpr) &&
		   (((const JsonConstructorExpr *) node)->type == JSCTOR_JSON_ARRAYAGG ||
			((const JsonConstructorExpr *) node)->type == JSCTOR_JSON_OBJECTAGG);
#else
	return false;
#endif
}

static inline bool
has_run_condition(const WindowAggPath *path)
{
#if PG_VERSION_NUM >= 170000
	return path->runCondition != NIL;
#else
	return path->winclause->runCondition != NIL;
#endif
}

/* Where a SetOpPath has its subpaths. */
#if PG_VERSION_NUM >= 180000
#define SET_OPERATION_INPUTS                                                           \
	offsetof(SetOpPath, leftpath), offsetof(SetOpPath, rightpath)
#else
#define SET_OPERATION_INPUTS offsetof(SetOpPath, subpath)
#endif

/* A SetOp's columns, operators and collations, and whether the operators sort. */
#if PG_VERSION_NUM >= 180000
#define SET_OPERATION_COLUMNS(plan)                                                    \
	(plan)->cmpColIdx, (plan)->cmpOperators, (plan)->cmpCollations,                    \
		(plan)->strategy == SETOP_SORTED
#else
#define SET_OPERATION_COLUMNS(plan)                                                    \
	(plan)->dupColIdx, (plan)->dupOperators, (plan)->dupCollations, false
#endif

/* From 18 its second input does not run if the first is empty. */
#define SET_OPERATIONS_SKIP_SECOND_INPUT (PG_VERSION_NUM >= 180000)

/* How an Append or a MergeAppend prunes its children at run time, or NULL. */
static inline PartitionPruneInfo *
pruning_of(const PlannedStmt *statement, const Plan *plan)
{
#if PG_VERSION_NUM >= 180000
	int index = IsA(plan, Append) ? ((const Append *) plan)->part_prune_index
								  : ((const MergeAppend *) plan)->part_prune_index;

	return index < 0 ? NULL : list_nth(statement->partPruneInfos, index);
#else
	return IsA(plan, Append) ? ((const Append *) plan)->part_prune_info
							 : ((const MergeAppend *) plan)->part_prune_info;
#endif
}

/* Takes that of a node with the same children, or NULL. */
static inline void
set_pruning(const PlannedStmt *statement, Append *append, PartitionPruneInfo *pruning)
{
#if PG_VERSION_NUM >= 180000
	append->part_prune_index = pruning ? 0 : -1;
	while (pruning &&
		   list_nth(statement->partPruneInfos, append->part_prune_index) != pruning)
		append->part_prune_index++;
	append->apprelids = pruning ? pruning->relids : NULL;
#else
	append->part_prune_info = pruning;
#endif
}

/* Join types that an older planner never chooses get numbers that it never uses. */
#if PG_VERSION_NUM < 160000
#define JOIN_RIGHT_ANTI ((JoinType) 100)
#endif
#if PG_VERSION_NUM < 180000
#define JOIN_RIGHT_SEMI ((JoinType) 101)
#endif

/* Expressions over a partitioned table, as they read in one of its partitions. */
static inline List *
translate_to_partition(PlannerInfo *root, List *exprs, RelOptInfo *partition,
					   RelOptInfo *table)
{
#if PG_VERSION_NUM >= 160000
	return (List *) adjust_appendrel_attrs_multilevel(root, (Node *) exprs, partition,
													  table);
#else
	return (List *) adjust_appendrel_attrs_multilevel(root, (Node *) exprs,
													  partition->relids, table->relids);
#endif
}

/* From 17 the reader of a CTE may rely on the order in which its rows come. */
#define CTE_SCANS_KNOW_ORDER (PG_VERSION_NUM >= 170000)

/* From 17 a correlated IN at the top of WHERE becomes a semi join. */
#define PULLS_UP_CORRELATED_IN (PG_VERSION_NUM >= 170000)

/* Before 17 a custom join path cannot carry a gating condition. */
#define CUSTOM_JOINS_CAN_BE_GATED (PG_VERSION_NUM >= 170000)

static inline void
keep_gating_clauses(CustomPath *path, List *restrictlist)
{
#if PG_VERSION_NUM >= 170000
	path->custom_restrictinfo = restrictlist;
#endif
}

#endif
