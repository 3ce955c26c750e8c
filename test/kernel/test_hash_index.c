/*
 * test_hash_index.c
 *	  The hash index finds the first row of each key, also when hashes collide.
 */
#include "check.h"

#include <pthread.h>
#include <sched.h>

#include "kernel/hash_index.h"

#define BATCH 50
#define MAX_KEYS 40000
#define NTHREADS 2

typedef struct Table
{
	HashIndex index;
	uint32_t *slots;
	uint64_t hash_mask; /* its clear bits are set in every hash */
	uint32_t nrows;
	uint32_t keys[MAX_KEYS + BATCH];	/* by row */
	RowId first_rows[2 * MAX_KEYS + 1]; /* by key: the model */
} Table;

static uint64_t key_hashes[2 * MAX_KEYS + 1];
static Table table;

static uint64_t
hash_of(uint32_t key)
{
	return key_hashes[key] | ~table.hash_mask;
}

static void
start_table(uint32_t capacity, uint64_t hash_mask)
{
	free(table.slots);
	table.index = hash_index_for(capacity);
	table.slots = calloc(table.index.nslots, sizeof(uint32_t));
	table.hash_mask = hash_mask;
	table.nrows = 0;
	memset(table.first_rows, 0xFF, sizeof(table.first_rows));
}

/* Search as a caller does: compare the candidates, and resume the false ones. */
static void
check_search(uint32_t nkeys, int count, bool inserting, bool consecutive)
{
	uint32_t keys[BATCH];
	uint64_t hashes[BATCH];
	uint32_t slots[BATCH];
	RowId found[BATCH];
	RowId candidates[BATCH];
	RowId inserted[BATCH] = {0};
	HashSearch search = {.hashes = hashes,
						 .slots = slots,
						 .found = found,
						 .candidates = candidates,
						 .inserted = inserting ? inserted : NULL,
						 .next_row = table.nrows,
						 .consecutive = consecutive};

	for (int i = 0; i < count; i++)
	{
		keys[i] = (uint32_t) random_below(nkeys);
		hashes[i] = hash_of(keys[i]);
	}
	for (Rows rows = first_rows(count); rows.count > 0; search.resume = true)
	{
		hash_index_search(table.index, table.slots, rows, &search);
		for (int i = 0; i < search.ninserted; i++)
		{
			RowId row = inserted[i];

			CHECK(table.first_rows[keys[row]] == NO_ROW);
			CHECK(found[row] == (consecutive ? search.next_row++ : table.nrows + row));
			table.first_rows[keys[row]] = found[row];
			table.keys[found[row]] = keys[row];
		}
		rows = (Rows){candidates, 0};
		for (int i = 0; i < search.ncandidates; i++)
		{
			if (table.keys[found[candidates[i]]] != keys[candidates[i]])
				candidates[rows.count++] = candidates[i];
		}
	}
	for (int i = 0; i < count; i++)
		CHECK(found[i] == table.first_rows[keys[i]] &&
			  (!inserting || found[i] != NO_ROW));
	if (inserting)
		table.nrows = consecutive ? search.next_row : table.nrows + count;
}

static int
next_count(uint32_t left)
{
	return left < BATCH ? (int) left : BATCH;
}

static void
check_inserting(uint32_t capacity, uint64_t hash_mask, bool consecutive)
{
	start_table(capacity, hash_mask);
	while (table.nrows < capacity)
		check_search(2 * capacity, next_count(capacity - table.nrows), true,
					 consecutive);
	check_search(2 * capacity + 1, BATCH, false, false);
}

static void
check_adding(uint32_t capacity, uint64_t hash_mask)
{
	start_table(capacity, hash_mask);
	while (table.nrows < capacity)
	{
		uint64_t hashes[BATCH];
		int count = next_count(capacity - table.nrows);

		for (int i = 0; i < count; i++)
		{
			RowId row = table.nrows + i;

			table.keys[row] = table.first_rows[row] = row;
			hashes[i] = hash_of(row);
		}
		hash_index_add(table.index, table.slots, hashes, count, table.nrows);
		table.nrows += count;
	}
	check_search(2 * capacity + 1, BATCH, false, false);
}

