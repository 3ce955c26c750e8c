/*
 * marks.h
 *	  The three-valued results of IN, and the patterns of NULLs that they depend on.
 */
#ifndef KERNEL_MARKS_H
#define KERNEL_MARKS_H

#include "kernel/cell.h"

/* Ordered so that the result against several rows is the greatest of theirs. */
typedef uint8_t Mark;

#define MARK_FALSE 0
#define MARK_UNKNOWN 1
#define MARK_TRUE 2

/* A set of compared columns, such as those in which a row is null. */
typedef uint8_t Pattern;

/* Raise the mark of the i-th of the rows to "mark", unless found[i] is NO_ROW. */
extern void raise_marks(const RowId *found, Rows rows, Mark mark, Mark *marks);

/* Add the column to the pattern of each row that is null in it. */
extern void add_to_patterns(const bool *nulls, int count, int column,
							Pattern *patterns);

/* For marks and patterns: whether the i-th of the rows has this one. */
extern void flag_bytes(const uint8_t *bytes, Rows rows, uint8_t wanted, bool *flags);

#endif
