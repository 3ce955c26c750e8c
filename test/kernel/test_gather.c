/*
 * test_gather.c
 *	  Moving values by row number, for every width and tail length.
 */
#include "check.h"

#include "kernel/gather.h"

#define NROWS 71 /* a prime, so that any step visits each row once */

static RowId ids[NROWS];

static Rows
some_rows(int count, bool listed)
{
	RowId step = 1 + (RowId) random_below(NROWS - 1);

	for (int i = 0; i < count; i++)
		ids[i] = (i + 1) * step % NROWS;
	return (Rows){listed ? ids : NULL, count};
}

/* Scattered cells come back sign-extended, and other rows are left alone. */
static void
check_cells(Rows rows, int width)
{
	Cell column[NROWS] = {0};
	Cell cells[NROWS];
	Cell expected[NROWS] = {0};
	Cell out[NROWS + KERNEL_PADDING];

	for (int i = 0; i < rows.count; i++)
	{
		cells[i] = (Cell) random_word() >> (64 - 8 * width);
		expected[row_at(rows, i)] = cells[i];
	}
	scatter_cells(cells, rows, column, width);

	gather_cells(column, width, rows, out);
	CHECK_THAT(memcmp(out, cells, rows.count * sizeof(Cell)) == 0,
			   "%d rows of width %d", rows.count, width);
	gather_cells(column, width, first_rows(NROWS), out);
	CHECK_THAT(memcmp(out, expected, sizeof(expected)) == 0, "%d rows of width %d",
			   rows.count, width);
}

static void
check_flags(Rows rows)
{
	bool column[NROWS];
	bool flags[NROWS];
	bool out[NROWS + KERNEL_PADDING];
	bool any = false;

	memset(column, true, sizeof(column));
	for (int i = 0; i < rows.count; i++)
	{
		flags[i] = random_chance(3);
		any |= flags[i];
	}
	scatter_flags(flags, rows, column);
	CHECK(gather_flags(column, rows, out) == any);
	CHECK(memcmp(out, flags, rows.count) == 0);
}

static void
check_ids(Rows rows)
{
	RowId column[NROWS];
	RowId out[NROWS + KERNEL_PADDING];

	for (RowId row = 0; row < NROWS; row++)
		column[row] = ~row;
	gather_ids(column, rows, out);
	for (int i = 0; i < rows.count; i++)
		CHECK(out[i] == ~row_at(rows, i));
}

int
main(void)
{
	FOR_EACH_SIMD_LEVEL
	{
		for (int count = 0; count <= NROWS; count++)
		{
			for (int listed = 0; listed <= 1; listed++)
			{
				for (int width = 1; width <= 8; width *= 2)
					check_cells(some_rows(count, listed), width);
				check_flags(some_rows(count, listed));
				check_ids(some_rows(count, listed));
			}
		}
	}
	return check_summary();
}
