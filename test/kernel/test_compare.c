/*
 * test_compare.c
 *	  Comparisons of numbers and points in time.
 */
#include "check_call.h"
#include "kernel/calendar.h"
#include "kernel/compare.h"

static Duty
verdict(__int128 a, __int128 b, int comparison, Cell *result)
{
	*result = (comparison & (a < b ? CMP_LT : a > b ? CMP_GT : CMP_EQ)) != 0;
	return MUST_COMPUTE;
}

static Duty
integers(const Cell *args, int comparison, Cell *result)
{
	return verdict(args[0], args[1], comparison, result);
}

static Duty
oids(const Cell *args, int comparison, Cell *result)
{
	return verdict((uint32_t) args[0], (uint32_t) args[1], comparison, result);
}

static Duty
floats(double a, double b, int comparison, Cell *result)
{
	if (a != a || b != b)
		return verdict(a != a, b != b, comparison, result);
	return verdict(a > b, a < b, comparison, result);
}

static Duty
floats44(const Cell *args, int comparison, Cell *result)
{
	return floats(cell_float4(args[0]), cell_float4(args[1]), comparison, result);
}

static Duty
floats48(const Cell *args, int comparison, Cell *result)
{
	return floats(cell_float4(args[0]), cell_float8(args[1]), comparison, result);
}

static Duty
floats84(const Cell *args, int comparison, Cell *result)
{
	return floats(cell_float8(args[0]), cell_float4(args[1]), comparison, result);
}

static Duty
floats88(const Cell *args, int comparison, Cell *result)
{
	return floats(cell_float8(args[0]), cell_float8(args[1]), comparison, result);
}

static Duty
decimals(const Cell *args, int comparison, Cell *result)
{
	if (!cell_is_inline(args[0] & args[1]))
		return MUST_LEAVE;
	return verdict(units_at_scale(args[0], DECIMAL_MAX_SCALE),
				   units_at_scale(args[1], DECIMAL_MAX_SCALE), comparison, result);
}

static Cell
any_date(uint64_t mood)
{
	static const Cell dates[] = {
		INT32_MIN,		   FIRST_DAY,		 -2,	   -1, 0, 1, TIMESTAMP_END_DAY - 1,
		TIMESTAMP_END_DAY, DATE_END_DAY - 1, INT32_MAX};

	return RANDOM_OF(dates);
}

static Cell
any_timestamp(uint64_t mood)
{
	static const Cell timestamps[] = {INT64_MIN,
									  FIRST_DAY * MICROSECONDS_PER_DAY,
									  -MICROSECONDS_PER_DAY,
									  -1,
									  0,
									  1,
									  MICROSECONDS_PER_DAY,
									  TIMESTAMP_END_DAY * MICROSECONDS_PER_DAY - 1,
									  INT64_MAX};

	return RANDOM_OF(timestamps);
}

static __int128
instant(Cell value, Cell greatest, int64_t unit)
{
	if (value == greatest || value == -greatest - 1)
		return (value > 0 ? 1 : -1) * ((__int128) 1 << 100);
	return (__int128) value * unit;
}

static Duty
date_timestamp(const Cell *args, int comparison, Cell *result)
{
	return verdict(instant(args[0], INT32_MAX, MICROSECONDS_PER_DAY),
				   instant(args[1], INT64_MAX, 1), comparison, result);
}

static Duty
timestamp_date(const Cell *args, int comparison, Cell *result)
{
	return verdict(instant(args[0], INT64_MAX, 1),
				   instant(args[1], INT32_MAX, MICROSECONDS_PER_DAY), comparison,
				   result);
}

int
main(void)
{
	const Subject subjects[] = {
		{NAMED(compare_integers), integers, {any_int8, any_int8}, true},
		{NAMED(compare_integers), integers, {any_int2, any_int2}, true},
		{NAMED(compare_unsigned), oids, {any_int4, any_int4}, true},
		{NAMED(compare_float4), floats44, {any_float4, any_float4}, true},
		{NAMED(compare_float48), floats48, {any_float4, any_float8}, true},
		{NAMED(compare_float84), floats84, {any_float8, any_float4}, true},
		{NAMED(compare_float8), floats88, {any_float8, any_float8}, true},
		{NAMED(compare_decimals), decimals, {any_decimal, any_decimal}, true},
		{NAMED(compare_date_timestamp),
		 date_timestamp,
		 {any_date, any_timestamp},
		 true},
		{NAMED(compare_timestamp_date),
		 timestamp_date,
		 {any_timestamp, any_date},
		 true},
	};

	for (int i = 0; i < lengthof(subjects); i++)
	{
		for (int comparison = CMP_LT; comparison <= CMP_GE; comparison++)
			check_kernel(subjects[i], comparison);
	}
	return check_summary();
}
