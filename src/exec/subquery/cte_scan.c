/*
 * cte_scan.c
 *	  AccelCteScan: the rows of a CTE, stored and read in batches.
 *
 * As in stock, the CTE's plan runs once, and only as far as some scan has asked.  The
 * scan that is ahead of the others takes its next batch, and adds it to a store that
 * all share.  That is a spill partition whose frames stay in memory up to work_mem.  A
 * frame never moves, so each scan can keep its batch while another adds more.
 *
 * A lone scan that runs once stores nothing, and passes the batches on.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/tlist.h"

#include "exec/core/explain.h"
#include "exec/core/input.h"
#include "expr/make_expr.h"

#define MIN_CHUNK_SIZE ((Size) 4 * 1024)
#define MAX_CHUNK_SIZE ((Size) 1024 * 1024)

typedef struct CteRows
{
	ChunkSource chunks;
	AccelNode *owner; /* the scan that was initialized first */
	Input input;
	Columns columns;
	SpillWriter *store; /* or NULL */
	Size memory_used;
	bool is_complete;
} CteRows;

typedef struct CteScanNode
{
	AccelNode node;
	CteRows *rows;
	SpillReader *reader; /* or NULL */
	bool is_reading;
} CteScanNode;

/* Readers take the chunks before the file, so none may grow once there is a file. */
static FrameChunk *
add_chunk(ChunkSource *source, int partition, Size room)
{
	CteRows *rows = (CteRows *) source;
	const SpillPartition *stored = &rows->store->partitions[partition];
	FrameChunk *chunk = stored->chunks ? llast(stored->chunks) : NULL;

	if (chunk != NULL)
		chunk->room = chunk->used;
	room = Max(room, Max(MIN_CHUNK_SIZE, Min(rows->memory_used / 4, MAX_CHUNK_SIZE)));
	if (stored->files != NIL || rows->memory_used + room > (Size) work_mem * 1024)
		return NULL;

	chunk = MemoryContextAllocHuge(rows->store->memory,
								   sizeof(FrameChunk) + room + KERNEL_PADDING);
	*chunk = (FrameChunk){0, room};
	rows->memory_used += room;
	return chunk;
}

static CteRows *
create_rows(AccelNode *node)
{
	const CteScanSpec *spec = cte_scan_spec(node->spec);
	PlanState *cte =
		list_nth(node->css.ss.ps.state->es_subplanstates, spec->subplan_id - 1);
	CteRows *rows = palloc0(sizeof(CteRows));
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, spec->columns)
		columns = lappend(columns,
						  column_var(lfirst_int(cell),
									 list_nth_node(TargetEntry, cte->plan->targetlist,
												   lfirst_int(cell))
										 ->expr));
	rows->owner = node;
	input_init_over(&rows->input, node, cte, 0, columns);
	if (spec->store_param < 0)
		return rows;

	input_expect_copying(&rows->input);
	rows->columns = columns_create(node->pool, list_length(columns));
	rows->chunks.add = add_chunk;
	rows->store = spill_create(rows->input.type, node->pool, 1, 0);
	rows->store->chunk_source = &rows->chunks;
	return rows;
}

/* The scans within EvalPlanQual inherit the parameter, and so the rows. */
static void
begin_cte_scan(AccelNode *node)
{
	CteScanNode *scan = (CteScanNode *) node;
	int param = cte_scan_spec(node->spec)->store_param;
	Datum *shared;

	if (param < 0)
	{
		scan->rows = create_rows(node);
		return;
	}
	shared = &node->css.ss.ps.state->es_param_exec_vals[param].value;
	if (DatumGetPointer(*shared) == NULL)
		*shared = PointerGetDatum(create_rows(node));
	scan->rows = (CteRows *) DatumGetPointer(*shared);
	scan->reader = spill_reader_create(scan->rows->input.type, node->pool);
}

static void
store_next_batch(CteRows *rows)
{
	AccelNode *owner = rows->owner;
	MemoryContext previous = MemoryContextSwitchTo(rows->store->memory);
	Batch *batch = input_next(&rows->input);

	rows->is_complete = batch == NULL;
	if (batch != NULL)
	{
		VectorBuffer *any_hashes = buffer_borrow(owner->pool);
		Rows all = first_rows(batch->nrows);

		spill_resume(rows->store);
		spill_write(rows->store,
					columns_fetch(&rows->columns, batch, rows->columns.count, all),
					(uint64 *) any_hashes->cells, all);
		buffer_return(owner->pool, any_hashes);
		columns_release(&rows->columns);
	}
	node_note_memory(owner, rows->memory_used);
	owner->counters[COUNT_SPILLED] = rows->store->size;
	MemoryContextSwitchTo(previous);
}

static Batch *
next_cte_batch(AccelNode *node)
{
	CteScanNode *scan = (CteScanNode *) node;
	CteRows *rows = scan->rows;

	/* Only now is it certain that this scan runs. */
	if (!scan->is_reading && node->stage.drained && !rows->is_complete)
		input_pass_demand(&rows->input, true);
	if (!scan->is_reading && rows->store != NULL)
		spill_reader_start(scan->reader, rows->store->partitions);
	scan->is_reading = true;
	if (rows->store == NULL)
		return input_next(&rows->input);

	for (;;)
	{
		Batch *batch;

		spill_reader_resume(scan->reader, rows->store->partitions);
		if ((batch = spill_reader_next(scan->reader)) != NULL || rows->is_complete)
			return batch;
		store_next_batch(rows);
	}
}

/* The CTE reads no parameter, so its stored rows stay good. */
static void
rescan_cte_scan(AccelNode *node)
{
	CteScanNode *scan = (CteScanNode *) node;

	if (scan->is_reading && scan->rows->store == NULL)
		input_rescan(&scan->rows->input);
	scan->is_reading = false;
}

static void
pass_cte_demand(AccelNode *node)
{
	CteScanNode *scan = (CteScanNode *) node;

	if (scan->is_reading && node->stage.drained && !scan->rows->is_complete)
		input_drain(&scan->rows->input);
}

static void
end_cte_scan(AccelNode *node)
{
	CteRows *rows = ((CteScanNode *) node)->rows;

	if (rows->owner == node && rows->store != NULL)
		spill_free(rows->store);
}

const NodeMethods cte_scan_methods = {
	.name = "AccelCteScan",
	.size = sizeof(CteScanNode),
	.next = next_cte_batch,
	.rescan = rescan_cte_scan,
	.begin = begin_cte_scan,
	.end = end_cte_scan,
	.explain = explain_alias,
	.pass_demand = pass_cte_demand,
};
