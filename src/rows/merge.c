/*
 * merge.c
 *	  Sorted runs, read as one.
 *
 * A tree of losers finds the run with the next row, in one comparison for each of its
 * levels.  No row is copied: a batch is a list of places in the runs' current batches.
 * It therefore ends where one of those does.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "rows/merge.h"
#include "vector/memory.h"

#define MAX_FRAME_ROWS 256

typedef struct MergedRun
{
	const SpillPartition *rows;
	SpillReader *reader;
	Columns columns;
	int nrows; /* of its batch; 0 at the end */
	int position;
} MergedRun;

typedef struct Pick
{
	uint16 run;
	uint16 row;
} Pick;

struct Merge
{
	Batch batch;
	MemoryContext memory;
	BufferPool pool; /* of short batches, since each run holds one */
	SortOrder order;
	int batch_size;
	int nruns;
	MergedRun *runs;
	int *losers; /* of each match; the runs are the leaves after them */
	int winner;
	Pick *picks;
};

int
merge_frame_rows(double row_size, int batch_size)
{
	return (int) Max(1, Min(BLCKSZ / row_size, Min(batch_size, MAX_FRAME_ROWS)));
}

Size
merge_run_memory(RowType type, double row_size, int frame_rows)
{
	Size for_cells = type.ncolumns * (sizeof(Cell) + sizeof(RowId) + sizeof(bool));

	return (frame_rows + KERNEL_PADDING) * (for_cells + sizeof(char *)) +
		   (Size) (frame_rows * row_size);
}

static Vector
fetch_picked(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	const Merge *merge = (Merge *) batch;
	bool any_null = false;

	for (int i = 0; i < rows.count; i++)
	{
		Pick pick = merge->picks[row_at(rows, i)];
		Vector vector = merge->runs[pick.run].columns.vectors[column];

		out->cells[i] = vector.cells[pick.row];
		any_null |= out->nulls[i] = vector_is_null(vector, pick.row);
	}
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

static void
read_batch(MergedRun *run)
{
	Batch *batch;

	/* Another reader may have moved the position in the file. */
	spill_reader_resume(run->reader, run->rows);
	batch = spill_reader_next(run->reader);
	run->position = 0;
	run->nrows = batch ? batch->nrows : 0;
	if (batch != NULL)
		columns_fetch(&run->columns, batch, run->columns.count,
					  first_rows(batch->nrows));
}

static inline bool
comes_first(const Merge *merge, int a, int b)
{
	const MergedRun *left = &merge->runs[a];
	const MergedRun *right = &merge->runs[b];

	if (unlikely(left->nrows == 0 || right->nrows == 0))
		return left->nrows > 0;
	for (int i = 0; i < merge->order.nkeys; i++)
	{
		int order = sort_key_compare_rows(&merge->order.keys[i],
										  left->columns.vectors[i], left->position,
										  right->columns.vectors[i], right->position);

		if (order != 0)
			return order < 0;
	}
	return a < b;
}

static int
play_all_below(Merge *merge, int match)
{
	int left;
	int right;
	bool left_wins;

	if (match >= merge->nruns)
		return match - merge->nruns;
	left = play_all_below(merge, 2 * match);
	right = play_all_below(merge, 2 * match + 1);
	left_wins = comes_first(merge, left, right);
	merge->losers[match] = left_wins ? right : left;
	return left_wins ? left : right;
}

/* The winner has moved on to its next row. */
static inline void
play_again(Merge *merge)
{
	int winner = merge->winner;

	for (int match = (merge->nruns + winner) / 2; match > 0; match /= 2)
	{
		int other = merge->losers[match];
		bool other_wins = comes_first(merge, other, winner);

		merge->losers[match] = other_wins ? winner : other;
		winner = other_wins ? other : winner;
	}
	merge->winner = winner;
}

Merge *
merge_create(List *runs, RowType type, SortOrder order, int frame_rows, int batch_size)
{
	MemoryContext memory = create_array_context("join_accel merge");
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Merge *merge = palloc(sizeof(Merge));
	int nruns = list_length(runs);

	Assert(nruns > 0 && nruns <= PG_UINT16_MAX);
	*merge = (Merge){.batch.fetch = fetch_picked,
					 .memory = memory,
					 .pool = {memory, frame_rows},
					 .order = order,
					 .batch_size = batch_size,
					 .nruns = nruns,
					 .runs = palloc(sizeof(MergedRun) * nruns),
					 .losers = palloc(sizeof(int) * nruns),
					 .picks = palloc(sizeof(Pick) * batch_size)};
	for (int i = 0; i < nruns; i++)
	{
		MergedRun *run = &merge->runs[i];

		run->reader = spill_reader_create(type, &merge->pool);
		run->columns = columns_create(&merge->pool, type.ncolumns);
		run->rows = list_nth(runs, i);
		spill_reader_start(run->reader, run->rows);
		read_batch(run);
	}
	merge->winner = play_all_below(merge, 1);
	MemoryContextSwitchTo(previous);
	return merge;
}

Batch *
merge_next(Merge *merge)
{
	MergedRun *run = &merge->runs[merge->winner];
	int count = 0;

	CHECK_FOR_INTERRUPTS();
	if (run->nrows > 0 && run->position == run->nrows)
	{
		read_batch(run);
		play_again(merge);
	}
	while (count < merge->batch_size && (run = &merge->runs[merge->winner])->nrows > 0)
	{
		merge->picks[count++] = (Pick){merge->winner, run->position++};
		if (run->position == run->nrows)
			break;
		play_again(merge);
	}
	merge->batch.nrows = count;
	return count > 0 ? &merge->batch : NULL;
}

void
merge_free(Merge *merge)
{
	MemoryContextDelete(merge->memory);
}
