/*
 * stats.c
 *	  What join_accel has done in each database, over all sessions.
 *
 * The counters lie in the few spare kilobytes of the server's shared memory, so they
 * need no restart, and last until one.  A database claims a place when it first counts.
 * Once all are taken, further databases go uncounted until a reset frees them.
 *
 * A backend adds up on its own, and flushes after each statement that is long enough
 * not to notice.  Cheap statements are flushed many at a time, or sessions would fight
 * over one cache line.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "rows/shared_memory.h"
#include "tree/stats.h"

#define CHEAP_STATEMENTS_PER_FLUSH 128

typedef struct DatabaseStats
{
	pg_atomic_uint32 database;
	pg_atomic_uint64 figures[STATS];
} DatabaseStats;

typedef struct SharedStats
{
	pg_atomic_uint64 start_time;
	DatabaseStats databases[STATS_DATABASES];
} SharedStats;

uint64 stats_accelerated_runs;

static int64 pending[STATS];

static void
flush_at_exit(int code, Datum unused)
{
	stats_flush();
}

/* NULL if there is no room for them. */
static SharedStats *
shared_stats(void)
{
	static SharedStats *shared;
	static bool has_tried;
	uint64 unset = 0;

	if (has_tried)
		return shared;
	has_tried = true;
	shared = shared_zeros("join_accel statistics", sizeof(SharedStats));
	if (shared != NULL)
	{
		pg_atomic_compare_exchange_u64(&shared->start_time, &unset,
									   GetCurrentTimestamp());
		before_shmem_exit(flush_at_exit, 0);
	}
	return shared;
}

static DatabaseStats *
own_place(SharedStats *shared)
{
	for (int i = 0; shared != NULL && i < STATS_DATABASES; i++)
	{
		DatabaseStats *place = &shared->databases[i];
		uint32 owner = pg_atomic_read_u32(&place->database);

		if ((owner == InvalidOid &&
			 pg_atomic_compare_exchange_u32(&place->database, &owner, MyDatabaseId)) ||
			owner == MyDatabaseId)
			return place;
	}
	return NULL;
}

void
stats_add(Stat stat, int64 amount)
{
	pending[stat] += amount;
}

void
stats_flush(void)
{
	DatabaseStats *place = own_place(shared_stats());

	for (int i = 0; place != NULL && i < STATS; i++)
	{
		if (pending[i] != 0)
			pg_atomic_fetch_add_u64(&place->figures[i], pending[i]);
	}
	memset(pending, 0, sizeof(pending));
}

void
stats_count_accelerated_run(void)
{
	stats_accelerated_runs++;
	pending[STAT_ACCELERATED]++;
}

/* Every statement passes here; see plan/hooks.c. */
pg_attribute_hot void
stats_count_cheap_statement(void)
{
	static int until_flush;

	pending[STAT_DECLINED_CHEAP]++;
	if (likely(--until_flush > 0))
		return;
	until_flush = CHEAP_STATEMENTS_PER_FLUSH;
	stats_flush();
}

Oid
stats_read(int place, int64 *figures)
{
	SharedStats *shared = shared_stats();

	if (shared == NULL)
		return InvalidOid;
	for (int i = 0; i < STATS; i++)
		figures[i] = (int64) pg_atomic_read_u64(&shared->databases[place].figures[i]);
	return pg_atomic_read_u32(&shared->databases[place].database);
}

TimestampTz
stats_start_time(void)
{
	SharedStats *shared = shared_stats();

	return shared ? (TimestampTz) pg_atomic_read_u64(&shared->start_time) : 0;
}

void
stats_reset(void)
{
	SharedStats *shared = shared_stats();

	memset(pending, 0, sizeof(pending));
	if (shared == NULL)
		return;
	for (int place = 0; place < STATS_DATABASES; place++)
	{
		for (int i = 0; i < STATS; i++)
			pg_atomic_write_u64(&shared->databases[place].figures[i], 0);
		pg_atomic_write_u32(&shared->databases[place].database, InvalidOid);
	}
	pg_atomic_write_u64(&shared->start_time, GetCurrentTimestamp());
}
