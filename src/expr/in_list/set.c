/*
 * set.c
 *	  The items of an IN list, ready to be searched.
 *
 * Each item has one key: that of its only column, or a hash of all of them.  A
 * word set tests the keys; unless they are exact, an index then finds the item
 * to compare each surviving row with.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "expr/in_list/in_list.h"

static void *
allocate_huge(Size size)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, size);
}

static void
build_word_set(WordSet *set, const Cell *keys, int nitems)
{
	word_set_plan(set, keys, nitems);
	word_set_start(set, allocate_huge(word_set_size(set)));
	while (!word_set_fill(set))
		CHECK_FOR_INTERRUPTS();
}

static bool
all_exact(KeyKind kind, const Cell *keys, int nitems)
{
	for (int i = 0; i < nitems; i++)
	{
		if (!key_is_exact(kind, keys[i]))
			return false;
	}
	return true;
}

static inline bool
column_equals(const ItemColumn *column, Cell key, Cell value, RowId item)
{
	return key == column->keys[item] &&
		   operand_equals(column->operand, key, value, column->cells[item]);
}

static bool
item_equals_item(void *argument, int other, RowId item)
{
	ItemSet *set = argument;

	for (int n = 0; n < set->ncolumns; n++)
	{
		const ItemColumn *column = &set->columns[n];

		if (!column_equals(column, column->keys[other], column->cells[other], item))
			return false;
	}
	return true;
}

/* Operands that are NULL are passed over. */
static inline bool
row_equals_item(void *argument, int row, RowId item)
{
	ItemSet *set = argument;

	for (int n = 0; n < set->ncolumns; n++)
	{
		const ItemColumn *column = &set->columns[n];
		const ListOperand *operand = column->operand;

		if (!vector_is_null(operand->values, row) &&
			!column_equals(column, operand->keys[row], operand->values.cells[row],
						   item))
			return false;
	}
	return true;
}

void
item_set_build(ItemSet *set)
{
	Cell *keys = set->columns[0].keys;

	if (set->ncolumns == 1)
		set->is_exact = all_exact(set->columns[0].operand->kind, keys, set->nitems);
	else
	{
		set->is_exact = false;
		keys = allocate_huge(sizeof(Cell) * set->nitems);
		for (int n = 0; n < set->ncolumns; n++)
			keys_combine(set->columns[n].keys, set->nitems, n == 0, keys);
	}

	build_word_set(&set->keys, keys, set->nitems);
	if (set->is_exact)
		return;

	item_index_start(&set->index, keys, set->nitems,
					 allocate_huge(item_index_size(set->nitems)));
	for (int item = 0; item < set->nitems; item++)
	{
		CHECK_FOR_INTERRUPTS();
		item_index_add(&set->index, item, item_equals_item, set);
	}
}

void
item_set_test(ItemSet *set, int count, bool *found)
{
	BufferPool *pool = set->columns[0].operand->step->context->pool;
	VectorBuffer *buffer = buffer_borrow(pool);
	const Cell *keys = set->columns[0].operand->keys;

	if (set->ncolumns > 1)
	{
		for (int n = 0; n < set->ncolumns; n++)
			keys_combine(set->columns[n].operand->keys, count, n == 0, buffer->cells);
		keys = buffer->cells;
	}

	word_set_test(&set->keys, keys, count, found);
	for (int n = 0; n < set->ncolumns; n++)
	{
		const bool *nulls = set->columns[n].operand->values.nulls;

		if (nulls != NULL)
			subtract_flags(nulls, count, found);
	}
	if (!set->is_exact)
		item_index_confirm(&set->index, keys, count, row_equals_item, set, found);
	buffer_return(pool, buffer);
}

bool
item_set_might_match(ItemSet *set, int row)
{
	CHECK_FOR_INTERRUPTS();
	for (int item = 0; item < set->nitems; item++)
	{
		if (row_equals_item(set, row, item))
			return true;
	}
	return false;
}

/* Values that must be hashed count as "Hash", however their keys are tested. */
InStrategy
strategy_for_items(KeyKind kind, const Cell *cells, int nitems)
{
	Cell *keys = allocate_huge(sizeof(Cell) * nitems);
	WordSet set;

	keys_of_cells(kind, cells, NULL, nitems, keys);
	if (!all_exact(kind, keys, nitems))
		return IN_HASH;
	build_word_set(&set, keys, nitems);
	return set.strategy;
}
