/*
 * usage.h
 *	  What scans have wanted of a table, and got from the cache.
 */
#ifndef STORAGE_CACHE_USAGE_H
#define STORAGE_CACHE_USAGE_H

#include "storage/cache/table.h"

#define USAGE_FILE "usage"

/* What one scan adds to a column's heat. */
#define HEAT_OF_SCAN 256

typedef struct ColumnUsage
{
	int64 uses;			/* scans that took it from the cache */
	uint32 heat;		/* scans that wanted it; halved as time passes */
	bool is_wanted;		/* a whole scan has fetched it for many rows */
	uint8 spared_share; /* in percent: of the pages' time, when it was last wanted */
} ColumnUsage;

typedef struct Usage
{
	uint64 seed;		 /* the table's, when the record was made */
	char table_file[96]; /* without which the cache's files are orphans */
	TimestampTz last_cooled;
	int64 refused_size;	 /* of the last chunk for which there was no room */
	BlockNumber nblocks; /* of the table, at its last scan */
	int32 ncolumns;
	ColumnUsage columns[FLEXIBLE_ARRAY_MEMBER];
} Usage;

/*
 * The record in a table's directory, with room for so many columns at least; or NULL.
 */
extern Usage *read_usage(const CachePath *directory, int ncolumns);
extern void write_usage(const CachePath *directory, const Usage *usage);

/* A table's record, or NULL.  Files that are of its earlier storage are removed. */
extern Usage *find_usage(const CachedTable *table);

/* The same, but it is made if there is none, and room for it. */
extern Usage *find_or_create_usage(const CachedTable *table);

/*
 * The share of a scan's time for pages that the cache is likely to spare, if it reads
 * these columns, numbered from 0.
 */
extern double share_spared_by_cache(Oid relation, const Bitmapset *columns);

#endif
