/*
 * repeats.c
 *	  Sparing an UPDATE or DELETE the rows that it has changed already.
 *
 * A join may bring one row of the target many times.  PostgreSQL changes it the first
 * time and ignores the others, but only after it has formed the new row and tried to
 * store it.  That takes far longer than the join.
 *
 * So we remember the rows that were passed on, in a small cache.  When one comes again
 * we look at it in the table, once.  The first attempt may have come to nothing,
 * through a trigger or a concurrent update, and then the next must go ahead.  Only a
 * row that this very command has changed is withheld from then on.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "executor/executor.h"
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "exec/core/repeats.h"
#include "kernel/hash.h"

#define MIN_CACHED_ROWS 256
#define MAX_CACHED_ROWS 32768

typedef struct CachedRow
{
	Oid table;
	ItemPointerData tid;
	bool is_changed;
} CachedRow;

struct RepeatFilter
{
	ModifyTableState *change;
	int tid_column;
	uint32 mask;
	CachedRow rows[FLEXIBLE_ARRAY_MEMBER];
};

RepeatFilter *
repeat_filter_create(ModifyTableState *change)
{
	Plan *input = outerPlan(change->ps.plan);
	AttrNumber tid = ExecFindJunkAttributeInTlist(input->targetlist, "ctid");
	uint32 nrows = pg_nextpower2_32(
		(uint32) Max(MIN_CACHED_ROWS, Min(input->plan_rows, MAX_CACHED_ROWS)));
	RepeatFilter *filter;

	if ((change->operation != CMD_UPDATE && change->operation != CMD_DELETE) ||
		tid == InvalidAttrNumber)
		return NULL;
	filter = palloc0(offsetof(RepeatFilter, rows) + sizeof(CachedRow) * nrows);
	filter->change = change;
	filter->tid_column = tid - 1;
	filter->mask = nrows - 1;
	return filter;
}

/* An UPDATE checks even the new rows that it goes on to ignore. */
static bool
checks_more_than_nulls(const ResultRelInfo *target)
{
	TupleDesc columns = RelationGetDescr(target->ri_RelationDesc);

	for (int i = 0; i < columns->natts; i++)
	{
		if (TupleDescAttr(columns, i)->attgenerated)
			return true;
	}
	return target->ri_WithCheckOptions != NIL ||
		   target->ri_RelationDesc->rd_rel->relispartition ||
		   (columns->constr != NULL && columns->constr->num_check > 0);
}

static bool
is_changed_by_command(ModifyTableState *change, const CachedRow *row)
{
	ResultRelInfo *target =
		OidIsValid(row->table)
			? ExecLookupResultRelByOid(change, row->table, false, false)
			: change->resultRelInfo;
	CommandId command = change->ps.state->es_output_cid;
	HeapTupleData tuple = {.t_self = row->tid};
	Buffer buffer;
	bool is_changed;

	if (target->ri_RelationDesc->rd_tableam != GetHeapamTableAmRoutine() ||
		(change->operation == CMD_UPDATE && checks_more_than_nulls(target)) ||
		!heap_fetch(target->ri_RelationDesc, SnapshotAny, &tuple, &buffer, false))
		return false;
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	is_changed = HeapTupleSatisfiesUpdate(&tuple, command, buffer) == TM_SelfModified &&
				 HeapTupleHeaderGetCmax(tuple.t_data) == command;
	UnlockReleaseBuffer(buffer);
	return is_changed;
}

/* The values of SET come first. */
static bool
sets_null(const RepeatFilter *filter, const TupleTableSlot *row)
{
	return memchr(row->tts_isnull, true, filter->tid_column) != NULL;
}

bool
repeat_would_be_ignored(RepeatFilter *filter, TupleTableSlot *row)
{
	int table_column = filter->change->mt_resultOidAttno - 1;
	Oid table = table_column >= 0 ? DatumGetObjectId(row->tts_values[table_column])
								  : InvalidOid;
	ItemPointer tid =
		(ItemPointer) DatumGetPointer(row->tts_values[filter->tid_column]);
	CachedRow *cached;

	Assert(row->tts_nvalid == row->tts_tupleDescriptor->natts);
	if (row->tts_isnull[filter->tid_column])
		return false;
	cached =
		&filter->rows[hash_word(((uint64) ItemPointerGetBlockNumberNoCheck(tid) << 16 |
								 tid->ip_posid) +
								((uint64) table << 32)) &
					  filter->mask];
	if (cached->table != table ||
		memcmp(&cached->tid, tid, sizeof(ItemPointerData)) != 0)
	{
		*cached = (CachedRow){table, *tid};
		return false;
	}
	if (!cached->is_changed)
		cached->is_changed = is_changed_by_command(filter->change, cached);
	return cached->is_changed && !sets_null(filter, row);
}
