/*
 * cell.h
 *	  The one-word form in which every value travels through a pipeline.
 *
 * A column is an array of cells whatever its type, so the loops that move, hash
 * or compare values exist once rather than for each type.  A cell does not record
 * its type; whoever holds it knows that.
 *
 * A value of a by-value type is its bits, sign-extended to 64, so one kernel
 * serves all integer widths, dates and timestamps.  For a by-reference type the
 * lowest bit is a tag:
 *
 *	0	The cell is the value's address, shifted left by one.  It does not own
 *		that memory, and whoever keeps the cell for longer must copy the value.
 *	1	The cell is the value itself, "inline": a short string (text.h), a
 *		decimal (decimal.h) or a row's address.
 *
 * NULLs are flagged in an array beside the cells.  The cell of a NULL is
 * unspecified: a loop may compute with it to avoid a branch, but must never
 * follow it as a pointer.
 *
 * Kernels address rows through Rows, a list of row numbers that can also stand
 * for the first rows without listing them.  That case is the common one, and most
 * kernels have a separate loop for it which the compiler can vectorize.
 */
#ifndef KERNEL_CELL_H
#define KERNEL_CELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernel/assertion.h"

#if __SIZEOF_POINTER__ != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "join_accel needs a 64-bit little-endian machine"
#endif

/* For a body that its callers specialize by passing constants. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/*
 * An array that a kernel writes needs room for this many elements beyond its last,
 * so that a loop can write whole strides.
 */
#define KERNEL_PADDING 16

typedef int64_t Cell;

/* The cell stored for a NULL.  It looks inline, so nobody follows it. */
#define NULL_CELL ((Cell) 1)

/* The number of a row in a batch or in a table. */
typedef uint32_t RowId;

#define NO_ROW UINT32_MAX

/* Row numbers, in any order and perhaps repeated.  NULL ids mean 0..count-1. */
typedef struct Rows
{
	const RowId *ids;
	int count;
} Rows;

static inline Rows
first_rows(int count)
{
	return (Rows){NULL, count};
}

static inline RowId
row_at(Rows rows, int i)
{
	return rows.ids ? rows.ids[i] : (RowId) i;
}

/* For assertions: whether every one of the rows is below "limit". */
static inline bool
rows_are_below(Rows rows, size_t limit)
{
	RowId greatest = 0;

	if (rows.ids == NULL || rows.count <= 0)
		return rows.count >= 0 && (size_t) rows.count <= limit;
	for (int i = 0; i < rows.count; i++)
		greatest = rows.ids[i] > greatest ? rows.ids[i] : greatest;
	return greatest < limit;
}

static inline bool
cell_is_inline(Cell cell)
{
	return cell & 1;
}

static inline Cell
cell_from_pointer(const void *pointer)
{
	return (Cell) ((uintptr_t) pointer << 1);
}

static inline const char *
cell_pointer(Cell cell)
{
	return (const char *) ((uintptr_t) cell >> 1);
}

static inline bool
is_cell_width(int width)
{
	return width == 1 || width == 2 || width == 4 || width == 8;
}

/* Read a by-value datum of 1, 2, 4 or 8 bytes. */
ALWAYS_INLINE Cell
cell_load(const void *from, int width)
{
	int16_t half;
	int32_t word;
	int64_t wide;

	switch (width)
	{
		case 1:
			return *(const int8_t *) from;
		case 2:
			memcpy(&half, from, sizeof(half));
			return half;
		case 4:
			memcpy(&word, from, sizeof(word));
			return word;
		default:
			memcpy(&wide, from, sizeof(wide));
			return wide;
	}
}

static inline double
cell_float8(Cell cell)
{
	double value;

	memcpy(&value, &cell, sizeof(value));
	return value;
}

static inline float
cell_float4(Cell cell)
{
	float value;

	memcpy(&value, &cell, sizeof(value));
	return value;
}

static inline Cell
cell_from_float8(double value)
{
	return cell_load(&value, sizeof(value));
}

static inline Cell
cell_from_float4(float value)
{
	return cell_load(&value, sizeof(value));
}

/* One cell for all floats that PostgreSQL calls equal: both zeros, every NaN. */
static inline Cell
cell_canonical_float(double value)
{
	return value != value ? INT64_MAX : cell_from_float8(value + 0.0);
}

#endif
