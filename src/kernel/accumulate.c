/*
 * accumulate.c
 *	  Folding a column into the running totals of its rows' groups.
 *
 * Floats are added in the order of their rows, as PostgreSQL adds them.
 *
 * With few groups, neighbouring rows often have the same total, and each would wait for
 * the store of the one before.  So a batch is first added up in several separate lanes,
 * without overflow checks, and only those sums are folded in.
 */
#include "kernel/accumulate.h"

#include <math.h>

#include "kernel/decimal.h"
#include "kernel/evidence.h"
#include "kernel/intrinsics.h"

#define LANES 4

/* So many groups' sums fit into vector registers. */
#define GROUPS_IN_REGISTERS 8

static bool
add_rescaled(Cell a, Cell b, Cell *sum)
{
	int scale =
		decimal_scale(a) > decimal_scale(b) ? decimal_scale(a) : decimal_scale(b);
	__int128 units =
		(__int128) decimal_units(a) * powers_of_ten[scale - decimal_scale(a)] +
		(__int128) decimal_units(b) * powers_of_ten[scale - decimal_scale(b)];

	if (units != (int64_t) units || !decimal_fits((int64_t) units, scale))
		return false;
	*sum = decimal_make((int64_t) units, scale);
	return true;
}

/* No inline decimal is the cell 0, so that means no sum yet, whatever the count. */
ALWAYS_INLINE bool
add_decimal(Cell sum, Cell cell, Cell *result)
{
	Cell tag = cell & DECIMAL_TAG_MASK;

	if (!cell_is_inline(cell))
		return false;
	sum = sum != 0 ? sum : tag;
	if (__builtin_expect((sum & DECIMAL_TAG_MASK) != tag, 0))
		return add_rescaled(sum, cell, result);
	return !__builtin_add_overflow(sum, cell - tag, result) &&
		   decimal_units(*result) >= -DECIMAL_MAX_UNITS;
}

ALWAYS_INLINE bool
add_float(Fold fold, Total total, Cell cell, Cell *result)
{
	bool single = fold == FOLD_SUM_FLOAT4;
	double a = single ? cell_float4(total.value) : cell_float8(total.value);
	double b = single ? cell_float4(cell) : cell_float8(cell);
	double sum = single ? (float) a + (float) b : a + b;

	/* The first value is taken as it is, so that a lone -0 stays one. */
	if (total.count == 0)
		*result = cell;
	else
		*result = single ? cell_from_float4((float) sum) : cell_from_float8(sum);
	return !isinf(sum) || isinf(a) || isinf(b);
}

ALWAYS_INLINE bool
fold_one(Fold fold, Total *total, Cell cell)
{
	bool is_min = fold == FOLD_MIN_INTEGER || fold == FOLD_MIN_DECIMAL;
	Cell value = total->value;

	switch (fold)
	{
		case FOLD_COUNT:
			total->count++;
			return true;
		case FOLD_SUM_INTEGER:
			if (__builtin_add_overflow(value, cell, &value))
				return false;
			break;
		case FOLD_SUM_DECIMAL:
			if (!add_decimal(value, cell, &value))
				return false;
			break;
		case FOLD_SUM_FLOAT4:
		case FOLD_SUM_FLOAT8:
			if (!add_float(fold, *total, cell, &value))
				return false;
			break;
		default:
			value = total->count > 0 ? value : cell;
			if (fold >= FOLD_MIN_DECIMAL &&
				(!cell_is_inline(cell) || ((cell ^ value) & DECIMAL_TAG_MASK) != 0))
				return false;
			value = (cell < value) == is_min ? cell : value;
			break;
	}
	total->value = value;
	total->count++;
	return true;
}

