/*
 * eviction.h
 *	  Keeping the cache within its size, and free of what nobody can read.
 */
#ifndef STORAGE_CACHE_EVICTION_H
#define STORAGE_CACHE_EVICTION_H

#include "storage/cache/table.h"

/* A claim that outweighs every column of another table. */
#define UTMOST_HEAT PG_UINT32_MAX

/*
 * Whether so many bytes may be added for a table's columns of this heat.  Colder
 * columns of other tables are evicted for that.
 */
extern bool make_room(const CachedTable *table, uint32 heat, int64 size);

/* Remove the files of tables that are gone. */
extern void remove_orphans(void);

/* For each scan: do that from time to time, and follow a lowered setting. */
extern void tend_cache(void);

/* The OIDs of those that have files. */
extern List *cached_tables_of(Oid database);

/* Of one table, or of all in the database if that is InvalidOid. */
extern void remove_table_files(Oid database, Oid table);

/* Of one column, numbered from 0, in a table's directory. */
extern void remove_column_files(const CachePath *directory, int column);

#endif
