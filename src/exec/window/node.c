/*
 * node.c
 *	  AccelWindow: the node, and finding the places of its rows; see window.h.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "exec/core/explain.h"
#include "exec/window/window.h"
#include "expr/permission.h"
#include "rows/boundaries.h"
#include "tree/walk.h"
#include "vector/memory.h"

#define FAR_AWAY (PG_INT64_MAX / 2)

/* How far from a row its functions read, within its partition. */
typedef struct Extent
{
	int64 behind;
	int64 ahead;
	bool to_first_peer;
	bool to_last_peer;
} Extent;

/* A search for the next row that has some Boundary. */
typedef struct Lookout
{
	int64 searched_to;
	bool has_found; /* that row has it, or is the end of the input */
} Lookout;

typedef struct WindowNode
{
	AccelNode node;
	Window window;
	Batch output;
	int ninputs;  /* the scan tuple's columns before the results */
	int *columns; /* of the pages, for each of those */
	int ncalls;
	WindowCall *calls;
	Extent extent;

	/* The pages have the input's columns after the keys, and then the marks. */
	Input input;
	Columns fetched;
	Boundaries boundaries;
	RowType page_type;
	Lookout lookouts[STARTS_GROUP + 1];
} WindowNode;

static Vector
fetch_window_column(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	WindowNode *node = (WindowNode *) ((char *) batch - offsetof(WindowNode, output));
	Window *window = &node->window;
	VectorBuffer *numbers;
	Vector vector;

	if (column >= node->ninputs)
		return vector_gather(node->calls[column - node->ninputs].results, rows, out);
	if (rows.ids == NULL)
		return paged_rows_fetch(window->rows, node->columns[column],
								window->places.first, rows.count, out);
	numbers = buffer_borrow(window->pool);
	for (int i = 0; i < rows.count; i++)
		numbers->cells[i] = window->places.first + rows.ids[i];
	vector = paged_rows_gather(window->rows, node->columns[column], numbers->cells,
							   rows.count, out);
	buffer_return(window->pool, numbers);
	return vector;
}

static void
extend_to_bound(Extent *extent, FrameBound bound, bool is_end)
{
	int64 offset =
		bound.kind == BOUND_PARTITION ? (is_end ? FAR_AWAY : -FAR_AWAY) : bound.offset;

	extent->behind = Max(extent->behind, -offset);
	extent->ahead = Max(extent->ahead, offset);
	*(is_end ? &extent->to_last_peer : &extent->to_first_peer) |=
		bound.kind == BOUND_PEERS;
}

static void
extend_for_call(Extent *extent, const WindowSpec *spec, const WindowCall *call)
{
	if (call->kind == WINDOW_SHIFTED)
		extend_to_bound(extent, (FrameBound){BOUND_ROW, (int) call->number}, true);
	else if (call->kind >= WINDOW_NTH_VALUE)
	{
		/* The rows since the start of a partition are in an accumulator already. */
		if (spec->start.kind != BOUND_PARTITION || call->kind == WINDOW_NTH_VALUE)
			extend_to_bound(extent, spec->start, false);
		extend_to_bound(extent, spec->end, true);

		/* The last row of a frame may be the one before the current row. */
		extent->behind = Max(extent->behind, 1);
	}
	else if (call->kind >= WINDOW_PERCENT_RANK)
		extent->ahead = FAR_AWAY;
	extent->to_last_peer |= call->kind == WINDOW_CUME_DIST;
}

static void
begin_call(WindowNode *node, int number, List **stored)
{
	const WindowSpec *spec = node->window.spec;
	WindowCall *call = &node->calls[number];
	List *arguments = list_nth(spec->arguments, number);
	Expr *label = result_label(node_plan(&node->node), node->ncalls, number);

	*call = (WindowCall){
		.kind = list_nth_int(spec->kinds, number),
		.number = list_nth_int(spec->numbers, number),
		.argument = arguments ? input_column_for(stored, linitial(arguments)) : -1,
		.fallback = list_length(arguments) > 1
						? input_column_for(stored, lsecond(arguments))
						: -1,
		.result_type = exprType((Node *) label),
		.result_form = value_type(exprType((Node *) label))};
	extend_for_call(&node->extent, spec, call);
	check_function_permission(IsA(label, Aggref) ? ((Aggref *) label)->aggfnoid
												 : castNode(FuncExpr, label)->funcid);
	if (call->kind != WINDOW_AGGREGATE)
		return;
	call->aggregate = (AggKind) call->number;
	accumulator_init(&call->accumulator, call->aggregate,
					 arguments ? getBaseType(exprType(linitial(arguments)))
							   : InvalidOid,
					 (Aggref *) label);
	accumulator_reserve(&call->accumulator, CurrentMemoryContext, 1, true);
	accumulator_start_groups(&call->accumulator, 0, 1);
}

