/*
 * node.c
 *	  AccelScan: a scan of a table that yields batches.
 *
 * The rows come from a source (storage/source.h), and the node's stage applies the
 * conditions and runtime filters.  What is left for this file is to choose the pages,
 * and to pass over a batch from the column cache whose ranges show that no row would
 * pass.
 *
 * When a join above turns out to have few keys, and an index can find them, only their
 * pages are read.  The order stays, and every row on them is still tested.  An adaptive
 * scan, which stands for an index scan, may do the same for the rows that its own
 * conditions select; see adaptive.c.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "utils/memutils.h"

#include "exec/core/explain.h"
#include "exec/scan/adaptive.h"
#include "exec/scan/recheck.h"
#include "storage/source.h"
#include "vector/memory.h"

typedef struct ScanNode
{
	AccelNode node;
	Source *source; /* opened when it is first read */
	bool is_reading;
	uint64 filters_edition;		/* for which pages were chosen */
	MemoryContext chosen_pages; /* or NULL */

	ScanMethod method;		/* of an adaptive scan */
	Bitmapset *found_pages; /* or NULL */

	/* If it reads system columns: the source's batch, with those after "ncolumns". */
	int ncolumns;
	Batch *table_rows;
	Batch with_system_columns;

	Input *recheck; /* stands in for the source within EvalPlanQual, or NULL */
} ScanNode;

/* In a parallel query's segment, PostgreSQL's parallel scan follows this. */
typedef struct SharedScan
{
	pg_atomic_uint32 method;
} SharedScan;

static ParallelTableScanDesc
parallel_scan(AccelNode *node)
{
	if (node->shared == NULL)
		return NULL;
	return (ParallelTableScanDesc) ((char *) node->shared +
									MAXALIGN(sizeof(SharedScan)));
}

static inline ScanNode *
scan_of_batch(Batch *batch)
{
	return (ScanNode *) ((char *) batch - offsetof(ScanNode, with_system_columns));
}

static Vector
fetch_with_system_columns(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	ScanNode *scan = scan_of_batch(batch);

	if (column < scan->ncolumns)
		return batch_fetch(scan->table_rows, column, rows, out);
	if (column == scan->ncolumns)
		scan->source->methods->locate(scan->source, rows, out->cells);
	else
	{
		Cell table = (int32) RelationGetRelid(scan->node.css.ss.ss_currentRelation);

		for (int i = 0; i < rows.count; i++)
			out->cells[i] = table;
	}
	return (Vector){out->cells};
}

static Codes
fetch_codes_with_system_columns(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	ScanNode *scan = scan_of_batch(batch);

	return column < scan->ncolumns
			   ? batch_fetch_codes(scan->table_rows, column, rows, out)
			   : (Codes){0};
}

static bool
find_range_with_system_columns(Batch *batch, int column, CellRange *range)
{
	ScanNode *scan = scan_of_batch(batch);

	return column < scan->ncolumns && batch_find_range(scan->table_rows, column, range);
}

static void
begin_scan(AccelNode *node)
{
	ScanNode *scan = (ScanNode *) node;
	List *scan_tuple = node_plan(node)->custom_scan_tlist;

	scan->ncolumns = scan_tuple ? list_length(scan_tuple) - SCAN_SYSTEM_COLUMNS
								: node->stage.nsources;
	scan->with_system_columns =
		(Batch){0, fetch_with_system_columns, fetch_codes_with_system_columns,
				find_range_with_system_columns};
	if (node->css.ss.ps.state->es_epq_active != NULL)
		scan->recheck = recheck_input_create(node);
}

static Source *
open_source(ScanNode *scan)
{
	AccelNode *node = &scan->node;
	EState *estate = node->css.ss.ps.state;
	Plan *plan = node->css.ss.ps.plan;
	Bitmapset *columns =
		columns_read((Node *) list_make2(plan->qual, plan->targetlist));

	for (int i = 0; i < SCAN_SYSTEM_COLUMNS; i++)
		columns = bms_del_member(columns, scan->ncolumns + i);
	return cache_source_open(heap_source_open((SourceRequest){
								 .table = node->css.ss.ss_currentRelation,
								 .snapshot = estate->es_snapshot,
								 .parallel = parallel_scan(node),
								 .ncolumns = scan->ncolumns,
								 .pool = node->pool,
								 .nrelations = (int) estate->es_range_table_size}),
							 columns);
}