/* Threads insert the rows of the table, a batch at a time. */
typedef struct Race
{
	uint32_t nstarted;
	RowId next_row;
	uint32_t ninserted;
	RowId found[MAX_KEYS];
} Race;

static void
insert_batch(Race *race, RowId first, int count)
{
	uint64_t hashes[BATCH];
	uint32_t slots[BATCH];
	RowId candidates[BATCH];
	RowId inserted[BATCH];
	HashSearch search = {.hashes = hashes,
						 .slots = slots,
						 .found = race->found + first,
						 .candidates = candidates,
						 .inserted = inserted,
						 .next_row = first,
						 .concurrent = true};

	for (int i = 0; i < count; i++)
		hashes[i] = hash_of(table.keys[first + i]);
	for (Rows rows = first_rows(count); rows.count > 0; search.resume = true)
	{
		hash_index_search(table.index, table.slots, rows, &search);
		__atomic_fetch_add(&race->ninserted, search.ninserted, __ATOMIC_RELAXED);
		rows = (Rows){candidates, 0};
		for (int i = 0; i < search.ncandidates; i++)
		{
			RowId row = candidates[i];

			if (table.keys[search.found[row]] != table.keys[first + row])
				candidates[rows.count++] = row;
		}
	}
}

static void *
run_race(void *state)
{
	Race *race = state;
	RowId first;

	__atomic_fetch_add(&race->nstarted, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&race->nstarted, __ATOMIC_RELAXED) < NTHREADS)
		sched_yield();
	while ((first = __atomic_fetch_add(&race->next_row, BATCH, __ATOMIC_RELAXED)) <
		   table.nrows)
		insert_batch(race, first, next_count(table.nrows - first));
	return NULL;
}

/* Whoever wins a slot, each key gets one, and all its rows agree on the winner. */
static void
check_concurrent_inserting(uint32_t nrows, uint64_t hash_mask)
{
	static Race race;
	pthread_t threads[NTHREADS];
	uint32_t nkeys = 0;

	start_table(nrows, hash_mask);
	memset(&race, 0, sizeof(race));

	/* Neighbouring batches hold the same keys, so that threads meet at a slot. */
	for (; table.nrows < nrows; table.nrows++)
		table.keys[table.nrows] =
			table.nrows / (NTHREADS * BATCH) * BATCH + table.nrows % BATCH;
	for (int i = 0; i < NTHREADS; i++)
	{
		if (!CHECK(pthread_create(&threads[i], NULL, run_race, &race) == 0))
			exit(check_summary());
	}
	for (int i = 0; i < NTHREADS; i++)
		pthread_join(threads[i], NULL);

	for (RowId row = 0; row < nrows; row++)
	{
		RowId *winner = &table.first_rows[table.keys[row]];

		if (*winner == NO_ROW)
		{
			*winner = race.found[row];
			nkeys++;
		}
		CHECK(race.found[row] == *winner && table.keys[*winner] == table.keys[row]);
	}
	CHECK(race.ninserted == nkeys);
	check_search(2 * nrows + 1, BATCH, false, false);
}

int
main(void)
{
	static const uint32_t capacities[] = {0, 1, 3, 4, 63, 64, 255, 500, MAX_KEYS};

	/* Good hashes; one salt; one home, in the last bucket; a single hash. */
	static const uint64_t masks[] = {UINT64_MAX, UINT64_MAX << 32, UINT32_MAX, 0};

	for (int key = 0; key < lengthof(key_hashes); key++)
		key_hashes[key] = random_word();
	FOR_EACH_SIMD_LEVEL
	{
		for (int i = 0; i < lengthof(capacities); i++)
		{
			for (int m = 0; m < (capacities[i] < MAX_KEYS ? lengthof(masks) : 2); m++)
			{
				check_inserting(capacities[i], masks[m], false);
				check_inserting(capacities[i], masks[m], true);
				check_adding(capacities[i], masks[m]);
				check_concurrent_inserting(capacities[i], masks[m]);
			}
		}
	}
	free(table.slots);
	return check_summary();
}