static void
begin_window(AccelNode *accel)
{
	WindowNode *node = (WindowNode *) accel;
	const WindowSpec *spec = window_spec(accel->spec);
	List *stored = NIL;

	node->ncalls = list_length(spec->kinds);
	node->ninputs = list_length(node_plan(accel)->custom_scan_tlist) - node->ncalls;
	node->window = (Window){.spec = spec,
							.pool = accel->pool,
							.nkept_pages = 4 * (node->ncalls + 1),
							.results = create_context("join_accel window results"),
							.scratch = create_context("join_accel window scratch")};
	node->columns = input_columns_read(accel, node->ninputs, &stored);
	node->calls = palloc(sizeof(WindowCall) * node->ncalls);
	for (int i = 0; i < node->ncalls; i++)
		begin_call(node, i, &stored);

	input_init(&node->input, accel, 0, list_concat_copy(spec->keys, stored));
	input_expect_copying(&node->input);
	node->fetched = columns_create(accel->pool, node->input.type.ncolumns + 1);
	node->page_type = row_type_of(lappend(stored, makeBoolConst(false, false)));
	node->output.fetch = fetch_window_column;
}

static void
start_window(WindowNode *node)
{
	const WindowSpec *spec = node->window.spec;
	Places *places = &node->window.places;

	if (places->partition_starts == NULL)
	{
		int batch_size = node->window.pool->batch_size;

		node->boundaries =
			boundaries_create(sort_order_create(spec->operators, spec->collations, NIL,
												node->input.type.types),
							  spec->npartition_keys);
		places->partition_starts = palloc0(sizeof(int64) * 5 * batch_size);
		places->peers_starts = places->partition_starts + batch_size;
		places->dense_ranks = places->peers_starts + batch_size;
		places->partition_ends = places->dense_ranks + batch_size;
		places->peers_ends = places->partition_ends + batch_size;
	}
	node->window.rows =
		paged_rows_create(node->window.pool, node->page_type, (Size) work_mem * 1024,
						  &node->node.counters[COUNT_SPILLED]);
	places->first = places->count = 0;
	node->boundaries.has_last = false;
	memset(node->lookouts, 0, sizeof(node->lookouts));
	for (int i = 0; i < node->ncalls; i++)
		node->calls[i].folded_start = -1;
}

/* False at the end of the input. */
static bool
read_batch(WindowNode *node)
{
	Batch *batch = input_next(&node->input);
	Columns *fetched = &node->fetched;
	int marks = fetched->count - 1;
	Cell *found;

	if (batch == NULL)
		return false;
	found = buffer_hold(fetched->pool, &fetched->buffers[marks])->cells;
	boundaries_find(&node->boundaries,
					columns_fetch(fetched, batch, marks, first_rows(batch->nrows)),
					batch->nrows, found);
	fetched->vectors[marks] = (Vector){found};
	paged_rows_add(node->window.rows, fetched->vectors + node->boundaries.order.nkeys,
				   batch->nrows);
	columns_release(fetched);
	return true;
}

/* The marks of some rows from "first" on; returns how many, or 0 at the end. */
static int
fetch_marks(WindowNode *node, int64 first, VectorBuffer *out)
{
	Window *window = &node->window;
	int64 end;

	CHECK_FOR_INTERRUPTS();
	if (first == paged_rows_count(window->rows) && !read_batch(node))
		return 0;
	end =
		Min(paged_rows_page_end(window->rows, first), first + window->pool->batch_size);
	paged_rows_trim(window->rows, window->nkept_pages);
	paged_rows_fetch(window->rows, node->page_type.ncolumns - 1, first,
					 (int) (end - first), out);
	return (int) (end - first);
}

/* The first row from "first" on with that boundary; or else one from "enough" on. */
static int64
find_boundary(WindowNode *node, Boundary boundary, int64 first, int64 enough)
{
	Lookout *lookout = &node->lookouts[boundary];
	VectorBuffer *marks = buffer_borrow(node->window.pool);

	if (lookout->searched_to < first)
		*lookout = (Lookout){first};
	while (!lookout->has_found && lookout->searched_to < enough)
	{
		int count = fetch_marks(node, lookout->searched_to, marks);
		int i = 0;

		while (i < count && marks->cells[i] < boundary)
			i++;
		*lookout = (Lookout){lookout->searched_to + i, i < count || count == 0};
	}
	buffer_return(node->window.pool, marks);
	return lookout->searched_to;
}

