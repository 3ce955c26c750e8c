/*
 * cast.c
 *	  Conversions among integers, floats and decimals.
 */
#include "kernel/cast.h"

#include <float.h>

#include "kernel/decimal.h"

/* A typmod of numeric is its precision and scale, plus this. */
#define TYPMOD_OFFSET 4

static inline bool
integer_as_integer(Cell value, Cell unused, int bits, Cell *result)
{
	*result = value;
	return bits == 64 || ((uint64_t) value + (UINT64_C(1) << (bits - 1))) >> bits == 0;
}

int
integer_to_integer(const KernelCall *call)
{
	return map_cells(call, 1, integer_as_integer, call->variant);
}

static inline bool
integer_as_float(Cell value, Cell unused, int bits, Cell *result)
{
	*result =
		bits == 32 ? cell_from_float4((float) value) : cell_from_float8((double) value);
	return true;
}

int
integer_to_float(const KernelCall *call)
{
	return map_cells(call, 1, integer_as_float, call->variant);
}

static inline bool
integer_as_decimal(Cell value, Cell unused, int variant, Cell *result)
{
	*result = decimal_make(value, 0);
	return decimal_fits(value, 0);
}

int
integer_to_decimal(const KernelCall *call)
{
	return map_cells(call, 1, integer_as_decimal, 0);
}

static inline bool
float8_as_integer(Cell cell, Cell unused, int bits, Cell *result)
{
	/* A sum this large has no bits for a fraction, so adding it rounds. */
	const double shifter = 0x1.8p52;
	double value = cell_float8(cell);

	return __builtin_fabs(value) < 0x1p51 &&
		   integer_as_integer((Cell) (value + shifter - shifter), 0, bits, result);
}

int
float8_to_integer(const KernelCall *call)
{
	return map_cells(call, 1, float8_as_integer, call->variant);
}

static inline bool
float4_as_integer(Cell cell, Cell unused, int bits, Cell *result)
{
	return float8_as_integer(cell_from_float8(cell_float4(cell)), 0, bits, result);
}

int
float4_to_integer(const KernelCall *call)
{
	return map_cells(call, 1, float4_as_integer, call->variant);
}

static inline bool
float4_as_float8(Cell cell, Cell unused, int variant, Cell *result)
{
	*result = cell_from_float8(cell_float4(cell));
	return true;
}

int
float4_to_float8(const KernelCall *call)
{
	return map_cells(call, 1, float4_as_float8, 0);
}

static inline bool
float8_as_float4(Cell cell, Cell unused, int variant, Cell *result)
{
	double value = cell_float8(cell);
	float narrow = (float) value;

	*result = cell_from_float4(narrow);
	return __builtin_fabsf(narrow) <= FLT_MAX && (narrow != 0 || value == 0);
}

int
float8_to_float4(const KernelCall *call)
{
	return map_cells(call, 1, float8_as_float4, 0);
}

/*
 * PostgreSQL parses the value's text, which rounds correctly.  So does one
 * division, as long as the float type holds both of its operands exactly.
 */
static inline bool
decimal_as_float(Cell cell, Cell unused, int bits, Cell *result)
{
	int64_t units = decimal_units(cell);
	int64_t limit = INT64_C(1) << (bits == 32 ? FLT_MANT_DIG : DBL_MANT_DIG);
	int64_t divisor;

	if (!cell_is_inline(cell) || units > limit || units < -limit)
		return false;
	divisor = powers_of_ten[decimal_scale(cell)];
	*result = bits == 32 ? cell_from_float4((float) units / (float) divisor)
						 : cell_from_float8((double) units / (double) divisor);
	return bits == 64 || decimal_scale(cell) <= 10;
}

int
decimal_to_float(const KernelCall *call)
{
	return map_cells(call, 1, decimal_as_float, call->variant);
}

static inline bool
decimal_at_scale(Cell cell, Cell scale, int variant, Cell *result)
{
	int64_t units = decimal_units(cell);

	if (!cell_is_inline(cell) || scale < 0 || scale > DECIMAL_MAX_SCALE)
		return false;
	if (scale < decimal_scale(cell))
	{
		int64_t divisor = powers_of_ten[decimal_scale(cell) - scale];

		units = (units + (units < 0 ? -divisor : divisor) / 2) / divisor;
	}
	else if (__builtin_mul_overflow(units, powers_of_ten[scale - decimal_scale(cell)],
									&units))
		return false;
	*result = decimal_make(units, (int) scale);
	return decimal_fits(units, (int) scale);
}

static inline bool
decimal_as_integer(Cell cell, Cell unused, int bits, Cell *result)
{
	return decimal_at_scale(cell, 0, 0, &cell) &&
		   integer_as_integer(decimal_units(cell), 0, bits, result);
}

int
decimal_to_integer(const KernelCall *call)
{
	return map_cells(call, 1, decimal_as_integer, call->variant);
}

/* A negative scale looks like a very large one here, and so is left undone. */
static inline bool
decimal_at_typmod(Cell cell, Cell typmod, int variant, Cell *result)
{
	Cell precision = (typmod - TYPMOD_OFFSET) >> 16;

	if (typmod < TYPMOD_OFFSET ||
		!decimal_at_scale(cell, (typmod - TYPMOD_OFFSET) & 0xFFFF, 0, result))
		return false;
	return precision > DECIMAL_MAX_SCALE ||
		   __builtin_llabs(decimal_units(*result)) < powers_of_ten[precision];
}

int
decimal_to_typmod(const KernelCall *call)
{
	return map_cells(call, 2, decimal_at_typmod, 0);
}
