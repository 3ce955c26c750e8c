/*
 * row_store.c
 *	  Rows kept in memory, column by column.
 *
 * Each column is one array, so fetching a column for some rows is one gather.  A
 * by-value column takes its type's own width.  Any other holds whole cells, and
 * the values that they point to are copied into arenas, which never move.  A
 * toasted value is kept as it is, as in PostgreSQL's hash join.  A column gets its
 * array of null flags only when the first vector with NULLs arrives.
 *
 * Rows are appended and may be reordered, but are freed only with the whole store.
 * The arrays move as they grow, so a fetch always copies the cells out.
 *
 * store_size is what owners compare with their memory limit.  It counts the rows
 * and their values, including the abandoned ends of arenas, but not the capacity
 * that is yet to be used.
 *
 * A shared store has a fixed size.  Each participant copies its private store into
 * its own range of the rows and of the single arena.  Processes map the memory at
 * different addresses, so its cells hold offsets into the arena, which a fetch
 * turns back into addresses.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "kernel/gather.h"
#include "kernel/record.h"
#include "rows/row_store.h"
#include "vector/memory.h"

#define MIN_CAPACITY 64
#define MIN_ARENA_SIZE ((Size) 2048)
#define MAX_ARENA_SIZE ((Size) 4 * 1024 * 1024)

/* Rows between two checks for interrupts. */
#define ROWS_PER_CHECK 1024

RowType
row_type_of(List *exprs)
{
	RowType type = {list_length(exprs), palloc(sizeof(ValueType) * list_length(exprs))};
	ListCell *cell;

	foreach(cell, exprs)
		type.types[foreach_current_index(cell)] = value_type(exprType(lfirst(cell)));
	return type;
}

static RowStore *
describe_store(RowType type)
{
	MemoryContext memory = create_array_context("join_accel rows");
	RowStore *store = MemoryContextAllocZero(
		memory, sizeof(RowStore) + sizeof(StoredColumn) * type.ncolumns);

	store->memory = memory;
	store->ncolumns = type.ncolumns;
	store->columns = (StoredColumn *) (store + 1);
	for (int i = 0; i < type.ncolumns; i++)
	{
		store->columns[i].type = type.types[i];
		store->columns[i].width = stored_width(type.types[i]);
		store->row_size += store->columns[i].width;
	}
	return store;
}

void
store_reserve(RowStore *store, uint32 capacity)
{
	Assert(store->base == NULL && capacity >= store->nrows);
	store->capacity = capacity;
	for (int i = 0; i < store->ncolumns; i++)
	{
		StoredColumn *column = &store->columns[i];

		column->cells =
			array_resize(store->memory, column->cells, (Size) capacity * column->width);
		if (column->nulls != NULL)
			column->nulls = array_resize(store->memory, column->nulls, capacity);
	}
}

RowStore *
store_create(RowType type, double expected_rows)
{
	RowStore *store = describe_store(type);

	store_reserve(store, (uint32) Max(MIN_CAPACITY, Min(expected_rows, PG_INT32_MAX)));
	return store;
}

void
store_free(RowStore *store)
{
	MemoryContextDelete(store->memory);
}

static Cell
keep_value(RowStore *store, ValueType type, Cell cell)
{
	Size size = value_size(type, cell);
	Size space = value_space(size);
	char *copy;

	if (space > store->free_size)
	{
		/*
		 * Arenas grow with the store, so that little of the last is wasted.  Their
		 * size is aligned, because what is left of one counts in values_size, and
		 * those sums become offsets in a shared store.
		 */
		Size usual = Max(MIN_ARENA_SIZE, Min(store->values_size / 8, MAX_ARENA_SIZE));

		store->values_size += store->free_size;
		store->free_size = Max(value_space(usual), space);
		store->free_space = array_resize(store->memory, NULL, store->free_size);
	}
	copy = store->free_space;
	store->free_space += space;
	store->free_size -= space;
	store->values_size += space;
	store->has_long_values |= size > SHORT_VALUE_SIZE;
	value_write(type, cell, size, copy);
	return cell_from_pointer(copy);
}

