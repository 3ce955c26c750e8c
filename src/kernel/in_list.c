/*
 * in_list.c
 *	  Sets of words: the choice of strategy, building, and the scalar tests.
 *
 * A set is tested in one of four ways, chosen from its items:
 *
 *	Range		The items are consecutive, so one comparison decides.
 *	Branchless	There are few, and a value is compared with every one.
 *	Bitmap		They lie close together, and a value's bit is looked up.
 *	Hash		Anything else.
 *
 * The first three work on a value's offset from the smallest item, modulo 2^64.
 * That puts every value outside the items' range above "span", whichever side it
 * lies on.
 *
 * The hash set never walks a chain.  For a short list we try multipliers until no
 * two items share a slot, so a test is one multiplication and one load.  Otherwise
 * it is a cuckoo table: an item is in one of two slots, and a test reads both.
 *
 * Any word may be asked about, so none is free to mark a vacant slot.  Those hold
 * the smallest item instead, which cannot give a wrong answer.  That item is never
 * inserted; it is found because its own first slot is never given to another.
 *
 * The thresholds follow from the table in docs/in-lists.md.
 */
#include "kernel/in_list.h"

#include "kernel/hash.h"
#include "kernel/in_list_simd.h"

/* A bitmap of up to this many bits beats the hash set even if it is larger. */
#define SMALL_BITMAP_BITS (1 << 18)
#define MAX_BITMAP_BITS INT32_MAX

/* With n^2 / 8 slots, one multiplier in 55 is perfect. */
#define MAX_PERFECT_ITEMS 128
#define MAX_PERFECT_ATTEMPTS 500

#define MAX_CUCKOO_MOVES 500
#define ITEMS_PER_FILL 65536

/* The longest list to compare item by item, for lanes of 2, 4 and 8 bytes. */
static const int branchless_limits[][3] = {
	[SIMD_SCALAR] = {0, 0, 0},
	[SIMD_NEON] = {16, 8, 4},
	[SIMD_AVX2] = {32, 24, 12},
	[SIMD_AVX512] = {32, 24, 12},
};

static inline uint64_t
offset_of(const WordSet *set, Cell cell)
{
	return (uint64_t) cell - (uint64_t) set->min;
}

static int
slot_bits_for(uint64_t nitems)
{
	uint64_t nslots = nitems * 5 / 2;

	if (nitems <= MAX_PERFECT_ITEMS && nslots < nitems * nitems / 8)
		nslots = nitems * nitems / 8;
	return nslots < 16 ? 4 : 64 - __builtin_clzll(nslots - 1);
}

static size_t
bitmap_size(const WordSet *set)
{
	return ((set->span + 1) / 32 + 1) * sizeof(*set->bits);
}

static size_t
table_size(const WordSet *set)
{
	return sizeof(*set->slots) << set->slot_bits;
}

/* Collect the distinct items, stopping at the first for which there is no room. */
static void
collect_distinct(WordSet *set)
{
	for (int i = 0; i < set->nitems && set->ndistinct <= MAX_BRANCHLESS_ITEMS; i++)
	{
		uint64_t offset = offset_of(set, set->items[i]);
		int seen = 0;

		while (seen < set->ndistinct && set->offsets[seen] != offset)
			seen++;
		if (seen == set->ndistinct && set->ndistinct++ < MAX_BRANCHLESS_ITEMS)
			set->offsets[seen] = offset;
	}
}

bool
word_set_allows(const WordSet *set, InStrategy strategy)
{
	bool is_short = set->ndistinct <= MAX_BRANCHLESS_ITEMS;

	if (set->nitems == 0)
		return strategy == IN_BRANCHLESS;
	switch (strategy)
	{
		case IN_RANGE:
			return is_short && set->span == set->ndistinct - 1U;
		case IN_BITMAP:
			return set->span < MAX_BITMAP_BITS;
		case IN_BRANCHLESS:
			return is_short;
		default:
			return true;
	}
}

