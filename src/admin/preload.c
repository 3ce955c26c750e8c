/*
 * preload.c
 *	  Reads and writes session_preload_libraries at each of its levels.
 *
 * A session takes the first list that is set, whole: that of its role in its
 * database, of its role, of its database, of all roles, of the server.  This
 * session's own value says little about the next one's, since it is as old as
 * the session and does not show the levels that it hides.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "admin/preload.h"
#include "compat.h"

/* One row of pg_db_role_setting that sets the list.  InvalidOid means "all". */
typedef struct StoredList
{
	Oid database;
	Oid role;
	List *libraries;
} StoredList;

static bool
is_join_accel(const char *library)
{
	const char *separator = last_dir_separator(library);
	const char *file = separator ? separator + 1 : library;

	return strcmp(file, "join_accel") == 0 || strcmp(file, "join_accel" DLSUFFIX) == 0;
}

List *
without_join_accel(List *libraries)
{
	List *others = NIL;
	ListCell *cell;

	foreach(cell, libraries)
	{
		if (!is_join_accel(lfirst(cell)))
			others = lappend(others, lfirst(cell));
	}
	return others;
}

bool
names_join_accel(List *libraries)
{
	return list_length(without_join_accel(libraries)) < list_length(libraries);
}

bool
same_libraries(List *a, List *b)
{
	ListCell *in_a;
	ListCell *in_b;

	forboth(in_a, a, in_b, b)
	{
		if (strcmp(lfirst(in_a), lfirst(in_b)) != 0)
			return false;
	}
	return list_length(a) == list_length(b);
}

/* As at login, a malformed list loads nothing. */
static List *
parse_libraries(const char *value)
{
	List *libraries;

	if (value == NULL || !SplitDirectoriesString(pstrdup(value), ',', &libraries))
		return NIL;
	return libraries;
}

/* The list's value in an array of "name=value", or NULL. */
static char *
value_in_settings(ArrayType *settings)
{
	ArrayIterator iterator = array_create_iterator(settings, 0, NULL);
	Datum entry;
	bool is_null;

	while (array_iterate(iterator, &entry, &is_null))
	{
		char *name;
		char *value;

		if (is_null)
			continue;
		ParseLongOption(TextDatumGetCString(entry), &name, &value);
		if (pg_strcasecmp(name, PRELOAD_SETTING) == 0 && value != NULL)
			return pstrdup(value);
	}
	return NULL;
}

static List *
all_stored_lists(void)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List *lists = NIL;
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_db_role_setting row = (Form_pg_db_role_setting) GETSTRUCT(tuple);
		bool is_null;
		Datum settings = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
									  RelationGetDescr(catalog), &is_null);
		char *value = is_null ? NULL : value_in_settings(DatumGetArrayTypeP(settings));

		if (value != NULL)
		{
			StoredList *list = palloc(sizeof(StoredList));

			*list =
				(StoredList){row->setdatabase, row->setrole, parse_libraries(value)};
			lists = lappend(lists, list);
		}
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return lists;
}

/* Whether ALTER ROLE or ALTER DATABASE set a list at just this level. */
bool
stored_libraries(Oid database, Oid role, List **libraries)
{
	List *lists = all_stored_lists();
	ListCell *cell;

	foreach(cell, lists)
	{
		StoredList *list = lfirst(cell);

		if (list->database == database && list->role == role)
		{
			*libraries = list->libraries;
			return true;
		}
	}
	return false;
}

/* The OIDs of the roles whose list hides this database's. */
List *
roles_with_own_libraries(void)
{
	List *lists = all_stored_lists();
	List *roles = NIL;
	ListCell *cell;

	foreach(cell, lists)
	{
		StoredList *list = lfirst(cell);

		if (OidIsValid(list->role) &&
			(list->database == MyDatabaseId || !OidIsValid(list->database)))
			roles = list_append_unique_oid(roles, list->role);
	}
	return roles;
}

static List *
server_libraries(void)
{
	struct config_generic *setting = find_setting(PRELOAD_SETTING);
	ConfigVariable *head = NULL;
	ConfigVariable *tail = NULL;
	const char *value = NULL;

	if (setting->reset_source <= PGC_S_ARGV)
		return parse_libraries(reset_string(setting));

	/* Another level hid it at login, which leaves the files to go by. */
	ParseConfigFile(ConfigFileName, true, NULL, 0, 0, DEBUG1, &head, &tail);
	ParseConfigFile(PG_AUTOCONF_FILENAME, false, NULL, 0, 0, DEBUG1, &head, &tail);
	for (ConfigVariable *item = head; item != NULL; item = item->next)
	{
		if (item->name != NULL && pg_strcasecmp(item->name, PRELOAD_SETTING) == 0)
			value = item->value;
	}
	return parse_libraries(value);
}

/* What this database loads when it has no list of its own. */
List *
inherited_libraries(void)
{
	List *libraries;

	if (stored_libraries(InvalidOid, InvalidOid, &libraries))
		return libraries;
	return server_libraries();
}

/* Whether this role's next session here loads join_accel. */
bool
preloaded_for(Oid role)
{
	List *libraries;

	if (names_join_accel(parse_libraries(shared_preload_libraries_string)))
		return true;
	if (stored_libraries(MyDatabaseId, role, &libraries) ||
		stored_libraries(InvalidOid, role, &libraries) ||
		stored_libraries(MyDatabaseId, InvalidOid, &libraries))
		return names_join_accel(libraries);
	return names_join_accel(inherited_libraries());
}

/*
 * ALTER DATABASE SET, with its checks of privileges.  No libraries is a RESET,
 * since SQL has no way to write an empty list, and so neither has pg_dump.
 */
void
store_database_libraries(List *libraries)
{
	AlterDatabaseSetStmt *statement = makeNode(AlterDatabaseSetStmt);
	VariableSetStmt *set = makeNode(VariableSetStmt);
	ListCell *cell;

	set->kind = libraries == NIL ? VAR_RESET : VAR_SET_VALUE;
	set->name = PRELOAD_SETTING;
	foreach(cell, libraries)
	{
		A_Const *argument = makeNode(A_Const);

		argument->val.sval = *makeString(lfirst(cell));
		argument->location = -1;
		set->args = lappend(set->args, argument);
	}
	statement->dbname = get_database_name(MyDatabaseId);
	statement->setstmt = set;
	AlterDatabaseSet(statement);
	CommandCounterIncrement();
}