static void
start_reading(ScanNode *scan)
{
	if (scan->source == NULL)
		scan->source = open_source(scan);
	scan->source->methods->choose_pages(scan->source, scan->found_pages, SKIP_ALWAYS);
	scan->is_reading = true;
}

static void
stop_reading(ScanNode *scan)
{
	if (scan->chosen_pages != NULL)
		MemoryContextDelete(scan->chosen_pages);
	scan->chosen_pages = NULL;
	scan->filters_edition = 0;
	scan->is_reading = false;
}

static Bitmapset *
pages_for_filter(AccelNode *node, const RuntimeFilterUse *use)
{
	const ScanSpec *spec = scan_spec(node->spec);

	if (use->filter->values.store == NULL ||
		use->column >= ((ScanNode *) node)->ncolumns)
		return NULL;
	return pages_with_keys(
		node->css.ss.ss_currentRelation, node->css.ss.ps.state->es_snapshot,
		spec->indexes, (AttrNumber) (use->column + 1), use->filter->values,
		(SearchLimits){spec->max_search_cost, spec->max_pages_found}, node->pool);
}

/*
 * A serializable search would add its own locks and conflicts to the scan's.  And a
 * scan that may stop early first spends on pages what a search may cost.
 */
static bool
may_search(const ScanNode *scan)
{
	const AccelNode *node = &scan->node;
	const ScanSpec *spec = scan_spec(node->spec);

	return spec->indexes != NIL && !node->stage.conjuncts_can_raise &&
		   !IsolationIsSerializable() &&
		   (node->stage.drained ||
			scan->source->npages_passed >= (BlockNumber) spec->max_search_cost);
}

static void
choose_pages(ScanNode *scan)
{
	const Stage *stage = &scan->node.stage;
	uint64 edition = runtime_filters_edition(stage->runtime_filters);
	Bitmapset *pages = NULL;
	MemoryContext previous;

	if (edition == scan->filters_edition)
		return;
	scan->filters_edition = edition;
	if (scan->chosen_pages != NULL)
		MemoryContextDelete(scan->chosen_pages);
	scan->chosen_pages = create_context("join_accel chosen pages");
	previous = MemoryContextSwitchTo(scan->chosen_pages);
	for (int i = 0; pages == NULL && i < list_length(stage->runtime_filters); i++)
		pages = pages_for_filter(&scan->node, list_nth(stage->runtime_filters, i));
	MemoryContextSwitchTo(previous);
	if (pages != NULL || scan->found_pages == NULL)
		scan->source->methods->choose_pages(scan->source, pages, SKIP_IF_FASTER);
	else
		scan->source->methods->choose_pages(scan->source, scan->found_pages,
											SKIP_ALWAYS);
}

static Batch *
next_from_source(ScanNode *scan)
{
	AccelNode *node = &scan->node;
	Batch *batch;

	if (may_search(scan))
		choose_pages(scan);
	batch = scan->source->methods->next(scan->source, node->stage.drained);
	node->counters[COUNT_PAGES_CACHED] += scan->source->npages_cached;
	node->counters[COUNT_PAGES_SKIPPED] += scan->source->npages_skipped;
	scan->source->npages_cached = 0;
	scan->source->npages_skipped = 0;
	if (batch == NULL || node->stage.nsources <= scan->ncolumns)
		return batch;
	scan->table_rows = batch;
	scan->with_system_columns.nrows = batch->nrows;
	return &scan->with_system_columns;
}

static Batch *
next_scan_batch(AccelNode *node)
{
	ScanNode *scan = (ScanNode *) node;
	Batch *batch;

	if (scan->recheck != NULL)
		return input_next(scan->recheck);
	if (!scan->is_reading)
		start_reading(scan);
	while ((batch = next_from_source(scan)) != NULL &&
		   scan->source->npages_in_batch >= 0 && stage_rules_out(&node->stage, batch))
		node->counters[COUNT_PAGES_RULED_OUT] += scan->source->npages_in_batch;
	if (batch == NULL)
		stop_reading(scan);
	return batch;
}

