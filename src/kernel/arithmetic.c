/*
 * arithmetic.c
 *	  Checked arithmetic on integers and floats.
 *
 * Integers of up to 32 bits cannot overflow a cell, so they are checked afterwards.
 */
#include "kernel/arithmetic.h"

#include <float.h>

#include "kernel/long_decimal.h"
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
 * Whether an infinite or zero result is an error depends on the operands, so we
 * leave those results to PostgreSQL.  Computing a float4 in double precision and
 * then rounding gives the same result as computing it in single precision.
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
		default:
			return map_operation(call, float84_value, false);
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

static inline bool
absolute_integer(Cell a, Cell unused, int bits, Cell *result)
{
	*result = a < 0 ? (Cell) (0 - (uint64_t) a) : a;
	return (uint64_t) *result >> (bits - 1) == 0;
}

int
absolute_integers(const KernelCall *call)
{
	return map_cells(call, 1, absolute_integer, call->variant);
}

static inline bool
absolute_float(Cell a, Cell unused, int variant, Cell *result)
{
	*result = a & INT64_MAX;
	return true;
}

int
absolute_floats(const KernelCall *call)
{
	return map_cells(call, 1, absolute_float, 0);
}

static inline bool
rounded_float(Cell a, Cell unused, int rounding, Cell *result)
{
	double value = cell_float8(a);

	*result = cell_from_float8(rounding == ROUND_DOWN	   ? __builtin_floor(value)
							   : rounding == ROUND_UP	   ? __builtin_ceil(value)
							   : rounding == ROUND_TO_ZERO ? __builtin_trunc(value)
														   : __builtin_rint(value));
	return true;
}

int
round_floats(const KernelCall *call)
{
	return map_cells(call, 1, rounded_float, call->variant);
}
