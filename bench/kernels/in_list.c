/*
 * in_list.c
 *	  Nanoseconds a value for IN lists: each strategy and instruction set by the
 *	  list's length, and the strategy that word_set_plan picks by the type.
 *
 * A figure is the best of many passes over a few batches, from cells to flags:
 * it includes making the keys and confirming hashes.  "baseline" is a textbook
 * hash set, with linear probing and a branch on each outcome.
 */
#include <stdio.h>
#include <stdlib.h>

#include "kernel/decimal.h"
#include "kernel/flags.h"
#include "kernel/hash.h"
#include "kernel/in_list.h"
#include "kernel/in_list_keys.h"
#include "kernel/simd.h"

#include "bench.h"

#define NVALUES (16 * BATCH_SIZE) /* too many for the branch predictor to learn */
#define NPASSES 20
#define MAX_ITEMS 4096
#define STRING_SPACE 24

typedef struct Type
{
	const char *name;
	KeyKind kind;
	int bits;	/* of the random number behind a value; 0 for consecutive items */
	int length; /* of a string */
} Type;

enum
{
	SERIAL,
	INT2,
	INT4,
	INT8
};

static const Type types[] = {
	[SERIAL] = {"serial", KEY_WORD, 0, 0}, [INT2] = {"int2", KEY_WORD, 14, 0},
	[INT4] = {"int4", KEY_WORD, 31, 0},	   [INT8] = {"int8", KEY_WORD, 63, 0},
	{"float8", KEY_FLOAT8, 40, 0},		   {"numeric", KEY_DECIMAL, 40, 0},
	{"text(7)", KEY_TEXT, 56, 7},		   {"text(20)", KEY_TEXT, 63, 20},
	{"char(20)", KEY_PADDED_TEXT, 63, 20}, {"uuid", KEY_UUID, 63, 16},
};
static const int lengths[] = {2, 4, 8, 12, 16, 24, 32, 64, 128, 256, MAX_ITEMS};

typedef struct Mix
{
	int nitems;
	int match_share; /* in percent, as is the next */
	int null_share;
} Mix;

static const Mix mixes[] = {
	{8, 0, 0}, {8, 50, 0}, {8, 50, 20}, {MAX_ITEMS, 0, 0}, {MAX_ITEMS, 50, 0}};

static struct
{
	KeyKind kind;
	int nitems;
	Cell items[MAX_ITEMS];
	Cell item_keys[MAX_ITEMS];
	Cell values[NVALUES];
	bool nulls[NVALUES];
	bool has_nulls;
	char strings[MAX_ITEMS + NVALUES][STRING_SPACE];
	ItemIndex index;
} data;

static Cell
make_value(const Type *type, uint64_t number, char *space)
{
	if (type->kind == KEY_WORD)
		return (Cell) number;
	if (type->kind == KEY_FLOAT8)
		return cell_from_float8((double) number / 8);
	if (type->kind == KEY_DECIMAL)
		return decimal_make((int64_t) number, 2);

	memset(space, type->kind == KEY_PADDED_TEXT ? ' ' : 'x', STRING_SPACE);
	space[0] = (char) ((type->length + 1) << 1 | 1);
	memcpy(space + 1, &number, sizeof(number));
	return type->kind == KEY_UUID ? cell_from_pointer(space) : text_cell(space);
}

static bool
equals_item(void *cells, int value, RowId item)
{
	return key_is_exact(data.kind, data.item_keys[item]) ||
		   hashed_cells_equal(data.kind, ((Cell *) cells)[value], data.items[item]);
}

/* Items are even numbers and strangers odd, unless the items are consecutive. */
static void
make_data(const Type *type, int nitems, int match_share, int null_share)
{
	static uint64_t numbers[MAX_ITEMS];
	static RowId index_slots[4 * MAX_ITEMS];

	data.kind = type->kind;
	data.nitems = nitems;
	data.has_nulls = null_share > 0;
	for (int i = 0; i < nitems; i++)
	{
		numbers[i] =
			type->bits ? random_word() >> (65 - type->bits) << 1 : (uint64_t) i;
		data.items[i] = make_value(type, numbers[i], data.strings[i]);
	}
	for (int i = 0; i < NVALUES; i++)
	{
		uint64_t number = random_word() >> (64 - (type->bits ? type->bits : 63)) | 1;

		if ((int) (random_word() % 100) < match_share)
			number = numbers[random_word() % nitems];
		data.values[i] = make_value(type, number, data.strings[MAX_ITEMS + i]);
		data.nulls[i] = (int) (random_word() % 100) < null_share;
	}

	keys_of_cells(data.kind, data.items, NULL, nitems, data.item_keys);
	item_index_start(&data.index, data.item_keys, nitems, index_slots);
	for (int i = 0; i < nitems; i++)
		item_index_add(&data.index, i, equals_item, data.items);
}

