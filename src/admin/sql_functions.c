/*
 * sql_functions.c
 *	  The SQL functions: turning join_accel on and off for a database, and its status.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "admin/preload.h"
#include "admin/sql_function.h"
#include "kernel/simd.h"

SQL_FUNCTION(join_accel_enable);
SQL_FUNCTION(join_accel_disable);
SQL_FUNCTION(join_accel_status);
SQL_FUNCTION(join_accel_watch_drop);

static object_access_hook_type next_object_access_hook;

/* Check what ALTER DATABASE would, and keep out a second change until commit. */
static void
begin_change(const char *command)
{
	PreventCommandIfReadOnly(command);
	if (pg_parameter_aclcheck(PRELOAD_SETTING, GetUserId(), ACL_SET) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to set parameter \"%s\"", PRELOAD_SETTING),
				errhint("Run %s as a superuser.", command));
	LockSharedObject(DatabaseRelationId, MyDatabaseId, 0, ShareUpdateExclusiveLock);
}

/* Warn of the roles on which the database's list has no effect. */
static void
warn_of_roles(bool preload_wanted)
{
	List *roles = roles_with_own_libraries();
	ListCell *cell;

	foreach(cell, roles)
	{
		const char *role = GetUserNameFromId(lfirst_oid(cell), false);

		if (preloaded_for(lfirst_oid(cell)) == preload_wanted)
			continue;
		ereport(WARNING,
				preload_wanted
					? errmsg("sessions of role \"%s\" will not load join_accel", role)
					: errmsg("sessions of role \"%s\" still load join_accel", role),
				errdetail("The role has its own %s.", PRELOAD_SETTING),
				errhint("Change it with ALTER ROLE."));
	}
}

static bool
database_names_join_accel(void)
{
	List *libraries;

	return stored_libraries(MyDatabaseId, InvalidOid, &libraries) &&
		   names_join_accel(libraries);
}

static void
remove_from_database(void)
{
	List *libraries;

	if (!stored_libraries(MyDatabaseId, InvalidOid, &libraries) ||
		!names_join_accel(libraries))
		return;
	libraries = without_join_accel(libraries);

	/* A mere copy of the server's list goes, so that later changes to it apply. */
	if (same_libraries(libraries, without_join_accel(inherited_libraries())))
		libraries = NIL;
	store_database_libraries(libraries);
}

static void
warn_if_still_preloaded(void)
{
	if (preloaded_for(InvalidOid))
		ereport(WARNING, errmsg("new sessions still load join_accel"),
				errdetail("A setting for the whole server preloads it."),
				errhint("Take it out of shared_preload_libraries and %s before you "
						"uninstall it.",
						PRELOAD_SETTING));
	else
		warn_of_roles(false);
}

Datum
join_accel_enable(PG_FUNCTION_ARGS)
{
	List *libraries;

	begin_change("join_accel_enable()");
	if (!stored_libraries(MyDatabaseId, InvalidOid, &libraries))
		libraries = inherited_libraries();
	if (!names_join_accel(libraries))
		libraries = lappend(libraries, "join_accel");
	store_database_libraries(libraries);
	warn_of_roles(true);
	PG_RETURN_VOID();
}

Datum
join_accel_disable(PG_FUNCTION_ARGS)
{
	begin_change("join_accel_disable()");
	remove_from_database();
	warn_if_still_preloaded();
	PG_RETURN_VOID();
}

Datum
join_accel_status(PG_FUNCTION_ARGS)
{
	Datum values[] = {CStringGetTextDatum(JOIN_ACCEL_VERSION),
					  BoolGetDatum(preloaded_for(GetSessionUserId())),
					  CStringGetTextDatum(simd_name(simd_level))};
	bool nulls[lengthof(values)] = {false};
	TupleDesc columns;

	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE ||
		columns->natts != lengthof(values))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("join_accel_status() does not match the installed library"),
				errhint("Run ALTER EXTENSION join_accel UPDATE."));
	PG_RETURN_DATUM(
		HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}

static void
disable_on_drop(ObjectAccessType access, Oid catalog, Oid object, int part, void *extra)
{
	if (next_object_access_hook)
		next_object_access_hook(access, catalog, object, part, extra);
	if (access != OAT_DROP || catalog != ExtensionRelationId ||
		object != get_extension_oid("join_accel", true))
		return;
	if (database_names_join_accel())
	{
		begin_change("DROP EXTENSION join_accel");
		remove_from_database();
		ereport(NOTICE,
				errmsg("removed join_accel from this database's %s", PRELOAD_SETTING));
	}
	warn_if_still_preloaded();
}

/* Called by the extension's event trigger, before a command that may drop it. */
Datum
join_accel_watch_drop(PG_FUNCTION_ARGS)
{
	static bool watching;

	if (!watching)
	{
		next_object_access_hook = object_access_hook;
		object_access_hook = disable_on_drop;
		watching = true;
	}
	PG_RETURN_VOID();
}
