/*
 * table.c
 *	  Which tables may be cached, and what tells one's files from any other's.
 *
 * The cache takes a page's LSN as proof that its rows are unchanged (chunk.c).  So it
 * is only for tables whose every change is logged, and for snapshots that judge a row
 * by its transactions alone.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/tupdesc_details.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "utils/datum.h"
#include "utils/syscache.h"

#include "compat.h"
#include "settings.h"
#include "storage/cache/format.h"
#include "storage/cache/table.h"

bool
cache_is_on(void)
{
	return accel_settings.cache_size > 0 && cache_attach();
}

static TransactionId
catalog_xmin_of(Relation relation)
{
	HeapTuple row =
		SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(relation)));
	TransactionId xmin;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(relation));
	xmin = HeapTupleHeaderGetRawXmin(row->t_data);
	ReleaseSysCache(row);
	return xmin;
}

const char *
refuse_caching_table(Relation relation)
{
	if (relation->rd_tableam != GetHeapamTableAmRoutine() ||
		relation->rd_rel->relkind == RELKIND_SEQUENCE)
		return "It is not a heap table.";
	if (!RelationIsPermanent(relation))
		return "Changes to an unlogged or temporary table leave no trace in its pages' LSNs.";
	if (IsSystemRelation(relation))
		return "The rows of a system catalog may change in place.";
	return NULL;
}

const char *
refuse_caching(Relation relation, Snapshot snapshot)
{
	const char *refusal = refuse_caching_table(relation);

	if (refusal != NULL)
		return refusal;
	if (snapshot->snapshot_type != SNAPSHOT_MVCC || snapshots_can_expire())
		return "With old_snapshot_threshold set, or in logical decoding, pages must be read.";

	/* A writer looks for read locks before it clears the page's bit in the map. */
	if (IsolationIsSerializable())
		return "A serializable transaction must read pages to find its conflicts.";

	/*
	 * A file that is new in this transaction may change unlogged.  Its row in pg_class
	 * is then new too, which unlike the file a parallel worker can tell.
	 */
	if (TransactionIdIsCurrentTransactionId(catalog_xmin_of(relation)))
		return "This transaction has created, truncated or altered it.";
	return NULL;
}

/* A snapshot's xmin is less than half of the ID space behind the next ID. */
static FullTransactionId
full_xmin_of(Snapshot snapshot)
{
	FullTransactionId next = ReadNextFullTransactionId();
	int32 age = (int32) (XidFromFullTransactionId(next) - snapshot->xmin);

	return FullTransactionIdFromU64(U64FromFullTransactionId(next) - age);
}

CachedTable
describe_cached_table(Relation relation, Snapshot snapshot)
{
	const uint32 storage[] = {CACHE_FORMAT_VERSION, relation_tablespace(relation),
							  MyDatabaseId, RelationGetRelid(relation),
							  relation_file_number(relation)};

	return (CachedTable){relation,
						 table_directory(MyDatabaseId, RelationGetRelid(relation)),
						 checksum_of(storage, sizeof(storage), cache_epoch()),
						 catalog_xmin_of(relation), full_xmin_of(snapshot)};
}

Text
missing_value(Relation relation, int column)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	Form_pg_attribute attribute = TupleDescAttr(descriptor, column);
	const Datum *value;

	if (!attribute->atthasmissing || !descriptor->constr->missing[column].am_present)
		return (Text){"", 0};
	value = &descriptor->constr->missing[column].am_value;
	if (attribute->attbyval)
		return (Text){(const char *) value, sizeof(Datum)};
	return (Text){DatumGetPointer(*value),
				  (uint32) datumGetSize(*value, false, attribute->attlen)};
}

/* A column may get another type or missing value, and no page another LSN. */
uint64
column_seed(const CachedTable *table, uint64 manifest_id, int column)
{
	Oid type = TupleDescAttr(RelationGetDescr(table->relation), column)->atttypid;
	Text missing = missing_value(table->relation, column);
	const uint64 identity[] = {manifest_id, column, type,
							   checksum_of(missing.bytes, missing.length, 0)};

	return checksum_of(identity, sizeof(identity), table->seed);
}
