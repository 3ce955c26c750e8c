/*
 * accumulator.c
 *	  The state of count, sum, avg, min or max for every group.
 *
 * An accumulator is an array with a Total for each group: one cell and a count.
 * A batch is folded in by the kernel (kernel/accumulate.h), which stops at any
 * value whose result does not fit the cell.  add_slowly folds that one value, and
 * the kernel resumes after it.
 *
 * What a Total cannot hold goes to the group's "extra", whose meaning depends on
 * the aggregate:
 *
 *	sum of int8		The total wraps around, and the extra counts the
 *					multiples of 2^64 that it has lost.
 *	sum of numeric	The extra points to an Excess, which takes the values
 *					that are not inline, and the total whenever it is full.
 *	avg of float8	The extra is the sum of squared deviations.  We need it
 *					only to overflow exactly where PostgreSQL does.
 *
 * The total of a sum of intervals points to that sum, which is added up here.
 *
 * min and max use no extra.  Where the kernel cannot compare two values, they
 * call PostgreSQL's transition function, and keep a copy of the one it chooses.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/numeric.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "kernel/gather.h"
#include "kernel/select.h"
#include "rows/accumulator.h"
#include "vector/memory.h"

/* With fewer rows, adding them up on their own takes longer than folding each. */
#define MIN_ROWS_PER_GROUP 4

/* The part of a numeric sum that is not inline. */
typedef struct Excess
{
	WideDecimal wide;
	Cell rest; /* what does not fit that either, or 0 */
} Excess;

static const ValueType numeric_type = {FORM_DECIMAL, -1};

static Fold
sum_fold(Oid type)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return FOLD_SUM_INTEGER;
		case NUMERICOID:
			return FOLD_SUM_DECIMAL;
		case FLOAT4OID:
			return FOLD_SUM_FLOAT4;
		case FLOAT8OID:
			return FOLD_SUM_FLOAT8;
		default:
			return FOLD_OTHER;
	}
}

static Fold
extreme_fold(Oid type, bool is_min)
{
	if (type_orders_as_integer(type) || type == BOOLOID)
		return is_min ? FOLD_MIN_INTEGER : FOLD_MAX_INTEGER;
	if (type == NUMERICOID)
		return is_min ? FOLD_MIN_DECIMAL : FOLD_MAX_DECIMAL;
	return FOLD_OTHER;
}

void
accumulator_init(Accumulator *accumulator, AggKind kind, Oid input_type,
				 const Aggref *aggref)
{
	*accumulator = (Accumulator){.fold = FOLD_COUNT, .input_type = input_type};
	if (kind == AGG_COUNT)
		return;

	accumulator->type = value_type(input_type);
	if (kind == AGG_MIN || kind == AGG_MAX)
	{
		HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
		fmgr_info(((Form_pg_aggregate) GETSTRUCT(tuple))->aggtransfn,
				  &accumulator->choose);
		ReleaseSysCache(tuple);
		accumulator->fold = extreme_fold(input_type, kind == AGG_MIN);
		accumulator->collation = aggref->inputcollid;
	}
	else
	{
		accumulator->fold = sum_fold(input_type);
		accumulator->sums_intervals = input_type == INTERVALOID;
		accumulator->checks_variance = kind == AGG_AVG && input_type == FLOAT8OID;
	}
}

void
accumulator_reserve(Accumulator *accumulator, MemoryContext memory, uint32 capacity,
					bool fresh)
{
#ifdef USE_ASSERT_CHECKING
	if (fresh)
		accumulator->ngroups = 0;
	Assert(capacity >= accumulator->ngroups);
	accumulator->capacity = capacity;
#endif
	accumulator->memory = memory;
	accumulator->totals = array_resize(memory, fresh ? NULL : accumulator->totals,
									   sizeof(Total) * capacity);
	if (accumulator->input_type == INT8OID || accumulator->fold == FOLD_SUM_DECIMAL ||
		accumulator->checks_variance)
		accumulator->extras = array_resize(memory, fresh ? NULL : accumulator->extras,
										   sizeof(Cell) * capacity);
}

void
accumulator_start_groups(Accumulator *accumulator, RowId first, uint32 count)
{
#ifdef USE_ASSERT_CHECKING
	Assert(first == accumulator->ngroups && count <= accumulator->capacity - first);
	accumulator->ngroups += count;
#endif
	memset(accumulator->totals + first, 0, sizeof(Total) * count);
	if (accumulator->extras != NULL)
		memset(accumulator->extras + first, 0, sizeof(Cell) * count);
}

