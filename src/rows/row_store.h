/*
 * row_store.h
 *	  Rows kept in memory, column by column.
 */
#ifndef ROWS_ROW_STORE_H
#define ROWS_ROW_STORE_H

#include "vector/batch.h"

/* The types of some columns. */
typedef struct RowType
{
	int ncolumns;
	ValueType *types;
} RowType;

/* The types of a list of expressions. */
extern RowType row_type_of(List *exprs);

typedef struct StoredColumn
{
	ValueType type;
	int width; /* of a cell as stored */
	char *cells;
	bool *nulls; /* NULL until there is one */
} StoredColumn;

typedef struct RowStore
{
	MemoryContext memory;
	int ncolumns;
	StoredColumn *columns;
	uint32 nrows;
	uint32 capacity;
	Size row_size; /* of the cells and null flags */

	/* The arenas that cells point into; in a shared store, by offsets from "base". */
	Size values_size;
	bool has_long_values; /* see SHORT_VALUE_SIZE */
	char *free_space;
	Size free_size;
	const char *base;
} RowStore;

/* The store has its own context, under the current one. */
extern RowStore *store_create(RowType type, double expected_rows);
extern void store_free(RowStore *store);

/* Set the capacity, which otherwise grows as needed. */
extern void store_reserve(RowStore *store, uint32 capacity);

/* Append some rows of one vector for each column, copying their values. */
extern void store_append(RowStore *store, const Vector *columns, Rows rows);

/* Rows are counted from "first". */
extern Vector store_fetch(const RowStore *store, int number, RowId first, Rows rows,
						  VectorBuffer *out);

/* Move each row to places[row]. */
extern void store_reorder(RowStore *store, const RowId *places);

static inline Size
store_size(const RowStore *store)
{
	return store->nrows * store->row_size + store->values_size;
}

/* Reads rows of a store in order. */
typedef struct StoreScan
{
	Batch batch;
	const RowStore *store;
	RowId first; /* the row at which the batch starts */
	RowId end;
} StoreScan;

extern StoreScan store_scan_range(const RowStore *store, RowId first, RowId end);

static inline StoreScan
store_scan(const RowStore *store)
{
	return store_scan_range(store, 0, store->nrows);
}

extern Batch *store_scan_next(StoreScan *scan, int batch_size);

/*
 * A store in one piece of shared memory.  All who fill or read it agree on its
 * rows, the size of its values and which columns hold NULLs.
 */
extern Size shared_store_size(RowType type, uint32 nrows, Size values_size,
							  const bool *has_nulls);
extern RowStore *shared_store_open(RowType type, uint32 nrows, const bool *has_nulls,
								   char *memory);

/* Copy a private store's rows to "first" on, and its values to "values_offset" on. */
extern void shared_store_fill(RowStore *shared, const RowStore *store, RowId first,
							  Size values_offset);

#endif
