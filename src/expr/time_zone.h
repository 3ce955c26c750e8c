/*
 * time_zone.h
 *	  Between instants and local times, in one time zone.
 */
#ifndef EXPR_TIME_ZONE_H
#define EXPR_TIME_ZONE_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "kernel/calendar.h"

/* Ninety years. */
#define REMEMBERED_DAYS 32768

#define CHANGING_OFFSET PG_INT32_MIN

typedef struct DayOffset
{
	uint32 key;	  /* tells apart the days and the zones that share its place */
	int32 offset; /* in seconds east of UTC */
} DayOffset;

typedef enum OffsetKind
{
	AT_LOCAL_MIDNIGHT,
	THROUGHOUT_UTC_DAY, /* or CHANGING_OFFSET */
} OffsetKind;

/* It is valid until another is asked for. */
typedef struct Zone
{
	pg_tz *rules;
	uint32 first_key; /* smaller ones are of the zones that were here before */
	DayOffset days[2][REMEMBERED_DAYS];
} Zone;

extern Zone *zone_of_session(void);

/* NULL unless the text is sure to name a zone, and not an abbreviation. */
extern Zone *zone_named(Cell name);

extern int32 find_offset(Zone *zone, OffsetKind kind, int64 day);

/* No offset takes such a day out of the range of timestamps. */
static inline bool
is_ordinary_day(int64 day)
{
	return day > FIRST_DAY + 7 && day < TIMESTAMP_END_DAY - 7;
}

static inline int32
zone_offset(Zone *zone, OffsetKind kind, int64 day)
{
	uint64 number = day - FIRST_DAY;
	DayOffset *entry = &zone->days[kind][number % REMEMBERED_DAYS];
	uint32 key = zone->first_key + (uint32) (number / REMEMBERED_DAYS);

	if (unlikely(!is_ordinary_day(day)))
		return CHANGING_OFFSET;
	if (unlikely(entry->key != key))
		*entry = (DayOffset){key, find_offset(zone, kind, day)};
	return entry->offset;
}

/*
 * These fail near a change of the offset, for the infinities, and near the ends of the
 * range.  A NULL zone stands for timestamps without one.
 */

static inline bool
to_local_time(Zone *zone, Cell instant, Cell *local)
{
	int64 day = floor_divide(instant, USECS_PER_DAY);
	int32 offset = zone					  ? zone_offset(zone, THROUGHOUT_UTC_DAY, day)
				   : is_ordinary_day(day) ? 0
										  : CHANGING_OFFSET;

	*local = offset == CHANGING_OFFSET ? 0 : instant + offset * USECS_PER_SEC;
	return offset != CHANGING_OFFSET;
}

static inline bool
from_local_midnight(Zone *zone, int64 day, Cell *instant)
{
	if (!is_ordinary_day(day))
		return false;
	*instant = day * USECS_PER_DAY -
			   (zone ? zone_offset(zone, AT_LOCAL_MIDNIGHT, day) * USECS_PER_SEC : 0);
	return true;
}

/* A local time lies within a day of its instant. */
static inline bool
from_local_time(Zone *zone, Cell local, Cell *instant)
{
	int64 day = floor_divide(local, USECS_PER_DAY);
	int32 offset = zone ? zone_offset(zone, THROUGHOUT_UTC_DAY, day) : 0;

	if (!is_ordinary_day(day) ||
		(zone != NULL && (offset == CHANGING_OFFSET ||
						  zone_offset(zone, THROUGHOUT_UTC_DAY, day - 1) != offset ||
						  zone_offset(zone, THROUGHOUT_UTC_DAY, day + 1) != offset)))
		return false;
	*instant = local - offset * USECS_PER_SEC;
	return true;
}

/*
 * What a date or a timestamp is taken for when it is compared with a timestamptz.  One
 * beyond that type's range lies between its last value and infinity.
 */
extern int64 as_instant(Oid type, Datum value);

#endif
