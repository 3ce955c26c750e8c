/*
 * test_accumulate.c
 *	  Each fold gives the totals of a plain loop, and stops exactly where that must.
 */
#include "check.h"

#include <float.h>
#include <math.h>

#include "kernel/accumulate.h"
#include "kernel/decimal.h"
#include "kernel/evidence.h"

#define MAX_ROWS 70
#define NGROUPS 3

static bool
is_decimal(Fold fold)
{
	return fold == FOLD_SUM_DECIMAL || fold == FOLD_MIN_DECIMAL ||
		   fold == FOLD_MAX_DECIMAL;
}

static Cell
random_cell(Fold fold, int percent_extreme)
{
	static const char not_inline[8];
	bool extreme = random_chance(percent_extreme);
	int64_t sign = random_chance(50) ? 1 : -1;
	int64_t small = sign * (int64_t) random_below(INT32_MAX);
	double odd = random_chance(90) ? 0.75 : random_chance(50) ? 0.0 : INFINITY;

	if (fold == FOLD_SUM_FLOAT4)
		return cell_from_float4(extreme ? (float) (odd * FLT_MAX * (double) sign)
										: (float) small / 7);
	if (fold == FOLD_SUM_FLOAT8)
		return cell_from_float8(extreme ? odd * DBL_MAX * (double) sign
										: (double) small / 7);
	if (!is_decimal(fold))
		return extreme ? (Cell) random_word() : small;
	if (extreme && random_chance(20))
		return cell_from_pointer(not_inline);
	if (extreme && random_chance(50))
		return decimal_make(sign * DECIMAL_MAX_UNITS, 2);
	return decimal_make(small, extreme ? (int) random_below(DECIMAL_MAX_SCALE + 1) : 2);
}

static bool
model_decimal_sum(Cell a, Cell b, Cell *sum)
{
	__int128 units[] = {decimal_units(a), decimal_units(b)};
	int scales[] = {decimal_scale(a), decimal_scale(b)};
	int coarser = scales[1] < scales[0];

	for (; scales[0] != scales[1]; scales[coarser]++)
		units[coarser] *= 10;
	units[0] += units[1];
	*sum = decimal_make((int64_t) units[0], scales[0]);
	return units[0] >= -DECIMAL_MAX_UNITS && units[0] <= DECIMAL_MAX_UNITS;
}

/* The new value of a total that has one; false if the kernel must stop. */
static bool
model_fold(Fold fold, Cell a, Cell b, Cell *result)
{
	switch (fold)
	{
		case FOLD_SUM_INTEGER:
			*result = (Cell) ((uint64_t) a + (uint64_t) b);
			return *result == (__int128) a + b;
		case FOLD_SUM_DECIMAL:
			return model_decimal_sum(a, b, result);
		case FOLD_SUM_FLOAT4:
			*result = cell_from_float4(cell_float4(a) + cell_float4(b));
			return !isinf(cell_float4(*result)) || isinf(cell_float4(a)) ||
				   isinf(cell_float4(b));
		case FOLD_SUM_FLOAT8:
			*result = cell_from_float8(cell_float8(a) + cell_float8(b));
			return !isinf(cell_float8(*result)) || isinf(cell_float8(a)) ||
				   isinf(cell_float8(b));
		case FOLD_MIN_INTEGER:
		case FOLD_MAX_INTEGER:
			*result = (fold == FOLD_MIN_INTEGER ? b < a : b > a) ? b : a;
			return true;
		default:
			*result =
				(decimal_units(b) < decimal_units(a)) == (fold == FOLD_MIN_DECIMAL) ? b
																					: a;
			return decimal_scale(a) == decimal_scale(b);
	}
}

static bool
model_add(Fold fold, Total *total, Cell cell)
{
	Cell value = fold == FOLD_COUNT ? 0 : cell;

	if (fold == FOLD_OTHER || (is_decimal(fold) && !cell_is_inline(cell)) ||
		(fold != FOLD_COUNT && total->count > 0 &&
		 !model_fold(fold, total->value, cell, &value)))
		return false;
	*total = (Total){value, total->count + 1};
	return true;
}

