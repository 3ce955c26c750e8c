/*
 * checksum_avx2.c
 *	  XXH3 once more, since xxHash takes its instruction set when it is compiled.
 */
#include "kernel/hash.h"
#include "kernel/intrinsics.h"

#ifdef HAVE_X86_SIMD

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#include <xxhash.h>

uint64_t
checksum_avx2(const void *bytes, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
