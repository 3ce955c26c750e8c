/*
 * select.c
 *	  From flags to lists of rows, without a branch on the flag.
 */
#include "kernel/select.h"

#include "kernel/intrinsics.h"

static int
select_from(int start, int nkept, const bool *flags, bool wanted, Rows rows,
			RowId *kept)
{
	for (int i = start; i < rows.count; i++)
	{
		kept[nkept] = row_at(rows, i);
		nkept += flags[i] == wanted;
	}
	return nkept;
}

#ifdef HAVE_X86_SIMD
/* For each 8-bit mask, the positions of its set bits, a byte each. */
static uint64_t set_positions[256];

static __attribute__((constructor)) void
fill_set_positions(void)
{
	for (unsigned mask = 0; mask < 256; mask++)
	{
		for (int bit = 7; bit >= 0; bit--)
		{
			if (mask >> bit & 1)
				set_positions[mask] = set_positions[mask] << 8 | bit;
		}
	}
}

TARGET_AVX2 static int
select_avx2(const bool *flags, bool wanted, Rows rows, RowId *kept)
{
	unsigned flip = wanted ? 0 : 0xFF;
	int nkept = 0;
	int i = 0;

	for (; i + 8 <= rows.count; i += 8)
	{
		__m128i eight = _mm_slli_epi64(_mm_loadl_epi64((const void *) (flags + i)), 7);
		unsigned mask = (unsigned) _mm_movemask_epi8(eight) ^ flip;
		__m256i positions =
			_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *) &set_positions[mask]));
		__m256i ids =
			rows.ids ? _mm256_permutevar8x32_epi32(
						   _mm256_loadu_si256((const void *) (rows.ids + i)), positions)
					 : _mm256_add_epi32(positions, _mm256_set1_epi32(i));

		_mm256_storeu_si256((void *) (kept + nkept), ids);
		nkept += __builtin_popcount(mask);
	}
	return select_from(i, nkept, flags, wanted, rows, kept);
}

/* Sixty-four rows of which none is kept, as after a selective test, take one branch. */
TARGET_AVX512 static int
select_avx512(const bool *flags, bool wanted, Rows rows, RowId *kept)
{
	__m512i lanes =
		_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	int nkept = 0;

	for (int first = 0; first < rows.count; first += 64)
	{
		uint64_t present =
			_bzhi_u64(UINT64_MAX, rows.count - first < 64 ? rows.count - first : 64);
		uint64_t mask = _mm512_mask_cmpeq_epi8_mask(
			present, _mm512_maskz_loadu_epi8(present, flags + first),
			_mm512_set1_epi8(wanted));

		if (mask == 0)
			continue;
		for (int i = first; i < first + 64; i += 16, mask >>= 16)
		{
			__mmask16 chosen = (__mmask16) mask;
			int nchosen = __builtin_popcount(chosen);
			__m512i ids = rows.ids ? _mm512_maskz_loadu_epi32(chosen, rows.ids + i)
								   : _mm512_add_epi32(lanes, _mm512_set1_epi32(i));

			_mm512_mask_storeu_epi32(kept + nkept, (__mmask16) ((1U << nchosen) - 1),
									 _mm512_maskz_compress_epi32(chosen, ids));
			nkept += nchosen;
		}
	}
	return nkept;
}
#endif

int
select_rows(const bool *flags, bool wanted, Rows rows, RowId *kept)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX512)
		return select_avx512(flags, wanted, rows, kept);
	if (simd_level >= SIMD_AVX2)
		return select_avx2(flags, wanted, rows, kept);
#endif
	return select_from(0, 0, flags, wanted, rows, kept);
}
