/*
 * test_key.c
 *	  Keys hash and compare as their values do, however those are spelled.
 */
#include "check.h"

#include <math.h>

#include "kernel/decimal.h"
#include "kernel/key.h"
#include "kernel/text.h"

#define MAX_ROWS 70
#define NVALUES 48
#define VALUE_SIZE 80

typedef struct Keys
{
	int values[MAX_ROWS];
	Cell cells[MAX_ROWS];
	char space[MAX_ROWS][VALUE_SIZE];
} Keys;

/* Neighbouring values have one length, and differ in a single byte. */
static Cell
spell_text(int value, int blanks, char *space)
{
	int length = value == 0 ? 0 : (value + 1) / 2 * 7 / 4;
	bool short_header = random_chance(50);
	char *bytes = space + (short_header ? 1 : 4);
	uint32_t size = (uint32_t) (bytes - space) + length + blanks;
	uint32_t header = short_header ? size << 1 | 1 : size << 2;

	memcpy(space, &header, bytes - space);
	memset(bytes, 'a', length);
	memset(bytes + length, ' ', blanks);
	if (value % 2 == 1)
		bytes[value * 5 % length] = 'b';
	return text_cell(space);
}

/* One of the cells that stand for the value. */
static Cell
spell(KeyKind kind, int value, char *space)
{
	double sign = random_chance(50) ? 1 : -1;
	double number = value > 1 ? value / 4.0 : copysign(value == 0 ? 0.0 : NAN, sign);
	int scale = 2 + (int) random_below(9);

	switch (kind)
	{
		case KEY_FLOAT4:
			return cell_from_float4((float) number);
		case KEY_FLOAT8:
			return cell_from_float8(number);
		case KEY_UUID:
			memset(space, 0, 16);
			space[value % 16] = (char) (1 + value / 16);
			return cell_from_pointer(space);
		case KEY_TEXT:
			return spell_text(value, 0, space);
		case KEY_PADDED_TEXT:
			return spell_text(value, (int) random_below(12), space);
		case KEY_DECIMAL:
			return decimal_make((value - 20) * 25 * powers_of_ten[scale - 2], scale);
		default:
			return (Cell) ((uint64_t) (value % 2 + 1) << (value / 2 * 2 + 16));
	}
}

static void
check_keys(KeyKind kind, int count)
{
	static Keys a;
	static Keys b;
	uint64_t scalar_hashes[MAX_ROWS] = {0};

	for (int i = 0; i < count; i++)
	{
		a.values[i] = (int) random_below(NVALUES);
		b.values[i] = (a.values[i] + (int) random_below(2)) % NVALUES;
		a.cells[i] = spell(kind, a.values[i], a.space[i]);
		b.cells[i] = spell(kind, b.values[i], b.space[i]);
	}
	FOR_EACH_SIMD_LEVEL
	{
		uint64_t a_hashes[MAX_ROWS];
		uint64_t b_hashes[MAX_ROWS];
		uint64_t both[MAX_ROWS];
		bool equal[MAX_ROWS];

		for (int i = 0; i < count; i++)
			equal[i] = i % 5 != 0;
		CHECK(compare_keys(kind, a.cells, b.cells, 0, count, equal) == count);
		CHECK(hash_keys(kind, a.cells, 0, count, false, a_hashes) == count);
		hash_keys(kind, b.cells, 0, count, false, b_hashes);
		memcpy(both, a_hashes, count * sizeof(uint64_t));
		hash_keys(kind, b.cells, 0, count, true, both);
		if (simd_level == SIMD_SCALAR)
			memcpy(scalar_hashes, both, count * sizeof(uint64_t));

		for (int i = 0; i < count; i++)
		{
			bool same = a.values[i] == b.values[i];

			CHECK_THAT(equal[i] == (same && i % 5 != 0) &&
						   (a_hashes[i] == b_hashes[i]) == same &&
						   both[i] == hash_combine(a_hashes[i], b_hashes[i]) &&
						   both[i] == scalar_hashes[i],
					   "kind %d, values %d and %d", kind, a.values[i], b.values[i]);
		}
	}
}

static void
check_stop(KeyKind kind, Cell ordinary)
{
	static const char toast_pointer[18] = {1, 18};
	Cell a[] = {ordinary, cell_from_pointer(toast_pointer), ordinary};
	Cell b[] = {ordinary, ordinary, ordinary};
	uint64_t hashes[3];
	bool equal[3] = {true, true, true};

	CHECK(hash_keys(kind, a, 0, 3, false, hashes) == 1);
	CHECK(hash_keys(kind, a, 2, 3, false, hashes) == 3 && hashes[0] == hashes[2]);
	CHECK(compare_keys(kind, a, b, 0, 3, equal) == 1);
	CHECK(compare_keys(kind, b, a, 0, 3, equal) == 1 && equal[1]);
	CHECK(hash_keys(KEY_OTHER, b, 2, 3, false, hashes) == 2);
	CHECK(compare_keys(KEY_OTHER, b, b, 2, 3, equal) == 2);
}

int
main(void)
{
	for (KeyKind kind = KEY_WORD; kind < KEY_OTHER; kind++)
	{
		for (int count = 0; count <= MAX_ROWS; count++)
			check_keys(kind, count);
	}
	FOR_EACH_SIMD_LEVEL
	{
		check_stop(KEY_TEXT, text_inline((Text){"a", 1}));
		check_stop(KEY_PADDED_TEXT, text_inline((Text){"a ", 2}));
		check_stop(KEY_DECIMAL, decimal_make(15, 1));
	}
	return check_summary();
}
