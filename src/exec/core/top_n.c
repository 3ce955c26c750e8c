/*
 * top_n.c
 *	  Sparing a bounded Sort the rows that cannot be among its first.
 *
 * A heap holds the N best values of the first sort key that were passed on.  A
 * row whose value is strictly worse than all of them has N rows before it,
 * whatever the other keys say.  Rows whose key is null are always passed on.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "exec/core/top_n.h"
#include "tree/spec.h"
#include "vector/memory.h"

/* Beyond this and MAX_TOP_N the heap would cost memory that nobody accounts for. */
#define MAX_KEY_SIZE 128

struct TopN
{
	SortState *sort;
	BufferPool *pool;
	MemoryContext memory;
	int column;
	ValueType type;
	SortSupportData order;
	bool orders_as_cells; /* for decimals: those of one scale */

	binaryheap *best; /* of cells; the worst is on top */
	VectorBuffer *buffer;
	RuntimeFilter threshold;
};

TopN *
top_n_create(SortState *sort, RowType type, BufferPool *pool)
{
	Sort *plan = (Sort *) sort->ss.ps.plan;
	TopN *top = palloc0(sizeof(TopN));
	int column = plan->sortColIdx[0] - 1;
	Oid key_type =
		TupleDescAttr(ExecGetResultType(outerPlanState(sort)), column)->atttypid;
	TypeCacheEntry *entry =
		lookup_type_cache(key_type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid opno = plan->sortOperators[0];

	top->sort = sort;
	top->pool = pool;
	top->column = column;
	top->type = type.types[column];
	top->orders_as_cells =
		(type_orders_as_integer(key_type) || top->type.form == FORM_DECIMAL) &&
		(opno == entry->lt_opr || opno == entry->gt_opr);
	return top;
}

static inline int
compare_cells(TopN *top, Cell a, Cell b)
{
	DatumSpace spaces[2];

	if (top->orders_as_cells &&
		(top->type.form == FORM_WORD ||
		 (cell_is_inline(a) && ((a ^ b) & DECIMAL_TAG_MASK) == 0)))
		return top->order.ssup_reverse ? (a < b) - (a > b) : (a > b) - (a < b);
	return ApplySortComparator(datum_from_cell(top->type, a, &spaces[0]), false,
							   datum_from_cell(top->type, b, &spaces[1]), false,
							   &top->order);
}

static int
compare_in_heap(Datum a, Datum b, void *top)
{
	return compare_cells(top, (Cell) a, (Cell) b);
}

static void
start_heap(TopN *top)
{
	Sort *plan = (Sort *) top->sort->ss.ps.plan;
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(top));

	top->memory = create_context("join_accel top-N");
	MemoryContextSwitchTo(top->memory);
	top->order = (SortSupportData){.ssup_cxt = top->memory,
								   .ssup_collation = plan->collations[0]};
	PrepareSortSupportFromOrderingOp(plan->sortOperators[0], &top->order);
	top->best = binaryheap_allocate((int) top->sort->bound, compare_in_heap, top);
	MemoryContextSwitchTo(previous);
}

static void
remember(TopN *top, Cell cell)
{
	binaryheap *best = top->best;
	Cell worst;

	if (cell_is_reference(top->type, cell) &&
		value_size(top->type, cell) > MAX_KEY_SIZE)
		return;
	cell = cell_copy(top->type, cell);
	if (best->bh_size < best->bh_space)
	{
		binaryheap_add(best, (Datum) cell);
		return;
	}
	worst = (Cell) binaryheap_first(best);
	binaryheap_replace_first(best, (Datum) cell);
	if (cell_is_reference(top->type, worst))
		pfree(unconstify(char *, cell_pointer(worst)));
}

const RuntimeFilter *
top_n_threshold(TopN *top, int *column)
{
	*column = top->column;
	return top->orders_as_cells ? &top->threshold : NULL;
}

static void
move_threshold(TopN *top, Cell worst)
{
	Cell mask = top->type.form == FORM_DECIMAL ? DECIMAL_TAG_MASK : 0;

	top->threshold.has_bounds =
		top->orders_as_cells && !cell_is_reference(top->type, worst);
	top->threshold.tag_mask = mask;
	top->threshold.bounds =
		top->order.ssup_reverse
			? (CellRange){worst, PG_INT64_MAX, true}
			: (CellRange){PG_INT64_MIN | (worst & mask), worst, true};
}

Rows
top_n_contenders(TopN *top, Batch *batch)
{
	Rows all = first_rows(batch->nrows);
	MemoryContext previous;
	binaryheap *best;
	Vector keys;
	int nkept = 0;

	if (!top->sort->bounded || top->sort->bound < 1 || top->sort->bound > MAX_TOP_N)
		return all;
	if (top->best == NULL)
		start_heap(top);

	best = top->best;
	keys = batch_fetch(batch, top->column, all, buffer_hold(top->pool, &top->buffer));
	previous = MemoryContextSwitchTo(top->memory);
	for (int i = 0; i < all.count; i++)
	{
		int order = -1;

		if (vector_is_null(keys, i))
			order = 0;
		else if (best->bh_size == best->bh_space)
			order = compare_cells(top, keys.cells[i], (Cell) best->bh_nodes[0]);

		if (order < 0)
			remember(top, keys.cells[i]);
		if (order <= 0)
			top->buffer->ids[nkept++] = i;
	}
	MemoryContextSwitchTo(previous);
	if (best->bh_size == best->bh_space)
		move_threshold(top, (Cell) best->bh_nodes[0]);
	return (Rows){top->buffer->ids, nkept};
}

void
top_n_reset(TopN *top)
{
	if (top->best != NULL)
		MemoryContextDelete(top->memory);
	top->best = NULL;
	top->threshold.has_bounds = false;
	buffer_let_go(top->pool, &top->buffer);
}
