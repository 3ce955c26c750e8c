/*
 * sql_function.h
 *	  Declaring a function that SQL calls.
 */
#ifndef ADMIN_SQL_FUNCTION_H
#define ADMIN_SQL_FUNCTION_H

#include "fmgr.h"

/* PostgreSQL 15 would leave the function hidden, like every other symbol. */
#define SQL_FUNCTION(name)                                                             \
	PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                          \
	PG_FUNCTION_INFO_V1(name)

#endif
