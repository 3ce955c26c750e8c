/*
 * index_pages.c
 *	  The pages of a table on which a B-tree finds some keys.
 *
 * An index entry points to the root of a HOT chain, which never leaves its page,
 * so the entries alone tell the pages and the table need not be visited.
 *
 * Whether the search pays shows only as it goes.  After each key it may have used
 * only that key's and the earlier keys' share of the limits, plus a head start, so
 * a hopeless search ends early.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/index.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "storage/index_pages.h"

/* The time of a descent and of an entry, in pages that a scan reads meanwhile. */
#define KEY_COST 2.0
#define ENTRY_COST (1.0 / 32)

/* The share of the limits that the first keys may take beyond their own. */
#define HEAD_START 0.2

typedef struct Search
{
	IndexScanDesc scan;
	ScanKeyData key;
	SearchLimits limits;
	double cost;
	int npages;
	Bitmapset *pages;
} Search;

/* The query can do without the index, so pass over one that is locked or gone. */
static Relation
open_if_available(Oid index)
{
	if (ReindexIsProcessingIndex(index) ||
		!ConditionalLockRelationOid(index, AccessShareLock))
		return NULL;
	return try_relation_open(index, NoLock);
}

/*
 * CREATE INDEX CONCURRENTLY does not wait for snapshots on a standby, so a new
 * index may lack rows that such a snapshot sees.
 */
static bool
covers_snapshot(Relation index, Snapshot snapshot)
{
	return !snapshot->takenDuringRecovery ||
		   TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
								 snapshot->xmin);
}

/* False if the index cannot search the attribute with this equality. */
static bool
make_scan_key(Relation index, AttrNumber attribute, SoughtKeys keys, ScanKey key)
{
	Oid left;
	Oid right;

	op_input_types(keys.equality, &left, &right);
	if (index->rd_index->indkey.values[0] != attribute ||
		index->rd_opcintype[0] != left || index->rd_indcollation[0] != keys.collation ||
		get_op_opfamily_strategy(keys.equality, index->rd_opfamily[0]) !=
			BTEqualStrategyNumber)
		return false;
	ScanKeyEntryInitialize(key, 0, 1, BTEqualStrategyNumber, right, keys.collation,
						   get_opcode(keys.equality), 0);
	return true;
}

/* False once the search has taken more than this share of its limits. */
static bool
add_pages_of(Search *search, Datum value, double share)
{
	ItemPointer entry;

	search->key.sk_argument = value;
	index_rescan(search->scan, &search->key, 1, NULL, 0);
	search->cost += KEY_COST;
	while ((entry = index_getnext_tid(search->scan, ForwardScanDirection)) != NULL)
	{
		BlockNumber block = ItemPointerGetBlockNumber(entry);

		search->cost += ENTRY_COST;
		if (block > PG_INT32_MAX || search->cost > share * search->limits.cost ||
			search->npages > share * search->limits.npages)
			return false;
		search->npages += !bms_is_member((int) block, search->pages);
		search->pages = bms_add_member(search->pages, (int) block);
	}
	return true;
}

/* A toasted value would be unpacked again for each comparison. */
static bool
add_pages_of_cell(Search *search, ValueType type, Cell cell, double share)
{
	DatumSpace space;
	Datum stored = datum_from_cell(type, cell, &space);
	Datum plain =
		type.length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(stored)) : stored;
	bool within_limits = add_pages_of(search, plain, share);

	if (plain != stored)
		pfree(DatumGetPointer(plain));
	return within_limits;
}

static bool
add_pages_of_all(Search *search, SoughtKeys keys, VectorBuffer *buffer)
{
	const RowStore *store = keys.store;
	ValueType type = store->columns[keys.column].type;
	Cell previous = 0;
	bool first = true;

	for (RowId row = 0; row < store->nrows; row++)
	{
		Vector key = store_fetch(store, keys.column, row, first_rows(1), buffer);

		CHECK_FOR_INTERRUPTS();
		if (vector_is_null(key, 0) || (!first && key.cells[0] == previous))
			continue;
		first = false;
		previous = key.cells[0];
		if (!add_pages_of_cell(search, type, previous,
							   Min(1, HEAD_START + (row + 1.0) / store->nrows)))
			return false;
	}
	return true;
}

static Bitmapset *
search_index(Search search, Relation table, Snapshot snapshot, Relation index,
			 SoughtKeys keys, BufferPool *pool)
{
	VectorBuffer *buffer = buffer_borrow(pool);
	bool finished;

	/* A block past the end sizes the set, and keeps it from being NULL. */
	search.pages =
		bms_make_singleton((int) Min(RelationGetNumberOfBlocks(table), PG_INT32_MAX));
	search.scan = begin_index_scan(table, index, snapshot, 1);
	finished = add_pages_of_all(&search, keys, buffer);
	index_endscan(search.scan);
	buffer_return(pool, buffer);
	return finished ? search.pages : NULL;
}

Bitmapset *
pages_with_keys(Relation table, Snapshot snapshot, List *indexes, AttrNumber attribute,
				SoughtKeys keys, SearchLimits limits, BufferPool *pool)
{
	Search search = {.limits = limits};
	Bitmapset *pages = NULL;
	bool suits = false;

	if (KEY_COST * keys.store->nrows > limits.cost)
		return NULL;
	for (int i = 0; !suits && i < list_length(indexes); i++)
	{
		Relation index = open_if_available(list_nth_oid(indexes, i));

		if (index == NULL)
			continue;
		suits = covers_snapshot(index, snapshot) &&
				make_scan_key(index, attribute, keys, &search.key);
		if (suits)
			pages = search_index(search, table, snapshot, index, keys, pool);
		relation_close(index, NoLock);
	}
	return pages;
}
