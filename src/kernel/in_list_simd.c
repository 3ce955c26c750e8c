/*
 * in_list_simd.c
 *	  Range, bitmap and branchless tests in AVX2 and NEON.
 *
 * A stride of cells is turned into offsets from the smallest item and narrowed
 * to the set's lane width, so that one instruction compares up to four times as
 * many.  Narrowing saturates: an offset that does not fit becomes a lane that
 * no item has.  The stride stays in registers while the items go by.
 *
 * AVX-512 runs the AVX2 code: its own comparisons go through mask registers, which
 * takes up to 2.5 times as long on Zen 5.
 */
#include "kernel/in_list_simd.h"

#include "kernel/intrinsics.h"

#ifdef HAVE_X86_SIMD

#define AVX2_STRIDE 32

/*
 * AVX2 packs within each half of a register.  Rather than undo that after each
 * packing, every path packs the same way and avx2_store restores the order.
 */
TARGET_AVX2 ALWAYS_INLINE __m256i
avx2_low_halves(__m256i a, __m256i b)
{
	return _mm256_castps_si256(
		_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0x88));
}

TARGET_AVX2 ALWAYS_INLINE __m256i
avx2_high_halves(__m256i a, __m256i b)
{
	return _mm256_castps_si256(
		_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0xDD));
}

TARGET_AVX2 ALWAYS_INLINE void
avx2_load(const WordSet *set, const Cell *cells, int width, __m256i *lanes)
{
	__m256i min = _mm256_set1_epi64x(set->min);
	__m256i zero = _mm256_setzero_si256();

	for (int v = 0; v < 8; v++)
		lanes[v] =
			_mm256_sub_epi64(_mm256_loadu_si256((const void *) &cells[4 * v]), min);

	for (int v = 0; v < 4 && width == 4; v++)
	{
		__m256i low = avx2_low_halves(lanes[2 * v], lanes[2 * v + 1]);
		__m256i high = avx2_high_halves(lanes[2 * v], lanes[2 * v + 1]);
		__m256i too_wide = _mm256_cmpeq_epi32(_mm256_cmpeq_epi32(high, zero), zero);

		lanes[v] = _mm256_or_si256(low, too_wide);
	}

	/* Saturating both halves, and then the pair, saturates the whole. */
	for (int v = 0; v < 2 && width == 2; v++)
		lanes[v] =
			_mm256_packs_epi32(_mm256_packs_epi32(lanes[4 * v], lanes[4 * v + 1]),
							   _mm256_packs_epi32(lanes[4 * v + 2], lanes[4 * v + 3]));
}

/* Write a stride's flags, from lanes whose sign is the flag. */
TARGET_AVX2 ALWAYS_INLINE void
avx2_store(__m256i *hits, int width, bool *found)
{
	const __m256i interleave = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
	__m256i bytes;

	for (int v = 0; v < 4 && width == 8; v++)
		hits[v] = _mm256_packs_epi32(hits[2 * v], hits[2 * v + 1]);
	for (int v = 0; v < 2 && width >= 4; v++)
		hits[v] = _mm256_packs_epi32(hits[2 * v], hits[2 * v + 1]);
	bytes = _mm256_packs_epi16(hits[0], hits[1]);
	bytes = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(bytes, 0xD8), interleave);
	bytes = _mm256_and_si256(_mm256_srli_epi16(bytes, 7), _mm256_set1_epi8(1));
	_mm256_storeu_si256((void *) found, bytes);
}

TARGET_AVX2 ALWAYS_INLINE __m256i
avx2_equal(__m256i lanes, const uint64_t *offset, int width)
{
	if (width == 2)
		return _mm256_cmpeq_epi16(lanes, _mm256_set1_epi16(cell_load(offset, 2)));
	if (width == 4)
		return _mm256_cmpeq_epi32(lanes, _mm256_set1_epi32(cell_load(offset, 4)));
	return _mm256_cmpeq_epi64(lanes, _mm256_set1_epi64x(*offset));
}

/* A stride of lanes of "width" bytes fills "width" registers. */
TARGET_AVX2 ALWAYS_INLINE void
avx2_branchless(const WordSet *set, const Cell *cells, int width, bool *found)
{
	__m256i lanes[8];
	__m256i hits[8] = {0};

	avx2_load(set, cells, width, lanes);
#pragma GCC unroll 2
	for (int item = 0; item < set->ndistinct; item++)
	{
		for (int v = 0; v < width; v++)
			hits[v] |= avx2_equal(lanes[v], &set->offsets[item], width);
	}
	avx2_store(hits, width, found);
}

TARGET_AVX2 ALWAYS_INLINE void
avx2_range(const WordSet *set, const Cell *cells, bool *found)
{
	__m256i span = _mm256_set1_epi32((int) set->span);
	__m256i lanes[8];

	avx2_load(set, cells, 4, lanes);
	for (int v = 0; v < 4; v++)
		lanes[v] = _mm256_cmpeq_epi32(_mm256_min_epu32(lanes[v], span), lanes[v]);
	avx2_store(lanes, 4, found);
}

