/*
 * in_list_keys.c
 *	  Values of any type as words, and the index that confirms a hash.
 *
 * Testing the keys first, without branches, leaves the index and the comparison
 * to values that almost surely match.
 */
#include "kernel/in_list_keys.h"

#include "kernel/decimal.h"
#include "kernel/hash.h"
#include "kernel/select.h"
#include "kernel/simd.h"

/* How many flags are turned into row numbers at a time. */
#define CONFIRM_CHUNK 256

ALWAYS_INLINE Cell
key_of(KeyKind kind, Cell cell)
{
	Text text;

	if (kind == KEY_DECIMAL)
		return cell_is_inline(cell) ? decimal_canonical(cell) : KEY_DEFERRED;
	if (kind == KEY_UUID)
		return key_from_hash(hash_word(cell_load(cell_pointer(cell), 8)) ^
							 cell_load(cell_pointer(cell) + 8, 8));
	if (kind == KEY_TEXT && cell_is_inline(cell))
		return cell;
	if (text_is_toasted(cell))
		return KEY_DEFERRED;

	text = key_bytes(kind, &cell);
	return text.length <= TEXT_INLINE_MAX ? text_inline(text)
										  : key_from_hash(hash_long_text(text));
}

ALWAYS_INLINE bool
keys_of_references(KeyKind kind, const Cell *cells, const bool *nulls, int count,
				   Cell *keys)
{
	bool any_deferred = false;

	for (int i = 0; i < count; i++)
	{
		keys[i] = nulls != NULL && nulls[i] ? 1 : key_of(kind, cells[i]);
		any_deferred |= keys[i] == KEY_DEFERRED;
	}
	return any_deferred;
}

/* Copy the cells, and return whether all are inline. */
ALWAYS_INLINE bool
copy_cells(const Cell *restrict cells, int count, Cell *restrict keys)
{
	Cell common_bits = -1;

	for (int i = 0; i < count; i++)
	{
		keys[i] = cells[i];
		common_bits &= cells[i];
	}
	return cell_is_inline(common_bits);
}

/* One key for both zeros and one for every NaN, in a form that gcc vectorizes. */
ALWAYS_INLINE Cell
float_key(double value)
{
	return cell_from_float8(value + 0.0) | -(Cell) (value != value);
}

ALWAYS_INLINE bool
keys_of_any(KeyKind kind, const Cell *restrict cells, const bool *nulls, int count,
			Cell *restrict keys)
{
	switch (kind)
	{
		case KEY_WORD:
			copy_cells(cells, count, keys);
			return false;
		case KEY_FLOAT4:
			for (int i = 0; i < count; i++)
				keys[i] = float_key(cell_float4(cells[i]));
			return false;
		case KEY_FLOAT8:
			for (int i = 0; i < count; i++)
				keys[i] = float_key(cell_float8(cells[i]));
			return false;
		case KEY_DECIMAL:
			return keys_of_references(KEY_DECIMAL, cells, nulls, count, keys);
		case KEY_TEXT:
			return !copy_cells(cells, count, keys) &&
				   keys_of_references(KEY_TEXT, cells, nulls, count, keys);
		case KEY_PADDED_TEXT:
			return keys_of_references(KEY_PADDED_TEXT, cells, nulls, count, keys);
		case KEY_UUID:
			return keys_of_references(KEY_UUID, cells, nulls, count, keys);
		default:
			for (int i = 0; i < count; i++)
				keys[i] = KEY_DEFERRED;
			return true;
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static bool
keys_of_avx2(KeyKind kind, const Cell *cells, const bool *nulls, int count, Cell *keys)
{
	return keys_of_any(kind, cells, nulls, count, keys);
}
#endif

bool
keys_of_cells(KeyKind kind, const Cell *cells, const bool *nulls, int count, Cell *keys)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return keys_of_avx2(kind, cells, nulls, count, keys);
#endif
	return keys_of_any(kind, cells, nulls, count, keys);
}

void
keys_combine(const Cell *column_keys, int count, bool is_first, Cell *keys)
{
	for (int i = 0; i < count; i++)
		keys[i] = key_from_hash(hash_word(column_keys[i] ^ (is_first ? 0 : keys[i])));
}

bool
hashed_cells_equal(KeyKind kind, Cell a, Cell b)
{
	return text_equal(key_bytes(kind, &a), key_bytes(kind, &b));
}

/*
 * At most half of the slots are used.  A short list gets far more than it needs,
 * which makes collisions rare.
 */
static size_t
count_slots(int nitems)
{
	return (size_t) 4 << (63 - __builtin_clzll(nitems | 255));
}

size_t
item_index_size(int nitems)
{
	return count_slots(nitems) * sizeof(RowId);
}

void
item_index_start(ItemIndex *index, const Cell *keys, int nitems, void *memory)
{
	*index = (ItemIndex){keys, memory, count_slots(nitems) - 1};
	for (size_t slot = 0; slot <= index->mask; slot++)
		index->slots[slot] = NO_ROW;
}

/* The slot of the item that equals a value, or the vacant one where it would go. */
static inline RowId *
find_slot(const ItemIndex *index, Cell key, int value, EqualsItem equals,
		  void *argument)
{
	for (size_t at = hash_word(key) >> 32;; at++)
	{
		RowId *slot = &index->slots[at & index->mask];

		if (*slot == NO_ROW ||
			(index->keys[*slot] == key && equals(argument, value, *slot)))
			return slot;
	}
}

void
item_index_add(ItemIndex *index, int item, EqualsItem equals, void *argument)
{
	*find_slot(index, index->keys[item], item, equals, argument) = item;
}

void
item_index_confirm(const ItemIndex *index, const Cell *keys, int count,
				   EqualsItem equals, void *argument, bool *found)
{
	RowId hits[CONFIRM_CHUNK + KERNEL_PADDING];

	for (int start = 0; start < count; start += CONFIRM_CHUNK)
	{
		int length = count - start < CONFIRM_CHUNK ? count - start : CONFIRM_CHUNK;
		int nhits = select_rows(found + start, true, first_rows(length), hits);

		for (int hit = 0; hit < nhits; hit++)
		{
			int i = start + (int) hits[hit];

			if (!cell_is_inline(keys[i]))
				found[i] = *find_slot(index, keys[i], i, equals, argument) != NO_ROW;
		}
	}
}
