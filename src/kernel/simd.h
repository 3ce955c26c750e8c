/*
 * simd.h
 *	  The choice of instruction set, made at run time.
 *
 * A vector kernel is a function with a target attribute beside its scalar
 * twin; the public function picks one by simd_level.
 */
#ifndef KERNEL_SIMD_H
#define KERNEL_SIMD_H

#include <stdbool.h>

typedef enum SimdLevel
{
	SIMD_SCALAR,
	SIMD_NEON,
	SIMD_AVX2,
	SIMD_AVX512, /* includes AVX2 */
} SimdLevel;

#ifdef __x86_64__
#define HAVE_X86_SIMD 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define TARGET_AVX512                                                                  \
	__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt")))
#endif

#ifdef __aarch64__
#define HAVE_NEON_SIMD 1
#endif

/* The level in use.  Set it only to one that is supported. */
extern SimdLevel simd_level;

extern bool simd_supported(SimdLevel level);
extern SimdLevel simd_best(void);
extern const char *simd_name(SimdLevel level);

#endif
