/*
 * record.h
 *	  Columns into and out of records, which hold the fields of one row together.
 *
 * A field is a cell in "width" bytes: 1, 2, 4 or 8.  It need not be aligned.
 */
#ifndef KERNEL_RECORD_H
#define KERNEL_RECORD_H

#include "kernel/cell.h"

typedef struct Field
{
	uint32_t offset; /* in the record */
	uint8_t width;
	bool is_nullable; /* then a flag follows the cell */
} Field;

/* The narrowest field that holds some cells, and whether all are inline. */
typedef struct CellSurvey
{
	int width;
	bool all_inline;
} CellSurvey;

/* NULLs do not count; "nulls" may be NULL. */
extern CellSurvey survey_cells(const Cell *cells, const bool *nulls, int count);

/* Make each NULL a NULL_CELL, and return whether all cells are then inline. */
extern bool settle_nulls(Cell *cells, const bool *nulls, int count);

/* Set the field of records[i] to cells[i]. */
extern void field_write(Field field, const Cell *cells, const bool *nulls, int count,
						char *const *records);

/* Read the field of some records.  If any is null, returns true and sets "nulls". */
extern bool field_read(Field field, const char *const *records, Rows rows, Cell *cells,
					   bool *nulls);

#endif
