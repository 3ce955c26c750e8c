/*
 * select.h
 *	  From flags to lists of rows.
 */
#ifndef KERNEL_SELECT_H
#define KERNEL_SELECT_H

#include "kernel/cell.h"

/*
 * Keep the i-th of the rows where flags[i] == wanted, and return their number.
 * "kept" may be rows.ids.
 */
extern int select_rows(const bool *flags, bool wanted, Rows rows, RowId *kept);

#endif
