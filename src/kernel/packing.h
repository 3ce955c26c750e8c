/*
 * packing.h
 *	  Cells in few bits each: a frame of reference, a common step, and runs.
 *
 * A cell is stored as the number n for which it equals base + n * step.  The step turns
 * decimals of one scale into their scaled integers, and timestamps in whole seconds
 * into seconds.  All numbers take the same width, so any one can be read without the
 * others.  Where cells repeat in long runs, each run has one number and its end
 * instead.
 */
#ifndef KERNEL_PACKING_H
#define KERNEL_PACKING_H

#include "kernel/cell.h"

#define MAX_PACKED_CELLS 1024

/* So many bytes after packed data may be read, and when packing be overwritten. */
#define PACKING_SLACK 64

typedef struct Packing
{
	Cell base; /* the least cell */
	uint64_t step;
	uint32_t width; /* in bits */
	uint32_t nruns; /* 0 unless it is stored as runs */
} Packing;

/* The tightest packing of one or more cells, of which "greatest" is the greatest. */
extern Packing choose_packing(const Cell *cells, int count, Cell *greatest);

extern size_t packed_size(Packing packing, int count);
extern void pack_bits(Packing packing, const Cell *cells, int count, char *packed);

/* Rows are counted from "first". */
extern void unpack_bits(Packing packing, const char *packed, int first, Rows rows,
						Cell *out);

/* Flags take a bit each.  Unpacking returns whether any is set. */
extern void pack_flags(const bool *flags, int count, char *packed);
extern bool unpack_flags(const char *packed, int first, Rows rows, bool *out);

static inline size_t
packed_flags_size(int count)
{
	return (size_t) (count + 7) / 8;
}

#endif
