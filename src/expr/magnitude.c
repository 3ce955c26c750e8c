/*
 * magnitude.c
 *	  Whether a numeric expression is sure not to overflow.
 *
 * Arithmetic on numerics rounds what is too fine, and has a result for NaN and the
 * infinities.  Beside a division by zero, it fails only where a value would have more
 * than 131,072 digits before its point.  A column with a declared precision has far
 * fewer, and so has an integer.  From those we bound the digits of each result: a sum
 * has one more than its longer operand, and a product those of both.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "expr/functions.h"
#include "expr/magnitude.h"

#define MAX_DIGITS 131072

/* Of a bigint, and so of any number of rows. */
#define INTEGER_DIGITS 19

/* A negative scale adds as many again as the precision. */
#define DECLARED_DIGITS (2 * NUMERIC_MAX_PRECISION)

/* Each operation asks about all below it, which must not make a long sum quadratic. */
#define MAX_DEPTH 16

static double most_digits(Node *expr, int depth);

static const char *
constant_as_text(const Const *constant)
{
	return constant->constisnull ? "NULL"
								 : DatumGetCString(DirectFunctionCall1(
									   numeric_out, constant->constvalue));
}

/* A constant is no closer to zero than its length allows. */
static double
digits_added_by_divisor(Node *divisor)
{
	const char *text = IsA(divisor, Const) ? constant_as_text((Const *) divisor) : "0";

	return text[strspn(text, "0.")] == '\0' ? HUGE_VAL : (double) strlen(text);
}

static double
digits_of_call(const CallSite *site, int depth)
{
	switch (site->function)
	{
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
			return INTEGER_DIGITS;
		case F_NUMERIC_UMINUS:
			return most_digits(linitial(site->args), depth);
		case F_NUMERIC_ADD:
		case F_NUMERIC_SUB:
			return 1 + fmax(most_digits(linitial(site->args), depth),
							most_digits(lsecond(site->args), depth));
		case F_NUMERIC_MUL:
			return most_digits(linitial(site->args), depth) +
				   most_digits(lsecond(site->args), depth);
		case F_NUMERIC_DIV:
			return most_digits(linitial(site->args), depth) +
				   digits_added_by_divisor(lsecond(site->args));
		default:
			return HUGE_VAL;
	}
}

static double
digits_of_aggregate(const Aggref *aggregate, int depth)
{
	switch (aggregate->aggfnoid)
	{
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
		case F_SUM_INT8:
			return 2 * INTEGER_DIGITS;
		case F_AVG_NUMERIC:
		case F_MAX_NUMERIC:
		case F_MIN_NUMERIC:
		case F_SUM_NUMERIC:
			return INTEGER_DIGITS +
				   most_digits(
					   (Node *) linitial_node(TargetEntry, aggregate->args)->expr,
					   depth);
		default:
			return HUGE_VAL;
	}
}

/* Before the point. */
static double
most_digits(Node *expr, int depth)
{
	int32 typmod = exprTypmod(expr);
	Oid type = exprType(expr);
	CallSite site;

	if (depth == MAX_DEPTH ||
		(type != NUMERICOID && getBaseTypeAndTypmod(type, &typmod) != NUMERICOID))
		return HUGE_VAL;

	/* A cast to a precision bounds its result by failing. */
	if (typmod >= 0 && depth > 0)
		return DECLARED_DIGITS;
	if (IsA(expr, Const))
		return (double) strlen(constant_as_text((Const *) expr));
	if (IsA(expr, RelabelType))
		return most_digits((Node *) ((RelabelType *) expr)->arg, depth + 1);
	if (IsA(expr, Aggref))
		return digits_of_aggregate((Aggref *) expr, depth + 1);
	return call_site_of(expr, &site) ? digits_of_call(&site, depth + 1) : HUGE_VAL;
}

bool
numeric_is_bounded(Node *expr)
{
	return exprType(expr) == NUMERICOID && most_digits(expr, 0) < MAX_DIGITS;
}
