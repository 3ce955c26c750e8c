/*
 * test_streaks.c
 *	  Every row gets the number of the first row of its streak, over two keys.
 */
#include "check.h"

#include "kernel/streaks.h"

#define MAX_ROWS 100

static void
check_streaks(int count, int percent)
{
	Cell keys[2][MAX_ROWS];
	bool changes[MAX_ROWS] = {0};
	RowId heads[MAX_ROWS];
	RowId expected[MAX_ROWS];
	RowId numbers[MAX_ROWS];
	int nheads = 0;

	for (int i = 0; i < count; i++)
	{
		/* A key changes in one bit, which may be any. */
		for (int key = 0; key < 2; key++)
			keys[key][i] =
				(i > 0 ? keys[key][i - 1] : 0) ^
				(Cell) ((uint64_t) random_chance(percent) << random_below(64));
		if (i == 0 || keys[0][i] != keys[0][i - 1] || keys[1][i] != keys[1][i - 1])
			heads[nheads++] = i;
		expected[i] = heads[nheads - 1];
	}
	flag_changes(keys[0], count, changes);
	flag_changes(keys[1], count, changes);
	repeat_until_changes(heads, changes, count, numbers);
	for (int i = 0; i < count; i++)
		CHECK_THAT(changes[i] == (expected[i] == (RowId) i) &&
					   numbers[i] == expected[i],
				   "row %d of %d, %d%% changing", i, count, percent);
}

int
main(void)
{
	for (int count = 1; count <= MAX_ROWS; count++)
	{
		for (int percent = 0; percent <= 100; percent += 20)
			check_streaks(count, percent);
	}
	return check_summary();
}
