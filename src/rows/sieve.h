/*
 * sieve.h
 *	  Turning away unsorted rows that cannot be within their group's quota.
 */
#ifndef ROWS_SIEVE_H
#define ROWS_SIEVE_H

#include "rows/quota.h"
#include "rows/row_store.h"

typedef struct Sieve Sieve;

/* It has its own context, under the current one.  NULL if it could turn no row away. */
extern Sieve *sieve_create(BufferPool *pool, RowType type, SortOrder order, Quota quota,
						   Size limit);
extern void sieve_free(Sieve *sieve);
extern Size sieve_size(const Sieve *sieve);

/* The rows that may be within it; "ids" is room for their list. */
extern Rows sieve_apply(Sieve *sieve, Batch *batch, Rows rows, RowId *ids);

#endif
