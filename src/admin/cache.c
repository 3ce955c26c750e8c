/*
 * cache.c
 *	  The SQL functions of the column cache, and its answer to DROP and TRUNCATE.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/tuplestore.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "admin/cache.h"
#include "admin/sql_function.h"
#include "settings.h"
#include "storage/cache/column.h"
#include "storage/cache/eviction.h"
#include "storage/cache/fill.h"
#include "storage/cache/usage.h"
#include "vector/memory.h"

/* Wider values are hardly smaller in the cache, and take their time elsewhere. */
#define MAX_WORTHWHILE_WIDTH 256

SQL_FUNCTION(join_accel_cache_fill);
SQL_FUNCTION(join_accel_cache_drop);
SQL_FUNCTION(join_accel_cache_columns);

static object_access_hook_type next_object_access_hook;

static void
check_owner(Oid table)
{
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(table)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", table),
				errhint("Name a table of this database."));
	if (!owns_relation(table, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of table %s", get_rel_name(table)),
				errhint("Ask its owner or a superuser."));
}

/* The table and all below it, locked.  As for a query, rights on the parent suffice. */
static List *
owned_tables(Oid table)
{
	/* Only its owner may queue for the lock, and it may be dropped during the wait. */
	check_owner(table);
	LockRelationOid(table, AccessShareLock);
	check_owner(table);
	return find_all_inheritors(table, AccessShareLock, NULL);
}

static Bitmapset *
worthwhile_columns(Relation table)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		if (!TupleDescAttr(RelationGetDescr(table), i)->attisdropped &&
			get_attavgwidth(RelationGetRelid(table), (AttrNumber) (i + 1)) <=
				MAX_WORTHWHILE_WIDTH)
			columns = bms_add_member(columns, i);
	}
	return columns;
}

static Bitmapset *
named_columns(Relation table, ArrayType *array)
{
	Bitmapset *columns = NULL;
	Datum *names;
	bool *nulls;
	int count;

	deconstruct_array(array, NAMEOID, NAMEDATALEN, false, TYPALIGN_CHAR, &names, &nulls,
					  &count);
	for (int i = 0; i < count; i++)
	{
		const char *name = nulls[i] ? "" : NameStr(*DatumGetName(names[i]));
		AttrNumber number = get_attnum(RelationGetRelid(table), name);

		if (number <= 0)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name,
					   RelationGetRelationName(table)),
				errhint(
					"Name user columns, or pass NULL for all that are worth caching."));
		columns = bms_add_member(columns, number - 1);
	}
	return columns;
}

/* A partition that can never be cached does not keep the others from it. */
static FillOutcome
fill_one_table(Relation table, ArrayType *names, bool is_named, int64 *npages)
{
	Bitmapset *columns =
		names ? named_columns(table, names) : worthwhile_columns(table);
	Snapshot snapshot = GetActiveSnapshot();
	const char *refusal = refuse_caching(table, snapshot);
	bool is_of_kind = refuse_caching_table(table) == NULL;
	CachedTable cached;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		return FILL_DONE;
	if (refusal != NULL)
	{
		ereport(
			is_named || is_of_kind ? ERROR : NOTICE,
			errcode(is_of_kind ? ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE
							   : ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot cache relation \"%s\"", RelationGetRelationName(table)),
			errdetail_internal("%s", refusal),
			is_of_kind
				? errhint("Fill it in a transaction of its own, in READ COMMITTED.")
				: errhint(
					  "Only logged heap tables and materialized views are cached."));
		return FILL_DONE;
	}
	cached = describe_cached_table(table, snapshot);
	return fill_table(&cached, snapshot, columns, npages);
}

Datum
join_accel_cache_fill(PG_FUNCTION_ARGS)
{
	ArrayType *names = PG_ARGISNULL(1) ? NULL : PG_GETARG_ARRAYTYPE_P(1);
	MemoryContext memory = create_context("join_accel cache fill");
	FillOutcome outcome = FILL_DONE;
	int64 npages = 0;
	List *tables;
	ListCell *cell;

	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the table to cache must not be null"),
				errhint("Name a table."));
	tables = owned_tables(PG_GETARG_OID(0));
	if (!cache_is_on())
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the column cache is off"),
			accel_settings.cache_size == 0
				? errhint("Set join_accel.cache_size with ALTER SYSTEM, and reload.")
				: errhint("The server has no shared memory to spare; restart it."));

	foreach(cell, tables)
	{
		MemoryContext previous = MemoryContextSwitchTo(memory);
		Relation table = relation_open(lfirst_oid(cell), NoLock);

		if (outcome == FILL_DONE)
			outcome =
				fill_one_table(table, names, foreach_current_index(cell) == 0, &npages);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(memory);
		relation_close(table, NoLock);
	}
	if (outcome != FILL_DONE)
		ereport(
			WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("the column cache has no room for all of \"%s\"",
				   get_rel_name(PG_GETARG_OID(0))),
			errdetail("The pages that were cached stay."),
			errhint(
				"Raise join_accel.cache_size, name fewer columns, or free disk space."));
	PG_RETURN_INT64(npages);
}