static Cell
numeric_call(PGFunction function, Cell a, Cell b)
{
	DatumSpace spaces[2];

	return cell_from_datum(
		numeric_type,
		DirectFunctionCall2(function, datum_from_cell(numeric_type, a, &spaces[0]),
							datum_from_cell(numeric_type, b, &spaces[1])));
}

/* Replace a kept cell, which may be 0 for none. */
static void
keep_cell(const Accumulator *accumulator, Cell *kept, Cell cell)
{
	MemoryContext previous = MemoryContextSwitchTo(accumulator->memory);
	Cell old = *kept;

	*kept = cell_copy(accumulator->type, cell);
	if (old != 0 && cell_is_reference(accumulator->type, old))
		pfree(unconstify(char *, cell_pointer(old)));
	MemoryContextSwitchTo(previous);
}

static Cell
choose_extreme(Accumulator *accumulator, Cell best, Cell cell)
{
	DatumSpace spaces[2];
	Datum old = datum_from_cell(accumulator->type, best, &spaces[0]);
	Datum chosen =
		FunctionCall2Coll(&accumulator->choose, accumulator->collation, old,
						  datum_from_cell(accumulator->type, cell, &spaces[1]));

	return chosen == old ? best : cell_from_datum(accumulator->type, chosen);
}

static Excess *
excess_of(const Accumulator *accumulator, RowId group)
{
	return (Excess *) cell_pointer(accumulator->extras[group]);
}

static void
add_excess(Accumulator *accumulator, RowId group, Cell cell)
{
	Excess *excess = excess_of(accumulator, group);

	if (excess == NULL)
	{
		excess = MemoryContextAllocZero(accumulator->memory, sizeof(Excess));
		accumulator->extras[group] = cell_from_pointer(excess);
	}
	if (!wide_decimal_add(&excess->wide, cell))
		keep_cell(accumulator, &excess->rest,
				  excess->rest ? numeric_call(numeric_add, excess->rest, cell) : cell);
}

