/*
 * join_accel.c
 *	  Loading the library turns it on: settings and hooks.
 */
#include "postgres.h"

#include "fmgr.h"

#include "pg/settings.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	define_settings();
}
