/*
 * store_sort.c
 *	  The order of a store's rows.
 *
 * The rows stay where they are.  We sort an entry for each: one word, with the row's
 * number in its low bits and a normalized prefix of its keys above.
 *
 * The prefix is a string of fields.  A key gives one field that tells NULL from not
 * NULL, and one for each part of its words (sort_words.c).  A field takes only as many
 * bits as the range of its words needs among the rows at hand, so several small keys
 * fit into one entry, and what all rows have in common takes no room at all.
 *
 * After a radix sort, each run of entries with equal prefixes is sorted in the same
 * way, from the first field that did not fit whole.  Its range is now smaller.  Where
 * words tell the order only roughly, the run is sorted by comparisons of that key.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "rows/radix_sort.h"
#include "rows/sort_words.h"
#include "rows/store_sort.h"
#include "vector/memory.h"

#define NULLS_PART (-1)
#define SAVED_PART (-2)
#define COMPARED_PART (-3)

/* For fewer rows, a further key is left to the runs that turn out to need it. */
#define MIN_PACKED_ROWS 64

/* A field, and so all that follow it. */
typedef struct KeyPart
{
	int key;
	int part;
} KeyPart;

typedef struct StoreSort
{
	const RowStore *store;
	SortOrder order;
	int row_bits;
	uint64 row_mask;
	uint64
		*saved_words; /* by row: rough words that did not fit, and are costly to make */
} StoreSort;

/* Entries in the order of their rows, and as much room to work in. */
typedef struct Run
{
	uint64 *entries;
	uint64 *scratch;
	Size count;
} Run;

typedef struct Compared
{
	Cell cell;
	uint64 row;
} Compared;

#define ST_SORT sort_compared
#define ST_ELEMENT_TYPE Compared
#define ST_COMPARE(a, b, key) sort_key_compare(key, (a)->cell, (b)->cell)
#define ST_COMPARE_ARG_TYPE SortKey
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void sort_run(StoreSort *sort, Run run, KeyPart from);

Size
store_sort_row_size(SortOrder order)
{
	for (int i = 0; i < order.nkeys; i++)
	{
		if (order.keys[i].kind == ORDER_OTHER)
			return 2 * sizeof(uint64) + sizeof(Compared);
	}
	return 2 * sizeof(uint64);
}

static inline Run
part_of_run(Run run, Size start, Size end)
{
	return (Run){run.entries + start, run.scratch + start, end - start};
}

static inline bool
entry_is_null(const StoreSort *sort, const StoredColumn *column, uint64 entry)
{
	return column->nulls != NULL && column->nulls[entry & sort->row_mask];
}

ALWAYS_INLINE Size
gather_of_width(StoreSort *sort, const StoredColumn *column, Run run, int width)
{
	Size count = 0;

	for (Size i = 0; i < run.count; i++)
	{
		run.scratch[count] =
			cell_load(column->cells + (run.entries[i] & sort->row_mask) * width, width);
		count += !entry_is_null(sort, column, run.entries[i]);
	}
	return count;
}

/* Puts the cells that are not null into the scratch, and returns their number. */
static Size
gather_values(StoreSort *sort, const StoredColumn *column, Run run)
{
	CHECK_FOR_INTERRUPTS();
	return column->width == sizeof(Cell)
			   ? gather_of_width(sort, column, run, sizeof(Cell))
			   : gather_of_width(sort, column, run, column->width);
}

/*
 * Appends as many upper bits of the field in the scratch as there is room for.  Returns
 * whether that was all of them.  If "column" is given, its NULLs have no word there.
 */
