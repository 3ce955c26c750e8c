/*
 * groups.c
 *	  An aggregate's groups, or an apply's entries, in memory.
 *
 * A group is a number: a row of the store that holds the keys, and a place in
 * each accumulator.  A batch is first turned into group numbers, and then folded
 * in column by column.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "kernel/gather.h"
#include "kernel/runs.h"
#include "kernel/select.h"
#include "kernel/streaks.h"
#include "rows/catalog_call.h"
#include "rows/groups.h"
#include "vector/memory.h"

/* Estimates are trusted up to here; beyond, the table grows as rows prove them. */
#define MAX_FIRST_CAPACITY 16384

/* More groups would push each other out of the memo. */
#define MEMO_MAX_GROUPS 200

/* A shortcut that fails is not tried for so long. */
#define REST_BATCHES 64

/*
 * There is always room for a batch of new groups, which few of them need.  However
 * low the limit, so many batches' worth is allowed, or the room alone would fill it.
 */
#define MIN_BATCHES_OF_GROUPS 3

/* Sparser keys would miss the cache as often as the hash index does. */
#define MAX_PLACES_PER_GROUP 8

/* Their memory may stay with the process after they have given way. */
#define PLACES_IN_LIMIT 16
#define CODES_IN_LIMIT 8

#define INDEX_BYTES_PER_GROUP (2 * sizeof(uint32))

static void
reserve_totals(Groups *groups, uint32 capacity)
{
	ListCell *cell;

	foreach(cell, groups->catalog_calls)
		catalog_call_reserve(lfirst(cell), groups->memory, capacity);
	for (int i = 0; i < groups->naccumulators; i++)
		accumulator_reserve(&groups->accumulators[i], groups->memory, capacity,
							groups->capacity == 0);
	groups->capacity = capacity;
}

static void
start_totals(Groups *groups, uint32 count)
{
	ListCell *cell;

	foreach(cell, groups->catalog_calls)
		catalog_call_start_groups(lfirst(cell), groups->count, count - groups->count);
	for (int i = 0; i < groups->naccumulators; i++)
		accumulator_start_groups(&groups->accumulators[i], groups->count,
								 count - groups->count);
	groups->count = count;
}

void
groups_start(Groups *groups)
{
	MemoryContext previous;

	groups->memory = create_array_context("join_accel groups");
	previous = MemoryContextSwitchTo(groups->memory);
	groups->scratch = create_context("join_accel group scratch");
	groups->count = groups->capacity = 0;
	groups->memo = NULL;
	groups->coded = NULL;
	groups->has_many_codes = false;
	groups->places = NULL;
	groups->nplaces = 0;
	if (groups->keys == NULL)
	{
		reserve_totals(groups, 1);
		start_totals(groups, 1);
	}
	else
	{
		groups->index_memory = create_context("join_accel group index");
		groups->index = (KeyIndex){groups->keys, 0, store_create(groups->type, 0)};
		groups->columns = columns_create(groups->pool, groups->type.ncolumns);
	}
	MemoryContextSwitchTo(previous);
}

void
groups_free(Groups *groups)
{
	ListCell *cell;

	if (groups->memory == NULL)
		return;
	foreach(cell, groups->catalog_calls)
		catalog_call_clear(lfirst(cell));
	if (groups->keys != NULL)
		columns_release(&groups->columns);
	MemoryContextDelete(groups->memory);
	groups->memory = NULL;
}

Size
groups_size(const Groups *groups)
{
	Size size = MemoryContextMemAllocated(groups->memory, true);
	ListCell *cell;

	foreach(cell, groups->catalog_calls)
		size += catalog_call_states_size(lfirst(cell));
	return size;
}

static void
rebuild_index(Groups *groups)
{
	KeyIndex *index = &groups->index;
	StoreScan scan = store_scan(index->store);
	VectorBuffer *hashes = buffer_borrow(groups->pool);
	Batch *batch;

	MemoryContextReset(groups->index_memory);
	index->shape = hash_index_for(groups->capacity);
	index->slots =
		array_of_zeros(groups->index_memory, sizeof(uint32) * index->shape.nslots);

	while ((batch = store_scan_next(&scan, groups->pool->batch_size)) != NULL)
	{
		keys_hash(groups->keys, 0,
				  columns_fetch(&groups->columns, batch, groups->keys->nkeys,
								first_rows(batch->nrows)),
				  batch->nrows, (uint64 *) hashes->cells);
		hash_index_add(index->shape, index->slots, (uint64 *) hashes->cells,
					   batch->nrows, scan.first);
	}
	buffer_return(groups->pool, hashes);
}

