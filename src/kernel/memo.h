/*
 * memo.h
 *	  A direct-mapped cache from one or two cells to a number.
 *
 * Entries are matched by comparing cells, so a cell that is a pointer must not be
 * remembered: its address could later hold another value.  For a single key, pass
 * the same column twice.
 */
#ifndef KERNEL_MEMO_H
#define KERNEL_MEMO_H

#include "kernel/cell.h"

#define MEMO_BITS 10

typedef struct MemoEntry
{
	Cell a;
	Cell b;
	uint64_t number_plus_one;
} MemoEntry;

/* Starts as zeros. */
typedef struct Memo
{
	MemoEntry entries[1 << MEMO_BITS];
} Memo;

static inline MemoEntry *
memo_entry(Memo *memo, Cell a, Cell b)
{
	uint64_t mixed =
		((uint64_t) a + (uint64_t) b * 40502) * UINT64_C(0x9E3779B97F4A7C15);

	return &memo->entries[mixed >> (64 - MEMO_BITS)];
}

static inline void
memo_remember(Memo *memo, Cell a, Cell b, RowId number)
{
	*memo_entry(memo, a, b) = (MemoEntry){a, b, (uint64_t) number + 1};
}

/* Set the numbers that are known.  Lists the other rows, and returns how many. */
static inline int
memo_recall(Memo *memo, const Cell *a, const Cell *b, int count, RowId *numbers,
			RowId *unknown)
{
	int nunknown = 0;

	for (int i = 0; i < count; i++)
	{
		const MemoEntry *entry = memo_entry(memo, a[i], b[i]);

		numbers[i] = (RowId) entry->number_plus_one - 1;
		if (__builtin_expect(
				entry->a != a[i] || entry->b != b[i] || entry->number_plus_one == 0, 0))
			unknown[nunknown++] = i;
	}
	return nunknown;
}

#endif
