/*
 * compat.h
 *	  The differences between PostgreSQL 15, 16, 17 and 18.
 */
#ifndef PG_COMPAT_H
#define PG_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "join_accel supports PostgreSQL 15 to 18"
#endif

#include "utils/guc_tables.h"

/* The record of a built-in setting. */
static inline struct config_generic *
find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
#endif
}

#include "commands/explain.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                        \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define function_aclcheck(function, role, mode) pg_proc_aclcheck(function, role, mode)
#endif

#if PG_VERSION_NUM >= 180000
#define collation_orders_bytes(collation)                                              \
	(pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define collation_orders_bytes(collation) lc_collate_is_c(collation)
#endif

#endif
