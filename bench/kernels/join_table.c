/*
 * join_table.c
 *	  Nanoseconds a probe for our hash index, beside an unchained table.
 *
 * The unchained table (Birler et al., DaMoN 2024) keeps each bucket's keys
 * together and a Bloom tag in its directory word.  Both are probed in short
 * passes with prefetching, from hashing to a confirmed row number.  Keys are
 * unique and sparse, and three probes in four find theirs.
 */
#include <stdio.h>
#include <stdlib.h>

#include "kernel/gather.h"
#include "kernel/hash_index.h"
#include "kernel/key.h"
#include "kernel/select.h"
#include "kernel/simd.h"

#include "bench.h"

#define NPROBES (2048 * BATCH_SIZE)
#define NPASSES 3
#define ROOM (BATCH_SIZE + KERNEL_PADDING)

typedef struct Bucket
{
	uint32_t start;
	uint32_t tag;
} Bucket;

static uint32_t nkeys;
static Cell *keys;
static HashIndex shape;
static uint32_t *slots;
static Bucket *buckets;
static Cell *bucketed_keys;

static uint32_t
bucket_of(uint64_t hash)
{
	return (uint32_t) ((hash >> 32) * nkeys >> 32);
}

static uint32_t
tag_of(uint64_t hash)
{
	return 1U << (hash >> 12 & 31) | 1U << (hash >> 17 & 31) | 1U << (hash >> 22 & 31);
}

static void
build_tables(void)
{
	shape = hash_index_for(nkeys);
	slots = calloc(shape.nslots, sizeof(*slots));
	buckets = calloc(nkeys + 1, sizeof(*buckets));
	bucketed_keys = malloc(nkeys * sizeof(Cell));
	for (uint32_t row = 0; row < nkeys; row++)
	{
		uint64_t hash = hash_word(keys[row]);

		hash_index_add(shape, slots, &hash, 1, row);
		buckets[bucket_of(hash)].start++;
		buckets[bucket_of(hash)].tag |= tag_of(hash);
	}
	for (uint32_t i = 1; i <= nkeys; i++)
		buckets[i].start += buckets[i - 1].start;
	for (uint32_t row = 0; row < nkeys; row++)
		bucketed_keys[--buckets[bucket_of(hash_word(keys[row]))].start] = keys[row];
}

static int
probe_salted(const Cell *probes, const uint64_t *hashes)
{
	uint32_t at[ROOM];
	RowId found[ROOM];
	RowId candidates[ROOM];
	RowId places[ROOM];
	Cell stored[ROOM];
	bool differs[ROOM];
	HashSearch search = {hashes, at, found, .candidates = candidates};
	int nfound = 0;

	for (Rows rows = first_rows(BATCH_SIZE); rows.count > 0; search.resume = true)
	{
		hash_index_search(shape, slots, rows, &search);
		rows = (Rows){candidates, search.ncandidates};
		gather_ids(found, rows, places);
		gather_cells(keys, sizeof(Cell), (Rows){places, rows.count}, stored);
		for (int i = 0; i < rows.count; i++)
			differs[i] = stored[i] != probes[candidates[i]];
		rows.count = select_rows(differs, true, rows, candidates);
		nfound += search.ncandidates - rows.count;
	}
	return nfound;
}

static int
probe_unchained(const Cell *probes, const uint64_t *hashes)
{
	RowId candidates[ROOM];
	int ncandidates = 0;
	int nfound = 0;

	for (int i = 0; i < BATCH_SIZE; i++)
	{
		Bucket bucket = buckets[bucket_of(hashes[i])];

		__builtin_prefetch(&buckets[bucket_of(hashes[(i + 24) % BATCH_SIZE])]);
		__builtin_prefetch(&bucketed_keys[bucket.start]);
		candidates[ncandidates] = i;
		ncandidates += (tag_of(hashes[i]) & ~bucket.tag) == 0;
	}
	for (int i = 0; i < ncandidates; i++)
	{
		const Bucket *bucket = &buckets[bucket_of(hashes[candidates[i]])];

		for (uint32_t at = bucket[0].start; at < bucket[1].start; at++)
			nfound += bucketed_keys[at] == probes[candidates[i]];
	}
	return nfound;
}

static double
measure(int (*probe)(const Cell *, const uint64_t *), const Cell *probes)
{
	uint64_t hashes[ROOM];
	double best = 1e18;

	for (int pass = 0; pass < NPASSES; pass++)
	{
		double start = nanoseconds();
		double elapsed;
		int nfound = 0;

		for (int first = 0; first < NPROBES; first += BATCH_SIZE)
		{
			hash_keys(KEY_WORD, probes + first, 0, BATCH_SIZE, false, hashes);
			nfound += probe(probes + first, hashes);
		}
		elapsed = nanoseconds() - start;
		best = elapsed < best ? elapsed : best;
		if (nfound != NPROBES / 4 * 3)
			abort();
	}
	return best / NPROBES;
}

int
main(void)
{
	static const uint32_t sizes[] = {1000, 100000, 4000000};
	static Cell probes[NPROBES];

	simd_level = simd_best();
	printf("\n| keys | ns a probe, salted | unchained |\n| --- | ---: | ---: |\n");
	for (int size = 0; size < lengthof(sizes); size++)
	{
		nkeys = sizes[size];
		keys = malloc(nkeys * sizeof(Cell));
		for (uint32_t row = 0; row < nkeys; row++)
			keys[row] = (Cell) random_word();
		for (int i = 0; i < NPROBES; i++)
			probes[i] = i % 4 ? keys[random_word() % nkeys] : (Cell) random_word();
		build_tables();
		printf("| %u | %.2f | %.2f |\n", nkeys, measure(probe_salted, probes),
			   measure(probe_unchained, probes));
		free(keys);
		free(slots);
		free(buckets);
		free(bucketed_keys);
	}
	return 0;
}
