/*
 * streaks.c
 *	  Consecutive rows with identical cells.
 */
#include "kernel/streaks.h"

void
flag_changes(const Cell *cells, int count, bool *restrict changes)
{
	KERNEL_ASSERT(count > 0);
	changes[0] = true;
	for (int i = 1; i < count; i++)
		changes[i] |= cells[i] != cells[i - 1];
}

void
repeat_until_changes(const RowId *heads, const bool *changes, int count,
					 RowId *restrict numbers)
{
	size_t nheads = 0;

	KERNEL_ASSERT(count == 0 || changes[0]);
	for (int i = 0; i < count; i++)
	{
		nheads += changes[i];
		numbers[i] = heads[nheads - 1];
	}
}
