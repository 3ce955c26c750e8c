/*
 * join_table.c
 *	  A join's build rows, indexed by their keys.
 *
 * The rows are all stored before the table is indexed, so the index can be chosen
 * from the keys that are really there.  It gives each distinct key a number:
 *
 *	direct	For a single integer key whose range is dense enough, the number
 *			is the key's rank (kernel/direct_index.h).
 *	hashed	For any other, it is the original number of one row with that key
 *			(key_index.h).
 *
 * Indexing allocates the index, finds each row's key number, and then moves the
 * rows into the order of those numbers with a stable counting sort.  The rows of
 * key k then lie from starts[k] up to starts[k + 1], so the matches of a probe row
 * are one run.  Rows with a null key, which only outer joins keep, go last.
 *
 * If every row has a key of its own there are no starts, and key k is row k.  A
 * hashed table then needs no sorting, nor does a direct one whose rows came in
 * order.  When a hashed table's rows do move, its slots keep the old numbers, and
 * "starts" also tells the key index where to find each key now.
 *
 * A table without keys has no index, and all of its rows are the run of key 0.
 *
 * A shared table keeps the same arrays in dynamic shared memory.  Its TableShape
 * is all that another process needs in order to use them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "rows/join_table.h"
#include "rows/shared_memory.h"
#include "vector/memory.h"

/*
 * What a direct index may take for each row.  It may be sparser while memory is
 * spare, which suits a small table because its index still fits the cache.
 */
#define DIRECT_BYTES_PER_ROW 8
#define SPARSE_DIRECT_BYTES_PER_ROW 256

/* It may also take a byte for each expected lookup, up to this size. */
#define BUSY_DIRECT_SIZE (512 * 1024)

/* Rows between two checks for interrupts. */
#define ROWS_PER_CHECK 65536

JoinTable *
table_create(RowStore *store, const KeySet *keys, int side, dsa_area *area)
{
	JoinTable *table = MemoryContextAlloc(store->memory, sizeof(JoinTable));

	*table = (JoinTable){.index = {keys, side, store}, .area = area};
	return table;
}

static void *
part_address(JoinTable *table, TablePart part)
{
	if (!DsaPointerIsValid(table->shape.parts[part]))
		return NULL;
	return (void *) CACHELINEALIGN(
		dsa_get_address(table->area, table->shape.parts[part]));
}

/*
 * A shared table reserves every part at the start, even those it may not use, so
 * that it cannot run out of shared memory halfway.
 */
static bool
reserve_part(JoinTable *table, TablePart part, Size size)
{
	if (table->area == NULL)
		return true;
	table->shape.parts[part] =
		shared_try_allocate(table->area, size + PG_CACHE_LINE_SIZE);
	return DsaPointerIsValid(table->shape.parts[part]);
}

static void
release_part(JoinTable *table, TablePart part)
{
	if (DsaPointerIsValid(table->shape.parts[part]))
		dsa_free(table->area, table->shape.parts[part]);
	table->shape.parts[part] = InvalidDsaPointer;
}

static void *
cleared_part(JoinTable *table, TablePart part, Size size)
{
	void *array;

	table->shape.size += size;
	if (table->area == NULL)
		return array_of_zeros(table->index.store->memory, size);
	array = part_address(table, part);
	Assert(array != NULL);
	array_populate(array, size);
	array_clear(array, size);
	return array;
}

static void
allocate_numbers(JoinTable *table, Size size)
{
	table->shape.size += size;
	table->numbers = table->area ? part_address(table, PART_NUMBERS)
								 : array_resize(table->index.store->memory, NULL, size);
}

static void
free_numbers(JoinTable *table)
{
	if (table->area == NULL)
		pfree(table->numbers);
	release_part(table, PART_NUMBERS);
	table->numbers = NULL;
}

/* A pass over the stored keys. */
typedef struct KeyPass
{
	StoreScan scan;
	Columns columns;
	VectorBuffer *buffer;
	Rows rows; /* of the current batch, whose key is not null */
} KeyPass;

static KeyPass
start_pass_over(const JoinTable *table, RowId first, RowId end)
{
	const KeySet *keys = table->index.keys;
	MemoryContext previous = MemoryContextSwitchTo(table->index.store->memory);
	Columns columns = columns_create(keys->pool, keys->nkeys);

	MemoryContextSwitchTo(previous);
	return (KeyPass){store_scan_range(table->index.store, first, end), columns,
					 buffer_borrow(keys->pool)};
}

static KeyPass
start_pass(const JoinTable *table)
{
	return start_pass_over(table, 0, table->index.store->nrows);
}

static void
end_pass(const JoinTable *table, KeyPass *pass)
{
	columns_release(&pass->columns);
	buffer_return(table->index.keys->pool, pass->buffer);
}

