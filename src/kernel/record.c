/*
 * record.c
 *	  Columns into and out of records, which hold the fields of one row together.
 */
#include "kernel/record.h"

ALWAYS_INLINE Cell
cell_or_stand_in(const Cell *cells, const bool *nulls, int i)
{
	Cell mask = nulls ? -(Cell) ((const uint8_t *) nulls)[i] : 0;

	return (cells[i] & ~mask) | (NULL_CELL & mask);
}

CellSurvey
survey_cells(const Cell *cells, const bool *nulls, int count)
{
	uint64_t changes = 0; /* the bits that differ from the next lower one */
	uint64_t tags = 1;

	for (int i = 0; i < count; i++)
	{
		uint64_t cell = (uint64_t) cell_or_stand_in(cells, nulls, i);

		changes |= cell ^ cell << 1;
		tags &= cell;
	}
	return (CellSurvey){changes >> 32	? 8
						: changes >> 16 ? 4
						: changes >> 8	? 2
										: 1,
						tags};
}

bool
settle_nulls(Cell *restrict cells, const bool *restrict nulls, int count)
{
	Cell tags = 1;

	for (int i = 0; i < count; i++)
		tags &= cells[i] = cell_or_stand_in(cells, nulls, i);
	return tags;
}

ALWAYS_INLINE void
write_width(size_t offset, size_t width, bool is_nullable, const Cell *restrict cells,
			const bool *restrict nulls, int count, char *const *restrict records)
{
	for (int i = 0; i < count; i++)
	{
		Cell cell = cell_or_stand_in(cells, nulls, i);
		char *field = records[i] + offset;

		memcpy(field, &cell, width);
		if (is_nullable)
			field[width] = (char) (nulls != NULL && nulls[i]);
	}
}

void
field_write(Field field, const Cell *cells, const bool *nulls, int count,
			char *const *records)
{
	KERNEL_ASSERT(is_cell_width(field.width));
	KERNEL_ASSERT(field.is_nullable || nulls == NULL);
	if (field.width == 8)
		write_width(field.offset, 8, field.is_nullable, cells, nulls, count, records);
	else if (field.width == 4)
		write_width(field.offset, 4, field.is_nullable, cells, nulls, count, records);
	else if (field.width == 2)
		write_width(field.offset, 2, field.is_nullable, cells, nulls, count, records);
	else
		write_width(field.offset, 1, field.is_nullable, cells, nulls, count, records);
}

ALWAYS_INLINE bool
read_width(Field field, int width, const char *const *restrict records, Rows rows,
		   Cell *restrict cells, bool *restrict nulls)
{
	uint8_t any_null = 0;

	for (int i = 0; i < rows.count; i++)
	{
		const char *at = records[row_at(rows, i)] + field.offset;

		cells[i] = cell_load(at, width);
		if (field.is_nullable)
			any_null |= ((uint8_t *) nulls)[i] = (uint8_t) at[width];
	}
	return any_null;
}

bool
field_read(Field field, const char *const *records, Rows rows, Cell *cells, bool *nulls)
{
	KERNEL_ASSERT(is_cell_width(field.width));
	if (field.width == 8)
		return read_width(field, 8, records, rows, cells, nulls);
	if (field.width == 4)
		return read_width(field, 4, records, rows, cells, nulls);
	if (field.width == 2)
		return read_width(field, 2, records, rows, cells, nulls);
	return read_width(field, 1, records, rows, cells, nulls);
}
