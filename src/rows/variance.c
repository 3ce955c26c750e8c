/*
 * variance.c
 *	  The variance and standard deviation of exact numbers, from their sums.
 *
 * The variance is (n * sum(x * x) - sum(x) * sum(x)) / (n * n), or with n - 1 for one n
 * in a sample.  Only the division rounds, and it chooses the scale that PostgreSQL's
 * aggregate does, so the results agree to the digit.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "rows/variance.h"

/* PostgreSQL's square root gives at least 16 significant digits. */
#define ROOT_DIGITS 20

static const ValueType numeric_type = {FORM_DECIMAL, -1};

static Datum
numeric_of(int64 value)
{
	return NumericGetDatum(int64_to_numeric(value));
}

static Datum
product(Datum a, Datum b)
{
	return DirectFunctionCall2(numeric_mul, a, b);
}

static Datum
rounded(Datum value, int scale)
{
	return DirectFunctionCall2(numeric_round, value, Int32GetDatum(scale));
}

/*
 * The deviation has the scale of the variance, where sqrt might choose a larger one.  A
 * root with twice the digits is then too close to the true one to be rounded wrongly.
 */
static Datum
square_root(Datum variance)
{
	int scale = DatumGetInt32(DirectFunctionCall1(numeric_scale, variance));

	if (scale >= ROOT_DIGITS)
		return DirectFunctionCall1(numeric_sqrt, variance);
	return rounded(
		DirectFunctionCall1(numeric_sqrt, rounded(variance, 2 * scale + ROOT_DIGITS)),
		scale);
}

static Datum
spread_of(AggKind kind, int64 count, Datum sum, Datum squares)
{
	bool is_sample = kind == AGG_VAR_SAMP || kind == AGG_STDDEV_SAMP;
	Datum n = numeric_of(count);
	Datum numerator =
		DirectFunctionCall2(numeric_sub, product(n, squares), product(sum, sum));
	Datum variance;

	/* An infinity among the values has made it NaN too. */
	if (numeric_is_nan(DatumGetNumeric(numerator)))
		return numerator;
	if (DatumGetBool(DirectFunctionCall2(numeric_le, numerator, numeric_of(0))))
		return numeric_of(0);
	variance = DirectFunctionCall2(numeric_div, numerator,
								   product(n, numeric_of(count - is_sample)));
	return kind >= AGG_STDDEV_POP ? square_root(variance) : variance;
}

Vector
variance_results(AggKind kind, const Accumulator *sums, const Accumulator *squares,
				 const Accumulator *counts, RowId first, int count, VectorBuffer *out)
{
	int least = kind == AGG_VAR_SAMP || kind == AGG_STDDEV_SAMP ? 2 : 1;
	bool any_null = false;

	for (RowId group = first; group < first + count; group++)
	{
		int64 n = counts ? counts->totals[group].value : sums->totals[group].count;
		DatumSpace spaces[2];

		any_null |= out->nulls[group - first] = n < least;
		if (n >= least)
			out->cells[group - first] = cell_from_datum(
				numeric_type,
				spread_of(kind, n,
						  datum_from_cell(numeric_type,
										  accumulator_numeric_sum(sums, group),
										  &spaces[0]),
						  datum_from_cell(numeric_type,
										  accumulator_numeric_sum(squares, group),
										  &spaces[1])));
	}
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}