/* Ends the pass when it returns false. */
static bool
next_keys(const JoinTable *table, KeyPass *pass)
{
	const KeySet *keys = table->index.keys;
	Batch *batch = store_scan_next(&pass->scan, keys->pool->batch_size);

	if (batch == NULL)
	{
		end_pass(table, pass);
		return false;
	}
	columns_fetch(&pass->columns, batch, keys->nkeys, first_rows(batch->nrows));
	pass->rows =
		keys_not_null(keys, pass->columns.vectors, batch->nrows, pass->buffer->ids);
	return true;
}

static const Cell *
integer_keys(KeyPass *pass)
{
	return vector_gather(pass->columns.vectors[0], pass->rows, pass->buffer).cells;
}

static bool
choose_direct(JoinTable *table, Size spare)
{
	Size nrows = table->index.store->nrows;
	Size sparse = Max(SPARSE_DIRECT_BYTES_PER_ROW * (nrows + 8),
					  (Size) Min(table->expected_lookups, BUSY_DIRECT_SIZE));
	Size affordable = Max(DIRECT_BYTES_PER_ROW * nrows, Min(sparse, spare / 2));
	DirectIndex *direct = &table->shape.direct;
	Cell min = PG_INT64_MAX;
	Cell max = PG_INT64_MIN;

	if (table->index.keys->nkeys != 1 || table->index.keys->keys[0].kind != KEY_WORD ||
		table->index.keys->keys[0].is_null_safe)
		return false;
	*direct = (DirectIndex){0};
	for (KeyPass pass = start_pass(table); next_keys(table, &pass);)
	{
		widen_range(integer_keys(&pass), pass.rows.count, &min, &max);
		*direct = (DirectIndex){min, min <= max ? (uint64) max - (uint64) min : 0};
		if (direct_index_words(*direct) > affordable / sizeof(DirectWord))
		{
			end_pass(table, &pass);
			return false;
		}
	}
	return true;
}

bool
table_prepare_index(JoinTable *table, bool tracks_matches, Size spare)
{
	TableShape *shape = &table->shape;
	Size nrows = table->index.store->nrows;
	Size directory_size;

	shape->is_direct = choose_direct(table, spare);
	if (shape->is_direct)
		directory_size = sizeof(DirectWord) * direct_index_words(shape->direct);
	else
	{
		table->index.shape = shape->hash = hash_index_for(nrows);
		directory_size = sizeof(uint32) * shape->hash.nslots;
	}
	if (!reserve_part(table, PART_NUMBERS, sizeof(RowId) * nrows) ||
		!reserve_part(table, PART_DIRECTORY, directory_size) ||
		!reserve_part(table, PART_STARTS, sizeof(RowId) * (nrows + 1)) ||
		(tracks_matches && !reserve_part(table, PART_MATCHED, nrows)))
		return false;

	allocate_numbers(table, sizeof(RowId) * nrows);
	if (shape->is_direct)
		table->words = cleared_part(table, PART_DIRECTORY, directory_size);
	else
		table->index.slots = cleared_part(table, PART_DIRECTORY, directory_size);
	if (tracks_matches)
		table->matched = cleared_part(table, PART_MATCHED, nrows);
	return true;
}

static uint32
number_by_rank(JoinTable *table)
{
	DirectIndex direct = table->shape.direct;
	uint32 nkeys;

	for (KeyPass pass = start_pass(table); next_keys(table, &pass);)
		direct_index_add(direct, table->words, integer_keys(&pass), pass.rows.count);
	nkeys = direct_index_rank(direct, table->words);

	for (KeyPass pass = start_pass(table); next_keys(table, &pass);)
		table_look_up(table, pass.columns.vectors, pass.scan.batch.nrows,
					  table->numbers + pass.scan.first);
	return nkeys;
}

static uint32
number_by_hash(JoinTable *table, RowId first, RowId end)
{
	uint32 nkeys = 0;

	for (KeyPass pass = start_pass_over(table, first, end); next_keys(table, &pass);)
	{
		RowId *found = table->numbers + pass.scan.first;

		if (pass.rows.ids != NULL)
			memset(found, 0xFF, sizeof(RowId) * pass.scan.batch.nrows);
		nkeys += key_index_add_stored(&table->index, pass.columns.vectors,
									  pass.scan.batch.nrows, pass.rows, pass.scan.first,
									  found);
	}
	return nkeys;
}

uint32
table_number_rows(JoinTable *table, RowId first, RowId end)
{
	Assert(!table->shape.is_direct || (first == 0 && end == table->index.store->nrows));
	return table->shape.is_direct ? number_by_rank(table)
								  : number_by_hash(table, first, end);
}

