/*
 * flags.h
 *	  Boolean algebra on arrays of flags.
 */
#ifndef KERNEL_FLAGS_H
#define KERNEL_FLAGS_H

#include "kernel/cell.h"

extern void negate_flags(bool *flags, int count);

/* into[i] |= flags[i] */
extern void merge_flags(const bool *flags, int count, bool *into);

/* into[i] &= flags[i] */
extern void intersect_flags(const bool *flags, int count, bool *into);

/* from[i] &= !flags[i] */
extern void subtract_flags(const bool *flags, int count, bool *from);

#endif
