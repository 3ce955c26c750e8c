/*
 * hash_index.h
 *	  From hashes to row numbers, by salted linear probing.
 *
 * The index holds no keys, only an array of 32-bit slots.  An empty slot is zero.
 * A used one holds a row number plus one in its low "row_bits", and above that the
 * "salt": as many bits from the low half of the row's hash as there is room for.
 *
 * The high half of a hash chooses a bucket of eight slots, which is half a cache
 * line and is searched by one vector comparison.  A search goes on from the start
 * of that bucket, wrapping around at the end of the array, until it meets an empty
 * slot or its own salt.  At most half of the slots are ever used, so every search
 * ends.  Nothing is deleted, so an empty slot proves that the key is absent.
 *
 * A slot whose salt agrees is only a candidate.  The caller compares the keys, for
 * all candidates of a batch together, and resumes the search for the few rows
 * whose key differed; see rows/key_index.c.
 *
 * Several processes may insert at once.  They claim a slot by compare-and-swap,
 * and the loser takes the winner's row as a candidate.  The index does not grow:
 * its owner builds a larger one.
 */
#ifndef KERNEL_HASH_INDEX_H
#define KERNEL_HASH_INDEX_H

#include "kernel/cell.h"

#define HASH_INDEX_MAX_ROWS (1U << 30)

typedef struct HashIndex
{
	uint32_t nslots;
	int row_bits;
} HashIndex;

/* A search for some rows of a batch; the arrays are indexed by row. */
typedef struct HashSearch
{
	const uint64_t *hashes;
	uint32_t *slots; /* where each row's search stands */
	RowId *found;	 /* its candidate, or NO_ROW */
	bool resume;	 /* go on after slots[row], whose key differed */

	/* The rows that met a candidate, in order. */
	RowId *candidates;
	int ncandidates;

	/*
	 * If "inserted" is set, a row that meets none takes a slot and is listed.
	 * Its number is next_row + its place in that list if "consecutive", else
	 * next_row + its place in the batch.
	 */
	RowId *inserted;
	int ninserted;
	RowId next_row;
	bool consecutive;
	bool concurrent; /* others insert too; their rows may become candidates */
} HashSearch;

/* An index for row numbers below "capacity".  Its slots must start as zeros. */
extern HashIndex hash_index_for(uint32_t capacity);

/* search->candidates may be rows.ids. */
extern void hash_index_search(HashIndex index, uint32_t *slots, Rows rows,
							  HashSearch *search);

/* Add rows first, first + 1, ... whose keys are known to be new. */
extern void hash_index_add(HashIndex index, uint32_t *slots, const uint64_t *hashes,
						   int count, RowId first);

#endif
