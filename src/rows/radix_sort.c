/*
 * radix_sort.c
 *	  Sorting words by their upper bits.
 *
 * A pass takes the highest bits in which the words differ as a digit, and moves each
 * word to its digit's bucket in the other of two arrays.  The buckets are then sorted
 * in the same way, and soon fit in the cache.  A digit has as many bits as leave about
 * one word in a bucket, so the smallest buckets need only one run of an insertion sort
 * over all of them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "rows/radix_sort.h"

#define MAX_INSERTED 24

/* More buckets would miss the first-level cache and the TLB. */
#define MAX_DIGIT_BITS 11

#define WORDS_PER_CHECK ((Size) 1 << 18)

typedef struct Digit
{
	int shift;
	uint64 mask;
} Digit;

/* The arrays may be the same. */
static void
insertion_sort(const uint64 *from, uint64 *to, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		uint64 word = from[i];
		Size place = i;

		for (; place > 0 && to[place - 1] > word; place--)
			to[place] = to[place - 1];
		to[place] = word;
	}
}

static inline Size
end_of_stretch(Size start, Size count)
{
	CHECK_FOR_INTERRUPTS();
	return Min(start + WORDS_PER_CHECK, count);
}

/* The bits in which any two differ; 0 if the words are in order already. */
static uint64
unsorted_bits(const uint64 *words, Size count)
{
	uint64 differences = 0;
	bool any_descent = false;

	for (Size i = 1; i < count;)
	{
		for (Size end = end_of_stretch(i, count); i < end; i++)
		{
			differences |= words[i] ^ words[i - 1];
			any_descent |= words[i] < words[i - 1];
		}
	}
	return any_descent ? differences : 0;
}

/* Sets where each bucket ends. */
static void
distribute(const uint64 *from, uint64 *to, Size count, Digit digit, uint32 *ends)
{
	uint32 start = 0;

	memset(ends, 0, sizeof(uint32) * (digit.mask + 1));
	for (Size i = 0; i < count;)
	{
		for (Size end = end_of_stretch(i, count); i < end; i++)
			ends[from[i] >> digit.shift & digit.mask]++;
	}
	for (uint64 bucket = 0; bucket <= digit.mask; bucket++)
	{
		uint32 size = ends[bucket];

		ends[bucket] = start;
		start += size;
	}
	for (Size i = 0; i < count;)
	{
		for (Size end = end_of_stretch(i, count); i < end; i++)
			to[ends[from[i] >> digit.shift & digit.mask]++] = from[i];
	}
}

/* The result goes to "to", which is one of the other two arrays. */
static void
sort_into(uint64 *words, uint64 *other, uint64 *to, Size count, int low_bits)
{
	uint64 differences = unsorted_bits(words, count);
	uint32 ends[1 << MAX_DIGIT_BITS];
	Size start = 0;
	Size sorted = 0;
	int top;
	int nbits;

	if (differences == 0)
	{
		if (to != words)
			memcpy(to, words, sizeof(uint64) * count);
		return;
	}
	check_stack_depth();
	top = pg_leftmost_one_pos64(differences) + 1;
	Assert(top > low_bits);
	nbits = Min(Min(pg_leftmost_one_pos64(count) + 1, MAX_DIGIT_BITS), top - low_bits);
	distribute(words, other, count, (Digit){top - nbits, (UINT64CONST(1) << nbits) - 1},
			   ends);

	for (int bucket = 0; bucket < 1 << nbits; start = ends[bucket++])
	{
		if (ends[bucket] - start <= MAX_INSERTED)
			continue;
		insertion_sort(other + sorted, to + sorted, start - sorted);
		sort_into(other + start, words + start, to + start, ends[bucket] - start,
				  low_bits);
		sorted = ends[bucket];
	}
	insertion_sort(other + sorted, to + sorted, count - sorted);
}

void
radix_sort(uint64 *words, uint64 *scratch, Size count, int low_bits)
{
	Assert(count <= PG_UINT32_MAX);
	if (count <= MAX_INSERTED)
		insertion_sort(words, words, count);
	else
		sort_into(words, scratch, words, count, low_bits);
}
