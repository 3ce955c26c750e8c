/*
 * test_in_list.c
 *	  Every strategy of a word set, at every simd level, against a binary search.
 */
#include "check.h"

#include "kernel/in_list.h"

#define MAX_TAIL 130 /* two of the widest strides, and a little */
#define NPROBES 700
#define UNTOUCHED 0x55

static int
compare_cells(const void *a, const void *b)
{
	return (*(const Cell *) a > *(const Cell *) b) -
		   (*(const Cell *) a < *(const Cell *) b);
}

/* Returns the memory to free; counts the calls that filling took. */
static void *
fill(WordSet *set, int *ncalls)
{
	void *memory = malloc(word_set_size(set));

	word_set_start(set, memory);
	for (*ncalls = 1; !word_set_fill(set);)
		++*ncalls;
	return memory;
}

/* An item, or a value that a careless narrowing or range check would take for one. */
static Cell
random_probe(const Cell *items, int nitems)
{
	static const Cell edges[] = {0,			 -1,		INT16_MAX, INT16_MIN,
								 UINT16_MAX, INT32_MAX, INT32_MIN, UINT32_MAX,
								 INT64_MAX,	 INT64_MIN};
	uint64_t item = nitems > 0 ? items[random_below(nitems)] : 0;

	switch (random_below(6))
	{
		case 0:
			return (Cell) (item ^ UINT64_C(1) << random_below(64));
		case 1:
			return (Cell) (item + random_below(5) - 2);
		case 2:
			return (Cell) (item + edges[random_below(lengthof(edges))]);
		case 3:
			return edges[random_below(lengthof(edges))];
		default:
			return (Cell) item;
	}
}

static void
check_answers(const WordSet *set, const Cell *probes, const bool *expected, int count)
{
	uint8_t found[NPROBES + 1];

	memset(found, UNTOUCHED, sizeof(found));
	word_set_test(set, probes, count, (bool *) found);
	CHECK_THAT(memcmp(found, expected, count) == 0 && found[count] == UNTOUCHED,
			   "%s of %d items, span %llu, %d values", in_strategy_name(set->strategy),
			   set->nitems, (unsigned long long) set->span, count);
}

static void
check_list(const Cell *items, int nitems)
{
	Cell *sorted = malloc((nitems + 1) * sizeof(Cell));
	Cell probes[NPROBES];
	bool expected[NPROBES];
	WordSet plan;

	qsort(memcpy(sorted, items, nitems * sizeof(Cell)), nitems, sizeof(Cell),
		  compare_cells);
	for (int i = 0; i < NPROBES; i++)
	{
		probes[i] = random_probe(items, nitems);
		expected[i] = bsearch(&probes[i], sorted, nitems, sizeof(Cell), compare_cells);
	}

	word_set_plan(&plan, items, nitems);
	CHECK(word_set_allows(&plan, plan.strategy));
	for (InStrategy strategy = IN_RANGE; strategy <= IN_HASH; strategy++)
	{
		WordSet set = plan;
		void *memory;
		int ncalls;

		set.strategy = strategy;
		if (!word_set_allows(&plan, strategy) || word_set_size(&set) > 1 << 20)
			continue;
		memory = fill(&set, &ncalls);
		FOR_EACH_SIMD_LEVEL
		{
			check_answers(&set, probes, expected, NPROBES);
			for (int count = 0; count <= MAX_TAIL && nitems == 3; count++)
				check_answers(&set, probes, expected, count);
		}
		free(memory);
	}
	free(sorted);
}

/* Spans on both sides of each lane width and bitmap word, from awkward starts. */
static void
test_lists(void)
{
	static const uint64_t spans[] = {0,			 2,			 30,		31,
									 32,		 63,		 64,		255,
									 32766,		 32767,		 32768,		65535,
									 65536,		 1000000,	 1U << 31,	UINT32_MAX - 1,
									 UINT32_MAX, 1ULL << 32, INT64_MAX, UINT64_MAX};
	static const Cell starts[] = {0,		 -1,		INT16_MIN,
								  INT32_MAX, INT64_MIN, INT64_MAX - 31};
	static const int lengths[] = {0, 1, 2, 3, 8, 33, 64, 65, 128, 129, 1000};
	Cell items[1000];

	for (int span = 0; span < lengthof(spans); span++)
	{
		for (int start = 0; start < lengthof(starts); start++)
		{
			for (int length = 0; length < lengthof(lengths); length++)
			{
				for (int i = 0; i < lengths[length]; i++)
					items[i] =
						(Cell) (starts[start] +
								(i < 2 ? i * spans[span] : random_below(spans[span])));
				check_list(items, lengths[length]);
			}
		}
	}
}

static InStrategy
strategy_for(int nitems, Cell step, int period)
{
	Cell items[5000];
	WordSet set;
	int ncalls;

	for (int i = 0; i < nitems; i++)
		items[i] = i % period * step - 7;
	word_set_plan(&set, items, nitems);
	free(fill(&set, &ncalls));
	return set.strategy;
}

static void
test_choice(void)
{
	FOR_EACH_SIMD_LEVEL
	{
		InStrategy for_few = simd_level == SIMD_SCALAR ? IN_HASH : IN_BRANCHLESS;

		CHECK(strategy_for(1, 1, 1) == IN_RANGE);
		CHECK(strategy_for(5, -1, 5) == IN_RANGE);
		CHECK(strategy_for(5000, 1, 999) == IN_RANGE);
		CHECK(strategy_for(5000, 2, 2500) == IN_BITMAP);
		CHECK(strategy_for(100, 600, 100) == IN_BITMAP);
		CHECK(strategy_for(4, 1000000, 4) == for_few);
		CHECK(strategy_for(5000, 1000000, 4) == for_few);
		CHECK(strategy_for(100, 1000000, 100) == IN_HASH);
	}
}

/* Regular keys are what break cuckoo tables with weak hash functions. */
static void
test_progressions(void)
{
	const int nitems = 104000; /* fills its table as far as any list does */
	Cell *items = malloc(nitems * sizeof(Cell));
	bool *found = malloc(nitems);

	for (int shift = 0; shift <= 46; shift += 2)
	{
		WordSet set;
		void *memory;
		int ncalls;

		for (int i = 0; i < nitems; i++)
			items[i] = (Cell) i << shift;
		word_set_plan(&set, items, nitems);
		set.strategy = IN_HASH;
		memory = fill(&set, &ncalls);
		CHECK_THAT(ncalls > 1 && ncalls <= 6, "%d calls for step 2^%d", ncalls, shift);

		word_set_test(&set, items, nitems, found);
		CHECK(memchr(found, false, nitems) == NULL);
		for (int i = 0; i < nitems; i++)
			items[i] = ~items[i];
		word_set_test(&set, items, nitems, found);
		CHECK(memchr(found, true, nitems) == NULL);
		free(memory);
	}
	free(items);
	free(found);
}

int
main(void)
{
	test_lists();
	test_choice();
	test_progressions();
	return check_summary();
}
