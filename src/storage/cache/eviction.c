/*
 * eviction.c
 *	  Keeping the cache within its size, and free of what nobody can read.
 *
 * The unit of eviction is a table's column in all its chunks.  Those go first that have
 * lately spared the fewest pages for each of their bytes.  A column gives way only to
 * one that is clearly hotter, and never to one of its own table.  So a workload that
 * exceeds the cache keeps a stable part of it, and does not fill and evict by turns.
 *
 * The directories themselves are the catalog.  Reading them all takes a while, so that
 * is done only when room is short, and then corrects the account too.  A scan keeps its
 * open files when they are unlinked, and takes what it has yet to open from the heap.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "access/parallel.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "utils/memutils.h"

#include "settings.h"
#include "storage/cache/eviction.h"
#include "storage/cache/usage.h"
#include "vector/memory.h"

#define SWEEP_PERIOD_MS 60000

/* Scans that fill search for victims no more often than this. */
#define EVICTION_PERIOD_MS 100

#define HEAT_MARGIN 2

/*
 * Columns leave this share of the cache to the records of tables that want to come in.
 */
#define SHARE_FOR_RECORDS 64

/* Each eviction frees this share beyond what is needed, so that the next is far off. */
#define SHARE_FREED_AHEAD 16

typedef struct Victim
{
	CachePath directory;
	int column;
	uint32 heat;
	int64 nchunks;
	int64 bytes;
} Victim;

typedef struct Survey
{
	List *victims;
	Charges found;
	bool met_draft;
} Survey;

/* The column that a file holds, from 0; -1 for any other file. */
static int
column_of_file(const char *name)
{
	const char *dot = strchr(name, '.');

	return dot != NULL ? Max(0, atoi(dot + 1)) - 1 : -1;
}

/* The file of a dropped table lingers until the next checkpoint, but empty. */
static bool
is_orphan(const Usage *usage)
{
	struct stat status;

	return usage == NULL || stat(usage->table_file, &status) != 0 ||
		   status.st_size == 0;
}

static List *
table_directories(void)
{
	CachePath cache = cache_directory();
	List *directories = list_directory(&cache);
	ListCell *cell;

	foreach(cell, directories)
	{
		CachePath *path = palloc(sizeof(CachePath));

		*path = path_within(&cache, lfirst(cell));
		lfirst(cell) = path;
	}
	return directories;
}

void
remove_orphans(void)
{
	MemoryContext memory = create_context("join_accel cache sweep");
	MemoryContext previous = MemoryContextSwitchTo(memory);
	ListCell *cell;

	foreach(cell, table_directories())
	{
		CHECK_FOR_INTERRUPTS();
		if (is_orphan(read_usage(lfirst(cell), 0)))
			remove_directory(lfirst(cell));
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
}

List *
cached_tables_of(Oid database)
{
	CachePath cache = cache_directory();
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, list_directory(&cache))
	{
		char *dot;

		if (strtoul(lfirst(cell), &dot, 10) == database && *dot == '.')
			tables = lappend_oid(tables, (Oid) strtoul(dot + 1, NULL, 10));
	}
	list_sort(tables, list_oid_cmp);
	return tables;
}

void
remove_table_files(Oid database, Oid table)
{
	ListCell *cell;

	foreach(cell,
			OidIsValid(table) ? list_make1_oid(table) : cached_tables_of(database))
	{
		CachePath directory = table_directory(database, lfirst_oid(cell));

		remove_directory(&directory);
	}
}

/* The manifests go with the last column. */
void
remove_column_files(const CachePath *directory, int column)
{
	Usage *usage = read_usage(directory, column + 1);
	List *names = list_directory(directory);
	bool any_left = false;
	ListCell *cell;

	foreach(cell, names)
		any_left |=
			column_of_file(lfirst(cell)) >= 0 && column_of_file(lfirst(cell)) != column;
	foreach(cell, names)
	{
		CachePath path = path_within(directory, lfirst(cell));

		CHECK_FOR_INTERRUPTS();
		if (any_left ? column_of_file(lfirst(cell)) == column
					 : strchr(lfirst(cell), '.') != NULL)
			remove_file(&path);
	}
	if (usage != NULL)
	{
		usage->columns[column].uses = 0;
		usage->columns[column].spared_share = 0;
		write_usage(directory, usage);
	}
}

