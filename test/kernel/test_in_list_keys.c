/*
 * test_in_list_keys.c
 *	  Equal values have equal keys, and the index tells hashes from matches.
 */
#include <math.h>

#include "check.h"

#include "kernel/decimal.h"
#include "kernel/flags.h"
#include "kernel/in_list_keys.h"
#include "kernel/text.h"

#define COLUMN_LENGTH 41
#define NITEMS 300
#define NVALUES 1000

/* The key of a cell, which must be the same at each place in a column. */
static Cell
key_of(KeyKind kind, Cell cell)
{
	Cell cells[COLUMN_LENGTH];
	Cell keys[COLUMN_LENGTH];
	bool deferred;

	for (int i = 0; i < COLUMN_LENGTH; i++)
		cells[i] = cell;
	deferred = keys_of_cells(kind, cells, NULL, COLUMN_LENGTH, keys);
	CHECK(memcmp(keys, keys + 1, sizeof(keys) - sizeof(*keys)) == 0);
	CHECK(deferred == (!key_is_exact(kind, keys[0]) && keys[0] == KEY_DEFERRED));
	return keys[0];
}

static void
test_floats(void)
{
	const double values[] = {0.0, -0.0, NAN,	  -NAN,		 cell_float8(-2), 0.1,
							 1.5, -1.5, INFINITY, -INFINITY, 5e-324,		  0.1f};

	for (int i = 0; i < lengthof(values); i++)
	{
		for (int j = 0; j < lengthof(values); j++)
		{
			bool both_nan = isnan(values[i]) && isnan(values[j]);
			float narrow = (float) values[j];
			Cell key = key_of(KEY_FLOAT8, cell_from_float8(values[i]));

			CHECK((key == key_of(KEY_FLOAT8, cell_from_float8(values[j]))) ==
				  (both_nan || values[i] == values[j]));
			CHECK((key == key_of(KEY_FLOAT4, cell_from_float4(narrow))) ==
				  (both_nan || values[i] == narrow));
		}
	}
}

static void
test_decimals(void)
{
	Cell key = key_of(KEY_DECIMAL, decimal_make(25, 1));

	CHECK(key_is_exact(KEY_DECIMAL, key));
	CHECK(key == key_of(KEY_DECIMAL, decimal_make(25000, 4)));
	CHECK(key != key_of(KEY_DECIMAL, decimal_make(25, 0)));
	CHECK(key != key_of(KEY_DECIMAL, decimal_make(-25, 1)));
	CHECK(key_of(KEY_DECIMAL, cell_from_pointer("")) == KEY_DEFERRED);
}

static Cell
make_text(char *space, int letters, int blanks)
{
	space[0] = (char) ((letters + blanks + 1) << 1 | 1);
	memset(space + 1, 'a', letters);
	memset(space + 1 + letters, ' ', blanks);
	return text_cell(space);
}

static void
test_strings(void)
{
	static const char out_of_line[18] = {1, 18};
	char spaces[2][64];

	for (int letters = 0; letters < 40; letters++)
	{
		for (int blanks = 1; blanks < 20; blanks += 3)
		{
			Cell bare = make_text(spaces[0], letters, 0);
			Cell padded = make_text(spaces[1], letters, blanks);
			Cell key = key_of(KEY_TEXT, bare);

			CHECK(key_is_exact(KEY_TEXT, key) == (letters <= TEXT_INLINE_MAX));
			CHECK(key != key_of(KEY_TEXT, padded));
			CHECK(key == key_of(KEY_PADDED_TEXT, padded));
			CHECK(hashed_cells_equal(KEY_PADDED_TEXT, bare, padded));
			CHECK(!hashed_cells_equal(KEY_TEXT, bare, padded));
		}
	}
	CHECK(key_of(KEY_TEXT, cell_from_pointer(out_of_line)) == KEY_DEFERRED);
	CHECK(key_of(KEY_PADDED_TEXT, cell_from_pointer(out_of_line)) == KEY_DEFERRED);
}

static void
test_uuids(void)
{
	char zero[16] = {0};

	for (int byte = 0; byte < 16; byte++)
	{
		char other[16] = {0};
		Cell a = cell_from_pointer(zero);
		Cell b = cell_from_pointer(other);

		CHECK(key_of(KEY_UUID, a) == key_of(KEY_UUID, b));
		CHECK(hashed_cells_equal(KEY_UUID, a, b));
		other[byte] = 1;
		CHECK(key_of(KEY_UUID, a) != key_of(KEY_UUID, b));
		CHECK(!hashed_cells_equal(KEY_UUID, a, b));
	}
}

/* Following this cell would crash. */
static void
test_nulls(void)
{
	for (KeyKind kind = KEY_WORD; kind < KEY_OTHER; kind++)
	{
		Cell cell = 0;
		bool null = true;
		Cell key;

		CHECK(!keys_of_cells(kind, &cell, &null, 1, &key));
	}
}

static void
test_combined(void)
{
	const Cell first[] = {1, 2, 1, 0, 1};
	const Cell second[] = {2, 1, 1, 0, 2};
	Cell keys[5];

	keys_combine(first, 5, true, keys);
	keys_combine(second, 5, false, keys);
	CHECK(keys[0] == keys[4] && !cell_is_inline(keys[0]));
	CHECK(keys[0] != keys[1] && keys[0] != keys[2] && keys[2] != keys[3]);
}

/* Item i stands for the number i % 100; only seven hashes serve them all. */
static bool
equals_item(void *numbers, int value, RowId item)
{
	return ((int *) numbers)[value] == (int) item % 100;
}

static void
test_index(void)
{
	RowId *memory = malloc(item_index_size(NITEMS));
	Cell item_keys[NITEMS];
	Cell keys[NVALUES];
	int numbers[NVALUES];
	bool nulls[NVALUES];
	bool found[NVALUES];
	ItemIndex index;
	int nused = 0;

	item_index_start(&index, item_keys, NITEMS, memory);
	for (int i = 0; i < NITEMS; i++)
	{
		numbers[i] = i % 100;
		item_keys[i] = key_from_hash(numbers[i] % 7);
		item_index_add(&index, i, equals_item, numbers);
	}
	for (size_t slot = 0; slot <= index.mask; slot++)
		nused += index.slots[slot] != NO_ROW;
	CHECK(nused == 100);

	for (int i = 0; i < NVALUES; i++)
	{
		numbers[i] = (int) random_below(200);
		keys[i] = key_from_hash(numbers[i] % 7);
		nulls[i] = random_chance(20);
		found[i] = true;
	}
	subtract_flags(nulls, NVALUES, found);
	item_index_confirm(&index, keys, NVALUES, equals_item, numbers, found);
	for (int i = 0; i < NVALUES; i++)
		CHECK(found[i] == (!nulls[i] && numbers[i] < 100));
	free(memory);
}

int
main(void)
{
	FOR_EACH_SIMD_LEVEL
	{
		test_floats();
		test_decimals();
		test_strings();
		test_uuids();
		test_nulls();
		test_combined();
		test_index();
	}
	return check_summary();
}
