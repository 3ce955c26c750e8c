/*
 * sort_words.c
 *	  A sort key's values as unsigned words that have their order.
 *
 * Numbers and times fit into one word.  A uuid takes two parts, and a string under the
 * C collation as many as it is long.
 *
 * For any other key, only its operator class knows the order.  If few values are
 * distinct, we sort those alone, and a value's word is its rank.  Else the class may
 * offer abbreviated keys, as that of text does under ICU.  Failing that too, all words
 * are zero, and the caller is left to compare.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

#include "kernel/hash.h"
#include "rows/sort_words.h"

#define SIGN_BIT (UINT64CONST(1) << 63)

/* A word's last byte tells how much of the string is left. */
#define BYTES_PER_PART 7

/* Strings that agree for longer are compared faster as a whole. */
#define MAX_STRING_PARTS 12

/* With fewer values, comparing them is quicker than ranking or abbreviating. */
#define MIN_PREPARED 32

#define ROWS_PER_RANK 8
#define MAX_RANKS 65536

#define VALUES_PER_CHECK 16384

static inline void
check_for_interrupts_at(Size i)
{
	if (unlikely(i % VALUES_PER_CHECK == VALUES_PER_CHECK - 1))
		CHECK_FOR_INTERRUPTS();
}

static inline uint64
word_of_float(double value)
{
	Cell bits = cell_canonical_float(value);

	return bits < 0 ? ~(uint64) bits : (uint64) bits | SIGN_BIT;
}

/* False, with no change, unless all fit into a word at the largest of their scales. */
static bool
make_decimal_words(uint64 *cells, Size count)
{
	uint32 scales = 0;
	uint64 magnitudes = 0;
	int64 largest;
	int scale;

	for (Size i = 0; i < count; i++)
	{
		if (!cell_is_inline((Cell) cells[i]))
			return false;
		scales |= 1U << decimal_scale((Cell) cells[i]);
		magnitudes |= (uint64) llabs(decimal_units((Cell) cells[i]));
	}
	scale = pg_leftmost_one_pos32(scales);
	if (__builtin_mul_overflow((int64) magnitudes,
							   powers_of_ten[scale - pg_rightmost_one_pos32(scales)],
							   &largest))
		return false;
	for (Size i = 0; i < count; i++)
		cells[i] = (uint64) (decimal_units((Cell) cells[i]) *
							 powers_of_ten[scale - decimal_scale((Cell) cells[i])]) ^
				   SIGN_BIT;
	return true;
}

static bool
any_is_toasted(const uint64 *cells, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		check_for_interrupts_at(i);
		if (text_is_toasted((Cell) cells[i]))
			return true;
	}
	return false;
}

static WordsTell
make_string_words(int part, uint64 *cells, Size count)
{
	uint32 offset = part * BYTES_PER_PART;
	bool any_longer = false;

	for (Size i = 0; i < count; i++)
	{
		Text text = text_of((const Cell *) &cells[i]);
		uint32 left = text.length - Min(offset, text.length);
		Text piece = {text.bytes + text.length - left, Min(left, BYTES_PER_PART)};

		check_for_interrupts_at(i);
		any_longer |= left > BYTES_PER_PART;
		cells[i] = pg_bswap64((uint64) text_inline(piece) >> BITS_PER_BYTE) |
				   Min(left, BYTES_PER_PART + 1);
	}
	if (!any_longer)
		return WORDS_TELL_ALL;
	return part < MAX_STRING_PARTS ? WORDS_TELL_PART : WORDS_TELL_ROUGHLY;
}

/* A distinct value. */
typedef struct Ranked
{
	Cell cell;
	uint32 number; /* in the order of their first rows */
} Ranked;

#define ST_SORT sort_ranked
#define ST_ELEMENT_TYPE Ranked
#define ST_COMPARE(a, b, key) sort_key_compare(key, (a)->cell, (b)->cell)
#define ST_COMPARE_ARG_TYPE SortKey
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline Text
image_of(ValueType type, const Cell *cell)
{
	if (!cell_is_reference(type, *cell))
		return (Text){(const char *) cell, sizeof(Cell)};
	return (Text){cell_pointer(*cell), (uint32) value_size(type, *cell)};
}

/* Returns how many are distinct by their bytes, or 0 if there are more than "most". */
static uint32
number_values(ValueType type, const uint64 *cells, Size count, Ranked *distinct,
			  uint32 most, uint32 *numbers)
{
	uint32 mask = pg_nextpower2_32(2 * most) - 1;
	uint32 *slots = palloc0(sizeof(uint32) * (mask + 1));
	uint32 ndistinct = 0;

	for (Size i = 0; i < count && ndistinct <= most; i++)
	{
		const Cell *cell = (const Cell *) &cells[i];
		Text image = image_of(type, cell);
		uint32 slot =
			(cell_is_reference(type, *cell) ? hash_text(image) : hash_word(*cell)) &
			mask;

		check_for_interrupts_at(i);
		while (slots[slot] != 0 && distinct[slots[slot] - 1].cell != *cell &&
			   !(cell_is_reference(type, *cell) &&
				 cell_is_reference(type, distinct[slots[slot] - 1].cell) &&
				 text_equal(image, image_of(type, &distinct[slots[slot] - 1].cell))))
			slot = (slot + 1) & mask;
		if (slots[slot] == 0)
		{
			distinct[ndistinct] = (Ranked){*cell, ndistinct};
			slots[slot] = ++ndistinct;
		}
		numbers[i] = slots[slot] - 1;
	}
	pfree(slots);
	return ndistinct <= most ? ndistinct : 0;
}

