/*
 * simd.c
 *	  What this CPU can do.
 */
#include "kernel/simd.h"

SimdLevel simd_level = SIMD_SCALAR;

bool
simd_supported(SimdLevel level)
{
	switch (level)
	{
		case SIMD_SCALAR:
#ifdef HAVE_NEON_SIMD
		case SIMD_NEON:
#endif
			return true;
#ifdef HAVE_X86_SIMD
		case SIMD_AVX2:
			return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
		case SIMD_AVX512:
			return __builtin_cpu_supports("avx512bw") &&
				   __builtin_cpu_supports("avx512dq") &&
				   __builtin_cpu_supports("avx512vl");
#endif
		default:
			return false;
	}
}

SimdLevel
simd_best(void)
{
	SimdLevel level = SIMD_AVX512;

	while (!simd_supported(level))
		level--;
	return level;
}

const char *
simd_name(SimdLevel level)
{
	static const char *const names[] = {"scalar", "neon", "avx2", "avx512"};

	return names[level];
}
