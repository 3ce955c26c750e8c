/*
 * decimal_arithmetic.c
 *	  Checked arithmetic on inline decimals.
 *
 * The decimals of a column nearly always share one scale and are far from
 * overflow.  So a vectorized pass computes the results as if that were so, and on
 * the way collects the evidence for it: whether any scale differed, and how large
 * the operands were.  Only if the assumption fails is each value computed again
 * on its own, with rescaling and overflow checks.
 */
#include "kernel/arithmetic.h"

#include "kernel/decimal.h"
#include "kernel/evidence.h"
#include "kernel/long_decimal.h"
#include "kernel/simd.h"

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

/* The same value with more decimal places, if it has fewer and they fit. */
static inline Cell
widened(Cell decimal, int scale)
{
	Cell result;

	return decimal_value(decimal, decimal_make(0, scale), ARITH_ADD, &result) ? result
																			  : decimal;
}

/* A bound on the size of its units, or infinity unless all have one scale. */
static inline double
greatest_units(Evidence evidence)
{
	if (evidence.differences & DECIMAL_TAG_MASK)
		return __builtin_inf();
	return (double) (decimal_units(evidence.magnitudes) + 1);
}

/* The results count only if this returns true: one scale each, and no overflow. */
ALWAYS_INLINE bool
try_uniform_shape(const KernelCall *call, Arithmetic operation, bool a_is_scalar,
				  bool b_is_scalar)
{
	const Cell *restrict a = call->args[0].cells;
	const Cell *restrict b = call->args[1].cells;
	Cell *restrict results = call->results;
	int count = call->count;
	Cell a_first = a[0];
	Cell b_first = b[0];
	int scale = decimal_scale(a_is_scalar ? b_first : a_first);
	Evidence of_a = {0};
	Evidence of_b = {0};
	double bound;

	/* A sum needs both at one scale; only a scalar is worth converting. */
	if (!cell_is_inline(a_first & b_first))
		return false;
	if (operation == ARITH_MULTIPLY)
		scale = decimal_scale(a_first) + decimal_scale(b_first);
	else if (a_is_scalar)
		a_first = widened(a_first, scale);
	else if (b_is_scalar)
		b_first = widened(b_first, scale);
	if (operation == ARITH_MULTIPLY ? scale > DECIMAL_MAX_SCALE
									: (a_first ^ b_first) & DECIMAL_TAG_MASK)
		return false;

	for (int i = 0; i < count; i++)
	{
		Cell x = a_is_scalar ? a_first : a[i];
		Cell y = b_is_scalar ? b_first : b[i];

		/*
		 * The units stay in place above the tag.  A product needs one factor
		 * shifted down, and the sign bits that this loses would fall off the
		 * product anyway.
		 */
		uint64_t x_units = x & ~DECIMAL_TAG_MASK;
		uint64_t y_units = y & ~DECIMAL_TAG_MASK;
		uint64_t units = operation == ARITH_ADD ? x_units + y_units
						 : operation == ARITH_SUBTRACT
							 ? x_units - y_units
							 : x_units * (y_units >> DECIMAL_TAG_BITS);

		results[i] = (Cell) units | decimal_make(0, scale);
		gather_evidence(&of_a, x, a_first);
		gather_evidence(&of_b, y, b_first);
	}

	bound = operation == ARITH_MULTIPLY ? greatest_units(of_a) * greatest_units(of_b)
										: greatest_units(of_a) + greatest_units(of_b);
	return bound < (double) DECIMAL_MAX_UNITS / 2;
}

ALWAYS_INLINE int
map_decimal_operation(const KernelCall *call, Arithmetic operation)
{
	bool done =
		call->args[0].is_scalar	  ? try_uniform_shape(call, operation, true, false)
		: call->args[1].is_scalar ? try_uniform_shape(call, operation, false, true)
								  : try_uniform_shape(call, operation, false, false);

	return done ? 0 : map_cells(call, 2, decimal_value, operation);
}

ALWAYS_INLINE int
map_decimals(const KernelCall *call)
{
	if (call->variant == ARITH_ADD)
		return map_decimal_operation(call, ARITH_ADD);
	if (call->variant == ARITH_SUBTRACT)
		return map_decimal_operation(call, ARITH_SUBTRACT);
	if (call->variant == ARITH_MULTIPLY)
		return map_decimal_operation(call, ARITH_MULTIPLY);
	return map_cells(call, 1, decimal_value, ARITH_NEGATE);
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static int
map_decimals_avx2(const KernelCall *call)
{
	return map_decimals(call);
}

/* Only this has a vector multiplication of whole words. */
TARGET_AVX512 static int
map_decimals_avx512(const KernelCall *call)
{
	return map_decimals(call);
}
#endif

static int
compute_inline(const KernelCall *call)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX512)
		return map_decimals_avx512(call);
	if (simd_level >= SIMD_AVX2)
		return map_decimals_avx2(call);
#endif
	return map_decimals(call);
}

int
compute_decimals(const KernelCall *call)
{
	return finish_long_arithmetic(call, compute_inline(call));
}
