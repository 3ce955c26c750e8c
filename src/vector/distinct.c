/*
 * distinct.c
 *	  The distinct rows of some columns, told apart by their bytes and numbered.
 *
 * No function can tell two values with the same bytes apart, and finding them needs no
 * knowledge of their type and never raises an error.  A toasted value is taken as it
 * is.  So equal values may get several numbers, which a memo or a dictionary can bear.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "kernel/hash.h"
#include "kernel/key.h"
#include "vector/distinct.h"
#include "vector/memory.h"

#define FIRST_CAPACITY 64

/* With so few collisions, a search is one branch that the CPU can predict. */
#define SLOTS_PER_ROW 4

/* Hashes are computed so many at a time, ahead of the searches that wait for memory. */
#define HASHED_AT_ONCE 64

static inline uint32
first_slot(const DistinctRows *distinct, uint64 hash)
{
	return (uint32) (hash >> 32) & (SLOTS_PER_ROW * distinct->capacity - 1);
}

static inline uint32
next_slot(const DistinctRows *distinct, uint32 slot)
{
	return (slot + 1) & (SLOTS_PER_ROW * distinct->capacity - 1);
}

static void
set_capacity(DistinctRows *distinct, uint32 capacity)
{
	Size slots_size = sizeof(uint32) * SLOTS_PER_ROW * capacity;

	distinct->capacity = capacity;
	distinct->cells = array_resize(distinct->memory, distinct->cells,
								   sizeof(Cell) * distinct->ncolumns * capacity);
	distinct->hashes =
		array_resize(distinct->memory, distinct->hashes, sizeof(uint64) * capacity);
	distinct->slots = array_resize(distinct->memory, distinct->slots, slots_size);
	memset(distinct->slots, 0, slots_size);
	for (uint32 number = 0; number < distinct->count; number++)
	{
		uint32 slot = first_slot(distinct, distinct->hashes[number]);

		while (distinct->slots[slot] != 0)
			slot = next_slot(distinct, slot);
		distinct->slots[slot] = number + 1;
	}
}

DistinctRows *
distinct_rows_create(int ncolumns, const ValueType *types)
{
	MemoryContext memory = create_context("join_accel distinct rows");
	DistinctRows *distinct = MemoryContextAlloc(memory, sizeof(DistinctRows));

	*distinct = (DistinctRows){memory, ncolumns, types};
	set_capacity(distinct, FIRST_CAPACITY);
	return distinct;
}

static inline Text
stored_bytes(ValueType type, Cell cell)
{
	Assert(type.length != -1 || !VARATT_IS_EXTERNAL(cell_pointer(cell)) ||
		   VARATT_IS_EXTERNAL_ONDISK(cell_pointer(cell)));
	return (Text){cell_pointer(cell), (uint32) value_size(type, cell)};
}

static pg_attribute_always_inline uint64
hash_row(const DistinctRows *distinct, int ncolumns, const Cell *const *columns,
		 RowId row)
{
	uint64 hash = 0;

	for (int i = 0; i < ncolumns; i++)
	{
		ValueType type = distinct->types[i];
		Cell cell = columns[i][row];

		hash = hash_combine(hash, cell_is_reference(type, cell)
									  ? hash_text(stored_bytes(type, cell))
									  : hash_word(cell));
	}
	return hash;
}

static pg_attribute_always_inline bool
is_same_row(const DistinctRows *distinct, int ncolumns, uint32 number,
			const Cell *const *columns, RowId row)
{
	for (int i = 0; i < ncolumns; i++)
	{
		ValueType type = distinct->types[i];
		Cell kept = distinct->cells[(Size) number * ncolumns + i];
		Cell cell = columns[i][row];

		if (kept != cell &&
			!(cell_is_reference(type, kept | cell) &&
			  text_equal(stored_bytes(type, kept), stored_bytes(type, cell))))
			return false;
	}
	return true;
}

static void
add_row(DistinctRows *distinct, const Cell *const *columns, RowId row, uint64 hash,
		uint32 slot)
{
	MemoryContext previous = MemoryContextSwitchTo(distinct->memory);
	uint32 number = distinct->count++;

	for (int i = 0; i < distinct->ncolumns; i++)
		distinct->cells[(Size) number * distinct->ncolumns + i] =
			cell_copy(distinct->types[i], columns[i][row]);
	MemoryContextSwitchTo(previous);
	distinct->hashes[number] = hash;
	distinct->slots[slot] = number + 1;
	if (distinct->count == distinct->capacity)
		set_capacity(distinct, 2 * distinct->capacity);
}

static pg_attribute_always_inline int
number_rows(DistinctRows *distinct, int ncolumns, const Cell *const *columns, Rows rows,
			RowId *numbers, RowId *added)
{
	uint64 hashes[HASHED_AT_ONCE];
	uint32 count_before = distinct->count;

	for (int first = 0; first < rows.count; first += HASHED_AT_ONCE)
	{
		int count = Min(rows.count - first, HASHED_AT_ONCE);

		for (int i = 0; i < count; i++)
		{
			hashes[i] = hash_row(distinct, ncolumns, columns, row_at(rows, first + i));
			__builtin_prefetch(&distinct->slots[first_slot(distinct, hashes[i])]);
		}
		for (int i = 0; i < count; i++)
		{
			RowId row = row_at(rows, first + i);
			uint32 slot = first_slot(distinct, hashes[i]);
			RowId number;

			while ((number = distinct->slots[slot] - 1) != NO_ROW &&
				   !(distinct->hashes[number] == hashes[i] &&
					 is_same_row(distinct, ncolumns, number, columns, row)))
				slot = next_slot(distinct, slot);
			if (unlikely(number == NO_ROW))
			{
				number = distinct->count;
				if (added != NULL)
					added[number - count_before] = row;
				add_row(distinct, columns, row, hashes[i], slot);
			}
			numbers[row] = number;
		}
	}
	return (int) (distinct->count - count_before);
}

int
distinct_rows_number(DistinctRows *distinct, const Cell *const *columns, Rows rows,
					 RowId *numbers, RowId *added)
{
	return distinct->ncolumns == 1
			   ? number_rows(distinct, 1, columns, rows, numbers, added)
			   : number_rows(distinct, distinct->ncolumns, columns, rows, numbers,
							 added);
}
