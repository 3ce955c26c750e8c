/*
 * distinct.h
 *	  The distinct rows of some columns, told apart by their bytes and numbered.
 */
#ifndef VECTOR_DISTINCT_H
#define VECTOR_DISTINCT_H

#include "vector/batch.h"

typedef struct DistinctRows
{
	MemoryContext memory; /* holds all of it */
	int ncolumns;
	const ValueType *types;
	uint32 count;
	uint32 capacity;
	Cell *cells; /* row after row, pointing to copies */
	uint64 *hashes;
	uint32 *slots; /* a row's number plus one; four for each row of the capacity */
} DistinctRows;

/* In a new context under the current one.  The types are not copied. */
extern DistinctRows *distinct_rows_create(int ncolumns, const ValueType *types);

/*
 * Set numbers[row] for some rows of one array for each column, none of them null.  Rows
 * that are new get the next numbers.  They are listed in "added", which may be NULL,
 * and their count is returned.
 */
extern int distinct_rows_number(DistinctRows *distinct, const Cell *const *columns,
								Rows rows, RowId *numbers, RowId *added);

#endif
