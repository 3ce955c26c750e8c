/*
 * arithmetic.c
 *	  Checked arithmetic on integers, floats and decimals.
 *
 * The decimals of a column nearly always share one scale and are far from
 * overflow.  So a vectorized pass computes as if they did, and collects the
 * evidence on the way; only if that says otherwise is each value done alone.
 */
#include "kernel/arithmetic.h"

#include <float.h>

#include "kernel/decimal.h"
#include "kernel/simd.h"

ALWAYS_INLINE bool
narrow_integer(Cell a, Cell b, Arithmetic operation, int bits, Cell *result)
{
	bool defined = true;

	switch (operation)
	{
		case ARITH_ADD:
			*result = a + b;
			break;
		case ARITH_SUBTRACT:
			*result = a - b;
			break;
		case ARITH_MULTIPLY:
			*result = a * b;
			break;
		case ARITH_NEGATE:
			*result = -a;
			break;
		case ARITH_DIVIDE:
		case ARITH_MODULO:
			/* A double's quotient of 32-bit integers truncates to the exact one. */
			defined = (b != 0) & ((b != -1) | (a != INT32_MIN));
			*result =
				(int32_t) ((double) (int32_t) a / ((int32_t) b * defined + !defined));
			if (operation == ARITH_MODULO)
				*result = (int32_t) a - (int32_t) *result * (int32_t) b;
			break;
	}
	return defined & ((uint64_t) (*result + ((Cell) 1 << (bits - 1))) >> bits == 0);
}

static inline bool
int2_value(Cell a, Cell b, int operation, Cell *result)
{
	return narrow_integer(a, b, operation, 16, result);
}

static inline bool
int4_value(Cell a, Cell b, int operation, Cell *result)
{
	return narrow_integer(a, b, operation, 32, result);
}

static inline bool
int8_value(Cell a, Cell b, int operation, Cell *result)
{
	/* The overflow built-ins would keep these loops from being vectorized. */
	switch (operation)
	{
		case ARITH_ADD:
			*result = (Cell) ((uint64_t) a + (uint64_t) b);
			return ((a ^ *result) & (b ^ *result)) >= 0;
		case ARITH_SUBTRACT:
			*result = (Cell) ((uint64_t) a - (uint64_t) b);
			return ((a ^ b) & (a ^ *result)) >= 0;
		case ARITH_NEGATE:
			*result = (Cell) (0 - (uint64_t) a);
			return a != INT64_MIN;
		case ARITH_MULTIPLY:
			return !__builtin_mul_overflow(a, b, result);
		default:
			if (b == 0 || (b == -1 && a == INT64_MIN))
				return false;
			*result = operation == ARITH_DIVIDE ? a / b : a % b;
			return true;
	}
}

/*
 * Which infinities and zeros are errors depends on the operands; PostgreSQL
 * decides.  Single precision loses nothing by being rounded from double.
 */
ALWAYS_INLINE bool
any_float(double a, double b, Arithmetic operation, bool single, Cell *result)
{
	double value = operation == ARITH_ADD		 ? a + b
				   : operation == ARITH_SUBTRACT ? a - b
				   : operation == ARITH_MULTIPLY ? a * b
												 : a / b;
	bool underflow;

	if (single)
		value = (float) value;
	*result = single ? cell_from_float4((float) value) : cell_from_float8(value);
	underflow = (operation >= ARITH_MULTIPLY) & (value == 0) & (a != 0) & (b != 0);
	return (__builtin_fabs(value) <= DBL_MAX) & !underflow;
}

static inline bool
float4_value(Cell a, Cell b, int operation, Cell *result)
{
	return any_float(cell_float4(a), cell_float4(b), operation, true, result);
}

static inline bool
float8_value(Cell a, Cell b, int operation, Cell *result)
{
	return any_float(cell_float8(a), cell_float8(b), operation, false, result);
}

static inline bool
float48_value(Cell a, Cell b, int operation, Cell *result)
{
	return any_float(cell_float4(a), cell_float8(b), operation, false, result);
}

static inline bool
float84_value(Cell a, Cell b, int operation, Cell *result)
{
	return any_float(cell_float8(a), cell_float4(b), operation, false, result);
}

static inline bool
decimal_value(Cell a, Cell b, int operation, Cell *result)
{
	int a_scale = decimal_scale(a);
	int b_scale = decimal_scale(b);
	int scale = a_scale > b_scale ? a_scale : b_scale;
	__int128 units = decimal_units(a);

	if (!cell_is_inline(a & b))
		return false;
	if (operation == ARITH_NEGATE)
		units = -units;
	else if (operation == ARITH_MULTIPLY)
	{
		units *= decimal_units(b);
		scale = a_scale + b_scale;
	}
	else
		units = units * powers_of_ten[scale - a_scale] +
				(__int128) (operation == ARITH_ADD ? 1 : -1) * decimal_units(b) *
					powers_of_ten[scale - b_scale];
	*result = decimal_make((int64_t) units, scale);
	return units == (int64_t) units && decimal_fits((int64_t) units, scale);
}

/* What one pass learns about an operand. */
typedef struct Evidence
{
	Cell differences; /* from its first cell */
	Cell magnitudes;
} Evidence;

/* A bound on the size of its units, or infinity unless all have one scale. */
static inline double
greatest_units(Evidence evidence)
{
	if (evidence.differences & DECIMAL_TAG_MASK)
		return __builtin_inf();
	return (double) (decimal_units(evidence.magnitudes) + 1);
}

