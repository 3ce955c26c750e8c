/*
 * test_cast.c
 *	  Conversions among numbers, against the C library's where it has one.
 */
#include "check_call.h"
#include "kernel/cast.h"

static Duty
fit_integer(__int128 value, int bits, Cell *result)
{
	__int128 limit = (__int128) 1 << (bits - 1);

	*result = (Cell) value;
	return value >= -limit && value < limit ? MUST_COMPUTE : MUST_LEAVE;
}

static Duty
from_integer(const Cell *args, int bits, Cell *result)
{
	return fit_integer(args[0], bits, result);
}

static Duty
from_float8(const Cell *args, int bits, Cell *result)
{
	double value = cell_float8(args[0]);
	char digits[32];

	if (!(__builtin_fabs(value) < 0x1p51))
		return MUST_LEAVE;
	snprintf(digits, sizeof(digits), "%.0f", value);
	return fit_integer(strtoll(digits, NULL, 10), bits, result);
}

static Duty
from_float4(const Cell *args, int bits, Cell *result)
{
	Cell wide = cell_from_float8(cell_float4(args[0]));

	return from_float8(&wide, bits, result);
}

static Duty
parsed_decimal(const Cell *args, int bits, Cell *result)
{
	char digits[32];

	if (!cell_is_inline(args[0]))
		return MUST_LEAVE;
	snprintf(digits, sizeof(digits), "%" PRId64 "e-%d", decimal_units(args[0]),
			 decimal_scale(args[0]));
	*result = bits == 32 ? cell_from_float4(strtof(digits, NULL))
						 : cell_from_float8(strtod(digits, NULL));
	return llabs(decimal_units(args[0])) < 10000000 && decimal_scale(args[0]) <= 10
			   ? MUST_COMPUTE
			   : MAY_LEAVE;
}

static __int128
rounded_units(Cell decimal, int scale)
{
	__int128 units = units_at_scale(decimal, DECIMAL_MAX_SCALE);
	__int128 step = powers_of_ten[DECIMAL_MAX_SCALE - scale];

	return units / step + units % step * 2 / step;
}

static Duty
from_decimal(const Cell *args, int bits, Cell *result)
{
	return cell_is_inline(args[0])
			   ? fit_integer(rounded_units(args[0], 0), bits, result)
			   : MUST_LEAVE;
}

int
main(void)
{
	for (int bits = 16; bits <= 64; bits *= 2)
	{
		check_kernel((Subject){NAMED(integer_to_integer), from_integer, {any_int8}},
					 bits);
		check_kernel((Subject){NAMED(float4_to_integer), from_float4, {any_float4}},
					 bits);
		check_kernel((Subject){NAMED(float8_to_integer), from_float8, {any_float8}},
					 bits);
		check_kernel((Subject){NAMED(decimal_to_integer), from_decimal, {any_decimal}},
					 bits);
	}
	for (int bits = 32; bits <= 64; bits *= 2)
		check_kernel((Subject){NAMED(decimal_to_float), parsed_decimal, {any_decimal}},
					 bits);
	return check_summary();
}
