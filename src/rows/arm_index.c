/*
 * arm_index.c
 *	  The rows of a join's table, indexed for each arm of an OR of equalities.
 *
 * Each arm has a join table of its own, which holds just that arm's keys and the number
 * of each row.  A probe row is looked up in all of them, and so gets a run for each
 * arm.
 *
 * A pair that meets two arms is in both runs, but must be joined once.  We know where
 * each row lies in each arm's table.  So a pair is a repeat if its row's place in an
 * earlier arm is within the run that its probe row found there; no key is compared
 * again.
 *
 * These arrays are read at random, and soon outgrow the caches.  The misses of several
 * rows overlap only in a loop without a branch that depends on the row, so a row that
 * needs no element reads the first.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "rows/arm_index.h"
#include "vector/memory.h"

static RowType
stored_type(const KeySet *keys)
{
	RowType type = {keys->nkeys + 1, palloc(sizeof(ValueType) * (keys->nkeys + 1))};

	for (int i = 0; i < keys->nkeys; i++)
		type.types[i] = keys->keys[i].types[1];
	type.types[keys->nkeys] = (ValueType){FORM_WORD, sizeof(RowId)};
	return type;
}

ArmIndex *
arm_index_create(KeySet *const *keys, int narms, uint32 nrows)
{
	ArmIndex *index = palloc0(offsetof(ArmIndex, arms) + sizeof(Arm) * narms);

	Assert((uint64) narms * nrows < NO_ROW);
	index->narms = narms;
	index->nrows = nrows;
	index->order =
		array_resize(CurrentMemoryContext, NULL, sizeof(RowId) * narms * nrows);
	for (int i = 0; i < narms; i++)
		index->arms[i] = (Arm){
			.keys = keys[i],
			.store = store_create(stored_type(keys[i]), nrows),
			.places = array_resize(CurrentMemoryContext, NULL, sizeof(RowId) * nrows),
			.found = palloc(sizeof(Run) * keys[i]->pool->batch_size)};
	return index;
}

void
arm_index_store(ArmIndex *index, int number, Vector *columns, int count)
{
	Arm *arm = &index->arms[number];
	VectorBuffer *buffer = buffer_borrow(arm->keys->pool);

	for (int i = 0; i < count; i++)
		buffer->cells[i] = arm->store->nrows + i;
	columns[arm->keys->nkeys] = (Vector){buffer->cells};
	store_append(arm->store, columns, first_rows(count));
	buffer_return(arm->keys->pool, buffer);
}

void
arm_index_finish(ArmIndex *index)
{
	for (int number = 0; number < index->narms; number++)
	{
		Arm *arm = &index->arms[number];
		RowId first = number * index->nrows;
		const RowId *rows;

		Assert(arm->store->nrows == index->nrows);
		arm->table = table_create(arm->store, arm->keys, 1, NULL);
		table_index(arm->table, false, 0);
		rows = (const RowId *) arm->store->columns[arm->keys->nkeys].cells;
		for (RowId i = 0; i < index->nrows; i++)
		{
			CHECK_FOR_INTERRUPTS();
			index->order[first + i] = rows[i];
			arm->places[rows[i]] = first + i;
		}
	}
}

void
arm_index_find(ArmIndex *index, int number, const Vector *keys, Rows probe)
{
	Arm *arm = &index->arms[number];
	const RowId *starts = arm->table->starts;
	VectorBuffer *buffer = buffer_borrow(arm->keys->pool);

	table_look_up(arm->table, keys, probe.count, buffer->ids);
	for (int i = 0; i < probe.count; i++)
	{
		bool is_found = buffer->ids[i] != NO_ROW;
		RowId key = buffer->ids[i] * is_found;
		RowId first = starts ? starts[key] : key;
		RowId end = starts ? starts[key + is_found] : key + is_found;

		arm->found[row_at(probe, i)] =
			(Run){row_at(probe, i), number * index->nrows + first, end - first};
	}
	buffer_return(arm->keys->pool, buffer);
}

int
arm_index_runs(const ArmIndex *index, Rows probe, Run *runs)
{
	int nruns = 0;

	for (int i = 0; i < probe.count; i++)
	{
		for (int number = 0; number < index->narms; number++)
		{
			runs[nruns] = index->arms[number].found[row_at(probe, i)];
			__builtin_prefetch(&index->order[runs[nruns].first]);
			nruns += runs[nruns].length > 0;
		}
	}
	return nruns;
}

void
arm_index_flag_repeats(const ArmIndex *index, const RowId *probe,
					   const RowId *positions, int count, bool *flags)
{
	for (int number = 0; number < index->narms - 1; number++)
	{
		const Arm *arm = &index->arms[number];
		RowId later = (number + 1) * index->nrows;

		for (int i = 0; i < count; i++)
		{
			Run run = arm->found[probe[i]];
			bool may_repeat =
				(positions[i] >= later) & (positions[i] != NO_ROW) & (run.length > 0);
			RowId row = index->order[(Size) positions[i] * may_repeat];

			flags[i] |= may_repeat & (arm->places[row] - run.first < run.length);
		}
	}
}