bool
make_sort_ranks(SortKey *key, uint64 *cells, Size count)
{
	uint32 most = Min(count / ROWS_PER_RANK, MAX_RANKS);
	Ranked *distinct = palloc(sizeof(Ranked) * (most + 1));
	uint32 *numbers = palloc_extended(sizeof(uint32) * count, MCXT_ALLOC_HUGE);
	uint32 ndistinct = number_values(key->type, cells, count, distinct, most, numbers);
	uint32 *ranks = palloc(sizeof(uint32) * ndistinct);

	sort_ranked(distinct, ndistinct, key);
	for (uint32 i = 0, rank = 0; i < ndistinct; i++)
	{
		rank += i > 0 && !sort_key_equal(key, distinct[i - 1].cell, distinct[i].cell);
		ranks[distinct[i].number] = rank;
	}
	for (Size i = 0; ndistinct > 0 && i < count; i++)
		cells[i] = ranks[numbers[i]];
	pfree(ranks);
	pfree(numbers);
	pfree(distinct);
	return ndistinct > 0;
}

/* NULL if the key has none that we can read, or they have turned out useless. */
static SortSupport
abbreviation_of(SortKey *key)
{
	SortSupport support = key->abbreviation;

	if (support == NULL)
	{
		support = MemoryContextAlloc(key->support.ssup_cxt, sizeof(SortSupportData));
		*support = (SortSupportData){.ssup_cxt = key->support.ssup_cxt,
									 .ssup_collation = key->support.ssup_collation,
									 .abbreviate = true};
		PrepareSortSupportFromOrderingOp(key->ordering, support);
		key->abbreviation = support;
	}
	return support->abbrev_converter != NULL &&
				   (support->comparator == ssup_datum_unsigned_cmp ||
					key->kind == ORDER_DECIMAL)
			   ? support
			   : NULL;
}

/* False, having spoilt the cells, if the class gives up; a tuplesort asks as often. */
static bool
make_abbreviations(SortKey *key, SortSupport support, uint64 *cells, Size count)
{
	/* Those of numerics are signed, and run backward. */
	uint64 flipped = (key->kind == ORDER_DECIMAL ? ~SIGN_BIT : 0) ^
					 (support->ssup_reverse ? PG_UINT64_MAX : 0);

	for (Size i = 0; i < count; i++)
	{
		DatumSpace space;
		int64 done = ++key->nabbreviated;

		CHECK_FOR_INTERRUPTS();
		if ((done & (done - 1)) == 0 && done < PG_INT32_MAX &&
			support->abbrev_abort((int) done, support))
		{
			support->abbrev_converter = NULL;
			return false;
		}
		cells[i] =
			flipped ^ support->abbrev_converter(
						  datum_from_cell(key->type, (Cell) cells[i], &space), support);
	}
	return true;
}

static WordsTell
make_other_words(SortKey *key, uint64 *cells, Size count)
{
	SortSupport support;

	if (count >= MIN_PREPARED && make_sort_ranks(key, cells, count))
		return WORDS_TELL_ALL;
	if (count < MIN_PREPARED || (support = abbreviation_of(key)) == NULL ||
		!make_abbreviations(key, support, cells, count))
		memset(cells, 0, sizeof(uint64) * count);
	return WORDS_TELL_ROUGHLY;
}

WordsTell
make_sort_words(SortKey *key, int part, uint64 *cells, Size count)
{
	WordsTell tell = WORDS_TELL_ALL;

	Assert(count > 0);
	switch (key->kind)
	{
		case ORDER_INTEGER:
			for (Size i = 0; i < count; i++)
				cells[i] ^= SIGN_BIT;
			break;
		case ORDER_FLOAT4:
		case ORDER_FLOAT8:
			for (Size i = 0; i < count; i++)
				cells[i] = word_of_float(key->kind == ORDER_FLOAT4
											 ? cell_float4((Cell) cells[i])
											 : cell_float8((Cell) cells[i]));
			break;
		case ORDER_DECIMAL:
			if (!make_decimal_words(cells, count))
				return make_other_words(key, cells, count);
			break;
		case ORDER_UUID:
			for (Size i = 0; i < count; i++)
			{
				check_for_interrupts_at(i);
				cells[i] = pg_bswap64(
					cell_load(cell_pointer((Cell) cells[i]) + part * sizeof(uint64),
							  sizeof(uint64)));
			}
			tell = part == 0 ? WORDS_TELL_PART : WORDS_TELL_ALL;
			break;
		case ORDER_BYTES:
			if (part == 0 && any_is_toasted(cells, count))
				return make_other_words(key, cells, count);
			tell = make_string_words(part, cells, count);
			break;
		default:
			return make_other_words(key, cells, count);
	}
	for (Size i = 0; key->descends && i < count; i++)
		cells[i] = ~cells[i];
	return tell;
}