/* Make new cells point to copies of their values.  "nulls" may be NULL. */
static void
keep_values(RowStore *store, ValueType type, Cell *cells, const bool *nulls, int count)
{
	if (settle_nulls(cells, nulls, count))
		return;
	for (int i = 0; i < count; i++)
	{
		if (!cell_is_inline(cells[i]))
			cells[i] = keep_value(store, type, cells[i]);
	}
}

static void
append_column(RowStore *store, StoredColumn *column, Vector vector, Rows rows)
{
	char *cells = column->cells + (Size) store->nrows * column->width;

	if (vector.nulls != NULL && column->nulls == NULL)
	{
		column->nulls = array_resize(store->memory, NULL, store->capacity);
		array_clear(column->nulls, store->nrows);
		store->row_size += sizeof(bool);
	}
	if (vector.nulls != NULL)
		gather_flags(vector.nulls, rows, column->nulls + store->nrows);
	else if (column->nulls != NULL)
		memset(column->nulls + store->nrows, false, rows.count);

	pack_cells(vector.cells, rows, cells, column->width);
	if (column->type.form != FORM_WORD)
		keep_values(store, column->type, (Cell *) cells,
					vector.nulls ? column->nulls + store->nrows : NULL, rows.count);
}

void
store_append(RowStore *store, const Vector *columns, Rows rows)
{
	uint32 needed = store->nrows + rows.count;

	Assert(store->base == NULL && rows.count >= 0 && needed >= store->nrows);
	if (needed > store->capacity)
		store_reserve(store, needed + needed / 2);
	for (int i = 0; i < store->ncolumns; i++)
		append_column(store, &store->columns[i], columns[i], rows);
	store->nrows = needed;

	/* The account never claims more than has been allocated. */
	Assert(store_size(store) <= MemoryContextMemAllocated(store->memory, false));
}

