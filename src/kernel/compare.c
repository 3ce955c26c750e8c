/*
 * compare.c
 *	  Comparison kernels for numbers and points in time.
 *
 * There is one vectorized loop, which compares integers, and other types are
 * reduced to it.  Floats, unsigned values and dates are mapped to integers of the
 * same order.  Where a date or a decimal is compared with a scalar it is cheaper
 * to convert only the scalar, to the type or the scale of the other operand.
 */
#include "kernel/compare.h"

#include "kernel/calendar.h"
#include "kernel/decimal.h"
#include "kernel/evidence.h"
#include "kernel/intrinsics.h"
#include "kernel/long_decimal.h"

/* Keys are made this many at a time, on the stack. */
#define KEY_CHUNK 256

typedef Cell (*KeyFunction)(Cell cell);

ALWAYS_INLINE void
test_outcome(const KernelCall *call, Comparison outcome, bool b_is_scalar)
{
	const Cell *restrict a = call->args[0].cells;
	const Cell *restrict b = call->args[1].cells;
	uint8_t *restrict flags = (uint8_t *) call->flags;
	uint8_t negate = call->variant != (int) outcome;
	int count = call->count;

	for (int i = 0; i < count; i++)
	{
		Cell x = a[i];
		Cell y = b[b_is_scalar ? 0 : i];

		flags[i] = (outcome == CMP_LT	? x < y
					: outcome == CMP_GT ? x > y
										: x == y) ^
				   negate;
	}
}

ALWAYS_INLINE void
test_shape(const KernelCall *call, bool b_is_scalar)
{
	if (call->variant == CMP_LT || call->variant == CMP_GE)
		test_outcome(call, CMP_LT, b_is_scalar);
	else if (call->variant == CMP_GT || call->variant == CMP_LE)
		test_outcome(call, CMP_GT, b_is_scalar);
	else
		test_outcome(call, CMP_EQ, b_is_scalar);
}

ALWAYS_INLINE int
test_integers(const KernelCall *call)
{
	if (call->args[1].is_scalar)
		test_shape(call, true);
	else
		test_shape(call, false);
	return 0;
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static int
test_integers_avx2(const KernelCall *call)
{
	return test_integers(call);
}

TARGET_AVX512 ALWAYS_INLINE void
test_lanes(const KernelCall *call, bool b_is_scalar)
{
	const Cell *a = call->args[0].cells;
	const Cell *b = call->args[1].cells;
	__m512i scalar = _mm512_set1_epi64(b[0]);
	__m128i if_less = _mm_set1_epi8(comparison_holds(call->variant, -1));
	__m128i if_equal = _mm_set1_epi8(comparison_holds(call->variant, 0));
	__m128i if_greater = _mm_set1_epi8(comparison_holds(call->variant, 1));
	bool *flags = call->flags;
	int count = call->count;
	int i = 0;

	for (; i + 16 <= count; i += 16)
	{
		__m512i x[2] = {_mm512_loadu_si512(a + i), _mm512_loadu_si512(a + i + 8)};
		__m512i y[2] = {b_is_scalar ? scalar : _mm512_loadu_si512(b + i),
						b_is_scalar ? scalar : _mm512_loadu_si512(b + i + 8)};
		__mmask16 less = _mm512_kunpackb(_mm512_cmplt_epi64_mask(x[1], y[1]),
										 _mm512_cmplt_epi64_mask(x[0], y[0]));
		__mmask16 greater = _mm512_kunpackb(_mm512_cmpgt_epi64_mask(x[1], y[1]),
											_mm512_cmpgt_epi64_mask(x[0], y[0]));
		__m128i result = _mm_mask_mov_epi8(if_equal, less, if_less);

		_mm_storeu_si128((void *) (flags + i),
						 _mm_mask_mov_epi8(result, greater, if_greater));
	}
	for (; i < count; i++)
	{
		Cell y = b[b_is_scalar ? 0 : i];

		flags[i] = comparison_holds(call->variant, (a[i] > y) - (a[i] < y));
	}
}

TARGET_AVX512 static int
test_integers_avx512(const KernelCall *call)
{
	if (call->args[1].is_scalar)
		test_lanes(call, true);
	else
		test_lanes(call, false);
	return 0;
}
#endif

int
compare_integers(const KernelCall *call)
{
	KernelCall ordered = with_scalar_last(call);

	KERNEL_ASSERT(!ordered.args[0].is_scalar);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX512)
		return test_integers_avx512(&ordered);
	if (simd_level >= SIMD_AVX2)
		return test_integers_avx2(&ordered);
#endif
	return test_integers(&ordered);
}

/*
 * Compare the first operand with a scalar that was rounded down to "bound".  Unless
 * that was exact, the scalar lies strictly between "bound" and the next value that
 * the operand can take, so nothing equals it.
 */
static int
compare_with_bound(KernelCall call, Cell bound, bool exact)
{
	call.args[1] = (Operand){&bound, true};
	if (exact)
		return compare_integers(&call);
	if (call.variant == CMP_EQ || call.variant == CMP_NE)
	{
		memset(call.flags, call.variant == CMP_NE, call.count);
		return 0;
	}
	call.variant = call.variant & CMP_LT ? CMP_LE : CMP_GT;
	return compare_integers(&call);
}

ALWAYS_INLINE Operand
make_keys(Operand operand, int start, int count, KeyFunction key, Cell *restrict keys)
{
	const Cell *restrict cells = operand_at(operand, start);

	if (operand.is_scalar)
		count = 1;
	for (int i = 0; i < count; i++)
		keys[i] = key(cells[i]);
	return (Operand){keys, operand.is_scalar};
}

