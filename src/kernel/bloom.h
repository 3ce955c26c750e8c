/*
 * bloom.h
 *	  A Bloom filter that keeps all four bits of a hash in one word.
 */
#ifndef KERNEL_BLOOM_H
#define KERNEL_BLOOM_H

#include "kernel/cell.h"

extern void bloom_words_add(uint64_t *words, uint32_t nwords, const uint64_t *hashes,
							int count);
extern void bloom_words_contain(const uint64_t *words, uint32_t nwords,
								const uint64_t *hashes, int count, bool *present);

#endif
