/*
 * permission.h
 *	  The checks that PostgreSQL makes on functions which we replace by kernels.
 */
#ifndef EXPR_PERMISSION_H
#define EXPR_PERMISSION_H

/* Raise, as ExecInitFunc and ExecInitAgg do, unless the user may call it. */
extern void check_function_permission(Oid function);
extern void check_aggregate_permission(Oid aggregate);

#endif