ALWAYS_INLINE int
fold_rows(Fold fold, Total *totals, const RowId *groups, const Cell *cells, int i,
		  int count)
{
	Total only;

	if (groups != NULL)
	{
		while (i < count &&
			   fold_one(fold, &totals[groups[i]], fold == FOLD_COUNT ? 0 : cells[i]))
			i++;
		return i;
	}

	/* Work on a copy of the single total, which can stay in registers. */
	only = totals[0];
	while (i < count && fold_one(fold, &only, fold == FOLD_COUNT ? 0 : cells[i]))
		i++;
	totals[0] = only;
	return i;
}

ALWAYS_INLINE int
fold_any(Fold fold, Total *totals, const RowId *groups, const Cell *cells, int start,
		 int count)
{
	switch (fold)
	{
		case FOLD_COUNT:
			return fold_rows(FOLD_COUNT, totals, groups, cells, start, count);
		case FOLD_SUM_INTEGER:
			return fold_rows(FOLD_SUM_INTEGER, totals, groups, cells, start, count);
		case FOLD_SUM_DECIMAL:
			return fold_rows(FOLD_SUM_DECIMAL, totals, groups, cells, start, count);
		case FOLD_SUM_FLOAT4:
			return fold_rows(FOLD_SUM_FLOAT4, totals, groups, cells, start, count);
		case FOLD_SUM_FLOAT8:
			return fold_rows(FOLD_SUM_FLOAT8, totals, groups, cells, start, count);
		case FOLD_MIN_INTEGER:
			return fold_rows(FOLD_MIN_INTEGER, totals, groups, cells, start, count);
		case FOLD_MAX_INTEGER:
			return fold_rows(FOLD_MAX_INTEGER, totals, groups, cells, start, count);
		case FOLD_MIN_DECIMAL:
			return fold_rows(FOLD_MIN_DECIMAL, totals, groups, cells, start, count);
		case FOLD_MAX_DECIMAL:
			return fold_rows(FOLD_MAX_DECIMAL, totals, groups, cells, start, count);
		default:
			return start;
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static int
fold_avx2(Fold fold, Total *totals, const RowId *groups, const Cell *cells, int start,
		  int count)
{
	return fold_any(fold, totals, groups, cells, start, count);
}
#endif

int
accumulate(Fold fold, Total *totals, const RowId *groups, const Cell *cells, int start,
		   int count)
{
	KERNEL_ASSERT(start >= 0 && start <= count);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return fold_avx2(fold, totals, groups, cells, start, count);
#endif
	return fold_any(fold, totals, groups, cells, start, count);
}

void
count_group_sizes(const RowId *groups, int count, int ngroups, uint32_t *sizes)
{
	uint32_t lanes[FEW_GROUPS][LANES];

	KERNEL_ASSERT(ngroups <= FEW_GROUPS);
	memset(lanes, 0, sizeof(lanes[0]) * ngroups);
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		lanes[groups[i]][(unsigned) i % LANES]++;
	for (int group = 0; group < ngroups; group++)
		sizes[group] =
			lanes[group][0] + lanes[group][1] + lanes[group][2] + lanes[group][3];
}

ALWAYS_INLINE void
sum_in_lanes(const RowId *groups, int ngroups, const Cell *cells, int count, Cell *sums)
{
	Cell lanes[FEW_GROUPS][LANES];
	Cell only = 0;

	if (groups == NULL)
	{
		for (int i = 0; i < count; i++)
			only += cells[i];
		sums[0] = only;
		return;
	}
	memset(lanes, 0, sizeof(lanes[0]) * ngroups);
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		lanes[groups[i]][(unsigned) i % LANES] += cells[i];
	for (int group = 0; group < ngroups; group++)
		sums[group] =
			lanes[group][0] + lanes[group][1] + lanes[group][2] + lanes[group][3];
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static void
sum_in_lanes_avx2(const RowId *groups, int ngroups, const Cell *cells, int count,
				  Cell *sums)
{
	sum_in_lanes(groups, ngroups, cells, count, sums);
}

TARGET_AVX512 ALWAYS_INLINE void
sum_in_registers(const RowId *groups, int ngroups, const Cell *cells, int count,
				 Cell *sums)
{
	__m512i lanes[GROUPS_IN_REGISTERS] = {0};

	for (int i = 0; i < count; i += 8)
	{
		__mmask8 present = (__mmask8) _bzhi_u32(0xFF, count - i < 8 ? count - i : 8);
		__m256i numbers = _mm256_maskz_loadu_epi32(present, groups + i);
		__m512i values = _mm512_maskz_loadu_epi64(present, cells + i);

#pragma GCC unroll 8
		for (int group = 0; group < ngroups; group++)
			lanes[group] = _mm512_mask_add_epi64(
				lanes[group],
				_mm256_cmpeq_epi32_mask(numbers, _mm256_set1_epi32(group)),
				lanes[group], values);
	}
#pragma GCC unroll 8
	for (int group = 0; group < ngroups; group++)
		sums[group] = _mm512_reduce_add_epi64(lanes[group]);
}

TARGET_AVX512 static void
sum_in_registers_avx512(const RowId *groups, int ngroups, const Cell *cells, int count,
						Cell *sums)
{
	if (ngroups <= GROUPS_IN_REGISTERS / 2)
		sum_in_registers(groups, GROUPS_IN_REGISTERS / 2, cells, count, sums);
	else
		sum_in_registers(groups, GROUPS_IN_REGISTERS, cells, count, sums);
}
#endif

static void
sum_by_group(const RowId *groups, int ngroups, const Cell *cells, int count, Cell *sums)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		(simd_level >= SIMD_AVX512 && groups != NULL && ngroups <= GROUPS_IN_REGISTERS
			 ? sum_in_registers_avx512
			 : sum_in_lanes_avx2)(groups, ngroups, cells, count, sums);
		return;
	}
#endif
	sum_in_lanes(groups, ngroups, cells, count, sums);
}

/* Sets the totals' values as they will be, unless one would not fit. */
static bool
add_sums(Fold fold, const Total *totals, const RowId *groups, int ngroups,
		 const uint32_t *sizes, const Cell *cells, int count, Cell *values)
{
	Cell tag = fold == FOLD_SUM_DECIMAL ? cells[0] & DECIMAL_TAG_MASK : 0;
	Evidence evidence = survey_bits(cells, count, cells[0]);

	if (evidence.magnitudes >= INT64_MAX / 2 / count ||
		(fold == FOLD_SUM_DECIMAL &&
		 (!cell_is_inline(tag) || (evidence.differences & DECIMAL_TAG_MASK) != 0)))
		return false;
	sum_by_group(groups, ngroups, cells, count, values);
	for (int group = 0; group < ngroups; group++)
	{
		Total total = totals[group];

		if (sizes[group] > 0 &&
			!fold_one(fold, &total, values[group] - tag * (sizes[group] - 1)))
			return false;
		values[group] = total.value;
	}
	return true;
}

bool
accumulate_few(Fold fold, Total *totals, const RowId *groups, int ngroups,
			   const uint32_t *sizes, const Cell *cells, int count)
{
	Cell values[FEW_GROUPS];

	KERNEL_ASSERT(count > 0 && ngroups <= FEW_GROUPS &&
				  (groups != NULL || ngroups == 1));
	if (fold == FOLD_SUM_INTEGER ? !add_sums(FOLD_SUM_INTEGER, totals, groups, ngroups,
											 sizes, cells, count, values)
		: fold == FOLD_SUM_DECIMAL ? !add_sums(FOLD_SUM_DECIMAL, totals, groups,
											   ngroups, sizes, cells, count, values)
								   : fold != FOLD_COUNT)
		return false;
	for (int group = 0; group < ngroups; group++)
	{
		totals[group].count += sizes[group];
		if (fold != FOLD_COUNT)
			totals[group].value = values[group];
	}
	return true;
}
