/*
 * direct_index.h
 *	  From dense integer keys to their ranks, without hashing or comparing.
 *
 * A word covers 32 consecutive values: a bit for each that is a key, and the
 * number of keys below them all.  A key's rank is that number plus a population
 * count.  At two bits a value this stays in cache where an array of row numbers
 * would not, and sorted probes read it in order.
 */
#ifndef KERNEL_DIRECT_INDEX_H
#define KERNEL_DIRECT_INDEX_H

#include "kernel/cell.h"

typedef struct DirectWord
{
	uint32_t present;
	uint32_t keys_below;
} DirectWord;

typedef struct DirectIndex
{
	Cell min;
	uint64_t span; /* the largest key minus the smallest */
} DirectIndex;

/* The words needed; they must start as zeros.  The last one stays empty. */
static inline uint64_t
direct_index_words(DirectIndex index)
{
	return index.span / 32 + 2;
}

/* Widen *min and *max to cover the keys. */
extern void widen_range(const Cell *keys, int count, Cell *min, Cell *max);

extern void direct_index_add(DirectIndex index, DirectWord *words, const Cell *keys,
							 int count);

/* After all keys are added: number them, and return how many are distinct. */
extern uint32_t direct_index_rank(DirectIndex index, DirectWord *words);

/* Each key's rank, or NO_ROW. */
extern void direct_index_find(DirectIndex index, const DirectWord *words,
							  const Cell *keys, int count, RowId *ranks);

extern void direct_index_contains(DirectIndex index, const DirectWord *words,
								  const Cell *keys, int count, bool *present);

#endif
