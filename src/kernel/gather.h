/*
 * gather.h
 *	  Moving values by row number.
 *
 * A stored column keeps each cell in "width" bytes: 1, 2, 4 or 8.
 */
#ifndef KERNEL_GATHER_H
#define KERNEL_GATHER_H

#include "kernel/cell.h"

/* out[i] = column[rows[i]] */
extern void gather_cells(const void *column, int width, Rows rows, Cell *out);
extern void gather_ids(const RowId *ids, Rows rows, RowId *out);

/* numbers[i] = by_place[places[i]] - 1; returns whether none of them is NO_ROW. */
extern bool recall_numbers(const RowId *by_place, const Cell *places, int count,
						   RowId *numbers);

/* Like gather_cells, for flags; returns whether any is set. */
extern bool gather_flags(const bool *flags, Rows rows, bool *out);

/* column[rows[i]] = cells[i] */
extern void scatter_cells(const Cell *cells, Rows rows, void *column, int width);
extern void scatter_flags(const bool *flags, Rows rows, bool *out);

/* column[i] = cells[rows[i]] */
extern void pack_cells(const Cell *cells, Rows rows, void *column, int width);

/* Make cells that point by offsets from "base" point by addresses. */
extern void rebase_cells(Cell *cells, int count, const char *base);

#endif
