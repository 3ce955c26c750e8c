/*
 * test_arithmetic.c
 *	  Checked arithmetic, against the same in 128 bits.
 */
#include "check_call.h"
#include "kernel/arithmetic.h"

static __int128
exact(__int128 a, __int128 b, Arithmetic operation)
{
	switch (operation)
	{
		case ARITH_ADD:
			return a + b;
		case ARITH_SUBTRACT:
			return a - b;
		case ARITH_MULTIPLY:
			return a * b;
		case ARITH_DIVIDE:
			return a / b;
		case ARITH_MODULO:
			return a % b;
		default:
			return -a;
	}
}

static Duty
integers(const Cell *args, Arithmetic operation, Cell greatest, Cell *result)
{
	__int128 value;

	if ((operation == ARITH_DIVIDE || operation == ARITH_MODULO) && args[1] == 0)
		return MUST_LEAVE;
	value = exact(args[0], args[1], operation);
	*result = (Cell) value;
	if (value > greatest || value < -greatest - 1)
		return MUST_LEAVE;
	return operation == ARITH_MODULO && args[1] == -1 ? MAY_LEAVE : MUST_COMPUTE;
}

static Duty
int2s(const Cell *args, int operation, Cell *result)
{
	return integers(args, operation, INT16_MAX, result);
}

static Duty
int4s(const Cell *args, int operation, Cell *result)
{
	return integers(args, operation, INT32_MAX, result);
}

static Duty
int8s(const Cell *args, int operation, Cell *result)
{
	return integers(args, operation, INT64_MAX, result);
}

static Duty
float_duty(double a, double b, Arithmetic operation, double value)
{
	if (!__builtin_isfinite(value))
		return MUST_LEAVE;
	return operation >= ARITH_MULTIPLY && value == 0 && a != 0 && b != 0 ? MUST_LEAVE
																		 : MUST_COMPUTE;
}

static Duty
float4s(const Cell *args, int operation, Cell *result)
{
	float a = cell_float4(args[0]);
	float b = cell_float4(args[1]);
	float values[] = {a + b, a - b, a * b, a / b};

	*result = cell_from_float4(values[operation]);
	return float_duty(a, b, operation, values[operation]);
}

static Duty
doubles(double a, double b, Arithmetic operation, Cell *result)
{
	double values[] = {a + b, a - b, a * b, a / b};

	*result = cell_from_float8(values[operation]);
	return float_duty(a, b, operation, values[operation]);
}

static Duty
float8s(const Cell *args, int operation, Cell *result)
{
	return doubles(cell_float8(args[0]), cell_float8(args[1]), operation, result);
}

static Duty
float48s(const Cell *args, int operation, Cell *result)
{
	return doubles(cell_float4(args[0]), cell_float8(args[1]), operation, result);
}

static Duty
float84s(const Cell *args, int operation, Cell *result)
{
	return doubles(cell_float8(args[0]), cell_float4(args[1]), operation, result);
}

static Duty
decimals(const Cell *args, int operation, Cell *result)
{
	Cell a = args[0];
	Cell b = operation == ARITH_NEGATE ? a : args[1];
	int scale =
		decimal_scale(a) > decimal_scale(b) ? decimal_scale(a) : decimal_scale(b);
	__int128 units;

	if (!cell_is_inline(a & b))
		return MUST_LEAVE;
	if (operation == ARITH_MULTIPLY)
	{
		scale = decimal_scale(a) + decimal_scale(b);
		units = exact(decimal_units(a), decimal_units(b), operation);
	}
	else
		units = exact(units_at_scale(a, scale), units_at_scale(b, scale), operation);
	*result = decimal_make((int64_t) units, scale);
	return units == (int64_t) units && decimal_fits((int64_t) units, scale)
			   ? MUST_COMPUTE
			   : MUST_LEAVE;
}

static void
check_operations(Subject subject, Arithmetic last, bool negates)
{
	for (Arithmetic operation = ARITH_ADD; operation <= last; operation++)
		check_kernel(subject, operation);
	subject.generators[1] = NULL;
	if (negates)
		check_kernel(subject, ARITH_NEGATE);
}

int
main(void)
{
	const Subject integer_subjects[] = {
		{NAMED(compute_int2), int2s, {any_int2, any_int2}},
		{NAMED(compute_int4), int4s, {any_int4, any_int4}},
		{NAMED(compute_int8), int8s, {any_int8, any_int8}},
	};
	const Subject float_subjects[] = {
		{NAMED(compute_float4), float4s, {any_float4, any_float4}},
		{NAMED(compute_float8), float8s, {any_float8, any_float8}},
		{NAMED(compute_float48), float48s, {any_float4, any_float8}},
		{NAMED(compute_float84), float84s, {any_float8, any_float4}},
	};
	const Subject decimal_subject = {
		NAMED(compute_decimals), decimals, {any_decimal, any_decimal}};

	for (int i = 0; i < lengthof(integer_subjects); i++)
		check_operations(integer_subjects[i], ARITH_MODULO, true);
	for (int i = 0; i < lengthof(float_subjects); i++)
		check_operations(float_subjects[i], ARITH_DIVIDE, false);

	/* Their path depends on a whole operand, so it takes many calls to try all. */
	for (int round = 0; round < 20; round++)
		check_operations(decimal_subject, ARITH_MULTIPLY, true);
	return check_summary();
}
