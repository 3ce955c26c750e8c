/*
 * join_accel.c
 *	  Loading the library turns it on: settings and hooks.
 */
#include "postgres.h"

#include "fmgr.h"

#include "exec/node.h"
#include "exec/query.h"
#include "pg/settings.h"
#include "plan/hooks.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	define_settings();
	register_nodes();
	install_planner_hooks();
	install_executor_hook();
}