static void
survey_table(const CachePath *directory, Survey *survey)
{
	Usage *usage = read_usage(directory, 0);
	Victim *columns = palloc0(sizeof(Victim) * (usage ? usage->ncolumns : 0));
	ListCell *cell;

	foreach(cell, list_directory(directory))
	{
		CachePath path = path_within(directory, lfirst(cell));
		int column = column_of_file(lfirst(cell));
		int64 charge = file_charge(&path);

		CHECK_FOR_INTERRUPTS();
		survey->found.bytes += charge;
		survey->found.nfiles++;
		survey->met_draft |= is_draft(lfirst(cell));
		if (usage == NULL || column < 0 || column >= usage->ncolumns)
			continue;
		if (columns[column].nchunks == 0)
		{
			columns[column] = (Victim){*directory, column, usage->columns[column].heat};
			survey->victims = lappend(survey->victims, &columns[column]);
		}
		columns[column].nchunks++;
		columns[column].bytes += charge;
	}
}

static double
worth_of(const Victim *victim)
{
	return (victim->heat + 1.0) * (double) victim->nchunks /
		   (double) (victim->bytes + 1);
}

static int
compare_worth(const ListCell *a, const ListCell *b)
{
	return (worth_of(lfirst(a)) > worth_of(lfirst(b))) -
		   (worth_of(lfirst(a)) < worth_of(lfirst(b)));
}

/* A file that comes or goes meanwhile would be counted twice. */
static List *
survey_cache(void)
{
	Charges before = cache_charges();
	Survey survey = {0};
	ListCell *cell;

	foreach(cell, table_directories())
		survey_table(lfirst(cell), &survey);
	if (!survey.met_draft && cache_charges().bytes == before.bytes)
		add_charges(survey.found.bytes - before.bytes,
					survey.found.nfiles - before.nfiles);
	list_sort(survey.victims, compare_worth);
	return survey.victims;
}

/* Until "wanted" bytes are left, as far as there are victims.  "spared" may be NULL. */
static void
evict(int64 wanted, uint32 heat, const CachePath *spared)
{
	MemoryContext memory = create_context("join_accel cache eviction");
	MemoryContext previous = MemoryContextSwitchTo(memory);
	ListCell *cell;

	remove_orphans();
	foreach(cell, survey_cache())
	{
		const Victim *victim = lfirst(cell);

		if (cache_bytes_left() < wanted &&
			(heat == UTMOST_HEAT || victim->heat < heat / HEAT_MARGIN) &&
			(spared == NULL || strcmp(victim->directory.text, spared->text) != 0))
			remove_column_files(&victim->directory, victim->column);
	}

	/* What is left over the size are records, and manifests for counting rows. */
	foreach(cell, cache_bytes_left() < 0 && spared == NULL ? table_directories() : NIL)
	{
		if (cache_bytes_left() < 0)
			remove_directory(lfirst(cell));
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
}

/* A statement that began before a reload still goes by the size that was set then. */
static bool
may_evict(bool is_urgent)
{
	return !ConfigReloadPending &&
		   (is_urgent || claim_chore(CHORE_EVICT, EVICTION_PERIOD_MS));
}

bool
make_room(const CachedTable *table, uint32 heat, int64 size)
{
	int64 limit = (int64) accel_settings.cache_size * 1024;
	int64 needed = size + limit / SHARE_FOR_RECORDS;

	if (cache_bytes_left() < needed && needed <= limit &&
		may_evict(heat == UTMOST_HEAT))
		evict(needed + limit / SHARE_FREED_AHEAD, heat, &table->directory);
	return cache_bytes_left() >= needed && disk_has_room();
}

void
tend_cache(void)
{
	if (IsParallelWorker() || !cache_attach())
		return;
	if (cache_bytes_left() < 0 && may_evict(false))
		evict(0, UTMOST_HEAT, NULL);
	else if (cache_charges().nfiles > 0 && claim_chore(CHORE_SWEEP, SWEEP_PERIOD_MS))
		remove_orphans();
}
