/*
 * hash.c
 *	  XXH3, compiled once for all who call it.
 */
#include "kernel/hash.h"

#include "kernel/simd.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t
hash_long_text(Text text)
{
	return XXH3_64bits(text.bytes, text.length);
}

uint64_t
checksum_of(const void *bytes, size_t size, uint64_t seed)
{
#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return checksum_avx2(bytes, size, seed);
#endif
	return XXH3_64bits_withSeed(bytes, size, seed);
}