/* Two batches, so that the second meets totals that are under way. */
static void
check_fold(Fold fold, int count, bool grouped, int percent_extreme)
{
	Total totals[NGROUPS] = {0};
	Total expected[NGROUPS] = {0};
	Cell cells[MAX_ROWS];
	RowId groups[MAX_ROWS];

	for (int batch = 0; batch < 2; batch++)
	{
		for (int i = 0; i < count; i++)
		{
			cells[i] = random_cell(fold, percent_extreme);
			groups[i] = grouped ? (RowId) random_below(NGROUPS) : 0;
		}
		for (int start = 0, stop = 0; start <= count; start = ++stop)
		{
			while (stop < count &&
				   model_add(fold, &expected[groups[stop]], cells[stop]))
				stop++;
			CHECK_THAT(accumulate(fold, totals, grouped ? groups : NULL, cells, start,
								  count) == stop &&
						   memcmp(totals, expected, sizeof(totals)) == 0,
					   "fold %d, rows %d to %d, grouped %d", fold, start, count,
					   grouped);
		}
	}
}

/* It may refuse extreme values, but must then leave the totals as they were. */
static void
check_few(Fold fold, int count, int ngroups, int percent_extreme)
{
	bool is_supported =
		fold == FOLD_COUNT || fold == FOLD_SUM_INTEGER || fold == FOLD_SUM_DECIMAL;
	Total totals[FEW_GROUPS] = {0};
	Cell cells[MAX_ROWS];
	RowId groups[MAX_ROWS];

	for (int batch = 0; batch < 3; batch++)
	{
		Total before[FEW_GROUPS];
		Total expected[FEW_GROUPS];
		uint32_t sizes[FEW_GROUPS];
		uint32_t expected_sizes[FEW_GROUPS] = {0};
		bool all_fit = true;
		bool is_done;

		memcpy(before, totals, sizeof(totals));
		memcpy(expected, totals, sizeof(totals));
		for (int i = 0; i < count; i++)
		{
			cells[i] = random_cell(fold, percent_extreme);
			groups[i] = (RowId) random_below(ngroups);
			expected_sizes[groups[i]]++;
			all_fit &= model_add(fold, &expected[groups[i]], cells[i]);
		}
		count_group_sizes(groups, count, ngroups, sizes);
		CHECK(memcmp(sizes, expected_sizes, sizeof(*sizes) * ngroups) == 0);

		is_done =
			accumulate_few(fold, totals, ngroups > 1 || batch == 0 ? groups : NULL,
						   ngroups, sizes, cells, count);
		CHECK(is_done == is_supported || (!is_done && percent_extreme > 0));
		CHECK_THAT((all_fit || !is_done) &&
					   memcmp(totals, is_done ? expected : before, sizeof(totals)) == 0,
				   "fold %d, %d rows, %d groups", fold, count, ngroups);
	}
}

/* One cell stands out, at each place in turn. */
static void
check_survey(int count)
{
	Cell cells[MAX_ROWS];

	for (int odd = 0; odd < count; odd++)
	{
		Cell model = (Cell) random_below(256) - 128;
		Evidence expected = {0};
		Evidence found;

		for (int i = 0; i < count; i++)
		{
			cells[i] = i == odd ? (Cell) random_word() >> random_below(64) : model;
			expected.differences |= cells[i] ^ model;
			expected.magnitudes |= cells[i] >= 0 ? cells[i] : -(cells[i] + 1);
		}
		found = survey_bits(cells, count, model);
		CHECK_THAT(found.differences == expected.differences &&
					   found.magnitudes == expected.magnitudes,
				   "cell %d of %d", odd, count);
	}
}

int
main(void)
{
	FOR_EACH_SIMD_LEVEL
	{
		for (Fold fold = FOLD_COUNT; fold <= FOLD_OTHER; fold++)
		{
			for (int i = 0; i < 2 * MAX_ROWS; i++)
			{
				check_fold(fold, i / 2, i % 2, 0);
				check_fold(fold, i / 2, i % 2, 3);
				check_fold(fold, i / 2, i % 2, 60);
			}
			for (int count = 1; count <= MAX_ROWS; count++)
			{
				for (int ngroups = 1; ngroups <= FEW_GROUPS;
					 ngroups = ngroups < 16 ? ngroups + 1 : 2 * ngroups)
				{
					check_few(fold, count, ngroups, 0);
					check_few(fold, count, ngroups, 3);
				}
			}
		}
		for (int count = 1; count <= MAX_ROWS; count++)
			check_survey(count);
	}
	return check_summary();
}