/* What a group takes beside by-reference values. */
static Size
group_size(const Groups *groups)
{
	return groups->index.store->row_size + INDEX_BYTES_PER_GROUP +
		   ACCUMULATOR_GROUP_SIZE * groups->naccumulators +
		   CATALOG_CALL_GROUP_SIZE * list_length(groups->catalog_calls);
}

/* How many groups like those so far would fit. */
static double
affordable_groups(const Groups *groups, Size limit)
{
	double values_size =
		(double) groups->index.store->values_size / Max(1, groups->count);

	return (double) limit / ((double) group_size(groups) + values_size);
}

/* They are only a cache, and give way to the groups. */
static void
drop_places(Groups *groups)
{
	if (groups->places != NULL)
		pfree(groups->places);
	groups->places = NULL;
	groups->nplaces = 0;
}

bool
groups_make_room(Groups *groups, Size limit)
{
	uint32 needed = groups->count + groups->pool->batch_size;
	double affordable;
	double capacity;

	if (groups->keys == NULL)
		return true;
	limit = Max(limit,
				MIN_BATCHES_OF_GROUPS * group_size(groups) * groups->pool->batch_size);
	groups->limit = limit;
	if (needed > groups->capacity || groups_size(groups) > limit)
		drop_places(groups);
	if (groups->count > 0 && groups_size(groups) > limit)
		return false;
	if (needed <= groups->capacity)
		return true;

	/* An estimate alone must not fill the memory, and so close it to new groups. */
	affordable = Min(affordable_groups(groups, limit), HASH_INDEX_MAX_ROWS);
	if (groups->capacity == 0)
		capacity =
			Min(Min(groups->expected, MAX_FIRST_CAPACITY) + needed, affordable / 2);
	else
		capacity = Min(groups->capacity *
						   (groups->expected > 2.0 * groups->capacity ? 4.0 : 2.0),
					   affordable);

	/* A first batch is always taken, so that every pass makes progress. */
	if (groups->count > 0 && capacity < Max(needed, 1.25 * groups->capacity))
		return false;
	reserve_totals(groups, Max((uint32) capacity, needed));
	store_reserve(groups->index.store, groups->capacity);
	rebuild_index(groups);
	return true;
}

static void
fold_rows(Groups *groups, Batch *batch, Rows rows, const RowId *numbers)
{
	VectorBuffer *buffer = buffer_borrow(groups->pool);
	Membership membership = {numbers, rows.count, groups->count};
	ListCell *cell;

	foreach(cell, groups->catalog_calls)
		catalog_call_add(lfirst(cell), batch, rows, numbers);
	for (int i = 0; i < groups->naccumulators; i++)
	{
		Vector values = {0};
		MemoryContext previous;

		if (groups->arguments[i] >= 0)
			values = batch_fetch(batch, groups->arguments[i], rows, buffer);
		previous = MemoryContextSwitchTo(groups->scratch);
		accumulator_add(&groups->accumulators[i], values, &membership, groups->pool);
		MemoryContextSwitchTo(previous);
	}
	buffer_return(groups->pool, buffer);
}

/* The group of each of the rows, which is made if it is new. */
static void
number_by_index(Groups *groups, Batch *batch, Rows rows, RowId *numbers)
{
	key_index_find_or_append(
		&groups->index,
		columns_fetch(&groups->columns, batch, groups->type.ncolumns, rows), rows.count,
		first_rows(rows.count), numbers);
}

static bool
memo_is_worth_trying(Groups *groups)
{
	if (groups->keys->nkeys > 2 || groups->count == 0 ||
		groups->count > MEMO_MAX_GROUPS || groups->memo_rest-- > 0)
		return false;
	groups->memo_rest = 0;
	if (groups->memo == NULL)
		groups->memo = MemoryContextAllocZero(groups->memory, sizeof(Memo));
	return true;
}

