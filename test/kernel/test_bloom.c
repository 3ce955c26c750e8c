/*
 * test_bloom.c
 *	  A Bloom filter misses no key, and lets few others pass.
 */
#include "check.h"

#include "kernel/bloom.h"
#include "kernel/hash.h"

#define KEYS_PER_WORD 4
#define MAX_WORDS 1000
#define NPROBES (2 * KEYS_PER_WORD * MAX_WORDS)

/* Real keys are arithmetic progressions more often than they are random. */
static void
check_filter(uint32_t nwords, uint64_t stride)
{
	static uint64_t hashes[NPROBES];
	static bool present[NPROBES];
	uint64_t *words = calloc(nwords, sizeof(uint64_t));
	int nkeys = (int) nwords * KEYS_PER_WORD;
	int nfalse = 0;

	for (int i = 0; i < NPROBES; i++)
		hashes[i] = hash_word(i * stride);
	bloom_words_add(words, nwords, hashes, nkeys);
	bloom_words_contain(words, nwords, hashes, NPROBES, present);
	CHECK(memchr(present, false, nkeys) == NULL);
	for (int i = nkeys; i < NPROBES; i++)
		nfalse += present[i];
	CHECK_THAT(nfalse < (NPROBES - nkeys) / 50, "%u words: %d false", nwords, nfalse);
	free(words);
}

int
main(void)
{
	static const uint32_t sizes[] = {1, 64, 333, MAX_WORDS};

	FOR_EACH_SIMD_LEVEL
	{
		for (int i = 0; i < lengthof(sizes); i++)
		{
			for (int shift = 0; shift <= 48; shift += 8)
				check_filter(sizes[i], UINT64_C(1) << shift);
		}
	}
	return check_summary();
}
