/*
 * evidence.c
 *	  What one vectorized pass learns about cells, so that a loop can do without checks.
 */
#include "kernel/evidence.h"

#include "kernel/simd.h"

ALWAYS_INLINE Evidence
survey_all(const Cell *cells, int count, Cell model)
{
	Evidence evidence = {0};

	for (int i = 0; i < count; i++)
		gather_evidence(&evidence, cells[i], model);
	return evidence;
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static Evidence
survey_avx2(const Cell *cells, int count, Cell model)
{
	return survey_all(cells, count, model);
}

TARGET_AVX512 static Evidence
survey_avx512(const Cell *cells, int count, Cell model)
{
	return survey_all(cells, count, model);
}
#endif

Evidence
survey_bits(const Cell *cells, int count, Cell model)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return (simd_level >= SIMD_AVX512 ? survey_avx512 : survey_avx2)(cells, count,
																		 model);
#endif
	return survey_all(cells, count, model);
}
