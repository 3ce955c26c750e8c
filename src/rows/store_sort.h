/*
 * store_sort.h
 *	  The order of a store's rows.
 */
#ifndef ROWS_STORE_SORT_H
#define ROWS_STORE_SORT_H

#include "rows/row_store.h"
#include "rows/sort_key.h"

/* The memory that sorting takes for each row. */
extern Size store_sort_row_size(SortOrder order);

/* The rows' numbers, allocated in the current context.  Equal rows keep their order. */
extern RowId *store_sort(const RowStore *store, SortOrder order);

#endif
