/*
 * long_decimal.c
 *	  Arithmetic on decimals of up to 37 digits, one value at a time.
 *
 * PostgreSQL gives a quotient at least sixteen significant digits, and often twenty, so
 * it seldom fits a cell.  Such a value is written out as a numeric, and read again by
 * whatever computes with it next.  That is still several times as fast as arithmetic in
 * base 10000.
 */
#include "kernel/long_decimal.h"

#include "kernel/arithmetic.h"
#include "kernel/compare.h"
#include "kernel/decimal.h"

/* PostgreSQL's DEC_DIGITS and NUMERIC_MIN_SIG_DIGITS. */
#define BASE_DIGITS 4
#define QUOTIENT_DIGITS 16

typedef unsigned __int128 Magnitude;

static inline Magnitude
magnitude_of(LongDecimal value)
{
	return value.units < 0 ? -value.units : value.units;
}

static inline int
bit_length(Magnitude magnitude)
{
	return magnitude >> 64 ? 128 - __builtin_clzll((uint64_t) (magnitude >> 64))
						   : 64 - __builtin_clzll((uint64_t) magnitude | 1);
}

static inline bool
load_both(const KernelCall *call, int i, LongDecimal *a, LongDecimal *b)
{
	return long_decimal_load(argument_at(call, 0, i), a) &&
		   long_decimal_load(argument_at(call, 1, i), b);
}

static inline bool
align_scales(LongDecimal *a, LongDecimal *b)
{
	LongDecimal *coarser = a->scale < b->scale ? a : b;
	int scale = a->scale < b->scale ? b->scale : a->scale;
	int shift = scale - coarser->scale;

	coarser->scale = scale;
	return shift == 0 || long_units_shift(&coarser->units, shift);
}

static inline bool
arithmetic_row(const KernelCall *call, int i, const void *unused)
{
	LongDecimal a;
	LongDecimal b;

	if (call->variant == ARITH_NEGATE)
	{
		if (!long_decimal_load(argument_at(call, 0, i), &a))
			return false;
		a.units = -a.units;
	}
	else if (!load_both(call, i, &a, &b))
		return false;
	else if (call->variant == ARITH_MULTIPLY)
	{
		if (bit_length(magnitude_of(a)) + bit_length(magnitude_of(b)) > 126)
			return false;
		a = (LongDecimal){a.units * b.units, a.scale + b.scale};
	}
	else if (align_scales(&a, &b))
		a.units += call->variant == ARITH_ADD ? b.units : -b.units;
	else
		return false;
	return long_decimal_store(a, call->arena, &call->results[i]);
}

int
finish_long_arithmetic(const KernelCall *call, int nundone)
{
	return retry_rows(call, nundone, arithmetic_row);
}

static inline bool
comparison_row(const KernelCall *call, int i, const void *unused)
{
	LongDecimal a;
	LongDecimal b;

	if (!load_both(call, i, &a, &b) || !align_scales(&a, &b))
		return false;
	call->flags[i] =
		comparison_holds(call->variant, (a.units > b.units) - (a.units < b.units));
	return true;
}

int
finish_long_comparisons(const KernelCall *call, int nundone)
{
	return retry_rows(call, nundone, comparison_row);
}

/* A value's first digit in base 10000, and the power of that which it counts. */
typedef struct Lead
{
	int weight;
	int digit;
} Lead;

static inline Lead
lead_of(LongDecimal value)
{
	Magnitude magnitude = magnitude_of(value);
	int exponent = bit_length(magnitude) * 1233 >> 12; /* about log10(2) */
	int weight;
	int shift;

	if (magnitude == 0)
		return (Lead){0};
	exponent -= magnitude < (Magnitude) long_power_of_ten(exponent);
	weight = (exponent - value.scale) >> 2;
	shift = weight * BASE_DIGITS + value.scale;
	return (Lead){weight,
				  (int) (shift >= 0 ? long_quotient(magnitude, long_power_of_ten(shift))
									: magnitude * powers_of_ten[-shift])};
}

/* The rule of select_div_scale. */
static inline int
quotient_scale(LongDecimal a, LongDecimal b, Lead of_b)
{
	Lead of_a = lead_of(a);
	int weight = of_a.weight - of_b.weight - (of_a.digit <= of_b.digit);
	int scale = QUOTIENT_DIGITS - weight * BASE_DIGITS;

	scale = scale > a.scale ? scale : a.scale;
	return scale > b.scale ? scale : b.scale;
}

static inline __int128
rounded_quotient(LongDecimal dividend, Magnitude divisor, Rounding rounding)
{
	Magnitude quotient = long_quotient(magnitude_of(dividend), divisor);
	Magnitude rest = magnitude_of(dividend) - quotient * divisor;

	if (rounding == ROUND_TO_NEAREST)
		quotient += rest >= divisor - rest;
	else
		quotient +=
			rest != 0 && rounding == (dividend.units < 0 ? ROUND_DOWN : ROUND_UP);
	return dividend.units < 0 ? -(__int128) quotient : (__int128) quotient;
}

