/*
 * calendar.c
 *	  Kernels for dates and timestamps.  The infinities are left to PostgreSQL.
 */
#include "kernel/calendar.h"

#include "kernel/decimal.h"

#define MICROSECONDS_PER_MINUTE INT64_C(60000000)
#define DAYS_PER_400_YEARS 146097
#define DAYS_PER_4_YEARS 1461

/* Days from 1 March of the year -4800, which starts a cycle of 400 years, to day 0. */
#define CYCLE_START_YEAR (-4800)
#define DAYS_SINCE_CYCLE_START (17U * DAYS_PER_400_YEARS - 60)

/* Days from 1 March to 1 January, and from there to 1 March in a common year. */
#define MARCH_TO_JANUARY 306
#define JANUARY_TO_MARCH 59

static inline bool
date_is_finite(Cell date)
{
	return (date >= FIRST_DAY) & (date < DATE_END_DAY);
}

static inline bool
date_sum(Cell a, Cell b, int sum, Cell *result)
{
	*result = sum == DATE_MINUS_DAYS ? a - b : a + b;
	return date_is_finite(sum == DAYS_PLUS_DATE ? b : a) &
		   (int) date_is_finite(*result);
}

int
add_days(const KernelCall *call)
{
	return map_cells(call, 2, date_sum, call->variant);
}

static inline bool
date_difference(Cell a, Cell b, int variant, Cell *result)
{
	*result = a - b;
	return date_is_finite(a) & (int) date_is_finite(b);
}

int
subtract_dates(const KernelCall *call)
{
	return map_cells(call, 2, date_difference, 0);
}

static inline bool
midnight_of(Cell date, Cell unused, int variant, Cell *result)
{
	*result = (Cell) ((uint64_t) date * MICROSECONDS_PER_DAY);
	return (date >= FIRST_DAY) & (date < TIMESTAMP_END_DAY);
}

int
date_to_timestamp(const KernelCall *call)
{
	return map_cells(call, 1, midnight_of, 0);
}

static inline bool
date_of(Cell timestamp, Cell unused, int variant, Cell *result)
{
	*result = floor_divide(timestamp, MICROSECONDS_PER_DAY);
	return timestamp != INT64_MIN && timestamp != INT64_MAX;
}

int
timestamp_to_date(const KernelCall *call)
{
	return map_cells(call, 1, date_of, 0);
}

/* Years are taken to start in March, so that a leap day is the last of its year. */
ALWAYS_INLINE int
field_of_date(Cell date, DateField field)
{
	uint64_t quarter_days = 4 * (uint64_t) (date + DAYS_SINCE_CYCLE_START) + 3;
	int century = (int) (quarter_days / DAYS_PER_400_YEARS);
	unsigned in_century = (unsigned) (quarter_days % DAYS_PER_400_YEARS) | 3;
	int year = CYCLE_START_YEAR + 100 * century + (int) (in_century / DAYS_PER_4_YEARS);
	int days = (int) (in_century % DAYS_PER_4_YEARS / 4);
	int months = (5 * days + 2) / 153;
	bool is_early = days >= MARCH_TO_JANUARY;
	int month = is_early ? months - 9 : months + 3;

	year += is_early;
	switch (field)
	{
		case FIELD_YEAR:
			return year > 0 ? year : year - 1; /* there was no year 0 */
		case FIELD_QUARTER:
			return (month + 2) / 3;
		case FIELD_MONTH:
			return month;
		case FIELD_DAY:
			return days - (153 * months + 2) / 5 + 1;
		case FIELD_DAY_OF_YEAR:
			if (is_early)
				return days - MARCH_TO_JANUARY + 1;
			return days + JANUARY_TO_MARCH + 1 +
				   (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
		case FIELD_DAY_OF_WEEK:
			return (int) ((date - FIRST_DAY + 1) % 7); /* the first day was a Monday */
		default:
			return (int) ((date - FIRST_DAY) % 7) + 1;
	}
}

static inline bool
date_field(Cell date, Cell unused, int field, Cell *result)
{
	*result = decimal_make(field_of_date(date, field), 0);
	return date_is_finite(date);
}

static inline bool
timestamp_field(Cell timestamp, Cell unused, int field, Cell *result)
{
	Cell date;
	int64_t minutes;

	if (!date_of(timestamp, 0, 0, &date))
		return false;
	if (field < FIELD_HOUR)
		return date_field(date, 0, field, result);
	minutes = (timestamp - date * MICROSECONDS_PER_DAY) / MICROSECONDS_PER_MINUTE;
	*result = decimal_make(field == FIELD_HOUR ? minutes / 60 : minutes % 60, 0);
	return true;
}

static inline bool
timestamp_float_field(Cell timestamp, Cell unused, int field, Cell *result)
{
	if (!timestamp_field(timestamp, 0, field, result))
		return false;
	*result = cell_from_float8((double) decimal_units(*result));
	return true;
}

ALWAYS_INLINE int
map_field(const KernelCall *call, CellFunction function)
{
	KernelCall unary = *call;

	unary.args[0] = call->args[1];
	if (call->variant == FIELD_YEAR)
		return map_cells(&unary, 1, function, FIELD_YEAR);
	return map_cells(&unary, 1, function, call->variant);
}

int
date_field_as_decimal(const KernelCall *call)
{
	return map_field(call, date_field);
}

int
timestamp_field_as_decimal(const KernelCall *call)
{
	return map_field(call, timestamp_field);
}

int
timestamp_field_as_float(const KernelCall *call)
{
	return map_field(call, timestamp_float_field);
}
