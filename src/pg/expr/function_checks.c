/*
 * function_checks.c
 *	  What a call's collation and constant arguments mean for its kernel.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "pg/expr/function_checks.h"
#include "pg/value.h"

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
