/*
 * join_accel.c
 *	  Loading the library turns it on: settings and hooks.
 */
#include "postgres.h"

#include "fmgr.h"

#include "admin/cache.h"
#include "admin/explain_option.h"
#include "exec/custom_scan.h"
#include "plan/hooks.h"
#include "settings.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	define_settings();
	register_nodes();
	install_planner_hooks();
	install_executor_hook();
	install_cache_hook();
	install_explain_option();
}
