/*
 * test_direct_index.c
 *	  Ranks of dense keys, at each word boundary and at the ends of int64.
 */
#include "check.h"

#include "kernel/direct_index.h"

#define MAX_SPAN 130
#define MARGIN 70
#define NPROBES (MAX_SPAN + 2 * MARGIN)

/* Wraps around, so that the probes of an extreme range lie at the other extreme. */
static Cell
key_at(Cell min, int offset)
{
	return (Cell) ((uint64_t) min + (uint64_t) offset);
}

static void
check_index(Cell min, int span, int percent)
{
	DirectIndex index = {min, span};
	DirectWord *words = calloc(direct_index_words(index), sizeof(DirectWord));
	Cell keys[MAX_SPAN + 1];
	Cell probes[NPROBES];
	RowId expected[NPROBES];
	Cell low = INT64_MAX;
	Cell high = INT64_MIN;
	int nkeys = 0;

	for (int i = 0; i < NPROBES; i++)
	{
		int offset = i - MARGIN;
		bool is_key = offset == 0 || offset == span ||
					  (offset > 0 && offset < span && random_chance(percent));

		probes[i] = key_at(min, offset);
		expected[i] = is_key ? (RowId) nkeys : NO_ROW;
		if (is_key)
			keys[nkeys++] = probes[i];
	}
	widen_range(keys + nkeys / 2, nkeys - nkeys / 2, &low, &high);
	widen_range(keys, nkeys / 2, &low, &high);
	CHECK(low == min && high == key_at(min, span));

	direct_index_add(index, words, keys, nkeys);
	direct_index_add(index, words, keys, nkeys / 2);
	CHECK(direct_index_rank(index, words) == (uint32_t) nkeys);
	FOR_EACH_SIMD_LEVEL
	{
		RowId ranks[NPROBES];
		bool present[NPROBES];
		int count = NPROBES - span % 16;

		direct_index_find(index, words, probes, count, ranks);
		direct_index_contains(index, words, probes, count, present);
		for (int i = 0; i < count; i++)
			CHECK_THAT(ranks[i] == expected[i] && present[i] == (expected[i] != NO_ROW),
					   "span %d, offset %d", span, i - MARGIN);
	}
	for (int first = 0; first <= span; first++)
	{
		bool lacks = true;

		for (int last = first; last <= span; last++)
		{
			lacks &= expected[MARGIN + last] == NO_ROW;
			CHECK_THAT(direct_index_lacks_range(index, words, key_at(min, first),
												key_at(min, last)) == lacks,
					   "span %d, from %d to %d", span, first, last);
		}
	}
	free(words);
}

int
main(void)
{
	for (int span = 0; span <= MAX_SPAN; span++)
	{
		for (int percent = 0; percent <= 100; percent += 50)
		{
			check_index(-span / 2, span, percent);
			check_index(INT64_MIN, span, percent);
			check_index(INT64_MAX - span, span, percent);
		}
	}
	return check_summary();
}
