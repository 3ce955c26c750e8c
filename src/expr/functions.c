/*
 * functions.c
 *	  The table of kernels, keyed by the OID of the function they stand in for.
 *
 * Every function here is strict.  A row says whether it can raise an error, and
 * may name a check that looks at the call's collation and constant arguments:
 * the check refuses the kernel, or corrects the variant or the verdict.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/function_checks.h"
#include "expr/step.h"
#include "expr/timestamps.h"
#include "kernel/arithmetic.h"
#include "kernel/calendar.h"
#include "kernel/cast.h"
#include "kernel/compare.h"
#include "kernel/decimal.h"
#include "kernel/jsonb.h"
#include "kernel/like.h"
#include "kernel/long_decimal.h"
#include "kernel/number_text.h"
#include "kernel/regex.h"
#include "kernel/strings.h"
#include "kernel/substring.h"

/* Costs of a kernel, relative to cpu_operator_cost. */
#define WORD_COST 0.1
#define VARLENA_COST 0.2
#define SLOW_COST 0.8

#define SAFE false
#define RAISES true

typedef struct FunctionRow
{
	Oid function;
	Kernel kernel;
	int variant;
	bool can_raise;
	KernelCheck check;
} FunctionRow;

/* clang-format off */
#define ORDERINGS(prefix, suffix, kernel, check) \
	{prefix##LT##suffix, kernel, CMP_LT, SAFE, check}, \
	{prefix##LE##suffix, kernel, CMP_LE, SAFE, check}, \
	{prefix##GT##suffix, kernel, CMP_GT, SAFE, check}, \
	{prefix##GE##suffix, kernel, CMP_GE, SAFE, check}

#define EQUALITIES(prefix, suffix, kernel, check) \
	{prefix##EQ##suffix, kernel, CMP_EQ, SAFE, check}, \
	{prefix##NE##suffix, kernel, CMP_NE, SAFE, check}

#define COMPARISONS(prefix, suffix, kernel) \
	{prefix##EQ##suffix, kernel, CMP_EQ, SAFE}, \
	{prefix##NE##suffix, kernel, CMP_NE, SAFE}, \
	{prefix##LT##suffix, kernel, CMP_LT, SAFE}, \
	{prefix##LE##suffix, kernel, CMP_LE, SAFE}, \
	{prefix##GT##suffix, kernel, CMP_GT, SAFE}, \
	{prefix##GE##suffix, kernel, CMP_GE, SAFE}

#define ARITHMETIC(prefix, kernel, division_check) \
	{prefix##PL, kernel, ARITH_ADD, RAISES}, \
	{prefix##MI, kernel, ARITH_SUBTRACT, RAISES}, \
	{prefix##MUL, kernel, ARITH_MULTIPLY, RAISES}, \
	{prefix##DIV, kernel, ARITH_DIVIDE, RAISES, division_check}

/* Sorted on first use. */
static FunctionRow functions[] = {
	COMPARISONS(F_BOOL, , compare_integers),
	COMPARISONS(F_INT2, , compare_integers),
	COMPARISONS(F_INT4, , compare_integers),
	COMPARISONS(F_INT8, , compare_integers),
	COMPARISONS(F_INT24, , compare_integers),
	COMPARISONS(F_INT28, , compare_integers),
	COMPARISONS(F_INT42, , compare_integers),
	COMPARISONS(F_INT48, , compare_integers),
	COMPARISONS(F_INT82, , compare_integers),
	COMPARISONS(F_INT84, , compare_integers),
	COMPARISONS(F_OID, , compare_unsigned),
	COMPARISONS(F_CHAR, , compare_unsigned),
	EQUALITIES(F_ENUM_, , compare_integers, NULL),
	ORDERINGS(F_ENUM_, , compare_enums, NULL),
	COMPARISONS(F_FLOAT4, , compare_float4),
	COMPARISONS(F_FLOAT8, , compare_float8),
	COMPARISONS(F_FLOAT48, , compare_float48),
	COMPARISONS(F_FLOAT84, , compare_float84),
	COMPARISONS(F_NUMERIC_, , compare_decimals),
	COMPARISONS(F_DATE_, , compare_integers),
	COMPARISONS(F_TIME_, , compare_integers),
	COMPARISONS(F_TIMESTAMP_, , compare_integers),
	COMPARISONS(F_TIMESTAMPTZ_, , compare_integers),
	COMPARISONS(F_DATE_, _TIMESTAMP, compare_date_timestamp),
	COMPARISONS(F_TIMESTAMP_, _DATE, compare_timestamp_date),
	COMPARISONS(F_DATE_, _TIMESTAMPTZ, compare_date_instant),
	COMPARISONS(F_TIMESTAMPTZ_, _DATE, compare_instant_date),
	COMPARISONS(F_TIMESTAMP_, _TIMESTAMPTZ, compare_local_instant),
	COMPARISONS(F_TIMESTAMPTZ_, _TIMESTAMP, compare_instant_local),
	COMPARISONS(F_INTERVAL_, , compare_intervals),
	COMPARISONS(F_UUID_, , compare_uuids),
	EQUALITIES(F_TEXT, , compare_texts, check_bytewise_equality),
	ORDERINGS(F_TEXT_, , compare_texts, check_bytewise_order),
	EQUALITIES(F_BPCHAR, , compare_padded_texts, check_bytewise_equality),
	ORDERINGS(F_BPCHAR, , compare_padded_texts, check_bytewise_order),

	ARITHMETIC(F_INT2, compute_int2, check_divisor),
	ARITHMETIC(F_INT4, compute_int4, check_divisor),
	ARITHMETIC(F_INT8, compute_int8, check_divisor),
	ARITHMETIC(F_INT24, compute_int4, check_divisor),
	ARITHMETIC(F_INT42, compute_int4, check_divisor),
	ARITHMETIC(F_INT28, compute_int8, check_divisor),
	ARITHMETIC(F_INT48, compute_int8, check_divisor),
	ARITHMETIC(F_INT82, compute_int8, check_divisor),
	ARITHMETIC(F_INT84, compute_int8, check_divisor),
	ARITHMETIC(F_FLOAT4, compute_float4, NULL),
	ARITHMETIC(F_FLOAT8, compute_float8, NULL),
	ARITHMETIC(F_FLOAT48, compute_float48, NULL),
	ARITHMETIC(F_FLOAT84, compute_float84, NULL),
	{F_INT2MOD, compute_int2, ARITH_MODULO, RAISES, check_divisor},
	{F_INT4MOD, compute_int4, ARITH_MODULO, RAISES, check_divisor},
	{F_INT8MOD, compute_int8, ARITH_MODULO, RAISES, check_divisor},
	{F_MOD_INT2_INT2, compute_int2, ARITH_MODULO, RAISES, check_divisor},
	{F_MOD_INT4_INT4, compute_int4, ARITH_MODULO, RAISES, check_divisor},
	{F_MOD_INT8_INT8, compute_int8, ARITH_MODULO, RAISES, check_divisor},
	{F_INT2UM, compute_int2, ARITH_NEGATE, RAISES},
	{F_INT4UM, compute_int4, ARITH_NEGATE, RAISES},
	{F_INT8UM, compute_int8, ARITH_NEGATE, RAISES},
	{F_NUMERIC_ADD, compute_decimals, ARITH_ADD, RAISES},
	{F_NUMERIC_SUB, compute_decimals, ARITH_SUBTRACT, RAISES},
	{F_NUMERIC_MUL, compute_decimals, ARITH_MULTIPLY, RAISES},
	{F_NUMERIC_UMINUS, compute_decimals, ARITH_NEGATE, SAFE},
	{F_NUMERIC_DIV, divide_decimals, 0, RAISES},
	{F_ABS_INT2, absolute_integers, 16, RAISES},
	{F_ABS_INT4, absolute_integers, 32, RAISES},
	{F_ABS_INT8, absolute_integers, 64, RAISES},
	{F_ABS_FLOAT8, absolute_floats, 0, SAFE},
	{F_ABS_NUMERIC, absolute_decimals, 0, SAFE},
	{F_FLOOR_FLOAT8, round_floats, ROUND_DOWN, SAFE},
	{F_CEIL_FLOAT8, round_floats, ROUND_UP, SAFE},
	{F_CEILING_FLOAT8, round_floats, ROUND_UP, SAFE},
	{F_TRUNC_FLOAT8, round_floats, ROUND_TO_ZERO, SAFE},
	{F_ROUND_FLOAT8, round_floats, ROUND_TO_NEAREST, SAFE},
	{F_FLOOR_NUMERIC, round_decimals, ROUND_DOWN, RAISES},
	{F_CEIL_NUMERIC, round_decimals, ROUND_UP, RAISES},
	{F_CEILING_NUMERIC, round_decimals, ROUND_UP, RAISES},
	{F_TRUNC_NUMERIC_INT4, round_decimals_to_scale, ROUND_TO_ZERO, RAISES},
	{F_ROUND_NUMERIC_INT4, round_decimals_to_scale, ROUND_TO_NEAREST, RAISES},

	/* A cast is named for its result first. */
	{F_INT2_INT4, integer_to_integer, 16, RAISES},
	{F_INT2_INT8, integer_to_integer, 16, RAISES},
	{F_INT4_INT8, integer_to_integer, 32, RAISES},
	{F_INT4_BOOL, integer_to_integer, 64, SAFE},
	{F_INT4_INT2, integer_to_integer, 64, SAFE},
	{F_INT8_INT2, integer_to_integer, 64, SAFE},
	{F_INT8_INT4, integer_to_integer, 64, SAFE},
	{F_FLOAT4_INT2, integer_to_float, 32, SAFE},
	{F_FLOAT4_INT4, integer_to_float, 32, SAFE},
	{F_FLOAT4_INT8, integer_to_float, 32, SAFE},
	{F_FLOAT8_INT2, integer_to_float, 64, SAFE},
	{F_FLOAT8_INT4, integer_to_float, 64, SAFE},
	{F_FLOAT8_INT8, integer_to_float, 64, SAFE},
	{F_NUMERIC_INT2, integer_to_decimal, 0, SAFE},
	{F_NUMERIC_INT4, integer_to_decimal, 0, SAFE},
	{F_NUMERIC_INT8, integer_to_decimal, 0, SAFE},
	{F_INT2_FLOAT4, float4_to_integer, 16, RAISES},
	{F_INT4_FLOAT4, float4_to_integer, 32, RAISES},
	{F_INT8_FLOAT4, float4_to_integer, 64, RAISES},
	{F_INT2_FLOAT8, float8_to_integer, 16, RAISES},
	{F_INT4_FLOAT8, float8_to_integer, 32, RAISES},
	{F_INT8_FLOAT8, float8_to_integer, 64, RAISES},
	{F_FLOAT8_FLOAT4, float4_to_float8, 64, SAFE},
	{F_FLOAT4_FLOAT8, float8_to_float4, 32, RAISES},
	{F_INT2_NUMERIC, decimal_to_integer, 16, RAISES},
	{F_INT4_NUMERIC, decimal_to_integer, 32, RAISES},
	{F_INT8_NUMERIC, decimal_to_integer, 64, RAISES},
	{F_FLOAT4_NUMERIC, decimal_to_float, 32, RAISES},
	{F_FLOAT8_NUMERIC, decimal_to_float, 64, RAISES},
	{F_NUMERIC_NUMERIC_INT4, decimal_to_typmod, 0, RAISES},

	{F_DATE_PLI, add_days, DATE_PLUS_DAYS, RAISES},
	{F_INTEGER_PL_DATE, add_days, DAYS_PLUS_DATE, RAISES},
	{F_DATE_MII, add_days, DATE_MINUS_DAYS, RAISES},
	{F_DATE_MI, subtract_dates, 0, RAISES},
	{F_TIMESTAMP_DATE, date_to_timestamp, 0, RAISES},
	{F_DATE_TIMESTAMP, timestamp_to_date, 0, SAFE},
	{F_TIMESTAMPTZ_DATE, date_to_instant, 0, RAISES},
	{F_DATE_TIMESTAMPTZ, instant_to_date, 0, RAISES},
	{F_EXTRACT_TEXT_DATE, date_field_as_decimal, 0, SAFE, check_date_field},
	{F_EXTRACT_TEXT_TIMESTAMP, timestamp_field_as_decimal, 0, SAFE, check_timestamp_field},
	{F_DATE_PART_TEXT_TIMESTAMP, timestamp_field_as_float, 0, SAFE, check_timestamp_field},
	{F_EXTRACT_TEXT_TIMESTAMPTZ, instant_field_as_decimal, 0, RAISES, check_timestamp_field},
	{F_DATE_PART_TEXT_TIMESTAMPTZ, instant_field_as_float, 0, RAISES, check_timestamp_field},
	{F_EXTRACT_TEXT_INTERVAL, take_epoch, EPOCH_OF_INTERVAL, RAISES, check_epoch},
	{F_DATE_PART_TEXT_INTERVAL, take_epoch, EPOCH_OF_INTERVAL | EPOCH_AS_FLOAT, RAISES, check_epoch},
	{F_TIMESTAMP_TIMESTAMPTZ, instant_to_local, SESSION_ZONE, RAISES},
	{F_TIMESTAMPTZ_TIMESTAMP, local_to_instant, SESSION_ZONE, RAISES},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, instant_to_local, NAMED_ZONE, RAISES},
	{F_TIMEZONE_TEXT_TIMESTAMP, local_to_instant, NAMED_ZONE, RAISES},
	{F_DATE_TRUNC_TEXT_TIMESTAMP, truncate_local, 0, RAISES, check_time_unit},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, truncate_instant, 0, RAISES, check_time_unit},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, truncate_in_zone, 0, RAISES, check_time_unit},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, bin_timestamps, 0, RAISES},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, bin_timestamps, 0, RAISES},
	{F_TIMESTAMP_PL_INTERVAL, shift_timestamps, 0, RAISES},
	{F_TIMESTAMP_MI_INTERVAL, shift_timestamps, SHIFT_BACK, RAISES},
	{F_TIMESTAMPTZ_PL_INTERVAL, shift_timestamps, SHIFT_IN_ZONE, RAISES},
	{F_TIMESTAMPTZ_MI_INTERVAL, shift_timestamps, SHIFT_IN_ZONE | SHIFT_BACK, RAISES},
	{F_DATE_PL_INTERVAL, shift_timestamps, SHIFT_OF_DATE, RAISES},
	{F_DATE_MI_INTERVAL, shift_timestamps, SHIFT_OF_DATE | SHIFT_BACK, RAISES},
	{F_TIMESTAMP_MI, subtract_timestamps, 0, RAISES},
	{F_TIMESTAMPTZ_MI, subtract_timestamps, 0, RAISES},

	{F_TEXTLIKE, match_like, LIKE_MATCHES, RAISES, check_pattern},
	{F_TEXTNLIKE, match_like, LIKE_DIFFERS, RAISES, check_pattern},
	{F_BPCHARLIKE, match_like, LIKE_MATCHES, RAISES, check_pattern},
	{F_BPCHARNLIKE, match_like, LIKE_DIFFERS, RAISES, check_pattern},
	{F_TEXTICLIKE, match_like, LIKE_FOLDS_CASE, RAISES, check_pattern},
	{F_TEXTICNLIKE, match_like, LIKE_FOLDS_CASE | LIKE_DIFFERS, RAISES, check_pattern},
	{F_TEXTREGEXEQ, filter_regex, LIKE_MATCHES, RAISES, check_regex},
	{F_TEXTREGEXNE, filter_regex, LIKE_DIFFERS, RAISES, check_regex},
	{F_TEXTICREGEXEQ, filter_regex, LIKE_FOLDS_CASE, RAISES, check_regex},
	{F_TEXTICREGEXNE, filter_regex, LIKE_FOLDS_CASE | LIKE_DIFFERS, RAISES, check_regex},
	{F_LOWER_TEXT, change_case, CASE_LOWER, RAISES, check_ascii_case},
	{F_UPPER_TEXT, change_case, CASE_UPPER, RAISES, check_ascii_case},
	{F_TEXTCAT, concatenate, 0, RAISES},
	{F_SPLIT_PART, take_field, 0, RAISES, check_search},
	{F_POSITION_TEXT_TEXT, find_position, 0, RAISES, check_search},
	{F_STRPOS, find_position, 0, RAISES, check_search},
	{F_STARTS_WITH, test_prefix, 0, SAFE, check_search},
	{F_LTRIM_TEXT, trim_blanks, TRIM_LEFT, SAFE},
	{F_RTRIM_TEXT, trim_blanks, TRIM_RIGHT, SAFE},
	{F_BTRIM_TEXT, trim_blanks, TRIM_LEFT | TRIM_RIGHT, SAFE},
	{F_LTRIM_TEXT_TEXT, trim_characters, TRIM_LEFT, RAISES},
	{F_RTRIM_TEXT_TEXT, trim_characters, TRIM_RIGHT, RAISES},
	{F_BTRIM_TEXT_TEXT, trim_characters, TRIM_LEFT | TRIM_RIGHT, RAISES},
	{F_TEXT_BPCHAR, strip_padding, 0, SAFE},
	{F_LENGTH_TEXT, count_characters, 0, SAFE, check_encoding},
	{F_CHAR_LENGTH_TEXT, count_characters, 0, SAFE, check_encoding},
	{F_CHARACTER_LENGTH_TEXT, count_characters, 0, SAFE, check_encoding},
	{F_LENGTH_BPCHAR, count_unpadded_characters, 0, SAFE, check_encoding},
	{F_CHAR_LENGTH_BPCHAR, count_unpadded_characters, 0, SAFE, check_encoding},
	{F_CHARACTER_LENGTH_BPCHAR, count_unpadded_characters, 0, SAFE, check_encoding},
	{F_SUBSTRING_TEXT_INT4_INT4, take_middle, 0, RAISES, check_substring},
	{F_SUBSTR_TEXT_INT4_INT4, take_middle, 0, RAISES, check_substring},
	{F_SUBSTRING_TEXT_INT4, take_rest, 0, SAFE, check_encoding},
	{F_SUBSTR_TEXT_INT4, take_rest, 0, SAFE, check_encoding},
	{F_LEFT, take_left, 0, SAFE, check_encoding},

	{F_JSONB_OBJECT_FIELD, jsonb_take_field, AS_JSONB, SAFE, allow_null_results},
	{F_JSONB_OBJECT_FIELD_TEXT, jsonb_take_field, AS_TEXT, SAFE, allow_null_results},
	{F_JSONB_ARRAY_ELEMENT, jsonb_take_element, AS_JSONB, SAFE, allow_null_results},
	{F_JSONB_ARRAY_ELEMENT_TEXT, jsonb_take_element, AS_TEXT, SAFE, allow_null_results},
	{F_JSONB_EXTRACT_PATH, jsonb_follow_path, AS_JSONB, SAFE, allow_null_results},
	{F_JSONB_EXTRACT_PATH_TEXT, jsonb_follow_path, AS_TEXT, SAFE, allow_null_results},
	{F_JSONB_EXISTS, jsonb_test_key, 0, SAFE},
	{F_JSONB_CONTAINS, jsonb_test_containment, 0, RAISES},
};
/* clang-format on */

static int
order_by_function(const void *a, const void *b)
{
	Oid x = ((const FunctionRow *) a)->function;
	Oid y = ((const FunctionRow *) b)->function;

	return (x > y) - (x < y);
}

static const FunctionRow *
find_function(Oid function)
{
	static bool sorted = false;
	FunctionRow key = {.function = function};

	if (!sorted)
		qsort(functions, lengthof(functions), sizeof(key), order_by_function);
	sorted = true;
	return bsearch(&key, functions, lengthof(functions), sizeof(key),
				   order_by_function);
}

bool
call_site_of(Node *node, CallSite *site)
{
	FuncExpr *call = (FuncExpr *) node;
	OpExpr *op = (OpExpr *) node;
	ScalarArrayOpExpr *array_op = (ScalarArrayOpExpr *) node;

	switch (nodeTag(node))
	{
		case T_FuncExpr:
			*site = (CallSite){call->funcid, call->inputcollid, call->args};
			return true;
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			set_opfuncid(op);
			*site = (CallSite){op->opfuncid, op->inputcollid, op->args};
			return true;
		case T_ScalarArrayOpExpr:
			set_sa_opfuncid(array_op);
			*site = (CallSite){array_op->opfuncid, array_op->inputcollid,
							   list_make1(linitial(array_op->args))};
			return true;
		default:
			return false;
	}
}

static Oid
first_argument_type(const CallSite *site)
{
	return site->args != NIL ? exprType(linitial(site->args)) : InvalidOid;
}

static CellOrder
order_compared_by(Kernel kernel, const CallSite *site)
{
	/*
	 * A local time that the clocks skip is a later instant than those that follow it.
	 */
	if (kernel == compare_local_instant || kernel == compare_instant_local)
		return list_length(site->args) == 2 &&
					   expr_is_scalar(
						   list_nth(site->args, kernel == compare_instant_local))
				   ? ORDER_OF_CELLS
				   : ORDER_UNKNOWN;
	if (kernel == compare_integers || kernel == compare_decimals ||
		kernel == compare_date_timestamp || kernel == compare_timestamp_date ||
		kernel == compare_date_instant || kernel == compare_instant_date)
		return ORDER_OF_CELLS;
	if (kernel == compare_unsigned || kernel == compare_float4 ||
		kernel == compare_float8 || kernel == compare_float48 ||
		kernel == compare_float84)
		return ORDER_OF_POSITIVE_CELLS;
	return ORDER_UNKNOWN;
}

static double
kernel_cost(Kernel kernel, Oid type)
{
	if (kernel == filter_regex || kernel == divide_decimals || type == JSONBOID)
		return SLOW_COST;
	return get_typbyval(type) ? WORD_COST : VARLENA_COST;
}

KernelChoice
choose_kernel(const CallSite *site)
{
	const FunctionRow *row = find_function(site->function);
	Oid type = first_argument_type(site);
	KernelChoice choice = {0};

	if (row != NULL)
	{
		choice = (KernelChoice){row->kernel, row->variant, row->can_raise,
								kernel_cost(row->kernel, type),
								order_compared_by(row->kernel, site)};
		if (row->check == NULL || row->check(site, &choice))
			return choice;
	}

	/* Even a leakproof function complains of a collation that is ambiguous. */
	return (KernelChoice){
		.can_raise = !get_func_leakproof(site->function) ||
					 (!OidIsValid(site->collation) && type_is_collatable(type))};
}

KernelChoice
choose_input_kernel(Oid type)
{
	KernelChoice choice = {.can_raise = true, .cost = VARLENA_COST};

	if (type == INT2OID || type == INT4OID || type == INT8OID)
	{
		choice.kernel = parse_integers;
		choice.variant = get_typlen(type) * BITS_PER_BYTE;
	}
	else if (type == NUMERICOID || type == FLOAT8OID)
		choice.kernel = type == NUMERICOID ? parse_decimals : parse_floats;
	return choice;
}

/* Rounding reads one digit more than it keeps. */
void
narrow_argument_kernel(const CallSite *site, KernelChoice call, KernelChoice *argument)
{
	int64 scale = 0;

	if (argument->kernel != divide_decimals)
		return;
	if (call.kernel == round_decimals_to_scale && IsA(lsecond(site->args), Const))
		scale = DatumGetInt32(lsecond_node(Const, site->args)->constvalue);
	else if (call.kernel != round_decimals && call.kernel != decimal_to_integer)
		return;
	if (scale >= 0 && scale + 2 <= DECIMAL_MAX_SCALE)
		argument->variant = (int) scale + 1;
}
