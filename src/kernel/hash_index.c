/*
 * hash_index.c
 *	  From hashes to row numbers, by salted linear probing.
 */
#include "kernel/hash_index.h"

#include "kernel/intrinsics.h"

#define BUCKET_SLOTS 8
#define PREFETCH_DISTANCE 24

/* An index of fewer slots stays in cache. */
#define PREFETCH_MIN_SLOTS (64 * 1024)

/* The first slot from "slot" on that is empty or carries the salt. */
typedef uint32_t (*FindSlot)(HashIndex index, const uint32_t *slots, uint32_t slot,
							 uint32_t salt);

HashIndex
hash_index_for(uint32_t capacity)
{
	KERNEL_ASSERT(capacity <= HASH_INDEX_MAX_ROWS);
	return (HashIndex){.nslots = (capacity * 2 / BUCKET_SLOTS + 1) * BUCKET_SLOTS,
					   .row_bits = 32 - __builtin_clz(capacity | 1)};
}

#ifdef USE_ASSERT_CHECKING
/* How many row numbers from "first" on fit a slot and leave half the slots empty. */
static size_t
numbers_left(HashIndex index, RowId first)
{
	uint32_t end = (1U << index.row_bits) - 1;

	end = end < index.nslots / 2 ? end : index.nslots / 2;
	return first < end ? end - first : 0;
}

static bool
has_room(HashIndex index, Rows rows, const HashSearch *search)
{
	return rows_are_below(search->consecutive ? first_rows(rows.count) : rows,
						  numbers_left(index, search->next_row));
}
#endif

ALWAYS_INLINE uint32_t
home_slot(HashIndex index, uint64_t hash)
{
	return (uint32_t) ((hash >> 32) * index.nslots >> 32) & ~(BUCKET_SLOTS - 1U);
}

ALWAYS_INLINE uint32_t
salt_of(HashIndex index, uint64_t hash)
{
	return (uint32_t) hash >> index.row_bits;
}

ALWAYS_INLINE uint32_t
next_slot(HashIndex index, uint32_t slot)
{
	return slot + 1 == index.nslots ? 0 : slot + 1;
}

ALWAYS_INLINE uint32_t
find_scalar(HashIndex index, const uint32_t *slots, uint32_t slot, uint32_t salt)
{
	while (slots[slot] != 0 && slots[slot] >> index.row_bits != salt)
		slot = next_slot(index, slot);
	return slot;
}

/* Fill an empty slot.  Returns 0, or the word of whoever came first. */
ALWAYS_INLINE uint32_t
claim_slot(uint32_t *slot, uint32_t word, bool concurrent)
{
	uint32_t previous = 0;

	if (concurrent)
		__atomic_compare_exchange_n(slot, &previous, word, false, __ATOMIC_RELAXED,
									__ATOMIC_RELAXED);
	else
		*slot = word;
	return previous;
}

ALWAYS_INLINE void
search_rows(HashIndex index, uint32_t *slots, Rows rows, HashSearch *search,
			bool inserting, FindSlot find)
{
	const HashSearch in = *search;
	uint32_t row_mask = (1U << index.row_bits) - 1;
	int prefetch_end = index.nslots >= PREFETCH_MIN_SLOTS ? rows.count : 0;
	int ncandidates = 0;
	int ninserted = 0;

	for (int i = 0; i < PREFETCH_DISTANCE && i < prefetch_end; i++)
		__builtin_prefetch(&slots[home_slot(index, in.hashes[row_at(rows, i)])]);

	for (int i = 0; i < rows.count; i++)
	{
		RowId row = row_at(rows, i);
		uint32_t salt = salt_of(index, in.hashes[row]);
		uint32_t slot = in.resume ? next_slot(index, in.slots[row])
								  : home_slot(index, in.hashes[row]);
		uint32_t word;

		if (i + PREFETCH_DISTANCE < prefetch_end)
			__builtin_prefetch(&slots[home_slot(
				index, in.hashes[row_at(rows, i + PREFETCH_DISTANCE)])]);

		slot = find(index, slots, slot, salt);
		word = __atomic_load_n(&slots[slot], __ATOMIC_RELAXED);
		if (inserting && word == 0)
		{
			RowId number = in.next_row + (in.consecutive ? (RowId) ninserted : row);

			word = claim_slot(&slots[slot], salt << index.row_bits | (number + 1),
							  in.concurrent);
			if (word == 0)
			{
				in.found[row] = number;
				in.inserted[ninserted++] = row;
				continue;
			}
		}
		in.slots[row] = slot;
		in.found[row] = (word & row_mask) - 1;
		in.candidates[ncandidates] = row;
		ncandidates += word != 0;
	}
	search->ncandidates = ncandidates;
	search->ninserted = ninserted;
}

