/*
 * keys.h
 *	  The keys of a mark join, and the patterns of NULLs in a batch of them.
 */
#ifndef EXEC_MARK_KEYS_H
#define EXEC_MARK_KEYS_H

#include "kernel/marks.h"
#include "rows/keys.h"

/* A row starts with the strict keys, whose NULLs match nothing; the compared follow. */
typedef struct MarkKeys
{
	KeySet *all;
	int nstrict;
	int ncompared;
} MarkKeys;

/* Rows of a batch, to be taken pattern by pattern. */
typedef struct PatternSplit
{
	Rows rest;
	Pattern pattern; /* of those taken last */
	Rows taken;
	VectorBuffer *buffers[2];
} PatternSplit;

/* The compared columns in which the vectors may hold a NULL. */
extern Pattern nullable_columns(const MarkKeys *keys, const Vector *columns);

/* The other keys, in a new array; and the other columns of a row of "ncolumns". */
extern KeySet keys_without(const MarkKeys *keys, Pattern ignored);
extern void columns_without(const MarkKeys *keys, Pattern ignored,
							const Vector *columns, int ncolumns, Vector *kept);

static inline Pattern
all_columns(const MarkKeys *keys)
{
	return (Pattern) ((1 << keys->ncompared) - 1);
}

static inline bool
is_ignored(const MarkKeys *keys, Pattern ignored, int column)
{
	int compared = column - keys->nstrict;

	return compared >= 0 && compared < keys->ncompared && (ignored >> compared & 1);
}

/* Those of the rows whose strict keys are not null; "buffer" gets their list. */
extern Rows rows_with_strict_keys(const MarkKeys *keys, const Vector *columns,
								  Rows rows, VectorBuffer *buffer);

/* Find each row's pattern.  The caller then sets split.rest. */
extern PatternSplit start_split(const MarkKeys *keys, const Vector *columns, int count);

/* The rows that have a NULL in any compared column; a choice for split.rest. */
extern Rows rows_with_nulls(const PatternSplit *split, int count);

/* Take the rows of the next pattern; at the end, return the buffers instead. */
extern bool next_pattern(const MarkKeys *keys, PatternSplit *split);

#endif
