/*
 * usage.c
 *	  What scans have wanted of a table, and got from the cache.
 *
 * Each table's directory has one such record.  It decides what is filled and what is
 * evicted, and no row depends on it.  So it is read and overwritten without a lock or a
 * checksum, and a count that is lost in a race stays lost.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "settings.h"
#include "storage/cache/usage.h"

#define HEAT_HALF_LIFE (15 * USECS_PER_MINUTE)

static Size
usage_size(int ncolumns)
{
	return offsetof(Usage, columns) + sizeof(ColumnUsage) * ncolumns;
}

static void
cool_down(Usage *usage)
{
	TimestampTz now = GetCurrentTimestamp();
	uint64 nhalvings = ((uint64) now - (uint64) usage->last_cooled) / HEAT_HALF_LIFE;

	for (int i = 0; nhalvings > 0 && i < usage->ncolumns; i++)
		usage->columns[i].heat =
			nhalvings < 32 ? usage->columns[i].heat >> nhalvings : 0;
	if (nhalvings > 0)
		usage->last_cooled = now;
}

Usage *
read_usage(const CachePath *directory, int ncolumns)
{
	CachePath path = path_within(directory, USAGE_FILE);
	File file = open_file(&path);
	Usage *usage = NULL;
	Usage head;

	if (read_part(file, &head, usage_size(0), 0) && head.ncolumns >= 0 &&
		head.ncolumns <= MaxHeapAttributeNumber)
	{
		ncolumns = Max(ncolumns, head.ncolumns);
		usage = palloc0(usage_size(ncolumns));
		(void) read_part(file, usage, usage_size(head.ncolumns), 0);
		usage->ncolumns = ncolumns;
		usage->table_file[sizeof(usage->table_file) - 1] = '\0';
		for (int i = 0; i < ncolumns; i++)
			usage->columns[i].is_wanted = *(uint8 *) &usage->columns[i].is_wanted != 0;
		cool_down(usage);
	}
	close_file(&file);
	return usage;
}

void
write_usage(const CachePath *directory, const Usage *usage)
{
	CachePath path = path_within(directory, USAGE_FILE);

	overwrite_file(&path, usage, usage_size(usage->ncolumns));
}

Usage *
find_usage(const CachedTable *table)
{
	Usage *usage =
		read_usage(&table->directory, RelationGetNumberOfAttributes(table->relation));

	if (usage == NULL || usage->seed == table->seed)
		return usage;
	remove_directory(&table->directory);
	return NULL;
}

Usage *
find_or_create_usage(const CachedTable *table)
{
	int ncolumns = RelationGetNumberOfAttributes(table->relation);
	CachePath path = path_within(&table->directory, USAGE_FILE);
	Usage *usage = find_usage(table);

	if (usage != NULL)
		return usage;
	usage = palloc0(usage_size(ncolumns));
	usage->seed = table->seed;
	usage->last_cooled = GetCurrentTimestamp();
	usage->ncolumns = ncolumns;
	strlcpy(usage->table_file, relation_file_path(table->relation),
			sizeof(usage->table_file));

	/* One that could not be read may be in the way. */
	remove_file(&path);
	return save_file(&table->directory, &path, usage, usage_size(ncolumns), NULL, 0)
			   ? usage
			   : find_usage(table);
}

double
share_spared_by_cache(Oid relation, const Bitmapset *columns)
{
	Relation opened;
	Usage *usage = NULL;
	int share = 0;

	if (!accel_settings.enable_cache || !cache_is_on() || !ActiveSnapshotSet())
		return 0;
	opened = table_open(relation, NoLock);
	if (refuse_caching(opened, GetActiveSnapshot()) == NULL)
	{
		CachedTable table = describe_cached_table(opened, GetActiveSnapshot());

		usage = find_usage(&table);
	}
	table_close(opened, NoLock);

	/* Any column brings the manifests, which are all that counting rows needs. */
	for (int i = 0; usage != NULL && i < usage->ncolumns; i++)
		share = Max(share, usage->columns[i].spared_share);
	for (int i = -1; usage != NULL && (i = bms_next_member(columns, i)) >= 0;)
		share = Min(share, usage->columns[i].spared_share);
	return Min(share, 100) / 100.0;
}