static Cell
excess_as_numeric(const Excess *excess)
{
	int128 digits = excess->wide.digits;
	int128 rest = digits < 0 ? -digits : digits;
	char text[48] = {0};
	char *first = text + sizeof(text) - 1;
	Datum value;
	Cell cell;

	do
		*--first = (char) ('0' + rest % 10);
	while ((rest /= 10) != 0);
	value =
		DirectFunctionCall3(numeric_in,
							CStringGetDatum(psprintf("%s%se%d", digits < 0 ? "-" : "",
													 first, excess->wide.exponent)),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	cell = cell_from_datum(
		numeric_type,
		DirectFunctionCall2(numeric_round, value, Int32GetDatum(excess->wide.scale)));
	return excess->rest ? numeric_call(numeric_add, cell, excess->rest) : cell;
}

/* Fold a value at which the kernel stopped. */
static void
add_slowly(Accumulator *accumulator, RowId group, Cell cell)
{
	Total *total = &accumulator->totals[group];

	switch (accumulator->fold)
	{
		case FOLD_SUM_INTEGER:
			total->value = (Cell) ((uint64) total->value + (uint64) cell);
			if (accumulator->extras != NULL)
				accumulator->extras[group] += cell > 0 ? 1 : -1;
			break;
		case FOLD_SUM_DECIMAL:
			if (!cell_is_inline(cell) || total->value != 0)
				add_excess(accumulator, group,
						   cell_is_inline(cell) ? total->value : cell);
			if (cell_is_inline(cell))
				total->value = cell;
			break;
		case FOLD_SUM_FLOAT4:
		case FOLD_SUM_FLOAT8:
			float_overflow_error();
		default:
			if (total->count > 0)
				cell = choose_extreme(accumulator, total->value, cell);
			if (cell != total->value)
				keep_cell(accumulator, &total->value, cell);
			break;
	}
	total->count++;
}

/* One round of the Youngs-Cramer method, by which float8_accum overflows. */
static void
add_with_variance(Total *total, Cell *squares, float8 value)
{
	float8 before = cell_float8(total->value);
	float8 sum = before + value;
	float8 count = (float8) ++total->count;

	total->value = cell_from_float8(sum);
	if (count > 1 && isfinite(before) && isfinite(value))
	{
		float8 deviation = value * count - sum;
		float8 variance =
			cell_float8(*squares) + deviation * deviation / (count * (count - 1));

		if (isinf(sum) || isinf(variance))
			float_overflow_error();
		*squares = cell_from_float8(variance);
	}
}

static bool
add_to_few_groups(Accumulator *accumulator, const Cell *cells, Membership *rows)
{
	if (rows->ngroups > FEW_GROUPS ||
		rows->count < (int) rows->ngroups * MIN_ROWS_PER_GROUP ||
		accumulator->fold > FOLD_SUM_DECIMAL)
		return false;
	if (rows->groups == NULL)
		rows->sizes[0] = rows->count;
	else if (!rows->are_counted)
		count_group_sizes(rows->groups, rows->count, (int) rows->ngroups, rows->sizes);
	rows->are_counted = true;
	return accumulate_few(accumulator->fold, accumulator->totals, rows->groups,
						  (int) rows->ngroups, rows->sizes, cells, rows->count);
}

/* The sum of two such is neither infinite nor out of range. */
static inline bool
is_moderate(const Interval *interval)
{
	return Max(llabs(interval->month), llabs(interval->day)) < PG_INT32_MAX / 2 &&
		   interval->time > PG_INT64_MIN / 4 && interval->time < PG_INT64_MAX / 4;
}

static inline void
add_interval(Accumulator *accumulator, Total *total, Cell cell)
{
	Interval *sum = (Interval *) cell_pointer(total->value);
	const Interval *value = (const Interval *) cell_pointer(cell);

	if (total->count++ == 0)
		keep_cell(accumulator, &total->value, cell);
	else if (is_moderate(sum) && is_moderate(value))
		*sum = (Interval){sum->time + value->time, sum->day + value->day,
						  sum->month + value->month};
	else
		*sum = *DatumGetIntervalP(DirectFunctionCall2(interval_pl, PointerGetDatum(sum),
													  PointerGetDatum(value)));
}

/* As PostgreSQL compares them: a month has 30 days. */
static inline int128
span_of(Cell cell)
{
	const Interval *interval = (const Interval *) cell_pointer(cell);

	return (int128) ((int64) interval->month * DAYS_PER_MONTH + interval->day) *
			   USECS_PER_DAY +
		   interval->time;
}

/* For a min or max. */
static inline bool
is_worse_interval(const Accumulator *accumulator, Total total, Cell cell)
{
	if (total.count == 0)
		return false;
	return accumulator->choose.fn_oid == F_INTERVAL_SMALLER
			   ? span_of(cell) > span_of(total.value)
			   : span_of(cell) < span_of(total.value);
}

static void
add_one_by_one(Accumulator *accumulator, const Cell *cells, const RowId *groups,
			   int start, int end)
{
	bool has_fold = !accumulator->checks_variance && accumulator->fold != FOLD_OTHER;

	for (int i = start; i < end; i++)
	{
		RowId group;

		if (has_fold)
			i = accumulate(accumulator->fold, accumulator->totals, groups, cells, i,
						   end);
		if (i == end)
			break;
		group = groups ? groups[i] : 0;
		if (accumulator->checks_variance)
			add_with_variance(&accumulator->totals[group], &accumulator->extras[group],
							  cell_float8(cells[i]));
		else if (accumulator->sums_intervals)
			add_interval(accumulator, &accumulator->totals[group], cells[i]);
		else if (accumulator->input_type != INTERVALOID ||
				 !is_worse_interval(accumulator, accumulator->totals[group], cells[i]))
			add_slowly(accumulator, group, cells[i]);
		reset_if_used(CurrentMemoryContext);
	}
}

static void
add_cells(Accumulator *accumulator, const Cell *cells, Membership *rows)
{
	if (!add_to_few_groups(accumulator, cells, rows))
		add_one_by_one(accumulator, cells, rows->groups, 0, rows->count);
}

void
accumulator_add_range(Accumulator *accumulator, Vector values, int start, int end)
{
	Assert(accumulator->ngroups == 1);
	while (start < end)
	{
		int stop = values.nulls ? start : end;

		while (stop < end && !values.nulls[stop])
			stop++;
		add_one_by_one(accumulator, values.cells, NULL, start, stop);
		start = stop + 1;
	}
}

void
accumulator_restart(Accumulator *accumulator)
{
	Assert(accumulator->ngroups == 1);
	if (accumulator->fold == FOLD_SUM_DECIMAL && excess_of(accumulator, 0) != NULL)
	{
		keep_cell(accumulator, &excess_of(accumulator, 0)->rest, NULL_CELL);
		pfree(excess_of(accumulator, 0));
	}
	if (accumulator->fold >= FOLD_MIN_DECIMAL)
		keep_cell(accumulator, &accumulator->totals[0].value, NULL_CELL);
	accumulator->totals[0] = (Total){0};
	if (accumulator->extras != NULL)
		accumulator->extras[0] = 0;
}

void
accumulator_add(Accumulator *accumulator, Vector values, Membership *rows,
				BufferPool *pool)
{
	VectorBuffer *buffer;
	Membership present;
	Rows kept;

	Assert(rows->ngroups == accumulator->ngroups);
	Assert(rows->groups != NULL
			   ? rows_are_below(((Rows){rows->groups, rows->count}), rows->ngroups)
			   : rows->ngroups == 1);
	if (values.nulls == NULL)
	{
		add_cells(accumulator, values.cells, rows);
		return;
	}

	buffer = buffer_borrow(pool);
	kept = (Rows){buffer->ids, select_rows(values.nulls, false, first_rows(rows->count),
										   buffer->ids)};
	gather_cells(values.cells, sizeof(Cell), kept, buffer->cells);
	if (rows->groups != NULL)
		gather_ids(rows->groups, kept, buffer->ids);
	present =
		(Membership){rows->groups ? buffer->ids : NULL, kept.count, rows->ngroups};
	add_cells(accumulator, buffer->cells, &present);
	buffer_return(pool, buffer);
}

static Cell
decimal_of_integer(int64 value)
{
	return decimal_fits(value, 0) ? decimal_make(value, 0)
								  : cell_from_pointer(int64_to_numeric(value));
}

Cell
accumulator_numeric_sum(const Accumulator *accumulator, RowId group)
{
	Cell sum = accumulator->totals[group].value;
	Cell extra = accumulator->extras ? accumulator->extras[group] : 0;

	if (accumulator->fold == FOLD_SUM_INTEGER)
	{
		Cell half = decimal_of_integer(INT64CONST(1) << 32);

		sum = decimal_of_integer(sum);
		if (extra != 0)
			extra = numeric_call(numeric_mul, decimal_of_integer(extra),
								 numeric_call(numeric_mul, half, half));
	}
	else if (extra != 0)
		extra = excess_as_numeric(excess_of(accumulator, group));
	if (sum == 0 || extra == 0)
		return sum | extra;
	return numeric_call(numeric_add, sum, extra);
}

static Cell
average_of(const Accumulator *accumulator, Oid result_type, RowId group, int64 count)
{
	Cell sum = accumulator->totals[group].value;

	if (result_type == INTERVALOID)
		return cell_from_pointer(DatumGetPointer(
			DirectFunctionCall2(interval_div, PointerGetDatum(cell_pointer(sum)),
								Float8GetDatum((float8) count))));
	if (result_type != NUMERICOID)
		return cell_from_float8((cell_float8(sum) + 0.0) / (float8) count);
	return numeric_call(numeric_div, accumulator_numeric_sum(accumulator, group),
						decimal_of_integer(count));
}

static inline bool
find_result(const Accumulator *accumulator, AggKind kind, Oid result_type, RowId group,
			int64 divisor, Cell *result)
{
	Total total = accumulator->totals[group];

	if (total.count == 0 && kind != AGG_COUNT && kind != AGG_SUM_OF_COUNTS)
		return false;
	if (kind == AGG_SUM && result_type == NUMERICOID)
		*result = accumulator_numeric_sum(accumulator, group);
	else if (kind == AGG_AVG)
		*result = average_of(accumulator, result_type, group, divisor);
	else
		*result = kind == AGG_COUNT ? total.count : total.value;
	return true;
}

bool
accumulator_result(const Accumulator *accumulator, AggKind kind, Oid result_type,
				   RowId group, Cell *result)
{
	return find_result(accumulator, kind, result_type, group,
					   accumulator->totals[group].count, result);
}

Vector
accumulator_results(const Accumulator *accumulator, AggKind kind, Oid result_type,
					const Accumulator *counts, RowId first, int count,
					VectorBuffer *out)
{
	bool any_null = false;

	Assert(first + count <= accumulator->ngroups && buffer_can_take(out, count));
	Assert(counts == NULL || counts->ngroups == accumulator->ngroups);
	for (int i = 0; i < count; i++)
	{
		int64 divisor = counts ? counts->totals[first + i].value
							   : accumulator->totals[first + i].count;

		any_null |= out->nulls[i] = !find_result(accumulator, kind, result_type,
												 first + i, divisor, &out->cells[i]);
	}
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}
