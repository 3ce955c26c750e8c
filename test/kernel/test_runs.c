/*
 * test_runs.c
 *	  Runs expand to the pairs of a nested loop, wherever the expansion is cut.
 */
#include "check.h"

#include "kernel/runs.h"

#define NKEYS 12
#define MAX_LENGTH 20
#define MAX_PROBES 40
#define MAX_PAIRS (MAX_PROBES * MAX_LENGTH + KERNEL_PADDING)

typedef struct Pairs
{
	int count;
	RowId probe[MAX_PAIRS];
	RowId build[MAX_PAIRS];
} Pairs;

static RowId starts[NKEYS + 1];
static RowId keys[MAX_PROBES];

static Pairs
nested_loop(int count, bool unique, bool keep_missing, uint32_t quota)
{
	Pairs pairs = {0};

	for (int i = 0; i < count; i++)
	{
		RowId key = keys[i];
		bool single = unique || key == NO_ROW;
		uint32_t length =
			single ? key != NO_ROW || keep_missing : starts[key + 1] - starts[key];

		for (uint32_t n = 0; n < length && n < quota; n++)
		{
			pairs.probe[pairs.count] = i;
			pairs.build[pairs.count++] = single ? key : starts[key] + n;
		}
	}
	return pairs;
}

static bool
same_pairs(const Pairs *a, const Pairs *b)
{
	return a->count == b->count &&
		   memcmp(a->probe, b->probe, a->count * sizeof(RowId)) == 0 &&
		   memcmp(a->build, b->build, a->count * sizeof(RowId)) == 0;
}

/* The columns of the pairs from "first" on, where each row's value is minus its number.
 */
static void
check_columns(const Run *runs, RunCursor cursor, const Pairs *pairs, int first)
{
	Cell probe_column[MAX_PROBES];
	int16_t build_column[NKEYS * MAX_LENGTH];
	Cell repeated[MAX_PAIRS];
	Cell copied[MAX_PAIRS];
	int count = pairs->count - first;

	for (int i = 0; i < lengthof(probe_column); i++)
		probe_column[i] = -i;
	for (int i = 0; i < lengthof(build_column); i++)
		build_column[i] = (int16_t) -i;
	runs_repeat(runs, cursor, count, probe_column, repeated);
	runs_copy(runs, cursor, count, build_column, sizeof(int16_t), copied);
	for (int i = 0; i < count; i++)
		CHECK(repeated[i] == -(Cell) pairs->probe[first + i] &&
			  copied[i] == -(Cell) pairs->build[first + i]);
}

static void
check_expansion(int count, bool unique, bool keep_missing, uint32_t quota)
{
	Pairs expected = nested_loop(count, unique, keep_missing, quota);
	Pairs pairs = {0};
	Run runs[MAX_PROBES];
	int nruns = runs_from_keys(keys, count, unique ? NULL : starts, keep_missing, runs);

	for (RunCursor cursor = {0}; cursor.run < nruns;)
	{
		RunCursor before = cursor;
		int room = 1 + (int) random_below(30);
		int first = pairs.count;

		pairs.count += runs_expand(runs, nruns, quota, &cursor, room,
								   pairs.probe + first, pairs.build + first);
		CHECK(pairs.count - first == room ||
			  (pairs.count - first < room && cursor.run == nruns));
		if (!keep_missing && quota == UINT32_MAX)
			check_columns(runs, before, &pairs, first);
	}
	CHECK(same_pairs(&pairs, &expected));
}

static void
check_unique_pairs(int count)
{
	Pairs expected = nested_loop(count, true, false, 1);
	Pairs pairs;

	pairs.count = pairs_from_keys(keys, count, pairs.probe, pairs.build);
	CHECK(same_pairs(&pairs, &expected));
	CHECK(all_keys_found(keys, count) == (expected.count == count));
}

int
main(void)
{
	static const uint32_t quotas[] = {1, 4, UINT32_MAX};

	FOR_EACH_SIMD_LEVEL
	{
		for (int count = 0; count <= MAX_PROBES; count++)
		{
			for (int key = 0; key < NKEYS; key++)
				starts[key + 1] = starts[key] + 1 + (RowId) random_below(MAX_LENGTH);
			for (int i = 0; i < count; i++)
				keys[i] = random_chance(30) ? NO_ROW : (RowId) random_below(NKEYS);
			check_unique_pairs(count);
			for (int i = 0; i < 4 * lengthof(quotas); i++)
				check_expansion(count, i & 1, i & 2, quotas[i / 4]);
		}
	}
	return check_summary();
}