/* A counting sort: set the starts, and turn each row's number into its place. */
static void
place_runs(JoinTable *table, RowId *numbers, uint32 nnumbers)
{
	uint32 nrows = table->index.store->nrows;
	RowId *starts = cleared_part(table, PART_STARTS, sizeof(RowId) * (nnumbers + 1));

	for (uint32 row = 0; row < nrows; row++)
	{
		if (row % ROWS_PER_CHECK == 0)
			CHECK_FOR_INTERRUPTS();
		numbers[row] = Min(numbers[row], nnumbers);
		starts[numbers[row]]++;
	}
	for (uint32 number = 1; number <= nnumbers; number++)
		starts[number] += starts[number - 1];
	for (uint32 row = nrows; row-- > 0;)
	{
		if (row % ROWS_PER_CHECK == 0)
			CHECK_FOR_INTERRUPTS();
		numbers[row] = --starts[numbers[row]];
	}
	Assert(starts[0] == 0 && starts[nnumbers] <= nrows);
	table->index.moved_to = table->starts = starts;
	table->shape.nruns = nnumbers;
}

static bool
in_place(const RowId *places, uint32 nrows)
{
	for (uint32 row = 0; row < nrows; row++)
	{
		if (places[row] != row)
			return false;
	}
	return true;
}

void
table_order_rows(JoinTable *table, uint32 nkeys)
{
	RowStore *store = table->index.store;
	bool is_direct = table->shape.is_direct;

	Assert(nkeys <= store->nrows);
	table->shape.has_runs = nkeys < store->nrows;
	if (table->shape.has_runs)
		place_runs(table, table->numbers, is_direct ? nkeys : store->nrows);
	else
		release_part(table, PART_STARTS);
	if ((is_direct || table->shape.has_runs) && !in_place(table->numbers, store->nrows))
	{
		store_reorder(store, table->numbers);
		table->shape.size += sizeof(Cell) * store->nrows;
	}
	free_numbers(table);

	/* Only a sparse direct index, which takes spare memory, exceeds the estimate. */
	Assert(is_direct ||
		   table->shape.size <= TABLE_BYTES_PER_ROW * ((Size) store->nrows + 2) +
									(table->matched != NULL ? store->nrows : 0));
}

static void
make_one_run(JoinTable *table, bool tracks_matches)
{
	uint32 nrows = table->index.store->nrows;

	table->starts = cleared_part(table, PART_STARTS, 2 * sizeof(RowId));
	table->starts[1] = nrows;
	table->shape.has_runs = true;
	table->shape.nruns = 1;
	if (tracks_matches)
		table->matched = cleared_part(table, PART_MATCHED, nrows);
}

void
table_index(JoinTable *table, bool tracks_matches, Size spare)
{
	Assert(table->area == NULL);
	if (table->index.keys->nkeys == 0)
	{
		make_one_run(table, tracks_matches);
		return;
	}
	table_prepare_index(table, tracks_matches, spare);
	table_order_rows(table, table_number_rows(table, 0, table->index.store->nrows));
}

void
table_adopt_index(JoinTable *table, const TableShape *shape)
{
	table->shape = *shape;
	table->words = part_address(table, PART_DIRECTORY);
	table->index.shape = shape->hash;
	table->index.slots = part_address(table, PART_DIRECTORY);
	table->index.moved_to = table->starts =
		shape->has_runs ? part_address(table, PART_STARTS) : NULL;
	table->numbers = part_address(table, PART_NUMBERS);
	table->matched = part_address(table, PART_MATCHED);
}

void
table_look_up(const JoinTable *table, const Vector *keys, int count, RowId *found)
{
	const KeyIndex *index = &table->index;
	VectorBuffer *buffer;
	Rows rows;

	Assert(count <= index->keys->pool->batch_size);
	if (index->keys->nkeys == 0)
	{
		memset(found, index->store->nrows > 0 ? 0 : 0xFF, sizeof(RowId) * count);
		return;
	}
	Assert(table->shape.is_direct ? table->words != NULL : index->slots != NULL);
	if (table->shape.is_direct)
	{
		direct_index_find(table->shape.direct, table->words, keys[0].cells, count,
						  found);
		for (int i = 0; keys[0].nulls != NULL && i < count; i++)
			found[i] |= -(RowId) keys[0].nulls[i];
		return;
	}

	buffer = buffer_borrow(index->keys->pool);
	rows = keys_not_null(index->keys, keys, count, buffer->ids);
	if (rows.ids != NULL)
		memset(found, 0xFF, sizeof(RowId) * count);
	key_index_find(index, 1 - index->side, keys, count, rows, found);
	buffer_return(index->keys->pool, buffer);
}
