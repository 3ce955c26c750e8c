/*
 * runs.c
 *	  From the matches of a probe batch to pairs of row numbers.
 *
 * Loops over a run write whole strides, into the padding if need be, so that
 * short runs of varying length cost no mispredicted branch.
 */
#include "kernel/runs.h"

#include "kernel/gather.h"

#define STRIDE 8

ALWAYS_INLINE uint32_t
smaller(uint32_t a, uint32_t b)
{
	return a < b ? a : b;
}

int
runs_from_keys(const RowId *keys, int count, const RowId *starts, bool keep_missing,
			   Run *runs)
{
	int nruns = 0;

	for (int i = 0; i < count; i++)
	{
		runs[nruns] = (Run){i, keys[i], 1};
		nruns += keep_missing | (keys[i] != NO_ROW);
	}
	for (int i = 0; starts != NULL && i < nruns; i++)
	{
		RowId key = runs[i].first;

		if (key == NO_ROW)
			continue;
		runs[i].first = starts[key];
		runs[i].length = starts[key + 1] - starts[key];
	}
	return nruns;
}

bool
all_keys_found(const RowId *keys, int count)
{
	RowId any = 0;

	/* No key number has the top bit of NO_ROW. */
	for (int i = 0; i < count; i++)
		any |= keys[i];
	return any >> 31 == 0;
}

int
pairs_from_keys(const RowId *keys, int count, RowId *probe, RowId *build)
{
	int npairs = 0;

	for (int i = 0; i < count; i++)
	{
		RowId key = keys[i];

		probe[npairs] = i;
		build[npairs] = key;
		npairs += key != NO_ROW;
	}
	return npairs;
}

int
runs_expand(const Run *runs, int nruns, uint32_t quota, RunCursor *cursor, int room,
			RowId *restrict probe, RowId *restrict build)
{
	RunCursor at = *cursor;
	uint32_t npairs = 0;

	KERNEL_ASSERT(room > 0 && quota > 0 && at.run <= nruns);
	KERNEL_ASSERT(at.offset == 0 || at.offset < smaller(runs[at.run].length, quota));
	while (at.run < nruns && npairs < (uint32_t) room)
	{
		Run run = runs[at.run];
		uint32_t left = smaller(run.length, quota) - at.offset;
		uint32_t taken = smaller(left, room - npairs);

		for (size_t done = 0; done < taken; done += STRIDE)
		{
			RowId *probe_stride = probe + npairs + done;
			RowId *build_stride = build + npairs + done;

			for (int i = 0; i < STRIDE; i++)
			{
				probe_stride[i] = run.probe;
				build_stride[i] = run.first + at.offset + (RowId) done + i;
			}
		}
		npairs += taken;
		at = taken == left ? (RunCursor){at.run + 1, 0}
						   : (RunCursor){at.run, at.offset + taken};
	}
	*cursor = at;
	return (int) npairs;
}

void
runs_repeat(const Run *runs, RunCursor cursor, int count, const Cell *cells,
			Cell *restrict out)
{
	KERNEL_ASSERT(count == 0 || cursor.offset < runs[cursor.run].length);
	for (const Run *run = runs + cursor.run; count > 0; run++, cursor.offset = 0)
	{
		uint32_t taken = smaller(run->length - cursor.offset, count);
		Cell cell = cells[run->probe];

		for (size_t done = 0; done < taken; done += STRIDE)
		{
			for (int i = 0; i < STRIDE; i++)
				out[done + i] = cell;
		}
		out += taken;
		count -= (int) taken;
	}
}

void
runs_copy(const Run *runs, RunCursor cursor, int count, const void *column, int width,
		  Cell *out)
{
	KERNEL_ASSERT(count == 0 || cursor.offset < runs[cursor.run].length);
	for (const Run *run = runs + cursor.run; count > 0; run++, cursor.offset = 0)
	{
		int taken = (int) smaller(run->length - cursor.offset, count);

		gather_cells((const char *) column +
						 (size_t) (run->first + cursor.offset) * width,
					 width, first_rows(taken), out);
		out += taken;
		count -= taken;
	}
}