Vector
store_fetch(const RowStore *store, int number, RowId first, Rows rows,
			VectorBuffer *out)
{
	const StoredColumn *column = &store->columns[number];
	bool any_null;

	Assert(number >= 0 && number < store->ncolumns);
	Assert(first <= store->nrows && rows_are_below(rows, store->nrows - first));
	Assert(buffer_can_take(out, rows.count));
	any_null =
		column->nulls != NULL && gather_flags(column->nulls + first, rows, out->nulls);
	gather_cells(column->cells + (Size) first * column->width, column->width, rows,
				 out->cells);
	if (store->base != NULL && column->type.form != FORM_WORD)
		rebase_cells(out->cells, rows.count, store->base);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

static void
reorder_array(char *array, int width, const RowId *places, uint32 nrows, char *scratch)
{
	Cell cells[ROWS_PER_CHECK];

	for (uint32 done = 0; done < nrows; done += ROWS_PER_CHECK)
	{
		int count = (int) Min(nrows - done, ROWS_PER_CHECK);

		CHECK_FOR_INTERRUPTS();
		gather_cells(array + (Size) done * width, width, first_rows(count), cells);
		scatter_cells(cells, (Rows){places + done, count}, scratch, width);
	}
	for (uint32 done = 0; done < nrows; done += ROWS_PER_CHECK)
	{
		CHECK_FOR_INTERRUPTS();
		memcpy(array + (Size) done * width, scratch + (Size) done * width,
			   (Size) Min(nrows - done, ROWS_PER_CHECK) * width);
	}
}

void
store_reorder(RowStore *store, const RowId *places)
{
	char *scratch = array_resize(store->memory, NULL, store->nrows * sizeof(Cell));

	Assert(rows_are_below(((Rows){places, (int) store->nrows}), store->nrows));
	for (int i = 0; i < store->ncolumns; i++)
	{
		StoredColumn *column = &store->columns[i];

		reorder_array(column->cells, column->width, places, store->nrows, scratch);
		if (column->nulls != NULL)
			reorder_array((char *) column->nulls, sizeof(bool), places, store->nrows,
						  scratch);
	}
	pfree(scratch);
}

static Vector
fetch_scanned(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	StoreScan *scan = (StoreScan *) batch;

	return store_fetch(scan->store, column, scan->first, rows, out);
}

StoreScan
store_scan_range(const RowStore *store, RowId first, RowId end)
{
	Assert(first <= end && end <= store->nrows);
	return (StoreScan){{.fetch = fetch_scanned}, store, first, end};
}

Batch *
store_scan_next(StoreScan *scan, int batch_size)
{
	CHECK_FOR_INTERRUPTS();
	scan->first += scan->batch.nrows;
	scan->batch.nrows = (int) Min(scan->end - scan->first, (uint32) batch_size);
	return scan->batch.nrows > 0 ? &scan->batch : NULL;
}

/* The memory holds each column's cells and null flags, and then all values. */
Size
shared_store_size(RowType type, uint32 nrows, Size values_size, const bool *has_nulls)
{
	Size size = values_size;

	for (int i = 0; i < type.ncolumns; i++)
		size += MAXALIGN((Size) nrows * stored_width(type.types[i])) +
				(has_nulls[i] ? MAXALIGN(nrows) : 0);
	return size;
}

RowStore *
shared_store_open(RowType type, uint32 nrows, const bool *has_nulls, char *memory)
{
	RowStore *store = describe_store(type);

	for (int i = 0; i < type.ncolumns; i++)
	{
		StoredColumn *column = &store->columns[i];

		column->cells = memory;
		memory += MAXALIGN((Size) nrows * column->width);
		if (has_nulls[i])
		{
			column->nulls = (bool *) memory;
			memory += MAXALIGN(nrows);
		}
	}
	Assert(type.ncolumns == 0 || (Size) (memory - store->columns[0].cells) ==
									 shared_store_size(type, nrows, 0, has_nulls));
	store->nrows = store->capacity = nrows;
	store->base = store->free_space = memory;
	store->has_long_values = true;
	return store;
}

void
shared_store_fill(RowStore *shared, const RowStore *store, RowId first,
				  Size values_offset)
{
	Size values_end PG_USED_FOR_ASSERTS_ONLY = values_offset + store->values_size;

	Assert(shared->base != NULL && store->base == NULL);
	Assert(shared->ncolumns == store->ncolumns &&
		   first + store->nrows <= shared->nrows);
	array_populate(shared->free_space + values_offset, store->values_size);
	for (int number = 0; number < store->ncolumns; number++)
	{
		StoredColumn *to = &shared->columns[number];

		Assert(to->nulls != NULL || store->columns[number].nulls == NULL);
		array_populate(to->cells + (Size) first * to->width,
					   (Size) store->nrows * to->width);
	}

	for (RowId done = 0; done < store->nrows; done += ROWS_PER_CHECK)
	{
		Size count = Min(store->nrows - done, ROWS_PER_CHECK);

		CHECK_FOR_INTERRUPTS();
		for (int number = 0; number < store->ncolumns; number++)
		{
			const StoredColumn *from = &store->columns[number];
			StoredColumn *to = &shared->columns[number];
			char *cells = to->cells + (Size) (first + done) * to->width;

			memcpy(cells, from->cells + (Size) done * to->width, count * to->width);
			if (from->nulls != NULL)
				memcpy(to->nulls + first + done, from->nulls + done, count);
			else if (to->nulls != NULL)
				memset(to->nulls + first + done, false, count);
			if (to->type.form != FORM_WORD)
				values_offset = values_pack(to->type, (Cell *) cells, (int) count,
											shared->free_space, values_offset);
		}
	}
	Assert(values_offset <= values_end);
}
