/*
 * function_checks.c
 *	  What a call's collation and constant arguments mean for its kernel.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "expr/function_checks.h"
#include "expr/step.h"
#include "expr/timestamps.h"
#include "kernel/calendar.h"
#include "kernel/like.h"
#include "kernel/substring.h"

/* The n-th argument, from 0, if it is a constant other than NULL. */
static Const *
constant_argument(const CallSite *site, int n)
{
	Const *constant = n < list_length(site->args) ? list_nth(site->args, n) : NULL;

	return constant != NULL && IsA(constant, Const) && !constant->constisnull ? constant
																			  : NULL;
}

static int64
integer_value(const Const *constant)
{
	return cell_load(&constant->constvalue, constant->constlen);
}

bool
check_bytewise_equality(const CallSite *site, KernelChoice *choice)
{
	return site->collation == DEFAULT_COLLATION_OID ||
		   (OidIsValid(site->collation) &&
			get_collation_isdeterministic(site->collation));
}

bool
check_bytewise_order(const CallSite *site, KernelChoice *choice)
{
	return OidIsValid(site->collation) && collation_orders_bytes(site->collation);
}

bool
check_divisor(const CallSite *site, KernelChoice *choice)
{
	Const *divisor = constant_argument(site, 1);

	choice->can_raise =
		divisor == NULL || integer_value(divisor) == 0 || integer_value(divisor) == -1;
	return true;
}

/* The number of the name that the first argument is, or -1. */
static int
named_by_first_argument(const CallSite *site, const char *const *names, int count)
{
	Const *field = constant_argument(site, 0);
	char *name = field != NULL ? TextDatumGetCString(field->constvalue) : "";

	while (--count >= 0 && pg_strcasecmp(name, names[count]) != 0)
		;
	return count;
}

bool
check_epoch(const CallSite *site, KernelChoice *choice)
{
	static const char *const names[] = {"epoch"};

	return named_by_first_argument(site, names, lengthof(names)) == 0;
}

bool
check_timestamp_field(const CallSite *site, KernelChoice *choice)
{
	static const char *const names[] = {
		[FIELD_YEAR] = "year",
		[FIELD_QUARTER] = "quarter",
		[FIELD_MONTH] = "month",
		[FIELD_DAY] = "day",
		[FIELD_DAY_OF_YEAR] = "doy",
		[FIELD_DAY_OF_WEEK] = "dow",
		[FIELD_ISO_DAY_OF_WEEK] = "isodow",
		[FIELD_HOUR] = "hour",
		[FIELD_MINUTE] = "minute",
	};

	if (check_epoch(site, choice))
	{
		choice->kernel = take_epoch;
		choice->variant =
			get_func_rettype(site->function) == FLOAT8OID ? EPOCH_AS_FLOAT : 0;
		return true;
	}
	choice->variant = named_by_first_argument(site, names, lengthof(names));
	return choice->variant >= 0;
}

bool
check_time_unit(const CallSite *site, KernelChoice *choice)
{
	static const char *const names[] = {
		[UNIT_YEAR] = "year",	  [UNIT_QUARTER] = "quarter", [UNIT_MONTH] = "month",
		[UNIT_WEEK] = "week",	  [UNIT_DAY] = "day",		  [UNIT_HOUR] = "hour",
		[UNIT_MINUTE] = "minute", [UNIT_SECOND] = "second",
	};

	choice->variant = named_by_first_argument(site, names, lengthof(names));
	return choice->variant >= 0;
}

bool
check_date_field(const CallSite *site, KernelChoice *choice)
{
	if (!check_timestamp_field(site, choice))
		return false;
	if (choice->kernel == take_epoch)
		choice->variant = EPOCH_OF_DATE;
	return choice->kernel == take_epoch || choice->variant < FIELD_HOUR;
}

/* In the other encodings, a byte inside a character can look like the start of one. */
static bool
encoding_is_simple(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1;
}

bool
check_encoding(const CallSite *site, KernelChoice *choice)
{
	choice->variant = GetDatabaseEncoding() == PG_UTF8 ? ENCODING_UTF8 : ENCODING_BYTES;
	return encoding_is_simple();
}

bool
check_substring(const CallSite *site, KernelChoice *choice)
{
	Const *length = constant_argument(site, 2);

	choice->can_raise = length == NULL || integer_value(length) < 0;
	return check_encoding(site, choice);
}

/* We ask PostgreSQL.  In Turkish, for one, the capital of "i" is not "I". */
bool
check_ascii_case(const CallSite *site, KernelChoice *choice)
{
	static const char lower[] = "abcdefghijklmnopqrstuvwxyz";
	static const char upper[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	static Oid last_plain;

	if (!OidIsValid(site->collation))
		return false;
	if (site->collation != last_plain &&
		strcmp(str_tolower(upper, strlen(upper), site->collation), lower) == 0 &&
		strcmp(str_toupper(lower, strlen(lower), site->collation), upper) == 0)
		last_plain = site->collation;
	return site->collation == last_plain;
}

/* A pattern is invalid only if it ends in an escape that has nothing to escape. */
static bool
pattern_is_valid(const Const *pattern)
{
	for (const char *at = TextDatumGetCString(pattern->constvalue); *at != '\0'; at++)
	{
		if (*at == '\\' && *++at == '\0')
			return false;
	}
	return true;
}

bool
check_pattern(const CallSite *site, KernelChoice *choice)
{
	Const *pattern = constant_argument(site, 1);

	choice->can_raise = pattern == NULL || !pattern_is_valid(pattern);
	if (GetDatabaseEncoding() == PG_UTF8)
		choice->variant |= LIKE_IN_UTF8;
	return check_regex(site, choice) &&
		   (!(choice->variant & LIKE_FOLDS_CASE) || check_ascii_case(site, choice));
}

bool
check_regex(const CallSite *site, KernelChoice *choice)
{
	return list_length(site->args) == 2 && expr_is_scalar(lsecond(site->args)) &&
		   encoding_is_simple() && check_bytewise_equality(site, choice);
}

bool
check_search(const CallSite *site, KernelChoice *choice)
{
	return check_encoding(site, choice) && check_bytewise_equality(site, choice);
}

bool
allow_null_results(const CallSite *site, KernelChoice *choice)
{
	choice->returns_nulls = true;
	return true;
}
