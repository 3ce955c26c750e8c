/*
 * timestamps.c
 *	  Kernels for times that depend on a time zone, and for intervals.
 *
 * PostgreSQL takes a timestamp apart into a calendar date and a time, changes those,
 * and puts it together again.  We add the zone's offset and compute with days and
 * microseconds.  Where the offset is about to change, or has just changed, the value is
 * left undone.  The session's zone is looked at in each call, so a prepared statement
 * follows SET TIME ZONE.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/datetime.h"

#include "expr/time_zone.h"
#include "expr/timestamps.h"
#include "kernel/arena.h"
#include "kernel/compare.h"
#include "kernel/decimal.h"

#define UNIX_EPOCH_DAY (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE)
#define MICROSECOND_PLACES 6

/* With more, an interval is infinite or near enough to overflow. */
#define MAX_USUAL_MONTHS 100000
#define MAX_USUAL_DAYS 3000000

/* The dates or local times are turned into instants a stride at a time. */
static int
compare_as_instants(const KernelCall *call, int local_side, Oid type)
{
	Zone *zone = zone_of_session();
	Operand locals = call->args[local_side];
	Operand others = call->args[1 - local_side];
	Cell instants[256];

	for (int first = 0; first < call->count; first += lengthof(instants))
	{
		KernelCall part = *call;

		part.count = Min(call->count - first, (int) lengthof(instants));
		part.flags += first;
		part.args[local_side].cells = instants;
		part.args[1 - local_side].cells = operand_at(others, first);
		for (int i = 0; i < (locals.is_scalar ? 1 : part.count); i++)
		{
			Cell local = *operand_at(locals, first + i);

			if (type != DATEOID || !from_local_midnight(zone, local, &instants[i]))
				instants[i] = as_instant(type, (Datum) local);
		}
		compare_integers(&part);
	}
	return 0;
}

int
compare_date_instant(const KernelCall *call)
{
	return compare_as_instants(call, 0, DATEOID);
}

int
compare_instant_date(const KernelCall *call)
{
	return compare_as_instants(call, 1, DATEOID);
}

int
compare_local_instant(const KernelCall *call)
{
	return compare_as_instants(call, 0, TIMESTAMPOID);
}

int
compare_instant_local(const KernelCall *call)
{
	return compare_as_instants(call, 1, TIMESTAMPOID);
}

static inline const Interval *
interval_at(const KernelCall *call, int number, int i)
{
	return (const Interval *) cell_pointer(argument_at(call, number, i));
}

