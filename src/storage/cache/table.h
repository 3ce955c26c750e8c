/*
 * table.h
 *	  Which tables may be cached, and what tells one's files from any other's.
 */
#ifndef STORAGE_CACHE_TABLE_H
#define STORAGE_CACHE_TABLE_H

#include "access/transam.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "kernel/text.h"
#include "storage/cache/files.h"

typedef struct CachedTable
{
	Relation relation;
	CachePath directory;
	uint64 seed; /* of its checksums: the epoch, and where its pages lie */
	TransactionId catalog_xmin; /* of its row in pg_class */
	FullTransactionId xmin;		/* of the snapshot */
} CachedTable;

/* Whether the setting turns the cache on, and it can be had. */
extern bool cache_is_on(void);

/* Why no scan of the table could use the cache, or NULL. */
extern const char *refuse_caching_table(Relation relation);

/* The same for this transaction and snapshot. */
extern const char *refuse_caching(Relation relation, Snapshot snapshot);

extern CachedTable describe_cached_table(Relation relation, Snapshot snapshot);

/* The bytes of a column's value in the rows that are older than it; none for NULL. */
extern Text missing_value(Relation relation, int column);

/*
 * The seed of a column's checksums, under one manifest.  Columns are numbered from 0.
 */
extern uint64 column_seed(const CachedTable *table, uint64 manifest_id, int column);

#endif
