/*
 * direct_index.c
 *	  From dense integer keys to their ranks.
 */
#include "kernel/direct_index.h"

#include "kernel/simd.h"

void
widen_range(const Cell *keys, int count, Cell *min, Cell *max)
{
	Cell low = *min;
	Cell high = *max;

	for (int i = 0; i < count; i++)
	{
		low = keys[i] < low ? keys[i] : low;
		high = keys[i] > high ? keys[i] : high;
	}
	*min = low;
	*max = high;
}

/* A key outside the range lands just past it, where no bit is set. */
ALWAYS_INLINE uint64_t
offset_of(DirectIndex index, Cell key)
{
	uint64_t offset = (uint64_t) key - (uint64_t) index.min;
	uint64_t past = index.span + 1;

	return offset < past ? offset : past;
}

#ifdef USE_ASSERT_CHECKING
static bool
covers_keys(DirectIndex index, const Cell *keys, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (offset_of(index, keys[i]) > index.span)
			return false;
	}
	return true;
}
#endif

void
direct_index_add(DirectIndex index, DirectWord *words, const Cell *keys, int count)
{
	KERNEL_ASSERT(covers_keys(index, keys, count));
	for (int i = 0; i < count; i++)
	{
		uint64_t offset = offset_of(index, keys[i]);

		words[offset / 32].present |= 1U << offset % 32;
	}
}

uint32_t
direct_index_rank(DirectIndex index, DirectWord *words)
{
	uint32_t nkeys = 0;

	KERNEL_ASSERT(words[direct_index_words(index) - 1].present == 0);
	for (uint64_t i = 0; i < direct_index_words(index); i++)
	{
		words[i].keys_below = nkeys;
		if (words[i].present != 0)
			nkeys += __builtin_popcount(words[i].present);
	}
	return nkeys;
}

ALWAYS_INLINE void
find_ranks(DirectIndex index, const DirectWord *words, const Cell *keys, int count,
		   RowId *restrict ranks)
{
	for (int i = 0; i < count; i++)
	{
		uint64_t offset = offset_of(index, keys[i]);
		DirectWord word = words[offset / 32];
		uint32_t up_to_key = word.present << (31 - offset % 32);
		uint32_t absent = (up_to_key >> 31) - 1;

		ranks[i] = (word.keys_below + __builtin_popcount(up_to_key) - 1) | absent;
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static void
find_avx2(DirectIndex index, const DirectWord *words, const Cell *keys, int count,
		  RowId *ranks)
{
	find_ranks(index, words, keys, count, ranks);
}
#endif

void
direct_index_find(DirectIndex index, const DirectWord *words, const Cell *keys,
				  int count, RowId *ranks)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		find_avx2(index, words, keys, count, ranks);
		return;
	}
#endif
	find_ranks(index, words, keys, count, ranks);
}

void
direct_index_contains(DirectIndex index, const DirectWord *words, const Cell *keys,
					  int count, bool *restrict present)
{
	for (int i = 0; i < count; i++)
	{
		uint64_t offset = offset_of(index, keys[i]);

		present[i] = words[offset / 32].present >> offset % 32 & 1;
	}
}

static uint32_t
keys_before(const DirectWord *words, uint64_t offset)
{
	DirectWord word = words[offset / 32];

	return word.keys_below +
		   __builtin_popcount(word.present & ((1U << offset % 32) - 1));
}

bool
direct_index_lacks_range(DirectIndex index, const DirectWord *words, Cell min, Cell max)
{
	KERNEL_ASSERT(min <= max && offset_of(index, max) <= index.span);
	return keys_before(words, offset_of(index, min)) ==
		   keys_before(words, offset_of(index, max) + 1);
}
