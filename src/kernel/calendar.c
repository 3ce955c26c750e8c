/*
 * calendar.c
 *	  Kernels for dates and timestamps.  The infinities are left to PostgreSQL.
 */
#include "kernel/calendar.h"

#include "kernel/decimal.h"

#define MICROSECONDS_PER_MINUTE INT64_C(60000000)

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