ALWAYS_INLINE void
search_any(HashIndex index, uint32_t *slots, Rows rows, HashSearch *search,
		   FindSlot find)
{
	/* Most calls are the first round over a whole batch. */
	bool common = rows.ids == NULL && !search->resume;

	if (common && search->inserted != NULL)
		search_rows(index, slots, first_rows(rows.count), search, true, find);
	else if (common)
		search_rows(index, slots, first_rows(rows.count), search, false, find);
	else
		search_rows(index, slots, rows, search, search->inserted != NULL, find);
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 ALWAYS_INLINE uint32_t
find_avx2(HashIndex index, const uint32_t *slots, uint32_t slot, uint32_t salt)
{
	for (;;)
	{
		uint32_t bucket = slot & ~(BUCKET_SLOTS - 1U);
		__m256i words = _mm256_loadu_si256((const void *) &slots[bucket]);
		__m256i salts = _mm256_srlv_epi32(words, _mm256_set1_epi32(index.row_bits));
		__m256i stops =
			_mm256_or_si256(_mm256_cmpeq_epi32(salts, _mm256_set1_epi32((int) salt)),
							_mm256_cmpeq_epi32(words, _mm256_setzero_si256()));
		unsigned mask = (unsigned) _mm256_movemask_ps(_mm256_castsi256_ps(stops)) >>
						(slot - bucket);

		if (__builtin_expect(mask != 0, 1))
			return slot + __builtin_ctz(mask);
		slot = next_slot(index, bucket + BUCKET_SLOTS - 1);
	}
}

TARGET_AVX2 static void
search_avx2(HashIndex index, uint32_t *slots, Rows rows, HashSearch *search)
{
	search_any(index, slots, rows, search, find_avx2);
}
#endif

void
hash_index_search(HashIndex index, uint32_t *slots, Rows rows, HashSearch *search)
{
	KERNEL_ASSERT(search->inserted == NULL || has_room(index, rows, search));

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
	{
		search_avx2(index, slots, rows, search);
		return;
	}
#endif
	search_any(index, slots, rows, search, find_scalar);
}

/*
 * A bucket fills from its start, so a binary search finds its first empty slot
 * without a branch.  A loop that counts the used slots would be simpler, but gcc 12
 * for aarch64 vectorizes it wrongly, to a negative sum.
 */
ALWAYS_INLINE uint32_t
used_slots(const uint32_t *bucket)
{
	uint32_t used = 4 * (bucket[3] != 0);

	used += 2 * (bucket[used + 1] != 0);
	used += bucket[used] != 0;
	return used + (bucket[BUCKET_SLOTS - 1] != 0);
}

void
hash_index_add(HashIndex index, uint32_t *slots, const uint64_t *hashes, int count,
			   RowId first)
{
	KERNEL_ASSERT((size_t) count <= numbers_left(index, first));
	for (int i = 0; i < count; i++)
	{
		uint32_t bucket = home_slot(index, hashes[i]);
		uint32_t used;

		if (i + PREFETCH_DISTANCE < count)
			__builtin_prefetch(&slots[home_slot(index, hashes[i + PREFETCH_DISTANCE])]);
		while ((used = used_slots(&slots[bucket])) == BUCKET_SLOTS)
			bucket = next_slot(index, bucket + BUCKET_SLOTS - 1);
		slots[bucket + used] =
			salt_of(index, hashes[i]) << index.row_bits | (first + i + 1);
	}
}