static bool
append_field(StoreSort *sort, Run run, Size nwords, const StoredColumn *column,
			 int *room)
{
	uint64 least = PG_UINT64_MAX;
	uint64 greatest = 0;
	int nbits;
	int dropped;
	int shift;

	CHECK_FOR_INTERRUPTS();
	for (Size i = 0; i < nwords; i++)
	{
		least = Min(least, run.scratch[i]);
		greatest = Max(greatest, run.scratch[i]);
	}
	if (least >= greatest)
		return true;
	nbits = pg_leftmost_one_pos64(greatest - least) + 1;
	dropped = Max(0, nbits - *room);
	*room -= nbits - dropped;
	shift = sort->row_bits + *room;

	CHECK_FOR_INTERRUPTS();
	for (Size i = 0, word = 0; i < run.count; i++)
	{
		if (nwords == run.count || !entry_is_null(sort, column, run.entries[i]))
			run.entries[i] |= (run.scratch[word++] - least) >> dropped << shift;
	}
	return dropped == 0;
}

/* Between the scratch and the saved words, either way. */
static Size
exchange_saved_words(StoreSort *sort, const StoredColumn *column, Run run, bool saves)
{
	Size nwords = 0;

	if (sort->saved_words == NULL)
		sort->saved_words = array_resize(CurrentMemoryContext, NULL,
										 sizeof(uint64) * sort->store->nrows);
	for (Size i = 0; i < run.count; i++)
	{
		uint64 *saved = &sort->saved_words[run.entries[i] & sort->row_mask];

		if (entry_is_null(sort, column, run.entries[i]))
			continue;
		if (saves)
			*saved = run.scratch[nwords++];
		else
			run.scratch[nwords++] = *saved;
	}
	return nwords;
}

/* Returns whether another field may follow, and moves on to the one that ties need. */
static bool
append_next_field(StoreSort *sort, Run run, KeyPart *next, int *room)
{
	const StoredColumn *column = &sort->store->columns[next->key];
	SortKey *key = &sort->order.keys[next->key];
	WordsTell tell = WORDS_TELL_ROUGHLY;
	Size nwords;

	if (next->part == NULLS_PART)
	{
		for (Size i = 0; column->nulls != NULL && i < run.count; i++)
			run.scratch[i] =
				entry_is_null(sort, column, run.entries[i]) != key->nulls_first;
		if (column->nulls != NULL)
			append_field(sort, run, run.count, NULL, room);
		next->part = 0;
		return true;
	}

	if (next->part == SAVED_PART)
		nwords = exchange_saved_words(sort, column, run, false);
	else if ((nwords = gather_values(sort, column, run)) > 0)
		tell = make_sort_words(key, next->part, run.scratch, nwords);
	else
		tell = WORDS_TELL_ALL;

	if (!append_field(sort, run, nwords, column, room))
	{
		if (tell == WORDS_TELL_ROUGHLY && next->part != SAVED_PART)
		{
			exchange_saved_words(sort, column, run, true);
			next->part = SAVED_PART;
		}
		return false;
	}
	if (tell == WORDS_TELL_ALL)
		*next = (KeyPart){next->key + 1, NULLS_PART};
	else
		next->part = tell == WORDS_TELL_PART ? next->part + 1 : COMPARED_PART;
	return tell != WORDS_TELL_ROUGHLY;
}

/* The rows of the run are all null in this key, or none is. */
static void
sort_by_comparing(StoreSort *sort, Run run, int number)
{
	SortKey *key = &sort->order.keys[number];
	KeyPart next = {number + 1, NULLS_PART};
	Compared *rows;

	if (gather_values(sort, &sort->store->columns[number], run) == 0)
	{
		sort_run(sort, run, next);
		return;
	}
	rows = array_resize(CurrentMemoryContext, NULL, sizeof(Compared) * run.count);
	for (Size i = 0; i < run.count; i++)
		rows[i] = (Compared){(Cell) run.scratch[i], run.entries[i] & sort->row_mask};
	sort_compared(rows, run.count, key);

	for (Size start = 0, end = 0; start < run.count; start = end)
	{
		do
		{
			CHECK_FOR_INTERRUPTS();
			run.entries[end] = rows[end].row;
		} while (++end < run.count &&
				 sort_key_equal(key, rows[start].cell, rows[end].cell));
		if (end - start == 1)
			continue;
		radix_sort(run.entries + start, run.scratch + start, end - start, 0);
		sort_run(sort, part_of_run(run, start, end), next);
	}
	pfree(rows);
}

