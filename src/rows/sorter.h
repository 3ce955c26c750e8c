/*
 * sorter.h
 *	  Sorting any number of rows within a limit of memory.
 */
#ifndef ROWS_SORTER_H
#define ROWS_SORTER_H

#include "rows/merge.h"
#include "rows/quota.h"

typedef struct SortRequest
{
	BufferPool *pool;
	RowType type; /* the keys come first */
	SortOrder order;
	Quota quota;
	Size limit;
	int64 *spilled_bytes; /* the owner's count, to which it adds */
} SortRequest;

typedef struct Sorter Sorter;

/* It has its own context, under the current one. */
extern Sorter *sorter_create(const SortRequest *request);
extern void sorter_free(Sorter *sorter);

/* Add some rows of a batch.  None may be added once reading has begun. */
extern void sorter_add(Sorter *sorter, Batch *batch, Rows rows);

/* Begin to read from the first row.  Equal rows come in the order of their adding. */
extern void sorter_rewind(Sorter *sorter);
extern Batch *sorter_next(Sorter *sorter);

extern Size sorter_peak_memory(const Sorter *sorter);

#endif
