/*
 * hash_index.h
 *	  From hashes to row numbers, by salted linear probing.
 *
 * A slot is 32 bits: a row number plus one, and above it as many bits of the
 * hash as are left.  Probing starts at a bucket of eight slots, half a cache
 * line, which one vector comparison searches.  A slot whose salt agrees is only
 * a candidate: the caller compares the keys, and resumes the rows that differ.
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