/* Returns false, and no results, unless each operand has one scale and all fits. */
ALWAYS_INLINE bool
try_uniform_shape(const KernelCall *call, bool multiply, bool a_is_scalar,
				  bool b_is_scalar)
{
	const Cell *restrict a = call->args[0].cells;
	const Cell *restrict b = call->args[1].cells;
	Cell *restrict results = call->results;
	int count = call->count;
	int a_scale = decimal_scale(a[0]);
	int b_scale = decimal_scale(b[0]);
	int scale = multiply ? a_scale + b_scale : a_scale > b_scale ? a_scale : b_scale;
	Evidence of_a = {0};
	Evidence of_b = {0};
	int64_t a_factor = 1;
	int64_t b_factor = 1;
	double bound;

	if (!cell_is_inline(a[0] & b[0]) || scale > DECIMAL_MAX_SCALE)
		return false;
	if (!multiply)
	{
		a_factor = powers_of_ten[scale - a_scale];
		b_factor =
			powers_of_ten[scale - b_scale] * (call->variant == ARITH_ADD ? 1 : -1);
	}

	for (int i = 0; i < count; i++)
	{
		Cell x = a[a_is_scalar ? 0 : i];
		Cell y = b[b_is_scalar ? 0 : i];

		/* Units stay in place, above the tag; what a shift loses, overflow would. */
		uint64_t x_units = x & ~DECIMAL_TAG_MASK;
		uint64_t y_units = y & ~DECIMAL_TAG_MASK;

		results[i] = (Cell) (multiply ? x_units * (y_units >> DECIMAL_TAG_BITS)
									  : x_units * a_factor + y_units * b_factor) |
					 decimal_make(0, scale);
		of_a.differences |= x ^ a[0];
		of_b.differences |= y ^ b[0];
		of_a.magnitudes |= x < 0 ? ~x : x;
		of_b.magnitudes |= y < 0 ? ~y : y;
	}

	bound = multiply ? greatest_units(of_a) * greatest_units(of_b)
					 : greatest_units(of_a) * (double) a_factor +
						   greatest_units(of_b) * __builtin_fabs((double) b_factor);
	return bound < (double) (DECIMAL_MAX_UNITS / 2);
}

ALWAYS_INLINE bool
try_uniform(const KernelCall *call, bool multiply)
{
	if (call->args[0].is_scalar)
		return try_uniform_shape(call, multiply, true, false);
	if (call->args[1].is_scalar)
		return try_uniform_shape(call, multiply, false, true);
	return try_uniform_shape(call, multiply, false, false);
}

ALWAYS_INLINE int
map_decimals(const KernelCall *call)
{
	if (call->variant == ARITH_NEGATE)
		return map_cells(call, 1, decimal_value, ARITH_NEGATE);
	if (call->variant == ARITH_MULTIPLY ? try_uniform(call, true)
										: try_uniform(call, false))
		return 0;
	return map_cells(call, 2, decimal_value, call->variant);
}

ALWAYS_INLINE int
map_operation(const KernelCall *call, CellFunction function, bool integers)
{
	if (call->variant == ARITH_ADD)
		return map_cells(call, 2, function, ARITH_ADD);
	if (call->variant == ARITH_SUBTRACT)
		return map_cells(call, 2, function, ARITH_SUBTRACT);
	if (call->variant == ARITH_MULTIPLY)
		return map_cells(call, 2, function, ARITH_MULTIPLY);
	if (call->variant == ARITH_DIVIDE || !integers)
		return map_cells(call, 2, function, ARITH_DIVIDE);
	if (call->variant == ARITH_MODULO)
		return map_cells(call, 2, function, ARITH_MODULO);
	return map_cells(call, 1, function, ARITH_NEGATE);
}

typedef enum NumberType
{
	NUMBER_INT2,
	NUMBER_INT4,
	NUMBER_INT8,
	NUMBER_FLOAT4,
	NUMBER_FLOAT8,
	NUMBER_FLOAT48,
	NUMBER_FLOAT84,
	NUMBER_DECIMAL,
} NumberType;

ALWAYS_INLINE int
map_type(const KernelCall *call, NumberType type)
{
	switch (type)
	{
		case NUMBER_INT2:
			return map_operation(call, int2_value, true);
		case NUMBER_INT4:
			return map_operation(call, int4_value, true);
		case NUMBER_INT8:
			return map_operation(call, int8_value, true);
		case NUMBER_FLOAT4:
			return map_operation(call, float4_value, false);
		case NUMBER_FLOAT8:
			return map_operation(call, float8_value, false);
		case NUMBER_FLOAT48:
			return map_operation(call, float48_value, false);
		case NUMBER_FLOAT84:
			return map_operation(call, float84_value, false);
		default:
			return map_decimals(call);
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static int
map_type_avx2(const KernelCall *call, NumberType type)
{
	return map_type(call, type);
}
#endif

static __attribute__((noinline)) int
compute(const KernelCall *call, NumberType type)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return map_type_avx2(call, type);
#endif
	return map_type(call, type);
}

int
compute_int2(const KernelCall *call)
{
	return compute(call, NUMBER_INT2);
}

int
compute_int4(const KernelCall *call)
{
	return compute(call, NUMBER_INT4);
}

int
compute_int8(const KernelCall *call)
{
	return compute(call, NUMBER_INT8);
}

int
compute_float4(const KernelCall *call)
{
	return compute(call, NUMBER_FLOAT4);
}

int
compute_float8(const KernelCall *call)
{
	return compute(call, NUMBER_FLOAT8);
}

int
compute_float48(const KernelCall *call)
{
	return compute(call, NUMBER_FLOAT48);
}

int
compute_float84(const KernelCall *call)
{
	return compute(call, NUMBER_FLOAT84);
}

int
compute_decimals(const KernelCall *call)
{
	return compute(call, NUMBER_DECIMAL);
}
