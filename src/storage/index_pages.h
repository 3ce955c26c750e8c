/*
 * index_pages.h
 *	  The pages of a table on which a B-tree finds some keys.
 */
#ifndef JOIN_ACCEL_STORAGE_INDEX_PAGES_H
#define JOIN_ACCEL_STORAGE_INDEX_PAGES_H

#include "access/relscan.h"

#include "rows/row_store.h"

/* The values of a stored column, as the right operands of an equality. */
typedef struct SoughtKeys
{
	const RowStore *store;
	int column;
	Oid equality;
	Oid collation;
} SoughtKeys;

/* When searching is no better than reading the whole table. */
typedef struct SearchLimits
{
	int cost; /* in pages that a scan could read meanwhile */
	int npages;
} SearchLimits;

/*
 * Find the blocks that hold the keys, using the first of "indexes" that can search
 * "attribute".  No other block has a matching row that the snapshot sees.  Returns
 * NULL if no index suits, or if the search exceeds the limits.
 */
extern Bitmapset *pages_with_keys(Relation table, Snapshot snapshot, List *indexes,
								  AttrNumber attribute, SoughtKeys keys,
								  SearchLimits limits, BufferPool *pool);

#endif