/*
 * A value with one digit more than are read, which only says whether others follow.  It
 * rounds as PostgreSQL's quotient does: with so short a dividend, the true one is too
 * far from any boundary for rounding to sixteen digits to reach that.
 */
static inline bool
short_quotient(Cell a, Cell b, int digits_read, Cell *result)
{
	int shift = digits_read - decimal_scale(a) + decimal_scale(b);
	int64_t dividend = decimal_units(a);
	int64_t divisor = decimal_units(b);
	int64_t *scaled = shift >= 0 ? &dividend : &divisor;
	int64_t rest;

	shift = shift >= 0 ? shift : -shift;
	if (!cell_is_inline(a) || !cell_is_inline(b) || divisor == 0 ||
		shift > DECIMAL_MAX_SCALE ||
		__builtin_mul_overflow(*scaled, powers_of_ten[shift], scaled) ||
		dividend >= powers_of_ten[QUOTIENT_DIGITS - 1] ||
		dividend <= -powers_of_ten[QUOTIENT_DIGITS - 1])
		return false;
	rest = dividend % divisor;
	*result = decimal_make(dividend / divisor * 10 + (rest == 0				 ? 0
													  : (rest ^ divisor) < 0 ? -1
																			 : 1),
						   digits_read + 1);
	return true;
}

/* The context is the lead of a scalar divisor. */
static inline bool
quotient_row(const KernelCall *call, int i, const void *context)
{
	LongDecimal a;
	LongDecimal b;
	int scale;

	if (call->variant > 0 &&
		short_quotient(argument_at(call, 0, i), argument_at(call, 1, i), call->variant,
					   &call->results[i]))
		return true;
	if (!load_both(call, i, &a, &b) || b.units == 0)
		return false;
	scale = quotient_scale(a, b, context ? *(const Lead *) context : lead_of(b));
	if (!long_units_shift(&a.units, scale - a.scale + b.scale))
		return false;
	a.units = b.units < 0 ? -a.units : a.units;
	a = (LongDecimal){rounded_quotient(a, magnitude_of(b), ROUND_TO_NEAREST), scale};
	return long_decimal_store(a, call->arena, &call->results[i]);
}

int
divide_decimals(const KernelCall *call)
{
	LongDecimal divisor;
	Lead lead;

	if (!call->args[1].is_scalar ||
		!long_decimal_load(call->args[1].cells[0], &divisor))
		return map_rows(call, quotient_row, NULL);
	lead = lead_of(divisor);
	return map_rows(call, quotient_row, &lead);
}

static inline bool
absolute_row(const KernelCall *call, int i, const void *unused)
{
	LongDecimal value;

	call->results[i] = argument_at(call, 0, i);
	return long_decimal_load(call->results[i], &value) &&
		   (value.units >= 0 ||
			long_decimal_store((LongDecimal){-value.units, value.scale}, call->arena,
							   &call->results[i]));
}

int
absolute_decimals(const KernelCall *call)
{
	return map_rows(call, absolute_row, NULL);
}

static inline bool
round_to(const KernelCall *call, int i, Cell scale)
{
	Cell cell = argument_at(call, 0, i);
	LongDecimal value;

	if (cell_is_inline(cell) && scale >= 0 && scale < decimal_scale(cell))
	{
		value = (LongDecimal){decimal_units(cell)};
		call->results[i] = decimal_make(
			(int64_t) rounded_quotient(
				value, (uint64_t) powers_of_ten[decimal_scale(cell) - scale],
				call->variant),
			(int) scale);
		return true;
	}
	if (scale < 0 || scale > LONG_DECIMAL_DIGITS || !long_decimal_load(cell, &value))
		return false;
	if (scale < value.scale)
		value.units = rounded_quotient(
			value, long_power_of_ten(value.scale - (int) scale), call->variant);
	else if (!long_units_shift(&value.units, (int) scale - value.scale))
		return false;
	value.scale = (int) scale;
	return long_decimal_store(value, call->arena, &call->results[i]);
}

static inline bool
whole_row(const KernelCall *call, int i, const void *unused)
{
	return round_to(call, i, 0);
}

int
round_decimals(const KernelCall *call)
{
	return map_rows(call, whole_row, NULL);
}

static inline bool
scale_row(const KernelCall *call, int i, const void *unused)
{
	return round_to(call, i, argument_at(call, 1, i));
}

int
round_decimals_to_scale(const KernelCall *call)
{
	return map_rows(call, scale_row, NULL);
}
