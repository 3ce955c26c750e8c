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
 * The block numbers, by the first of "indexes" that can search "attribute" for the
 * keys.  NULL if none can within the limits.  Rows that the snapshot sees are on no
 * other page.
 */
extern Bitmapset *pages_with_keys(Relation table, Snapshot snapshot, List *indexes,
								  AttrNumber attribute, SoughtKeys keys,
								  SearchLimits limits, BufferPool *pool);

#endif
