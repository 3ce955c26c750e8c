/*
 * groups.h
 *	  An aggregate's groups, or an apply's entries, in memory.
 */
#ifndef ROWS_GROUPS_H
#define ROWS_GROUPS_H

#include "kernel/memo.h"
#include "rows/accumulator.h"
#include "rows/coded_groups.h"
#include "rows/key_index.h"

typedef struct Groups
{
	/* Set by the owner. */
	BufferPool *pool;
	KeySet *keys; /* NULL if all rows form one group */
	RowType type; /* the keys, and columns that depend on them */
	int naccumulators;
	Accumulator *accumulators;
	int *arguments; /* the input column of each, or -1 to count rows */
	List *catalog_calls;
	int ncollecting; /* of those */
	double expected;

	MemoryContext memory; /* NULL while there are no groups */
	MemoryContext index_memory;
	MemoryContext scratch;
	uint32 count;
	uint32 capacity;
	KeyIndex index;
	Columns columns;
	Memo *memo;
	int memo_rest; /* batches until it is tried again */
	int streaks_rest;
	CodedGroups *coded;
	bool has_many_codes; /* so that they were given up */

	/* For a key of small whole numbers: each one's group plus 1, or 0 if unknown. */
	RowId *places;
	uint64 nplaces;
	int places_rest;
	Size limit;
} Groups;

extern void groups_start(Groups *groups);
extern void groups_free(Groups *groups);

/* Make room for a batch of new groups; false if the memory limit forbids. */
extern bool groups_make_room(Groups *groups, Size limit);

/* The group of each row, which is made if it is new.  There must be room for that. */
extern void groups_number(Groups *groups, Batch *batch, RowId *numbers);

/* The same, and fold the rows in. */
extern void groups_add(Groups *groups, Batch *batch);

/* Fold the rows whose group exists, and return the others in "ids". */
extern Rows groups_add_to_existing(Groups *groups, Batch *batch, const Vector *keys,
								   const uint64 *hashes, RowId *ids);

extern Size groups_size(const Groups *groups);

#endif