static InStrategy
choose_strategy(const WordSet *set)
{
	if (word_set_allows(set, IN_RANGE))
		return IN_RANGE;
	if (set->ndistinct <= branchless_limits[simd_level][word_set_lane_width(set) / 4])
		return IN_BRANCHLESS;
	if (word_set_allows(set, IN_BITMAP) &&
		(set->span < SMALL_BITMAP_BITS || bitmap_size(set) <= table_size(set)))
		return IN_BITMAP;
	return IN_HASH;
}

void
word_set_plan(WordSet *set, const Cell *items, int nitems)
{
	Cell min = nitems > 0 ? items[0] : 0;
	Cell max = min;

	for (int i = 1; i < nitems; i++)
	{
		min = items[i] < min ? items[i] : min;
		max = items[i] > max ? items[i] : max;
	}
	*set = (WordSet){.min = min, .items = items, .nitems = nitems};
	set->span = offset_of(set, max);

	collect_distinct(set);
	if (set->ndistinct <= MAX_BRANCHLESS_ITEMS)
		nitems = set->ndistinct;
	set->slot_bits = slot_bits_for(nitems);
	set->is_perfect = nitems <= MAX_PERFECT_ITEMS;
	set->strategy = choose_strategy(set);
}

size_t
word_set_size(const WordSet *set)
{
	if (set->strategy == IN_BITMAP)
		return bitmap_size(set);
	return set->strategy == IN_HASH ? table_size(set) : 0;
}

static inline size_t
perfect_slot(const WordSet *set, Cell cell)
{
	return (uint64_t) cell * set->seed >> (64 - set->slot_bits);
}

/*
 * The seed is used as a multiplier.  If it were only added in, items that are
 * regular enough to defeat one seed would defeat them all.
 */
static inline size_t
cuckoo_slot(const WordSet *set, Cell cell, uint64_t multiplier)
{
	uint64_t product = (uint64_t) cell * set->seed;

	return (product ^ product >> 32) * multiplier >> (64 - set->slot_bits);
}

static inline size_t
first_slot(const WordSet *set, Cell cell)
{
	return cuckoo_slot(set, cell, UINT64_C(0x9E3779B97F4A7C15));
}

static inline size_t
second_slot(const WordSet *set, Cell cell)
{
	return cuckoo_slot(set, cell, UINT64_C(0xD6E8FEB86659FD93));
}

static inline bool
cuckoo_contains(const WordSet *set, Cell cell)
{
	bool in_first = set->slots[first_slot(set, cell)] == cell;
	bool in_second = set->slots[second_slot(set, cell)] == cell;

	return in_first | in_second;
}

/* Empty the table and pick other hash functions. */
static void
restart_table(WordSet *set)
{
	size_t nslots = (size_t) 1 << set->slot_bits;
	Cell vacant = set->min;

	for (size_t i = 0; i < nslots; i++)
		set->slots[i] = vacant;
	set->seed = hash_word(++set->attempts) | 1;
	set->is_perfect &= set->attempts <= MAX_PERFECT_ATTEMPTS;
	set->nfilled = 0;
}

static bool
perfect_insert(WordSet *set, Cell item)
{
	size_t slot = perfect_slot(set, item);

	if (set->slots[slot] == item)
		return true;
	if (set->slots[slot] != set->min || slot == perfect_slot(set, set->min))
		return false;
	set->slots[slot] = item;
	return true;
}

static bool
cuckoo_insert(WordSet *set, Cell item)
{
	size_t reserved = first_slot(set, set->min);
	size_t slot = first_slot(set, item);

	if (cuckoo_contains(set, item))
		return true;
	for (int moves = 0; moves < MAX_CUCKOO_MOVES; moves++)
	{
		if (slot != reserved)
		{
			Cell evicted = set->slots[slot];

			set->slots[slot] = item;
			if (evicted == set->min)
				return true;
			item = evicted;
		}
		slot ^= first_slot(set, item) ^ second_slot(set, item);
	}
	return false;
}