static inline int128
interval_span(const Interval *interval)
{
	return ((int128) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   interval->time;
}

int
compare_intervals(const KernelCall *call)
{
	for (int i = 0; i < call->count; i++)
	{
		int128 a = interval_span(interval_at(call, 0, i));
		int128 b = interval_span(interval_at(call, 1, i));

		call->flags[i] = comparison_holds(call->variant, (a > b) - (a < b));
	}
	return 0;
}

static inline bool
midnight_row(const KernelCall *call, int i, const void *zone)
{
	return from_local_midnight(unconstify(void *, zone), argument_at(call, 0, i),
							   &call->results[i]);
}

int
date_to_instant(const KernelCall *call)
{
	return map_rows(call, midnight_row, zone_of_session());
}

static inline bool
date_row(const KernelCall *call, int i, const void *zone)
{
	Cell local;
	bool is_known =
		to_local_time(unconstify(void *, zone), argument_at(call, 0, i), &local);

	call->results[i] = floor_divide(local, USECS_PER_DAY);
	return is_known;
}

int
instant_to_date(const KernelCall *call)
{
	return map_rows(call, date_row, zone_of_session());
}

static Zone *
zone_in_operand(const KernelCall *call, int number)
{
	return call->args[number].is_scalar ? zone_named(call->args[number].cells[0])
										: NULL;
}

/* A named zone comes before the value. */
ALWAYS_INLINE int
map_in_zone(const KernelCall *call, RowFunction function)
{
	Zone *zone =
		call->variant == NAMED_ZONE ? zone_in_operand(call, 0) : zone_of_session();
	KernelCall unary = *call;

	unary.args[0] = call->args[call->variant == NAMED_ZONE];
	return zone ? map_rows(&unary, function, zone) : leave_all_undone(call);
}

static inline bool
local_row(const KernelCall *call, int i, const void *zone)
{
	return to_local_time(unconstify(void *, zone), argument_at(call, 0, i),
						 &call->results[i]);
}

int
instant_to_local(const KernelCall *call)
{
	return map_in_zone(call, local_row);
}

static inline bool
instant_row(const KernelCall *call, int i, const void *zone)
{
	return from_local_time(unconstify(void *, zone), argument_at(call, 0, i),
						   &call->results[i]);
}

int
local_to_instant(const KernelCall *call)
{
	return map_in_zone(call, instant_row);
}

static inline int64
first_day_of(int64 day, TimeUnit unit)
{
	if (unit == UNIT_YEAR)
		return day + 1 - field_of_date(day, FIELD_DAY_OF_YEAR);
	if (unit == UNIT_WEEK)
		return day + 1 - field_of_date(day, FIELD_ISO_DAY_OF_WEEK);
	if (unit == UNIT_QUARTER)
	{
		for (int back = (field_of_date(day, FIELD_MONTH) - 1) % 3; back > 0; back--)
			day -= field_of_date(day, FIELD_DAY);
	}
	return unit == UNIT_DAY ? day : day + 1 - field_of_date(day, FIELD_DAY);
}

/* Neighbouring rows mostly have the same day, if the table grew with time. */
typedef struct Truncation
{
	Zone *zone;
	int64 last_day;
	Cell last_result;
} Truncation;

/* Within a day the offset stays; a day's start has its own. */
static inline bool
truncation_row(const KernelCall *call, int i, const void *context)
{
	Truncation *truncation = unconstify(void *, context);
	Cell value = argument_at(call, 1, i);
	TimeUnit unit = call->variant;
	Cell local;
	int64 day;

	if (!to_local_time(truncation->zone, value, &local))
		return false;
	day = floor_divide(local, USECS_PER_DAY);
	if (unit > UNIT_DAY)
	{
		uint64 time = local - day * USECS_PER_DAY;

		call->results[i] =
			value - (Cell) (unit == UNIT_HOUR	  ? time % USECS_PER_HOUR
							: unit == UNIT_MINUTE ? time % USECS_PER_MINUTE
												  : time % USECS_PER_SEC);
		return true;
	}
	if (day != truncation->last_day &&
		!from_local_midnight(truncation->zone, first_day_of(day, unit),
							 &truncation->last_result))
		return false;
	truncation->last_day = day;
	call->results[i] = truncation->last_result;
	return true;
}

static int
truncate_all(const KernelCall *call, Zone *zone)
{
	return map_rows(call, truncation_row, &(Truncation){zone, PG_INT64_MIN});
}

int
truncate_local(const KernelCall *call)
{
	return truncate_all(call, NULL);
}

int
truncate_instant(const KernelCall *call)
{
	return truncate_all(call, zone_of_session());
}

int
truncate_in_zone(const KernelCall *call)
{
	Zone *zone = zone_in_operand(call, 2);

	return zone ? truncate_all(call, zone) : leave_all_undone(call);
}

static inline bool
is_ordinary_time(Cell value)
{
	return value > (FIRST_DAY + 7) * USECS_PER_DAY &&
		   value < (TIMESTAMP_END_DAY - 7) * USECS_PER_DAY;
}

/* The microseconds of an interval without months. */
static inline bool
exact_length(const Interval *interval, int64 *length)
{
	return interval->month == 0 && llabs(interval->day) < MAX_USUAL_DAYS &&
		   !pg_add_s64_overflow(interval->day * USECS_PER_DAY, interval->time, length);
}

/* Minor releases differ on a value before the origin that starts a bin. */
static inline bool
bin_row(const KernelCall *call, int i, const void *unused)
{
	Cell value = argument_at(call, 1, i);
	Cell origin = argument_at(call, 2, i);
	int64 stride;
	int64 distance;
	int64 rest;

	if (!exact_length(interval_at(call, 0, i), &stride) || stride <= 0 ||
		stride > MAX_USUAL_DAYS * USECS_PER_DAY || !is_ordinary_time(value) ||
		!is_ordinary_time(origin) || pg_sub_s64_overflow(value, origin, &distance) ||
		distance < PG_INT64_MIN / 2)
		return false;
	rest = distance % stride;
	call->results[i] = value - rest - (rest < 0 ? stride : 0);
	return (distance >= 0 || rest != 0) && is_ordinary_time(call->results[i]);
}

int
bin_timestamps(const KernelCall *call)
{
	return map_rows(call, bin_row, NULL);
}

/* A local time that is not known becomes infinity, which the kernel leaves undone. */
static int
take_local_field(const KernelCall *call, Kernel kernel)
{
	Zone *zone = zone_of_session();
	Cell *locals = (Cell *) arena_take(call->arena, sizeof(Cell) * call->count);
	KernelCall local = *call;

	for (int i = 0; i < call->count; i++)
	{
		if (!to_local_time(zone, argument_at(call, 1, i), &locals[i]))
			locals[i] = DT_NOEND;
	}
	local.args[1] = (Operand){locals};
	return kernel(&local);
}

int
instant_field_as_decimal(const KernelCall *call)
{
	return take_local_field(call, timestamp_field_as_decimal);
}

int
instant_field_as_float(const KernelCall *call)
{
	return take_local_field(call, timestamp_field_as_float);
}

static inline bool
epoch_row(const KernelCall *call, int i, const void *unused)
{
	Cell value = argument_at(call, 1, i);
	int64 length = 0;

	if (call->variant & EPOCH_OF_DATE)
	{
		call->results[i] = decimal_make((value - UNIX_EPOCH_DAY) * SECS_PER_DAY, 0);
		return value != PG_INT32_MIN && value != PG_INT32_MAX;
	}
	if (call->variant & EPOCH_OF_INTERVAL
			? !exact_length(interval_at(call, 1, i), &length)
			: !is_ordinary_time(value) ||
				  pg_sub_s64_overflow(value, UNIX_EPOCH_DAY * USECS_PER_DAY, &length))
		return false;

	/* The days of an interval are added to its float last. */
	if (!(call->variant & EPOCH_AS_FLOAT))
		call->results[i] = decimal_make(length, MICROSECOND_PLACES);
	else if (call->variant & EPOCH_OF_INTERVAL)
		call->results[i] =
			cell_from_float8((double) interval_at(call, 1, i)->time / USECS_PER_SEC +
							 (double) SECS_PER_DAY * interval_at(call, 1, i)->day);
	else
		call->results[i] = cell_from_float8((double) length / USECS_PER_SEC);
	return decimal_fits(length, MICROSECOND_PLACES);
}

int
take_epoch(const KernelCall *call)
{
	return map_rows(call, epoch_row, NULL);
}

/* A day past the end of the new month becomes its last. */
static int64
add_months(int64 day, int nmonths)
{
	int year;
	int month;
	int day_of_month;
	int64 months;

	j2date((int) day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	months = (int64) year * MONTHS_PER_YEAR + month - 1 + nmonths;
	year = (int) floor_divide(months, MONTHS_PER_YEAR);
	month = (int) (months - (int64) year * MONTHS_PER_YEAR) + 1;
	if (year <= JULIAN_MINYEAR)
		return FIRST_DAY;
	return date2j(year, month, Min(day_of_month, day_tab[isleap(year)][month - 1])) -
		   POSTGRES_EPOCH_JDATE;
}

/*
 * Months, and then days, move the local time, which becomes an instant again after
 * each.
 */
static inline bool
move_local_time(Zone *zone, int nmonths, int ndays, Cell *value)
{
	Cell local;
	int64 day;
	int64 moved;

	if (nmonths == 0 && ndays == 0)
		return true;
	if (!to_local_time(zone, *value, &local))
		return false;
	day = floor_divide(local, USECS_PER_DAY);
	moved = nmonths != 0 ? add_months(day, nmonths) : day + ndays;
	local -= day * USECS_PER_DAY;
	return local == 0 ? from_local_midnight(zone, moved, value)
					  : is_ordinary_day(moved) &&
							from_local_time(zone, moved * USECS_PER_DAY + local, value);
}

static inline bool
shift_row(const KernelCall *call, int i, const void *context)
{
	Zone *zone = unconstify(void *, context);
	const Interval *interval = interval_at(call, 1, i);
	int sign = call->variant & SHIFT_BACK ? -1 : 1;
	Cell value = argument_at(call, 0, i);

	if ((call->variant & SHIFT_OF_DATE) && !from_local_midnight(NULL, value, &value))
		return false;
	return llabs(interval->month) < MAX_USUAL_MONTHS &&
		   llabs(interval->day) < MAX_USUAL_DAYS && interval->time != PG_INT64_MIN &&
		   is_ordinary_time(value) &&
		   move_local_time(zone, sign * interval->month, 0, &value) &&
		   move_local_time(zone, 0, sign * interval->day, &value) &&
		   !pg_add_s64_overflow(value, sign * interval->time, &call->results[i]) &&
		   is_ordinary_time(call->results[i]);
}

int
shift_timestamps(const KernelCall *call)
{
	return map_rows(call, shift_row,
					call->variant & SHIFT_IN_ZONE ? zone_of_session() : NULL);
}

/* Whole days of the difference are counted as days. */
static inline bool
difference_row(const KernelCall *call, int i, const void *unused)
{
	Cell a = argument_at(call, 0, i);
	Cell b = argument_at(call, 1, i);
	Interval *interval;
	int64 length;

	if (!is_ordinary_time(a) || !is_ordinary_time(b) ||
		pg_sub_s64_overflow(a, b, &length))
		return false;
	interval = (Interval *) arena_take(call->arena, sizeof(Interval));
	*interval = (Interval){length % USECS_PER_DAY, (int32) (length / USECS_PER_DAY)};
	call->results[i] = cell_from_pointer(interval);
	return true;
}

int
subtract_timestamps(const KernelCall *call)
{
	return map_rows(call, difference_row, NULL);
}
