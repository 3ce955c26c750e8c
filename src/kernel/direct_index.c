/*
 * direct_index.c
 *	  From dense integer keys to their ranks.
 */
#include "kernel/direct_index.h"

#include "kernel/intrinsics.h"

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

ALWAYS_INLINE void
contains_scalar(DirectIndex index, const DirectWord *words, const Cell *keys, int count,
				bool *restrict present)
{
	for (int i = 0; i < count; i++)
	{
		uint64_t offset = offset_of(index, keys[i]);

		present[i] = words[offset / 32].present >> offset % 32 & 1;
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static void
contains_avx2(DirectIndex index, const DirectWord *words, const Cell *keys, int count,
			  bool *present)
{
	contains_scalar(index, words, keys, count, present);
}

/* The offsets of sixteen keys, of a range that is narrower than 32 bits. */
TARGET_AVX512 ALWAYS_INLINE __m512i
sixteen_offsets(DirectIndex index, const Cell *keys)
{
	__m512i min = _mm512_set1_epi64(index.min);
	__m512i past = _mm512_set1_epi64((int64_t) index.span + 1);
	__m512i low =
		_mm512_min_epu64(_mm512_sub_epi64(_mm512_loadu_si512(keys), min), past);
	__m512i high =
		_mm512_min_epu64(_mm512_sub_epi64(_mm512_loadu_si512(keys + 8), min), past);

	return _mm512_permutex2var_epi32(
		low,
		_mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
		high);
}

TARGET_AVX512 static void
contains_avx512(DirectIndex index, const DirectWord *words, const Cell *keys, int count,
				bool *present)
{
	int i = 0;

	for (; i + 16 <= count; i += 16)
	{
		__m512i offsets = sixteen_offsets(index, keys + i);
		__m512i bits = _mm512_i32gather_epi32(_mm512_srli_epi32(offsets, 5), words,
											  sizeof(DirectWord));

		bits = _mm512_and_si512(_mm512_rorv_epi32(bits, offsets), _mm512_set1_epi32(1));
		_mm_storeu_si128((void *) (present + i), _mm512_cvtepi32_epi8(bits));
	}
	contains_avx2(index, words, keys + i, count - i, present + i);
}
#endif

void
direct_index_contains(DirectIndex index, const DirectWord *words, const Cell *keys,
					  int count, bool *present)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		(simd_level >= SIMD_AVX512 && index.span < UINT32_MAX
			 ? contains_avx512
			 : contains_avx2)(index, words, keys, count, present);
		return;
	}
#endif
	contains_scalar(index, words, keys, count, present);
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
