/*
 * time_zone.c
 *	  Between dates and instants, in the session's time zone.
 *
 * PostgreSQL searches the zone's transitions for every value.  But the answer is an
 * offset from UTC that is the same for a whole day, and data spans few days.  So we ask
 * it once for each day, and remember the offsets until the session changes its zone.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "pgtime.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "expr/time_zone.h"
#include "kernel/calendar.h"
#include "kernel/compare.h"

/* Ninety years. */
#define REMEMBERED_DAYS 32768

#define CHANGING_OFFSET PG_INT32_MIN

typedef struct DayOffset
{
	int32 key;	  /* odd, so that zeros are no day's */
	int32 offset; /* in seconds east of UTC */
} DayOffset;

typedef struct Offsets
{
	const pg_tz *zone;
	DayOffset days[REMEMBERED_DAYS];
} Offsets;

static Offsets at_local_midnight;
static Offsets throughout_utc_day;

static void
follow_zone(Offsets *offsets)
{
	if (offsets->zone != session_timezone && offsets->zone != NULL)
		memset(offsets->days, 0, sizeof(offsets->days));
	offsets->zone = session_timezone;
}

/* No offset takes such a day out of the range of timestamps. */
static inline bool
is_ordinary_day(int64 day)
{
	return day > FIRST_DAY + 7 && day < TIMESTAMP_END_DAY - 7;
}

static inline int32
offset_of(Offsets *offsets, int64 day, int32 (*find)(int64 day))
{
	DayOffset *entry = &offsets->days[(uint64) day % REMEMBERED_DAYS];

	Assert(is_ordinary_day(day) && offsets->zone == session_timezone);
	if (unlikely(entry->key != 2 * day + 1))
		*entry = (DayOffset){(int32) (2 * day + 1), find(day)};
	return entry->offset;
}

static int32
find_midnight_offset(int64 day)
{
	return (int32) ((day * USECS_PER_DAY -
					 date2timestamptz_opt_overflow((DateADT) day, NULL)) /
					USECS_PER_SEC);
}

static int32
find_utc_day_offset(int64 day)
{
	pg_time_t start = timestamptz_to_time_t(day * USECS_PER_DAY);
	long offsets[2];
	int are_daylight[2];
	pg_time_t change;
	int nchanges =
		pg_next_dst_boundary(&start, &offsets[0], &are_daylight[0], &change,
							 &offsets[1], &are_daylight[1], session_timezone);
	const struct pg_tm *local = pg_localtime(&start, session_timezone);

	if (local == NULL || nchanges < 0 ||
		(nchanges > 0 && change <= start + SECS_PER_DAY))
		return CHANGING_OFFSET;
	return (int32) local->tm_gmtoff;
}

static inline bool
midnight_of(Cell date, Cell unused, int variant, Cell *result)
{
	if (!is_ordinary_day(date))
		return false;
	*result = date * USECS_PER_DAY -
			  offset_of(&at_local_midnight, date, find_midnight_offset) * USECS_PER_SEC;
	return true;
}

int64
as_instant(Oid type, Datum value)
{
	int overflow = 0;
	Cell instant;

	follow_zone(&at_local_midnight);
	if (type == TIMESTAMPOID)
		instant =
			timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow);
	else if (!midnight_of(DatumGetDateADT(value), 0, 0, &instant))
		instant = date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow);
	return overflow == 0 ? instant : overflow > 0 ? DT_NOEND - 1 : DT_NOBEGIN + 1;
}

/* The dates are turned into instants a stride at a time. */
static int
compare_as_instants(const KernelCall *call, int date_side)
{
	Cell instants[256];
	Operand dates = call->args[date_side];
	Operand others = call->args[1 - date_side];

	follow_zone(&at_local_midnight);
	for (int first = 0; first < call->count; first += lengthof(instants))
	{
		KernelCall part = *call;

		part.count = Min(call->count - first, (int) lengthof(instants));
		part.flags += first;
		part.args[date_side].cells = instants;
		part.args[1 - date_side].cells = operand_at(others, first);
		for (int i = 0; i < (dates.is_scalar ? 1 : part.count); i++)
		{
			Cell date = *operand_at(dates, first + i);

			if (!midnight_of(date, 0, 0, &instants[i]))
				instants[i] = as_instant(DATEOID, (Datum) date);
		}
		compare_integers(&part);
	}
	return 0;
}

int
compare_date_instant(const KernelCall *call)
{
	return compare_as_instants(call, 0);
}

int
compare_instant_date(const KernelCall *call)
{
	return compare_as_instants(call, 1);
}

int
date_to_instant(const KernelCall *call)
{
	follow_zone(&at_local_midnight);
	return map_cells(call, 1, midnight_of, 0);
}

static inline bool
local_date_of(Cell instant, Cell unused, int variant, Cell *result)
{
	int64 day = floor_divide(instant, USECS_PER_DAY);
	int32 offset = is_ordinary_day(day)
					   ? offset_of(&throughout_utc_day, day, find_utc_day_offset)
					   : CHANGING_OFFSET;

	if (offset == CHANGING_OFFSET)
		return false;
	*result = floor_divide(instant + offset * USECS_PER_SEC, USECS_PER_DAY);
	return true;
}

int
instant_to_date(const KernelCall *call)
{
	follow_zone(&throughout_utc_day);
	return map_cells(call, 1, local_date_of, 0);
}