static void
bitmap_insert(WordSet *set, Cell item)
{
	uint64_t offset = offset_of(set, item);
	uint32_t bit = 1U << offset % 32;

	set->nbits_set += !(set->bits[offset / 32] & bit);
	set->bits[offset / 32] |= bit;
}

void
word_set_start(WordSet *set, void *memory)
{
	KERNEL_ASSERT(word_set_allows(set, set->strategy));
	if (set->strategy == IN_BITMAP)
		set->bits = memset(memory, 0, bitmap_size(set));
	else if (set->strategy == IN_HASH)
	{
		set->slots = memory;
		restart_table(set);
	}
	else
		set->nfilled = set->nitems;
}

bool
word_set_fill(WordSet *set)
{
	for (int n = 0; n < ITEMS_PER_FILL && set->nfilled < set->nitems; n++)
	{
		Cell item = set->items[set->nfilled++];

		if (set->strategy == IN_BITMAP)
			bitmap_insert(set, item);
		else if (!(set->is_perfect ? perfect_insert(set, item)
								   : cuckoo_insert(set, item)))
			restart_table(set);
	}
	if (set->nfilled < set->nitems)
		return false;
	if (set->strategy == IN_BITMAP && set->nbits_set > set->span)
		set->strategy = IN_RANGE;
	return true;
}

static inline bool
bitmap_contains(const WordSet *set, Cell cell)
{
	uint64_t offset = offset_of(set, cell);
	uint64_t outside = set->span + 1;

	offset = offset < outside ? offset : outside;
	return set->bits[offset / 32] >> offset % 32 & 1;
}

static inline bool
branchless_contains(const WordSet *set, Cell cell)
{
	bool found = false;

	for (int i = 0; i < set->ndistinct; i++)
		found |= set->offsets[i] == offset_of(set, cell);
	return found;
}

ALWAYS_INLINE void
test_scalar(const WordSet *restrict set, const Cell *restrict cells, int count,
			bool *restrict found)
{
	if (set->strategy == IN_RANGE)
	{
#pragma GCC unroll 4
		for (int i = 0; i < count; i++)
			found[i] = offset_of(set, cells[i]) <= set->span;
	}
	else if (set->strategy == IN_BITMAP)
	{
#pragma GCC unroll 4
		for (int i = 0; i < count; i++)
			found[i] = bitmap_contains(set, cells[i]);
	}
	else if (set->strategy == IN_BRANCHLESS)
	{
		for (int i = 0; i < count; i++)
			found[i] = branchless_contains(set, cells[i]);
	}
	else if (set->is_perfect)
	{
#pragma GCC unroll 4
		for (int i = 0; i < count; i++)
			found[i] = set->slots[perfect_slot(set, cells[i])] == cells[i];
	}
	else
	{
#pragma GCC unroll 2
		for (int i = 0; i < count; i++)
			found[i] = cuckoo_contains(set, cells[i]);
	}
}

#ifdef HAVE_X86_SIMD
/* BMI2's shifts and multiplication need no fixed registers. */
TARGET_AVX2 static void
test_scalar_bmi2(const WordSet *set, const Cell *cells, int count, bool *found)
{
	test_scalar(set, cells, count, found);
}
#endif

void
word_set_test(const WordSet *set, const Cell *cells, int count, bool *found)
{
	int done;

	KERNEL_ASSERT(set->nfilled == set->nitems);
	done = word_set_test_strides(set, cells, count, found);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		test_scalar_bmi2(set, cells + done, count - done, found + done);
		return;
	}
#endif
	test_scalar(set, cells + done, count - done, found + done);
}

const char *
in_strategy_name(InStrategy strategy)
{
	static const char *const names[] = {"Range", "Bitmap", "Branchless", "Hash"};

	return names[strategy];
}