/*
 * If the prefix so far leaves many small runs, each would compare its strings.  Ranking
 * those of all runs at once takes fewer comparisons.
 */
static bool
append_ranks(StoreSort *sort, Run run, KeyPart *next, int *room)
{
	const StoredColumn *column = &sort->store->columns[next->key];
	Size nwords;

	if (column->type.form != FORM_TEXT ||
		64 - sort->row_bits - *room > pg_leftmost_one_pos64(run.count) + 1)
		return false;
	nwords = gather_values(sort, column, run);
	if (nwords < MIN_PACKED_ROWS ||
		!make_sort_ranks(&sort->order.keys[next->key], run.scratch, nwords) ||
		!append_field(sort, run, nwords, column, room))
		return false;
	*next = (KeyPart){next->key + 1, NULLS_PART};
	return true;
}

/*
 * Gives the entries their prefixes, and returns the first field that those do not hold.
 * A function that may fail sees only rows that agree in all keys before, as in stock.
 */
static KeyPart
make_prefixes(StoreSort *sort, Run run, KeyPart next)
{
	int all_room = 64 - sort->row_bits;
	int room = all_room;
	bool goes_on = true;

	for (Size i = 0; i < run.count; i++)
		run.entries[i] &= sort->row_mask;
	while (goes_on && room > 0 && next.key < sort->order.nkeys &&
		   (room == all_room || run.count >= MIN_PACKED_ROWS))
	{
		if (room == all_room || next.part == NULLS_PART ||
			has_cheap_words(&sort->order.keys[next.key]))
			goes_on = append_next_field(sort, run, &next, &room);
		else
			goes_on = append_ranks(sort, run, &next, &room);
	}
	return next;
}

static void
sort_run(StoreSort *sort, Run run, KeyPart from)
{
	KeyPart next;

	check_stack_depth();
	if (run.count < 2 || from.key == sort->order.nkeys)
		return;
	if (from.part == COMPARED_PART)
	{
		sort_by_comparing(sort, run, from.key);
		return;
	}
	next = make_prefixes(sort, run, from);
	radix_sort(run.entries, run.scratch, run.count, sort->row_bits);

	for (Size start = 0, end = 0; next.key < sort->order.nkeys && start < run.count;
		 start = end)
	{
		while (++end < run.count &&
			   (run.entries[end] ^ run.entries[start]) <= sort->row_mask)
			;
		if (end - start > 1)
			sort_run(sort, part_of_run(run, start, end), next);
	}
}

RowId *
store_sort(const RowStore *store, SortOrder order)
{
	Size size = sizeof(uint64) * store->nrows;
	StoreSort sort = {store, order, pg_leftmost_one_pos32(store->nrows | 1) + 1};
	Run all = {array_resize(CurrentMemoryContext, NULL, size),
			   array_resize(CurrentMemoryContext, NULL, size), store->nrows};
	RowId *rows = (RowId *) all.scratch;

	Assert(store->base == NULL && order.nkeys <= store->ncolumns);
	sort.row_mask = (UINT64CONST(1) << sort.row_bits) - 1;
	for (Size i = 0; i < all.count; i++)
		all.entries[i] = i;
	sort_run(&sort, all, (KeyPart){0, NULLS_PART});

	CHECK_FOR_INTERRUPTS();
	for (Size i = 0; i < all.count; i++)
		rows[i] = (RowId) (all.entries[i] & sort.row_mask);
	pfree(all.entries);
	if (sort.saved_words != NULL)
		pfree(sort.saved_words);
	return rows;
}
