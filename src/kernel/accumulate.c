/*
 * accumulate.c
 *	  Folding a column into the running totals of its rows' groups.
 *
 * Floats are added in the order of their rows, as PostgreSQL adds them.
 */
#include "kernel/accumulate.h"

#include <math.h>

#include "kernel/decimal.h"
#include "kernel/simd.h"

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

/* Add a batch of 32-bit values without a check for each; false if one is wider. */
ALWAYS_INLINE bool
sum_narrow(Total *total, const Cell *cells, int count)
{
	uint64_t sum = 0;
	uint64_t wide = 0;
	Cell value;

	for (int i = 0; i < count; i++)
	{
		sum += (uint64_t) cells[i];
		wide |= (uint64_t) cells[i] + (UINT64_C(1) << 31);
	}
	if (wide >> 32 != 0 || __builtin_add_overflow(total->value, (Cell) sum, &value))
		return false;
	*total = (Total){value, total->count + count};
	return true;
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
			if (groups == NULL && start == 0 && sum_narrow(totals, cells, count))
				return count;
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