/* Few groups with short keys are recognized without hashing, probing and comparing. */
static bool
number_by_memo(Groups *groups, Batch *batch, RowId *numbers)
{
	int last = groups->keys->nkeys - 1;
	const Vector *keys = groups->columns.vectors;
	VectorBuffer *buffer;
	RowId *found;
	Rows unknown;

	if (!memo_is_worth_trying(groups))
		return false;
	columns_fetch(&groups->columns, batch, last + 1, first_rows(batch->nrows));
	if (keys[0].nulls != NULL || keys[last].nulls != NULL)
	{
		groups->memo_rest = REST_BATCHES;
		return false;
	}

	buffer = buffer_borrow(groups->pool);
	found = (RowId *) buffer->cells;
	unknown =
		(Rows){buffer->ids, memo_recall(groups->memo, keys[0].cells, keys[last].cells,
										batch->nrows, numbers, buffer->ids)};
	if (unknown.count > 0)
		number_by_index(groups, batch, unknown, found);
	for (int i = 0; i < unknown.count; i++)
	{
		numbers[unknown.ids[i]] = found[i];
		if (cell_is_reference(groups->type.types[0], keys[0].cells[i]) ||
			cell_is_reference(groups->type.types[last], keys[last].cells[i]))
			groups->memo_rest = REST_BATCHES;
		else
			memo_remember(groups->memo, keys[0].cells[i], keys[last].cells[i],
						  found[i]);
	}
	buffer_return(groups->pool, buffer);
	return true;
}

/* In a table that is clustered by the keys, or above a join that fans out. */
static bool
number_by_streaks(Groups *groups, Batch *batch, RowId *numbers)
{
	Rows all = first_rows(batch->nrows);
	const Vector *keys;
	VectorBuffer *buffer;
	Rows heads = all;
	bool any_null = false;

	if (groups->streaks_rest-- > 0)
		return false;
	keys = columns_fetch(&groups->columns, batch, groups->keys->nkeys, all);
	buffer = buffer_borrow(groups->pool);
	memset(buffer->nulls, false, all.count);
	for (int i = 0; i < groups->keys->nkeys; i++)
	{
		flag_changes(keys[i].cells, all.count, buffer->nulls);
		any_null |= keys[i].nulls != NULL;
	}
	if (!any_null)
		heads = (Rows){buffer->ids, select_rows(buffer->nulls, true, all, buffer->ids)};

	groups->streaks_rest = heads.count > all.count / 2 ? REST_BATCHES : 0;
	if (groups->streaks_rest == 0)
	{
		number_by_index(groups, batch, heads, (RowId *) buffer->cells);
		repeat_until_changes((RowId *) buffer->cells, buffer->nulls, all.count,
							 numbers);
	}
	buffer_return(groups->pool, buffer);
	return groups->streaks_rest == 0;
}

/* False if the keys are too sparse for that, or memory too short. */
static bool
make_places_for(Groups *groups, const Cell *keys, int count)
{
	uint64 greatest = 0;
	uint64 nplaces;

	for (int i = 0; i < count; i++)
		greatest = Max(greatest, (uint64) keys[i]);
	if (greatest < groups->nplaces)
		return true;
	if (greatest > (uint64) MAX_PLACES_PER_GROUP * groups->capacity)
		return false;
	drop_places(groups);
	nplaces = greatest + greatest / 2 + 1;
	if (sizeof(RowId) * nplaces > groups->limit / PLACES_IN_LIMIT ||
		groups_size(groups) + sizeof(RowId) * nplaces > groups->limit)
		return false;
	groups->places = array_resize(groups->memory, NULL, sizeof(RowId) * nplaces);
	array_clear(groups->places, sizeof(RowId) * nplaces);
	groups->nplaces = nplaces;
	return true;
}

static bool
has_one_word_key(const Groups *groups)
{
	return groups->keys->nkeys == 1 && groups->keys->keys[0].kind == KEY_WORD;
}

/* "by_place" has each place's group plus 1, or 0 if that is unknown. */
static void
number_by_array(Groups *groups, Batch *batch, const Cell *places, RowId *by_place,
				RowId *numbers)
{
	VectorBuffer *buffer;
	RowId *found;
	Rows unknown;

	if (recall_numbers(by_place, places, batch->nrows, numbers))
		return;
	buffer = buffer_borrow(groups->pool);
	found = (RowId *) buffer->cells;
	unknown = (Rows){buffer->ids};
	for (int i = 0; i < batch->nrows; i++)
	{
		buffer->ids[unknown.count] = i;
		unknown.count += numbers[i] == NO_ROW;
	}
	number_by_index(groups, batch, unknown, found);
	for (int i = 0; i < unknown.count; i++)
	{
		numbers[unknown.ids[i]] = found[i];
		by_place[places[unknown.ids[i]]] = found[i] + 1;
	}
	buffer_return(groups->pool, buffer);
}

