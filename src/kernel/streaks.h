/*
 * streaks.h
 *	  Consecutive rows with identical cells, of which only the first needs a lookup.
 */
#ifndef KERNEL_STREAKS_H
#define KERNEL_STREAKS_H

#include "kernel/cell.h"

/* Set the flags of the first row, and of those that differ from the one before. */
extern void flag_changes(const Cell *cells, int count, bool *changes);

/* Give each row its streak's number.  "heads" has one for each flag that is set. */
extern void repeat_until_changes(const RowId *heads, const bool *changes, int count,
								 RowId *numbers);

#endif
