/*
 * test_select.c
 *	  From flags to rows, for every tail length and share of set flags.
 */
#include "check.h"

#include "kernel/select.h"

#define MAX_ROWS 150

typedef enum Input
{
	FIRST_ROWS,
	LISTED_ROWS,
	LISTED_IN_PLACE,
} Input;

static void
check_select(int count, int percent, bool wanted, Input input)
{
	bool flags[MAX_ROWS];
	RowId ids[MAX_ROWS + KERNEL_PADDING];
	RowId space[MAX_ROWS + KERNEL_PADDING];
	RowId expected[MAX_ROWS];
	RowId *kept = input == LISTED_IN_PLACE ? ids : space;
	Rows rows = {input == FIRST_ROWS ? NULL : ids, count};
	int nexpected = 0;

	for (int i = 0; i < count; i++)
	{
		flags[i] = random_chance(percent);
		ids[i] = (RowId) random_word();
		if (flags[i] == wanted)
			expected[nexpected++] = row_at(rows, i);
	}
	CHECK_THAT(select_rows(flags, wanted, rows, kept) == nexpected &&
				   memcmp(kept, expected, nexpected * sizeof(RowId)) == 0,
			   "%d rows, %d%% set, wanted %d, input %d", count, percent, wanted, input);
}

int
main(void)
{
	FOR_EACH_SIMD_LEVEL
	{
		for (int count = 0; count <= MAX_ROWS; count++)
		{
			for (int percent = 0; percent <= 100; percent += 25)
			{
				for (Input input = FIRST_ROWS; input <= LISTED_IN_PLACE; input++)
				{
					check_select(count, percent, true, input);
					check_select(count, percent, false, input);
				}
			}
		}
	}
	return check_summary();
}
