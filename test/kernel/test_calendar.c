/*
 * test_calendar.c
 *	  The fields of dates and timestamps, against the C library's.
 */
#include <time.h>

#include "check_call.h"
#include "kernel/calendar.h"

#define SECONDS_1970_TO_2000 946684800
#define SECONDS_PER_DAY 86400

static Cell
field_name(uint64_t mood)
{
	return 0;
}

static Cell
day_before(Cell end)
{
	const Cell ends[] = {end, 400000, -700000, FIRST_DAY + 1000};

	return FIRST_DAY + (Cell) random_below(RANDOM_OF(ends) - FIRST_DAY);
}

static Cell
any_date(uint64_t mood)
{
	const Cell edges[] = {INT32_MIN, INT32_MAX, FIRST_DAY, DATE_END_DAY - 1,
						  59,		 60,		365};

	return random_chance(5) ? RANDOM_OF(edges) : day_before(DATE_END_DAY);
}

static Cell
any_timestamp(uint64_t mood)
{
	const Cell edges[] = {INT64_MIN, INT64_MAX, -1, 0};

	return random_chance(5) ? RANDOM_OF(edges)
							: day_before(TIMESTAMP_END_DAY) * MICROSECONDS_PER_DAY +
								  (Cell) random_below(MICROSECONDS_PER_DAY);
}

static Duty
field_of(int64_t seconds, DateField field, Cell *result)
{
	time_t since_1970 = seconds + SECONDS_1970_TO_2000;
	struct tm tm = *gmtime(&since_1970);
	int values[] = {
		[FIELD_YEAR] = tm.tm_year + 1900 - (tm.tm_year <= -1900),
		[FIELD_QUARTER] = tm.tm_mon / 3 + 1,
		[FIELD_MONTH] = tm.tm_mon + 1,
		[FIELD_DAY] = tm.tm_mday,
		[FIELD_DAY_OF_YEAR] = tm.tm_yday + 1,
		[FIELD_DAY_OF_WEEK] = tm.tm_wday,
		[FIELD_ISO_DAY_OF_WEEK] = tm.tm_wday == 0 ? 7 : tm.tm_wday,
		[FIELD_HOUR] = tm.tm_hour,
		[FIELD_MINUTE] = tm.tm_min,
	};

	*result = decimal_make(values[field], 0);
	return MUST_COMPUTE;
}

static Duty
of_date(const Cell *args, int field, Cell *result)
{
	if (args[1] == INT32_MIN || args[1] == INT32_MAX)
		return MUST_LEAVE;
	return field_of(args[1] * SECONDS_PER_DAY, field, result);
}

static Duty
of_timestamp(const Cell *args, int field, Cell *result)
{
	if (args[1] == INT64_MIN || args[1] == INT64_MAX)
		return MUST_LEAVE;
	return field_of(floor_divide(args[1], 1000000), field, result);
}

int
main(void)
{
	const Subject dates = {
		NAMED(date_field_as_decimal), of_date, {field_name, any_date}};
	const Subject timestamps = {
		NAMED(timestamp_field_as_decimal), of_timestamp, {field_name, any_timestamp}};

	for (int round = 0; round < 4; round++)
	{
		for (int field = FIELD_YEAR; field <= FIELD_MINUTE; field++)
		{
			if (field < FIELD_HOUR)
				check_shape(&dates, field, 1 << 0);
			check_shape(&timestamps, field, 1 << 0);
		}
	}
	return check_summary();
}
