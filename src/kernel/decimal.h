/*
 * decimal.h
 *	  Values of type numeric as scaled integers.
 *
 * A numeric is held inline as its "units", the integer that its digits spell, and
 * its display scale: 1.50 is 150 units at scale 2.  From the top, the cell has 58
 * bits of units, five bits of scale and the inline tag.
 *
 * Each value carries its own scale, so 1.5 and 1.50 keep their spelling, but have
 * different cells.  Hashing and equality therefore go through decimal_canonical,
 * which drops trailing zeros.  The values of a column nearly always share one
 * scale, and such cells compare, add and subtract much as integers do.  Kernels
 * have a fast path for that, and a slower one that rescales each value.
 *
 * A value that does not fit (NaN, an infinity, too many digits or too large a
 * scale) is a pointer to PostgreSQL's form, and is left to PostgreSQL's functions.
 * A pointer may still equal an inline value: 1 written with forty zeros after the
 * point does not fit.  No decimal has the cell 0, so several functions here return
 * that to say that they failed.
 */
#ifndef KERNEL_DECIMAL_H
#define KERNEL_DECIMAL_H

#include "kernel/cell.h"

#define DECIMAL_TAG_BITS 6
#define DECIMAL_TAG_MASK ((Cell) 63)
#define DECIMAL_MAX_SCALE 18
#define DECIMAL_MAX_UNITS (INT64_MAX >> DECIMAL_TAG_BITS)

/* Room for any inline value as a varlena. */
#define DECIMAL_VARLENA_SIZE 24

extern const int64_t powers_of_ten[DECIMAL_MAX_SCALE + 1];

static inline int64_t
decimal_units(Cell cell)
{
	return cell >> DECIMAL_TAG_BITS;
}

static inline int
decimal_scale(Cell cell)
{
	return (int) (cell & DECIMAL_TAG_MASK) >> 1;
}

static inline bool
decimal_fits(int64_t units, int scale)
{
	return units >= -DECIMAL_MAX_UNITS && units <= DECIMAL_MAX_UNITS &&
		   scale <= DECIMAL_MAX_SCALE;
}

static inline Cell
decimal_make(int64_t units, int scale)
{
	return (Cell) ((uint64_t) units << DECIMAL_TAG_BITS) | scale << 1 | 1;
}

/* One cell for all inline spellings of a value. */
static inline Cell
decimal_canonical(Cell cell)
{
	int64_t units = decimal_units(cell);
	int scale = decimal_scale(cell);

	for (; scale > 0 && units % 10 == 0; scale--)
		units /= 10;
	return decimal_make(units, scale);
}

/* The cell of a numeric varlena: inline if it fits, else a pointer to it. */
extern Cell decimal_cell(const char *varlena);

/*
 * The same for one or more values in tuples, in place.  On entry each cell points
 * to its value or to the alignment padding before it.  The DECIMAL_LEAD bytes
 * before that must be readable, because a load may start there.
 */
#define DECIMAL_LEAD 8
extern void decimal_decode(Cell *cells, int count);

/* The canonical cell of a plain varlena that equals an inline value, else 0. */
extern Cell decimal_canonical_of(const char *varlena);

/*
 * Round any cell down to an inline one of the given scale, and say whether that
 * lost nothing.  Returns 0 if it cannot.
 */
extern Cell decimal_floor(Cell cell, int scale, bool *exact);

#define WIDE_DECIMAL_MAX_SCALE 64

/* The value digits x 10^exponent.  Packed, since palloc aligns to eight bytes. */
typedef struct __attribute__((packed, aligned(8))) WideDecimal
{
	__int128 digits;
	int exponent;
	int scale;
} WideDecimal;

/* Add any cell to a sum that starts as zeros; false, with no change, on overflow. */
extern bool wide_decimal_add(WideDecimal *sum, Cell cell);

#define LONG_DECIMAL_DIGITS 37

/* Like an inline decimal, with a scale and a number of digits of up to that. */
typedef struct LongDecimal
{
	__int128 units;
	int scale;
} LongDecimal;

/* For exponents up to LONG_DECIMAL_DIGITS. */
static inline __int128
long_power_of_ten(int exponent)
{
	int low = exponent < DECIMAL_MAX_SCALE ? exponent : DECIMAL_MAX_SCALE;
	int middle =
		exponent - low < DECIMAL_MAX_SCALE ? exponent - low : DECIMAL_MAX_SCALE;

	return (__int128) powers_of_ten[low] * powers_of_ten[middle] *
		   powers_of_ten[exponent - low - middle];
}

/* Multiply by a power of ten, if the result has no more than those digits. */
static inline bool
long_units_shift(__int128 *units, int exponent)
{
	__int128 limit = exponent > LONG_DECIMAL_DIGITS
						 ? 0
						 : long_power_of_ten(LONG_DECIMAL_DIGITS - exponent);

	if (*units >= limit || *units <= -limit)
		return false;
	*units *= long_power_of_ten(exponent);
	return true;
}

/* A division of words is several times as fast. */
static inline unsigned __int128
long_quotient(unsigned __int128 dividend, unsigned __int128 divisor)
{
	return (dividend | divisor) >> 64 == 0 ? (uint64_t) dividend / (uint64_t) divisor
										   : dividend / divisor;
}

/* These fail for a value that is too long.  A result is inline if it fits. */
struct Arena;
extern bool long_decimal_load(Cell cell, LongDecimal *value);
extern bool long_decimal_store(LongDecimal value, struct Arena *arena, Cell *cell);

/* Write an inline cell as a numeric with a four-byte header. */
extern void decimal_to_varlena(Cell cell, char *varlena);

#endif