TARGET_AVX2 ALWAYS_INLINE void
avx2_bitmap(const WordSet *set, const Cell *cells, bool *found)
{
	__m256i outside = _mm256_set1_epi32((int) set->span + 1);
	__m256i lanes[8];

	avx2_load(set, cells, 4, lanes);
	for (int v = 0; v < 4; v++)
	{
		__m256i offsets = _mm256_min_epu32(lanes[v], outside);
		__m256i words = _mm256_i32gather_epi32((const int *) set->bits,
											   _mm256_srli_epi32(offsets, 5), 4);

		lanes[v] = _mm256_sllv_epi32(
			words, _mm256_andnot_si256(offsets, _mm256_set1_epi32(31)));
	}
	avx2_store(lanes, 4, found);
}

TARGET_AVX2 static int
test_avx2(const WordSet *restrict set, const Cell *cells, int count,
		  bool *restrict found)
{
	int width = word_set_lane_width(set);
	int i = 0;

	for (; i + AVX2_STRIDE <= count; i += AVX2_STRIDE)
	{
		if (set->strategy == IN_RANGE)
			avx2_range(set, cells + i, found + i);
		else if (set->strategy == IN_BITMAP)
			avx2_bitmap(set, cells + i, found + i);
		else if (width == 2)
			avx2_branchless(set, cells + i, 2, found + i);
		else if (width == 4)
			avx2_branchless(set, cells + i, 4, found + i);
		else
			avx2_branchless(set, cells + i, 8, found + i);
	}
	return i;
}

#endif /* HAVE_X86_SIMD */

#ifdef HAVE_NEON_SIMD

#define NEON_STRIDE 16

/* Halve the width of the lanes in "width" registers, saturating. */
ALWAYS_INLINE void
neon_narrow(uint8x16_t *lanes, int width)
{
	for (int v = 0; v < width / 2; v++)
	{
		uint8x16_t a = lanes[2 * v];
		uint8x16_t b = lanes[2 * v + 1];

		if (width == 8)
			lanes[v] = (uint8x16_t) vqmovn_high_u64(vqmovn_u64((uint64x2_t) a),
													(uint64x2_t) b);
		else
			lanes[v] = (uint8x16_t) vqmovn_high_u32(vqmovn_u32((uint32x4_t) a),
													(uint32x4_t) b);
	}
}

ALWAYS_INLINE uint8x16_t
neon_equal(uint8x16_t lanes, uint64_t offset, int width)
{
	if (width == 2)
		return (uint8x16_t) vceqq_u16((uint16x8_t) lanes, vdupq_n_u16(offset));
	if (width == 4)
		return (uint8x16_t) vceqq_u32((uint32x4_t) lanes, vdupq_n_u32(offset));
	return (uint8x16_t) vceqq_u64((uint64x2_t) lanes, vdupq_n_u64(offset));
}

ALWAYS_INLINE void
neon_branchless(const WordSet *set, const Cell *cells, int width, bool *found)
{
	uint8x16_t lanes[8];
	uint8x16_t hits[8] = {0};

	for (int v = 0; v < 8; v++)
		lanes[v] = (uint8x16_t) vsubq_u64(vld1q_u64((const uint64_t *) &cells[2 * v]),
										  vdupq_n_u64(set->min));
	if (width < 8)
		neon_narrow(lanes, 8);
	if (width < 4)
		neon_narrow(lanes, 4);

	for (int item = 0; item < set->ndistinct; item++)
	{
		for (int v = 0; v < width; v++)
			hits[v] |= neon_equal(lanes[v], set->offsets[item], width);
	}

	/* Any byte of a lane is its flag; keep every other one until one is left. */
	for (int v = 0; v < 4 && width == 8; v++)
		hits[v] = vuzp1q_u8(hits[2 * v], hits[2 * v + 1]);
	for (int v = 0; v < 2 && width >= 4; v++)
		hits[v] = vuzp1q_u8(hits[2 * v], hits[2 * v + 1]);
	vst1q_u8((uint8_t *) found, vshrq_n_u8(vuzp1q_u8(hits[0], hits[1]), 7));
}

static int
branchless_neon(const WordSet *restrict set, const Cell *cells, int count,
				bool *restrict found)
{
	int width = word_set_lane_width(set);
	int i = 0;

	for (; i + NEON_STRIDE <= count; i += NEON_STRIDE)
	{
		if (width == 2)
			neon_branchless(set, cells + i, 2, found + i);
		else if (width == 4)
			neon_branchless(set, cells + i, 4, found + i);
		else
			neon_branchless(set, cells + i, 8, found + i);
	}
	return i;
}

#endif /* HAVE_NEON_SIMD */

int
word_set_test_strides(const WordSet *set, const Cell *cells, int count, bool *found)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2 && set->strategy != IN_HASH)
		return test_avx2(set, cells, count, found);
#endif
#ifdef HAVE_NEON_SIMD
	if (simd_level == SIMD_NEON && set->strategy == IN_BRANCHLESS)
		return branchless_neon(set, cells, count, found);
#endif
	return 0;
}
