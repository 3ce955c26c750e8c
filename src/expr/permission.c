/*
 * permission.c
 *	  The checks that PostgreSQL makes on functions which we replace by kernels.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/permission.h"

static void
check_execute(Oid function, ObjectType kind)
{
	AclResult result = function_aclcheck(function, GetUserId(), ACL_EXECUTE);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, kind, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

void
check_function_permission(Oid function)
{
	check_execute(function, OBJECT_FUNCTION);
}

void
check_aggregate_permission(Oid aggregate)
{
	check_execute(aggregate, OBJECT_AGGREGATE);
}
