/*
 * sort_words.h
 *	  A sort key's values as unsigned words that have their order.
 */
#ifndef ROWS_SORT_WORDS_H
#define ROWS_SORT_WORDS_H

#include "rows/sort_key.h"

/* What is known of two values whose words are equal. */
typedef enum WordsTell
{
	WORDS_TELL_ALL,		/* they are equal */
	WORDS_TELL_PART,	/* the words of the next part tell more */
	WORDS_TELL_ROUGHLY, /* they must be compared */
} WordsTell;

/* Whether making a key's words takes no call of a function. */
static inline bool
has_cheap_words(const SortKey *key)
{
	return key->kind != ORDER_OTHER;
}

/* Like the following, if few values are distinct; else false, with no change. */
extern bool make_sort_ranks(SortKey *key, uint64 *cells, Size count);

/*
 * Replaces the cells of some values, none of them null, by the words of one part,
 * counted from 0.  Words compare only with those of the same call.
 */
extern WordsTell make_sort_words(SortKey *key, int part, uint64 *cells, Size count);

#endif
