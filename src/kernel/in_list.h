/*
 * in_list.h
 *	  Sets of words, made once and then asked about columns of cells.
 *
 * No strategy branches on a value, so the time does not depend on how many
 * match.  Any cell may be asked about, even the undefined one of a NULL.  Other
 * types come here as keys (in_list_keys.h).
 *
 * To make a set: word_set_plan, then word_set_start with word_set_size bytes,
 * then word_set_fill until it returns true.  The items may repeat, and are
 * needed only until then.
 */
#ifndef KERNEL_IN_LIST_H
#define KERNEL_IN_LIST_H

#include "kernel/cell.h"

#define MAX_BRANCHLESS_ITEMS 64

typedef enum InStrategy
{
	IN_RANGE,
	IN_BITMAP,
	IN_BRANCHLESS,
	IN_HASH,
} InStrategy;

typedef struct WordSet
{
	InStrategy strategy; /* filling may turn a bitmap into a range */
	Cell min;
	uint64_t span; /* the largest item's offset from min */

	const Cell *items;
	int nitems;
	int nfilled;

	/* IN_BRANCHLESS: the offsets of the distinct items, if there are few enough. */
	int ndistinct;
	uint64_t offsets[MAX_BRANCHLESS_ITEMS];

	/* IN_BITMAP: a bit for each offset, and a clear one after the last. */
	uint32_t *bits;
	uint64_t nbits_set;

	/* IN_HASH: 2^slot_bits slots; a vacant one holds min. */
	Cell *slots;
	int slot_bits;
	uint64_t seed;
	int attempts;
	bool is_perfect; /* an item has one possible slot, not two */
} WordSet;

/* Picks the fastest strategy for simd_level; the set works at any level. */
extern void word_set_plan(WordSet *set, const Cell *items, int nitems);

/* Whether a planned set could be given this strategy instead. */
extern bool word_set_allows(const WordSet *set, InStrategy strategy);

extern size_t word_set_size(const WordSet *set);
extern void word_set_start(WordSet *set, void *memory);
extern bool word_set_fill(WordSet *set);

/* found[i] = whether cells[i] is in the set */
extern void word_set_test(const WordSet *set, const Cell *cells, int count,
						  bool *found);

extern const char *in_strategy_name(InStrategy strategy);

/*
 * The narrowest lane, in bytes, in which an offset that saturates still differs
 * from that of every item.
 */
static inline int
word_set_lane_width(const WordSet *set)
{
	return set->span < INT16_MAX ? 2 : set->span < UINT32_MAX ? 4 : 8;
}

#endif
