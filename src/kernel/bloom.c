/*
 * bloom.c
 *	  A Bloom filter that keeps all four bits of a hash in one word.
 */
#include "kernel/bloom.h"

ALWAYS_INLINE uint64_t
word_of(uint64_t hash, uint32_t nwords)
{
	return (hash >> 32) * nwords >> 32;
}

ALWAYS_INLINE uint64_t
bits_of(uint64_t hash)
{
	return UINT64_C(1) << (hash >> 8 & 63) | UINT64_C(1) << (hash >> 14 & 63) |
		   UINT64_C(1) << (hash >> 20 & 63) | UINT64_C(1) << (hash >> 26 & 63);
}

void
bloom_words_add(uint64_t *words, uint32_t nwords, const uint64_t *hashes, int count)
{
	KERNEL_ASSERT(nwords > 0);
	for (int i = 0; i < count; i++)
		words[word_of(hashes[i], nwords)] |= bits_of(hashes[i]);
}

void
bloom_words_contain(const uint64_t *words, uint32_t nwords, const uint64_t *hashes,
					int count, bool *present)
{
	KERNEL_ASSERT(nwords > 0);
	for (int i = 0; i < count; i++)
		present[i] = (bits_of(hashes[i]) & ~words[word_of(hashes[i], nwords)]) == 0;
}