/* The places still hold the batch before, whose last row carries over. */
static void
find_starts(Places *places, const Cell *marks, int count)
{
	int last = Max(0, places->count - 1);
	int64 partition_start = places->partition_starts[last];
	int64 peers_start = places->peers_starts[last];
	int64 dense_rank = places->dense_ranks[last];

	places->first += places->count;
	places->count = count;
	for (int i = 0; i < count; i++)
	{
		partition_start =
			marks[i] == STARTS_GROUP ? places->first + i : partition_start;
		peers_start = marks[i] != NO_BOUNDARY ? places->first + i : peers_start;
		dense_rank = marks[i] == STARTS_GROUP ? 1 : dense_rank + marks[i];
		places->partition_starts[i] = partition_start;
		places->peers_starts[i] = peers_start;
		places->dense_ranks[i] = dense_rank;
	}
}

static void
find_ends(WindowNode *node, const Cell *marks)
{
	Places *places = &node->window.places;
	int64 end = places->first + places->count;
	int64 peers_end = find_boundary(node, STARTS_PEERS, end,
									node->extent.to_last_peer ? FAR_AWAY : end);
	int64 partition_end =
		find_boundary(node, STARTS_GROUP, end, end + node->extent.ahead);

	for (int i = places->count - 1; i >= 0; i--)
	{
		places->partition_ends[i] = partition_end;
		places->peers_ends[i] = peers_end;
		partition_end = marks[i] == STARTS_GROUP ? places->first + i : partition_end;
		peers_end = marks[i] != NO_BOUNDARY ? places->first + i : peers_end;
	}
}

static int64
first_needed_row(const WindowNode *node)
{
	const Places *places = &node->window.places;
	int64 row = Max(places->partition_starts[0], places->first - node->extent.behind);

	return node->extent.to_first_peer ? Min(row, places->peers_starts[0]) : row;
}

/* Aggregates go first, because they may drop pages that other results point into. */
static void
compute_calls(WindowNode *node, bool aggregates)
{
	for (WindowCall *call = node->calls; call < node->calls + node->ncalls; call++)
	{
		buffer_hold(node->window.pool, &call->buffer);
		if ((call->kind == WINDOW_AGGREGATE) == aggregates)
			call->results = (aggregates ? compute_aggregate
										: compute_function)(&node->window, call);
	}
}

static Batch *
next_window_rows(AccelNode *accel)
{
	WindowNode *node = (WindowNode *) accel;
	Window *window = &node->window;
	VectorBuffer *marks = buffer_borrow(accel->pool);

	if (window->rows == NULL)
		start_window(node);
	MemoryContextReset(window->results);
	node->output.nrows =
		fetch_marks(node, window->places.first + window->places.count, marks);
	if (node->output.nrows > 0)
	{
		find_starts(&window->places, marks->cells, node->output.nrows);
		paged_rows_forget(window->rows, first_needed_row(node));
		find_ends(node, marks->cells);
		compute_calls(node, true);
		compute_calls(node, false);
	}
	buffer_return(accel->pool, marks);
	node_note_memory(accel, paged_rows_peak_memory(window->rows));
	return node->output.nrows > 0 ? &node->output : NULL;
}

static void
end_window(AccelNode *accel)
{
	Window *window = &((WindowNode *) accel)->window;

	if (window->rows != NULL)
		paged_rows_free(window->rows);
	window->rows = NULL;
}

static void
rescan_window(AccelNode *accel)
{
	end_window(accel);
	input_rescan(&((WindowNode *) accel)->input);
}

static void
pass_window_demand(AccelNode *accel)
{
	input_pass_demand(&((WindowNode *) accel)->input, accel->stage.drained);
}

static void
explain_window(AccelNode *accel, List *deparse_context, ExplainState *es)
{
	const WindowSpec *spec = window_spec(accel->spec);

	explain_keys("Partition Key",
				 list_truncate(list_copy(spec->keys), spec->npartition_keys),
				 deparse_context, es);
	explain_keys("Order Key", list_copy_tail(spec->keys, spec->npartition_keys),
				 deparse_context, es);
}

const NodeMethods window_methods = {
	.name = "AccelWindow",
	.size = sizeof(WindowNode),
	.begin = begin_window,
	.next = next_window_rows,
	.rescan = rescan_window,
	.end = end_window,
	.explain = explain_window,
	.pass_demand = pass_window_demand,
};
