/*
 * hash.c
 *	  XXH3, compiled once.
 */
#include "kernel/hash.h"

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
	return XXH3_64bits_withSeed(bytes, size, seed);
}