ALWAYS_INLINE int
compare_mapped(const KernelCall *call, KeyFunction a_key, KeyFunction b_key)
{
	Cell keys[2][KEY_CHUNK];
	KernelCall chunk = *call;

	for (int start = 0; start < call->count; start += KEY_CHUNK)
	{
		chunk.count = call->count - start < KEY_CHUNK ? call->count - start : KEY_CHUNK;
		chunk.args[0] = make_keys(call->args[0], start, chunk.count, a_key, keys[0]);
		chunk.args[1] = make_keys(call->args[1], start, chunk.count, b_key, keys[1]);
		chunk.flags = call->flags + start;
		compare_integers(&chunk);
	}
	return 0;
}

static inline Cell
signed_key(Cell cell)
{
	return cell;
}

static inline Cell
unsigned_key(Cell cell)
{
	return cell ^ INT64_MIN;
}

static inline Cell
float8_key(Cell cell)
{
	Cell magnitude = cell & INT64_MAX;

	if (magnitude > cell_from_float8(__builtin_inf()))
		return INT64_MAX;
	return cell < 0 ? -magnitude : magnitude;
}

static inline Cell
float4_key(Cell cell)
{
	return float8_key(cell_from_float8(cell_float4(cell)));
}

/* A date past the last timestamp is still before infinity. */
static inline Cell
date_key(Cell date)
{
	if (date == INT32_MIN)
		return INT64_MIN;
	if (date >= TIMESTAMP_END_DAY)
		return INT64_MAX - (date != INT32_MAX);
	return date * MICROSECONDS_PER_DAY;
}

ALWAYS_INLINE int
test_floats(const KernelCall *call, bool a_is_wide, bool b_is_wide)
{
	if (a_is_wide)
		return compare_mapped(call, float8_key, float8_key);
	if (b_is_wide)
		return compare_mapped(call, float4_key, float8_key);
	return compare_mapped(call, float4_key, float4_key);
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static int
test_floats_avx2(const KernelCall *call, bool a_is_wide, bool b_is_wide)
{
	return test_floats(call, a_is_wide, b_is_wide);
}
#endif

/* If the widths differ, the float4 must come first. */
static int
compare_floats(const KernelCall *call, bool a_is_wide, bool b_is_wide)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return test_floats_avx2(call, a_is_wide, b_is_wide);
#endif
	return test_floats(call, a_is_wide, b_is_wide);
}

int
compare_float4(const KernelCall *call)
{
	return compare_floats(call, false, false);
}

int
compare_float8(const KernelCall *call)
{
	return compare_floats(call, true, true);
}

int
compare_float48(const KernelCall *call)
{
	return compare_floats(call, false, true);
}

int
compare_float84(const KernelCall *call)
{
	KernelCall exchanged = commuted(call);

	return compare_float48(&exchanged);
}

int
compare_unsigned(const KernelCall *call)
{
	return compare_mapped(call, unsigned_key, unsigned_key);
}

/* Labels with even OIDs are in the order of those; any other needs the catalog. */
int
compare_enums(const KernelCall *call)
{
	int nundone = 0;

	compare_unsigned(call);
	for (int i = 0; i < call->count; i++)
	{
		call->undone[nundone] = (RowId) i;
		nundone += (int) ((argument_at(call, 0, i) | argument_at(call, 1, i)) & 1);
	}
	return nundone;
}

int
compare_date_timestamp(const KernelCall *call)
{
	Cell timestamp = call->args[1].cells[0];

	if (!call->args[1].is_scalar)
		return compare_mapped(call, date_key, signed_key);
	if (timestamp == INT64_MIN || timestamp == INT64_MAX)
		return compare_with_bound(*call, timestamp < 0 ? INT32_MIN : INT32_MAX, true);
	return compare_with_bound(*call, floor_divide(timestamp, MICROSECONDS_PER_DAY),
							  timestamp % MICROSECONDS_PER_DAY == 0);
}

int
compare_timestamp_date(const KernelCall *call)
{
	KernelCall exchanged = commuted(call);

	return compare_date_timestamp(&exchanged);
}

/* Are all the cells inline decimals with the scale of "model"? */
static bool
have_scale_of(const Cell *cells, int count, Cell model)
{
	return cell_is_inline(model) &&
		   (survey_bits(cells, count, model).differences & DECIMAL_TAG_MASK) == 0;
}

static int
compare_mixed_decimals(const KernelCall *call)
{
	int nundone = 0;

	for (int i = 0; i < call->count; i++)
	{
		Cell a = *operand_at(call->args[0], i);
		Cell b = *operand_at(call->args[1], i);
		__int128 x;
		__int128 y;

		if (!cell_is_inline(a & b))
		{
			call->undone[nundone++] = (RowId) i;
			continue;
		}
		x = (__int128) decimal_units(a) * powers_of_ten[decimal_scale(b)];
		y = (__int128) decimal_units(b) * powers_of_ten[decimal_scale(a)];
		call->flags[i] = comparison_holds(call->variant, (x > y) - (x < y));
	}
	return finish_long_comparisons(call, nundone);
}

int
compare_decimals(const KernelCall *call)
{
	KernelCall ordered = with_scalar_last(call);
	Cell a = ordered.args[0].cells[0];
	Cell b = ordered.args[1].cells[0];
	bool exact;

	if (!have_scale_of(ordered.args[0].cells, call->count, a))
		return compare_mixed_decimals(call);
	if (!ordered.args[1].is_scalar)
		return have_scale_of(ordered.args[1].cells, call->count, a)
				   ? compare_integers(call)
				   : compare_mixed_decimals(call);

	b = decimal_floor(b, decimal_scale(a), &exact);
	return b != 0 ? compare_with_bound(ordered, b, exact)
				  : compare_mixed_decimals(call);
}
