/*
 * test_record.c
 *	  Cells come back from records in the width that a survey chose for them.
 */
#include "check.h"

#include "kernel/record.h"

#define NROWS 37
#define RECORD_SIZE 13
#define FIELD_OFFSET 3

static void
check_width(Cell cell, int width)
{
	Cell cells[] = {0, cell, INT64_MIN};
	bool nulls[] = {false, false, true};

	CHECK_THAT(survey_cells(cells, nulls, 3).width == width, "%lld", (long long) cell);
}

static void
check_round_trip(int bits, bool some_null, bool all_inline)
{
	char space[NROWS][RECORD_SIZE] = {0};
	char *records[NROWS];
	RowId backwards[NROWS];
	Cell cells[NROWS];
	bool nulls[NROWS];
	Cell read[NROWS];
	bool read_nulls[NROWS] = {0};
	const bool *given_nulls = some_null ? nulls : NULL;
	CellSurvey survey;
	Field field;

	for (int i = 0; i < NROWS; i++)
	{
		records[i] = space[i];
		backwards[i] = NROWS - 1 - i;
		nulls[i] = some_null && i % 3 == 1;
		cells[i] = nulls[i] ? INT64_MIN : (Cell) random_word() >> (64 - bits) | 1;
	}
	cells[NROWS - 1] -= !all_inline;
	survey = survey_cells(cells, given_nulls, NROWS);
	CHECK(survey.all_inline == all_inline);

	field = (Field){FIELD_OFFSET, survey.width, some_null};
	field_write(field, cells, given_nulls, NROWS, records);
	CHECK(field_read(field, (const char *const *) records, (Rows){backwards, NROWS},
					 read, read_nulls) == some_null);
	CHECK(settle_nulls(cells, given_nulls, NROWS) == all_inline);
	for (int i = 0; i < NROWS; i++)
	{
		CHECK(read[i] == cells[backwards[i]] && read_nulls[i] == nulls[backwards[i]]);
		CHECK(space[i][FIELD_OFFSET - 1] == 0 &&
			  space[i][FIELD_OFFSET + field.width + some_null] == 0);
	}
}

int
main(void)
{
	for (int width = 1; width < 8; width *= 2)
	{
		Cell most = ((Cell) 1 << (8 * width - 1)) - 1;

		check_width(most, width);
		check_width(-most - 1, width);
		check_width(most + 1, 2 * width);
		check_width(-most - 2, 2 * width);
	}
	for (int bits = 2; bits <= 64; bits++)
	{
		for (int variant = 0; variant < 4; variant++)
			check_round_trip(bits, variant & 1, variant & 2);
	}
	return check_summary();
}
