/*
 * join_filter.c
 *	  Nanoseconds a pair for a join filter of 20 conjuncts.
 *
 * The filter is that of the workload filter_skewed, once its one-sided parts are
 * lifted and cached: a location's path is a prefix of an object's if each of its
 * parts is null or equal.  The kernels run in the order that the join runs them.
 */
#include <stdio.h>

#include "kernel/compare.h"
#include "kernel/flags.h"
#include "kernel/gather.h"
#include "kernel/runs.h"
#include "kernel/select.h"
#include "kernel/simd.h"

#include "bench.h"

#define NCONJUNCTS 20
#define NOBJECTS 1000
#define NLOCATIONS 12000
#define NPASSES 5
#define ROOM (BATCH_SIZE + KERNEL_PADDING)

static Cell object_parts[NCONJUNCTS][NOBJECTS];
static Cell location_parts[NCONJUNCTS][NLOCATIONS];
static bool location_nulls[NCONJUNCTS][NLOCATIONS];

static Cell
part(char letter, int number)
{
	char name[16];

	return text_inline(
		(Text){name, snprintf(name, sizeof(name), "%c%d", letter, number)});
}

static void
make_paths(void)
{
	for (int level = 0; level < NCONJUNCTS; level++)
	{
		for (int i = 0; i < NOBJECTS; i++)
			object_parts[level][i] =
				level == 0 ? part('d', i * 7 % 40) : part('t', i * 7);
		for (int i = 0; i < NLOCATIONS; i++)
		{
			location_parts[level][i] = level == 0 ? part('d', i % 40) : part('t', i);
			location_nulls[level][i] = level > 1;
		}
	}
}

/* Returns the number of pairs that pass, which it moves to the front. */
static int
apply_conjunct(int level, RowId *objects, RowId *locations, int count)
{
	Cell left[ROOM];
	Cell right[ROOM];
	bool equal[ROOM];
	bool nulls[ROOM];
	RowId ids[ROOM];
	Rows kept = {ids, 0};

	gather_cells(location_parts[level], sizeof(Cell), (Rows){locations, count}, left);
	gather_cells(object_parts[level], sizeof(Cell), (Rows){objects, count}, right);
	gather_flags(location_nulls[level], (Rows){locations, count}, nulls);
	compare_texts(
		&(KernelCall){CMP_EQ, count, {{left}, {right}}, .flags = equal, .undone = ids});
	merge_flags(nulls, count, equal);

	kept.count = select_rows(equal, true, first_rows(count), ids);
	gather_ids(objects, kept, objects);
	gather_ids(locations, kept, locations);
	return kept.count;
}

static int
count_matches(void)
{
	static Run runs[NOBJECTS];
	RunCursor cursor = {0};
	RowId objects[ROOM];
	RowId locations[ROOM];
	int nmatches = 0;

	for (int i = 0; i < NOBJECTS; i++)
		runs[i] = (Run){i, 0, NLOCATIONS};
	while (cursor.run < NOBJECTS)
	{
		int count = runs_expand(runs, NOBJECTS, UINT32_MAX, &cursor, BATCH_SIZE,
								objects, locations);

		for (int level = 0; level < NCONJUNCTS && count > 0; level++)
			count = apply_conjunct(level, objects, locations, count);
		nmatches += count;
	}
	return nmatches;
}

int
main(void)
{
	make_paths();
	printf("\n| a filter of %d conjuncts | ns a pair |\n| --- | ---: |\n", NCONJUNCTS);
	for (SimdLevel level = SIMD_SCALAR; level <= SIMD_AVX512; level++)
	{
		double best = 1e18;

		if (!simd_supported(level))
			continue;
		simd_level = level;
		for (int pass = 0; pass < NPASSES; pass++)
		{
			double start = nanoseconds();
			double elapsed;

			if (count_matches() != NOBJECTS)
				return 1;
			elapsed = nanoseconds() - start;
			best = elapsed < best ? elapsed : best;
		}
		printf("| %s | %.2f |\n", simd_name(level), best / NOBJECTS / NLOCATIONS);
	}
	return 0;
}
