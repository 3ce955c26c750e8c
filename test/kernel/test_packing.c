/*
 * test_packing.c
 *	  Packed cells of every width, step and length of runs, read from every offset.
 */
#include <string.h>

#include "check.h"

#include "kernel/packing.h"

#define UNTOUCHED 0x5A

static const uint64_t steps[] = {
	1, 2, 3, 96, 1000000, UINT32_MAX, UINT64_C(1) << 32, UINT64_C(86400000000)};
static const int run_lengths[] = {1, 15, 16, 17, 100};
static const int counts[] = {2, 7, 8, 9, 63, 1023, MAX_PACKED_CELLS};

static int
bits_of(uint64_t number)
{
	return number == 0 ? 0 : 64 - __builtin_clzll(number);
}

static Rows
random_rows(int limit, RowId *ids)
{
	Rows rows = {ids, 0};

	for (int i = 0; i < limit; i++)
	{
		if (i == limit - 1 || random_chance(30))
			ids[rows.count++] = i;
	}
	return rows;
}

static void
check_rows(Packing packing, const char *packed, const Cell *cells, int count, int first,
		   Rows rows)
{
	Cell out[MAX_PACKED_CELLS + KERNEL_PADDING + 1];
	int nwrong = 0;

	out[rows.count + KERNEL_PADDING] = UNTOUCHED;
	unpack_bits(packing, packed, first, rows, out);
	for (int i = 0; i < rows.count; i++)
	{
		int at = first + (int) row_at(rows, i);

		nwrong += at < 0 || at >= count || out[i] != cells[at];
	}
	CHECK_THAT(nwrong == 0 && out[rows.count + KERNEL_PADDING] == UNTOUCHED,
			   "width %u, step %llu, %u runs, %d rows from %d", packing.width,
			   (unsigned long long) packing.step, packing.nruns, rows.count, first);
}

/* The buffers are as small as they may be, so that a sanitizer sees an overrun. */
static Packing
check_cells(const Cell *cells, int count)
{
	Cell greatest;
	Packing packing = choose_packing(cells, count, &greatest);
	size_t size = packed_size(packing, count);
	char *by_scalar = calloc(size + PACKING_SLACK, 1);
	char *packed = malloc(size + PACKING_SLACK);
	Cell low = INT64_MAX;
	Cell high = INT64_MIN;

	for (int i = 0; i < count; i++)
	{
		low = cells[i] < low ? cells[i] : low;
		high = cells[i] > high ? cells[i] : high;
	}
	CHECK(packing.base == low && greatest == high);
	pack_bits(packing, cells, count, by_scalar);
	FOR_EACH_SIMD_LEVEL
	{
		Packing same = choose_packing(cells, count, &greatest);
		RowId ids[MAX_PACKED_CELLS];

		CHECK(memcmp(&same, &packing, sizeof(Packing)) == 0 && greatest == high);
		pack_bits(packing, cells, count, packed);
		CHECK(memcmp(packed, by_scalar, size) == 0);
		memset(packed + size, 0xFF, PACKING_SLACK);
		for (int first = 0; first < count;
			 first += first <= 8 ? 1 : 1 + (int) random_below(count))
		{
			int left = count - first;

			check_rows(packing, packed, cells, count, first, first_rows(left));
			check_rows(packing, packed, cells, count, first,
					   first_rows(1 + (int) random_below(left < 20 ? left : 20)));
			if (first % 8 == 0)
				check_rows(packing, packed, cells, count, first,
						   random_rows(left, ids));
		}
	}
	free(by_scalar);
	free(packed);
	return packing;
}

/* The first three runs have the numbers 0, 1 and the greatest, so none packs tighter.
 */
static void
check_shape(int width, uint64_t step, int run_length, int count)
{
	uint64_t greatest = width == 0 ? 0 : UINT64_MAX >> (64 - width);
	uint64_t room = UINT64_MAX - greatest * step;
	uint64_t lift = random_chance(50) ? room : random_word() & room;
	uint64_t base = (uint64_t) INT64_MIN + (random_chance(20) ? 0 : lift);
	Cell cells[MAX_PACKED_CELLS];
	uint64_t number = 0;
	Packing packing;

	for (int i = 0; i < count; i++)
	{
		int run = i / run_length;

		if (i % run_length == 0)
			number = (run < 2	 ? (uint64_t) run
					  : run == 2 ? greatest
								 : random_word()) &
					 greatest;
		cells[i] = (Cell) (base + number * step);
	}
	packing = check_cells(cells, count);
	if (count <= 2 * run_length || width == 0)
		return;
	CHECK_THAT(packing.step == step && (int) packing.width == (width > 57 ? 64 : width),
			   "width %d, step %llu", width, (unsigned long long) step);
	if (count == MAX_PACKED_CELLS && width > 16)
		CHECK((packing.nruns > 0) == (run_length >= 16));
}

static void
check_flags(int count, int percent)
{
	bool flags[MAX_PACKED_CELLS] = {0};
	char *packed = malloc(packed_flags_size(count) + PACKING_SLACK);

	memset(packed, 0xFF, packed_flags_size(count) + PACKING_SLACK);
	for (int i = 0; i < count; i++)
		flags[i] = random_chance(percent);
	pack_flags(flags, count, packed);
	for (int first = 0; first < count; first++)
	{
		RowId ids[MAX_PACKED_CELLS];
		Rows choices[] = {first_rows(count - first), first_rows(1),
						  random_rows(count - first, ids)};

		for (int choice = 0; choice < lengthof(choices); choice++)
		{
			Rows rows = choices[choice];
			bool out[MAX_PACKED_CELLS + KERNEL_PADDING];
			bool any = unpack_flags(packed, first, rows, out);
			int nset = 0;
			int nwrong = 0;

			for (int i = 0; i < rows.count; i++)
			{
				nset += out[i];
				nwrong += out[i] != flags[first + row_at(rows, i)];
			}
			CHECK_THAT(nwrong == 0 && any == (nset > 0), "%d flags from %d", rows.count,
					   first);
		}
	}
	free(packed);
}

int
main(void)
{
	const Cell extremes[] = {INT64_MIN, INT64_MAX, 0, -1};

	for (int count = 1; count <= lengthof(extremes); count++)
		check_cells(extremes, count);
	for (int step = 0; step < lengthof(steps); step++)
	{
		for (int width = 0; width + bits_of(steps[step] - 1) <= 64; width++)
		{
			for (int run = 0; run < lengthof(run_lengths); run++)
			{
				check_shape(width, steps[step], run_lengths[run], MAX_PACKED_CELLS);
				check_shape(width, steps[step], run_lengths[run],
							counts[random_below(lengthof(counts))]);
			}
		}
	}
	for (int count = 0; count < lengthof(counts); count++)
	{
		check_flags(counts[count], 0);
		check_flags(counts[count], 2);
		check_flags(counts[count], 50);
		check_flags(counts[count], 100);
	}
	return check_summary();
}