static TupleTableSlot *
next_row_by_index(AccelNode *node)
{
	ScanNode *scan = (ScanNode *) node;
	TupleTableSlot *row;

	if (scan->method == SCAN_UNDECIDED)
	{
		MemoryContext previous =
			MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);
		SharedScan *shared = node->shared;

		scan->method = choose_scan_method(node, shared ? &shared->method : NULL,
										  &scan->found_pages);
		node->counters[scan->method == SCAN_BY_INDEX ? COUNT_STOCK_RUNS
													 : COUNT_BATCH_RUNS]++;
		MemoryContextSwitchTo(previous);
	}
	if (scan->method != SCAN_BY_INDEX)
		return NULL;
	row = ExecProcNode(node_child(node, 0));
	node->exhausted = TupIsNull(row);
	return node->exhausted ? NULL : node_project_stock_row(node, row);
}

static void
rescan_scan(AccelNode *node)
{
	ScanNode *scan = (ScanNode *) node;

	if (scan->source != NULL)
		scan->source->methods->rewind(scan->source);
	if (scan->recheck != NULL)
		input_rescan(scan->recheck);
	stop_reading(scan);
	bms_free(scan->found_pages);
	scan->found_pages = NULL;
	scan->method = SCAN_UNDECIDED;
	if (node->spec->batch_price > 0 && node_child(node, 0)->chgParam == NULL)
		ExecReScan(node_child(node, 0));
}

static void
end_scan(AccelNode *node)
{
	ScanNode *scan = (ScanNode *) node;

	if (scan->source != NULL)
		scan->source->methods->close(scan->source);
	scan->source = NULL;
	stop_reading(scan);
}

static bool
take_filter(AccelNode *node, int column, const RuntimeFilter *filter)
{
	node->stage.runtime_filters =
		lappend(node->stage.runtime_filters, runtime_filter_use(filter, column));
	return true;
}

/* WHERE CURRENT OF looks for the current row's address in the scan slot. */
static void
publish_current_row(AccelNode *node)
{
	ScanNode *scan = (ScanNode *) node;
	TupleTableSlot *slot = ExecClearTuple(node->css.ss.ss_ScanTupleSlot);
	RowId row = node_current_row(node);
	ItemPointerData tid;

	if (node->runs_stock_way && scan->method == SCAN_BY_INDEX)
		tid = ((ScanState *) node_child(node, 0))->ss_ScanTupleSlot->tts_tid;
	else if (row != NO_ROW && scan->is_reading)
	{
		DatumSpace space;
		Cell address;

		scan->source->methods->locate(scan->source, (Rows){&row, 1}, &address);
		tid = *(ItemPointer) DatumGetPointer(
			datum_from_cell((ValueType){FORM_POINTER, sizeof(tid)}, address, &space));
	}
	else
		return;
	ExecStoreAllNullTuple(slot);
	slot->tts_tid = tid;
	slot->tts_tableOid = RelationGetRelid(node->css.ss.ss_currentRelation);
}

static Size
shared_scan_size(AccelNode *node, ParallelContext *pcxt)
{
	return MAXALIGN(sizeof(SharedScan)) +
		   table_parallelscan_estimate(node->css.ss.ss_currentRelation,
									   node->css.ss.ps.state->es_snapshot);
}

static void
start_shared_scan(AccelNode *node, ParallelContext *pcxt)
{
	end_scan(node);
	pg_atomic_init_u32(&((SharedScan *) node->shared)->method, SCAN_UNDECIDED);
	table_parallelscan_initialize(node->css.ss.ss_currentRelation, parallel_scan(node),
								  node->css.ss.ps.state->es_snapshot);
}

static void
restart_shared_scan(AccelNode *node)
{
	pg_atomic_write_u32(&((SharedScan *) node->shared)->method, SCAN_UNDECIDED);
	table_parallelscan_reinitialize(node->css.ss.ss_currentRelation,
									parallel_scan(node));
}

static void
explain_scan(AccelNode *node, List *deparse_context, ExplainState *es)
{
	if (node->spec->batch_price > 0)
		explain_adaptive(node, "Index Scan", "Batch Scan", es);
}

const NodeMethods scan_methods = {
	.name = "AccelScan",
	.holds_no_rows = true,
	.size = sizeof(ScanNode),
	.next = next_scan_batch,
	.rescan = rescan_scan,
	.next_stock_row = next_row_by_index,
	.begin = begin_scan,
	.end = end_scan,
	.explain = explain_scan,
	.push_filter = take_filter,
	.pause = publish_current_row,
	.shared_size = shared_scan_size,
	.shared_start = start_shared_scan,
	.shared_restart = restart_shared_scan,
	.shared_leave = end_scan,
};