static bool
number_by_codes(Groups *groups, Batch *batch, RowId *numbers)
{
	VectorBuffer *places;
	RowId *by_place;

	if (groups->has_many_codes || has_one_word_key(groups) ||
		!keys_have_codes(batch, groups->keys->nkeys))
		return false;
	if (groups->coded == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(groups->memory);

		groups->coded =
			coded_groups_create(groups->pool, groups->type, groups->keys->nkeys);
		MemoryContextSwitchTo(previous);
	}
	places = buffer_borrow(groups->pool);
	by_place = coded_groups_place(groups->coded, batch, groups->limit / CODES_IN_LIMIT,
								  places->cells);
	if (by_place != NULL)
		number_by_array(groups, batch, places->cells, by_place, numbers);
	else
	{
		coded_groups_free(groups->coded);
		groups->coded = NULL;
		groups->has_many_codes = true;
	}
	buffer_return(groups->pool, places);
	return by_place != NULL;
}

/* An id that comes again finds its group in one access to memory, and not three. */
static bool
number_by_place(Groups *groups, Batch *batch, RowId *numbers)
{
	uint32 ngroups = groups->index.store->nrows;
	VectorBuffer *buffer;
	const Vector *key;

	if (!has_one_word_key(groups) || groups->places_rest-- > 0)
		return false;
	groups->places_rest = REST_BATCHES;
	key = columns_fetch(&groups->columns, batch, 1, first_rows(batch->nrows));
	if (key->nulls != NULL || !make_places_for(groups, key->cells, batch->nrows))
		return false;

	/* Looking the unknown rows up fetches their keys into the same buffer. */
	buffer = buffer_borrow(groups->pool);
	memcpy(buffer->cells, key->cells, sizeof(Cell) * batch->nrows);
	number_by_array(groups, batch, buffer->cells, groups->places, numbers);
	buffer_return(groups->pool, buffer);

	/* While nearly every row starts a group, there is nothing to find. */
	groups->places_rest = groups->index.store->nrows - ngroups > 0.9 * batch->nrows
							  ? REST_BATCHES / 8
							  : 0;
	return true;
}

void
groups_number(Groups *groups, Batch *batch, RowId *numbers)
{
	Assert(groups->count + batch->nrows <= groups->capacity);
	if (!number_by_codes(groups, batch, numbers) &&
		!number_by_memo(groups, batch, numbers) &&
		!number_by_streaks(groups, batch, numbers) &&
		!number_by_place(groups, batch, numbers))
		number_by_index(groups, batch, first_rows(batch->nrows), numbers);
	start_totals(groups, groups->index.store->nrows);
}

void
groups_add(Groups *groups, Batch *batch)
{
	Rows all = first_rows(batch->nrows);
	VectorBuffer *numbers;

	if (groups->keys == NULL)
	{
		fold_rows(groups, batch, all, NULL);
		return;
	}

	numbers = buffer_borrow(groups->pool);
	groups_number(groups, batch, numbers->ids);
	fold_rows(groups, batch, all, numbers->ids);
	buffer_return(groups->pool, numbers);
}

Rows
groups_add_to_existing(Groups *groups, Batch *batch, const Vector *keys,
					   const uint64 *hashes, RowId *ids)
{
	Rows all = first_rows(batch->nrows);
	VectorBuffer *numbers = buffer_borrow(groups->pool);
	int nfound;
	int nothers;

	key_index_find_hashed(&groups->index, keys, hashes, all.count, numbers->ids);
	for (int i = 0; i < all.count; i++)
		numbers->nulls[i] = numbers->ids[i] == NO_ROW;

	nfound = pairs_from_keys(numbers->ids, all.count, ids, numbers->ids);
	if (nfound > 0)
		fold_rows(groups, batch, (Rows){ids, nfound}, numbers->ids);
	nothers = select_rows(numbers->nulls, true, all, ids);
	buffer_return(groups->pool, numbers);
	return nothers < all.count ? (Rows){ids, nothers} : all;
}
