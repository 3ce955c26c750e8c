/*
 * hash.h
 *	  Hash functions.
 *
 * Words go through a multiply mixer and longer strings through XXH3.  All 64
 * bits are usable.
 */
#ifndef KERNEL_HASH_H
#define KERNEL_HASH_H

#include "kernel/text.h"

static inline uint64_t
hash_word(uint64_t word)
{
	unsigned __int128 product =
		(unsigned __int128) (word ^ UINT64_C(0x2D358DCCAA6C78A5)) *
		UINT64_C(0x8BB84B93962EACC9);

	/* One round leaves arithmetic progressions clustered for some strides. */
	return ((uint64_t) (product >> 64) ^ (uint64_t) product) *
		   UINT64_C(0x9E3779B97F4A7C15);
}

extern uint64_t hash_long_text(Text text);

/* For stored data.  It depends on the seed as much as on the bytes. */
extern uint64_t checksum_of(const void *bytes, size_t size, uint64_t seed);
extern uint64_t checksum_avx2(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t
hash_text(Text text)
{
	return text.length <= TEXT_INLINE_MAX ? hash_word(text_inline(text))
										  : hash_long_text(text);
}

#endif