Datum
join_accel_cache_drop(PG_FUNCTION_ARGS)
{
	List *tables =
		PG_ARGISNULL(0) ? list_make1_oid(InvalidOid) : owned_tables(PG_GETARG_OID(0));
	ListCell *cell;

	if (PG_ARGISNULL(0) && !owns_database(MyDatabaseId, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of database %s", get_database_name(MyDatabaseId)),
				errhint("Name a table that you own."));
	foreach(cell, cache_attach() ? tables : NIL)
		remove_table_files(MyDatabaseId, lfirst_oid(cell));
	PG_RETURN_VOID();
}

/* A column's size tells of its values, so the rule is that of pg_stats. */
static Bitmapset *
readable_columns(Oid table)
{
	Bitmapset *columns = NULL;
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	int ncolumns = row ? ((Form_pg_class) GETSTRUCT(row))->relnatts : 0;
	bool is_missing = false;
	bool reads_all;

	if (row == NULL)
		return NULL;
	ReleaseSysCache(row);
	if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		return NULL;
	reads_all = pg_class_aclcheck_ext(table, GetUserId(), ACL_SELECT, &is_missing) ==
				ACLCHECK_OK;
	for (int i = 0; i < ncolumns; i++)
	{
		if (reads_all ||
			pg_attribute_aclcheck_ext(table, (AttrNumber) (i + 1), GetUserId(),
									  ACL_SELECT, &is_missing) == ACLCHECK_OK)
			columns = bms_add_member(columns, i);
	}
	return columns;
}

static void
list_columns(Relation relation, const Bitmapset *readable, ReturnSetInfo *result)
{
	CachedTable table = describe_cached_table(relation, GetActiveSnapshot());
	Usage *usage = find_usage(&table);
	BlockNumber nblocks = usage ? RelationGetNumberOfBlocks(relation) : 0;
	int ncolumns = RelationGetNumberOfAttributes(relation);
	int64 *bytes = palloc0(sizeof(int64) * ncolumns);
	int64 *npages = palloc0(sizeof(int64) * ncolumns);
	CachedColumn **columns = palloc0(sizeof(CachedColumn *) * ncolumns);
	Chunk *chunk = chunk_create(&table);

	for (int i = 0; i < ncolumns; i++)
	{
		if (bms_is_member(i, readable) &&
			!TupleDescAttr(RelationGetDescr(relation), i)->attisdropped)
			columns[i] = column_create(chunk, i);
	}
	for (uint64 first = 0; first < nblocks; first += CHUNK_PAGES)
	{
		CHECK_FOR_INTERRUPTS();
		chunk_place(chunk, first / CHUNK_PAGES, nblocks);
		chunk_open(chunk);
		for (int i = 0; i < ncolumns; i++)
		{
			if (columns[i] != NULL)
				column_add_figures(columns[i], &bytes[i], &npages[i]);
		}
		chunk_close(chunk);
	}
	for (int i = 0; usage != NULL && i < ncolumns; i++)
	{
		Datum values[] = {
			ObjectIdGetDatum(RelationGetRelid(relation)),
			NameGetDatum(&TupleDescAttr(RelationGetDescr(relation), i)->attname),
			Int64GetDatum(bytes[i]), Int64GetDatum(npages[i]),
			Int64GetDatum(usage->columns[i].uses)};
		bool nulls[lengthof(values)] = {false};

		if (bytes[i] > 0)
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

Datum
join_accel_cache_columns(PG_FUNCTION_ARGS)
{
	MemoryContext memory = create_context("join_accel cache view");
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (!cache_attach())
		return (Datum) 0;
	tend_cache();
	remove_orphans();
	foreach(cell, cached_tables_of(MyDatabaseId))
	{
		MemoryContext previous = MemoryContextSwitchTo(memory);
		Bitmapset *readable = readable_columns(lfirst_oid(cell));
		Relation table =
			readable ? try_relation_open(lfirst_oid(cell), AccessShareLock) : NULL;

		if (table != NULL && refuse_caching_table(table) == NULL)
			list_columns(table, readable, (ReturnSetInfo *) fcinfo->resultinfo);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(memory);
		if (table != NULL)
			relation_close(table, AccessShareLock);
	}
	return (Datum) 0;
}

/*
 * Files may be discarded at any time, so we need not wait for the commit.  Those of a
 * table that is dropped where this library is not loaded go with the next sweep.
 */
static void
remove_files_of_object(ObjectAccessType access, Oid catalog, Oid object, int column,
					   void *extra)
{
	if (next_object_access_hook)
		next_object_access_hook(access, catalog, object, column, extra);
	if ((access != OAT_DROP && access != OAT_TRUNCATE) ||
		(catalog != RelationRelationId && catalog != DatabaseRelationId) ||
		!cache_attach() || cache_charges().nfiles == 0)
		return;

	/* TRUNCATE tells us before it checks the user's rights. */
	if (access == OAT_TRUNCATE &&
		pg_class_aclcheck(object, GetUserId(), ACL_TRUNCATE) != ACLCHECK_OK)
		return;
	if (catalog == DatabaseRelationId)
		remove_table_files(object, InvalidOid);
	else if (column == 0)
		remove_table_files(MyDatabaseId, object);
	else
	{
		CachePath directory = table_directory(MyDatabaseId, object);

		remove_column_files(&directory, column - 1);
	}
}

void
install_cache_hook(void)
{
	next_object_access_hook = object_access_hook;
	object_access_hook = remove_files_of_object;
}
