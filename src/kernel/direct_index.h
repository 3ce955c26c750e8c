/*
 * direct_index.h
 *	  From dense integer keys to their ranks, without hashing or comparing.
 *
 * The rank of a key is the number of distinct keys below it, so ranks number the
 * keys densely and in order.  The index is a bitmap over the range of the keys.
 * Each word covers 32 consecutive values, with a bit for each that is a key, and
 * also holds the number of keys in all earlier words.  A key's rank is that number
 * plus a population count within the word.
 *
 * At two bits for each value of the range, this stays in cache where an array of
 * row numbers would not, and sorted probes read it in order.  A lookup does not
 * branch: a value outside the range is clamped to the position just past it, whose
 * bit is never set.
 *
 * To build an index, find the range with widen_range, add all keys to zeroed
 * words, and call direct_index_rank once.  Keys may repeat.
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

/* Whether no key lies between two values of its range, or is one of them. */
extern bool direct_index_lacks_range(DirectIndex index, const DirectWord *words,
									 Cell min, Cell max);

#endif
