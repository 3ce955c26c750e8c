/*
 * stats.h
 *	  What join_accel has done in each database, over all sessions.
 */
#ifndef TREE_STATS_H
#define TREE_STATS_H

#include "datatype/timestamp.h"

/* In the order of the columns of join_accel_stats. */
typedef enum Stat
{
	STAT_ACCELERATED,
	STAT_DECLINED_CHEAP,
	STAT_DECLINED_EARLY_STOP,
	STAT_DECLINED_VOLATILE,
	STAT_DECLINED_SWITCHED_OFF,
	STAT_DECLINED_OTHER,
	STAT_ROWS_SCANNED,
	STAT_SPILLS,
	STAT_SPILLED_BYTES,
	STAT_CACHE_PAGES,
	STATS
} Stat;

#define STATS_DATABASES 64

/* For the session's database.  Others see it after the next flush. */
extern void stats_add(Stat stat, int64 amount);
extern void stats_flush(void);

/* Adds one to STAT_ACCELERATED, and to the session's own count. */
extern void stats_count_accelerated_run(void);
extern uint64 stats_accelerated_runs;

/* Like adding one to STAT_DECLINED_CHEAP, with a flush now and then. */
extern void stats_count_cheap_statement(void);

/* The database that has this place, from 0 on, and its figures; InvalidOid if none. */
extern Oid stats_read(int place, int64 *figures);

/* When the counting began; 0 if the server has no memory for it. */
extern TimestampTz stats_start_time(void);

extern void stats_reset(void);

#endif