static void
test_baseline(Cell *cells, const Cell *keys, const bool *nulls, bool *found)
{
	for (int i = 0; i < BATCH_SIZE; i++)
	{
		found[i] = false;
		if (nulls != NULL && nulls[i])
			continue;
		for (size_t at = hash_word(keys[i]) >> 32; !found[i]; at++)
		{
			RowId item = data.index.slots[at & data.index.mask];

			if (item == NO_ROW)
				break;
			found[i] = data.item_keys[item] == keys[i] && equals_item(cells, i, item);
		}
	}
}

/* Without a set, the baseline. */
static void
test_batch(const WordSet *set, int start, bool *found)
{
	static Cell key_space[BATCH_SIZE];
	Cell *cells = data.values + start;
	const bool *nulls = data.has_nulls ? data.nulls + start : NULL;
	const Cell *keys = data.kind == KEY_WORD ? cells : key_space;

	if (data.kind != KEY_WORD)
		keys_of_cells(data.kind, cells, nulls, BATCH_SIZE, key_space);
	if (set == NULL)
	{
		test_baseline(cells, keys, nulls, found);
		return;
	}

	word_set_test(set, keys, BATCH_SIZE, found);
	if (nulls != NULL)
		subtract_flags(nulls, BATCH_SIZE, found);
	if (!key_is_exact(data.kind, data.item_keys[0]))
		item_index_confirm(&data.index, keys, BATCH_SIZE, equals_item, cells, found);
}

static double
time_per_value(const WordSet *set, bool *found)
{
	double best = 1e18;

	for (int pass = 0; pass < NPASSES; pass++)
	{
		double start = nanoseconds();
		double elapsed;

		for (int i = 0; i < NVALUES; i += BATCH_SIZE)
			test_batch(set, i, found + i);
		elapsed = nanoseconds() - start;
		best = elapsed < best ? elapsed : best;
	}
	return best / NVALUES;
}

static bool expected[NVALUES];

/* Must precede the sets' runs on the same data, since it gives the answers. */
static double
time_baseline(void)
{
	return time_per_value(NULL, expected);
}

static double
time_set(WordSet set)
{
	static bool found[NVALUES];
	void *memory = malloc(word_set_size(&set));
	double time;

	word_set_start(&set, memory);
	while (!word_set_fill(&set))
		;
	time = time_per_value(&set, found);
	free(memory);
	if (memcmp(found, expected, sizeof(found)) != 0)
	{
		printf("\n%s disagrees with the baseline\n", in_strategy_name(set.strategy));
		exit(EXIT_FAILURE);
	}
	return time;
}

static void
print_rule(int ncolumns)
{
	printf("\n| --- |");
	for (int column = 0; column < ncolumns; column++)
		printf(" ---: |");
}

static void
print_strategy(InStrategy strategy, const Type *type)
{
	printf("\n| %s, %s, %s |", in_strategy_name(strategy), type->name,
		   simd_name(simd_level));
	for (int length = 0; length < lengthof(lengths); length++)
	{
		WordSet set;

		make_data(type, lengths[length], 50, 0);
		time_baseline();
		word_set_plan(&set, data.item_keys, data.nitems);
		set.strategy = strategy;
		if (word_set_allows(&set, strategy))
			printf(" %.2f |", time_set(set));
		else
			printf(" - |");
	}
}

static void
print_by_length(void)
{
	printf("\n| items, 50%% match |");
	for (int length = 0; length < lengthof(lengths); length++)
		printf(" %d |", lengths[length]);
	print_rule(lengthof(lengths));
	printf("\n| baseline, int8 |");
	for (int length = 0; length < lengthof(lengths); length++)
	{
		make_data(&types[INT8], lengths[length], 50, 0);
		printf(" %.2f |", time_baseline());
	}
	for (simd_level = SIMD_SCALAR; simd_level <= SIMD_AVX512; simd_level++)
	{
		if (!simd_supported(simd_level))
			continue;
		print_strategy(IN_RANGE, &types[SERIAL]);
		print_strategy(IN_BITMAP, &types[INT2]);
		for (int type = INT2; type <= INT8; type++)
			print_strategy(IN_BRANCHLESS, &types[type]);
		print_strategy(IN_HASH, &types[INT8]);
	}
	printf("\n");
}

static void
print_by_type(void)
{
	simd_level = simd_best();
	printf("\n| chosen strategy (baseline), %s |", simd_name(simd_level));
	for (const Mix *mix = mixes; mix < mixes + lengthof(mixes); mix++)
		printf(" %d items, %d%% match, %d%% NULL |", mix->nitems, mix->match_share,
			   mix->null_share);
	print_rule(lengthof(mixes));
	for (const Type *type = types; type < types + lengthof(types); type++)
	{
		printf("\n| %s |", type->name);
		for (const Mix *mix = mixes; mix < mixes + lengthof(mixes); mix++)
		{
			WordSet set;
			double baseline;

			make_data(type, mix->nitems, mix->match_share, mix->null_share);
			baseline = time_baseline();
			word_set_plan(&set, data.item_keys, data.nitems);
			printf(" %.2f (%.1f) |", time_set(set), baseline);
		}
	}
	printf("\n");
}

int
main(void)
{
	printf("IN lists, ns a value\n");
	print_by_length();
	print_by_type();
	return EXIT_SUCCESS;
}
