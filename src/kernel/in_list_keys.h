/*
 * in_list_keys.h
 *	  Values of any type as words, for the sets of in_list.h.
 *
 * Equal values have equal keys, even a float4 and a float8.  The key of an
 * integer, a float, a short string or an inline decimal is "exact": no other
 * value has it.  Any other key is a hash, and a value that has it must still be
 * compared with the item, which an ItemIndex finds.  Where a kind has both, exact
 * keys are odd and hashes even.
 */
#ifndef KERNEL_IN_LIST_KEYS_H
#define KERNEL_IN_LIST_KEYS_H

#include "kernel/key.h"

/*
 * The caller must make this key itself: the value is toasted, a decimal that is not
 * inline, or of KEY_OTHER.
 */
#define KEY_DEFERRED ((Cell) 0)

static inline Cell
key_from_hash(uint64_t hash)
{
	return (Cell) (hash << 2 | 2);
}

static inline bool
key_is_exact(KeyKind kind, Cell key)
{
	return kind == KEY_WORD || kind == KEY_FLOAT4 || kind == KEY_FLOAT8 ||
		   cell_is_inline(key);
}

/*
 * The keys of a column; that of a NULL is undefined.  "nulls" may be NULL.
 * Returns whether any key may be KEY_DEFERRED.
 */
extern bool keys_of_cells(KeyKind kind, const Cell *cells, const bool *nulls, int count,
						  Cell *keys);

/* Fold one column of a row value into its keys, which are hashes. */
extern void keys_combine(const Cell *column_keys, int count, bool is_first, Cell *keys);

/* Compare two values whose keys keys_of_cells made by hashing. */
extern bool hashed_cells_equal(KeyKind kind, Cell a, Cell b);

/* The distinct items by key, in open addressing. */
typedef struct ItemIndex
{
	const Cell *keys; /* of all items */
	RowId *slots;
	size_t mask;
} ItemIndex;

/* Whether a value, known to the caller by its number, equals an item with its key. */
typedef bool (*EqualsItem)(void *argument, int value, RowId item);

extern size_t item_index_size(int nitems);
extern void item_index_start(ItemIndex *index, const Cell *keys, int nitems,
							 void *memory);

/* Add an item unless an equal one is there; "equals" gets the item as its value. */
extern void item_index_add(ItemIndex *index, int item, EqualsItem equals,
						   void *argument);

/* Of the values whose keys were found, unmark those whose hash alone matched. */
extern void item_index_confirm(const ItemIndex *index, const Cell *keys, int count,
							   EqualsItem equals, void *argument, bool *found);

#endif
