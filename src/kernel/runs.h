/*
 * runs.h
 *	  From the matches of a probe batch to pairs of row numbers.
 *
 * A join table keeps the build rows of one key together, so the matches of a probe
 * row are a "run": a first build row and a length.  A lookup gives each probe row
 * a key number, and runs_from_keys turns those into at most one run for each row.
 *
 * The runs of one batch may stand for any number of pairs, so runs_expand writes
 * them out a batch at a time.  Its cursor can stop in the middle of a run.  Pairs
 * come in the order of the probe rows, and within a run in that of the build rows.
 *
 * Where runs are long, a column of the pairs is better made from the runs than
 * gathered by row numbers: see runs_repeat and runs_copy.  Where keys are unique,
 * pairs_from_keys does without runs altogether.
 */
#ifndef KERNEL_RUNS_H
#define KERNEL_RUNS_H

#include "kernel/cell.h"

typedef struct Run
{
	RowId probe;
	RowId first; /* NO_ROW for the one pair of a probe row that has no match */
	uint32_t length;
} Run;

/*
 * The runs of the probe rows whose key was found, or of all rows if
 * "keep_missing".  Key k has the build rows starts[k] up to starts[k + 1], or
 * just row k if there are no starts.  Returns the number of runs.
 */
extern int runs_from_keys(const RowId *keys, int count, const RowId *starts,
						  bool keep_missing, Run *runs);

/* Whether none is NO_ROW. */
extern bool all_keys_found(const RowId *keys, int count);

/* The pairs of unique keys, which need no runs.  Returns their number. */
extern int pairs_from_keys(const RowId *keys, int count, RowId *probe, RowId *build);

/* Where the expansion of a list of runs stands. */
typedef struct RunCursor
{
	int run;
	uint32_t offset;
} RunCursor;

/*
 * Write up to "room" pairs, taking at most "quota" from each run, and advance
 * the cursor.  Returns the number of pairs.
 */
extern int runs_expand(const Run *runs, int nruns, uint32_t quota, RunCursor *cursor,
					   int room, RowId *probe, RowId *build);

/*
 * Make a column for "count" pairs from "cursor" on.  runs_repeat repeats the cell
 * of each run's probe row; runs_copy copies each run's stretch of a stored build
 * column.
 */
extern void runs_repeat(const Run *runs, RunCursor cursor, int count, const Cell *cells,
						Cell *out);
extern void runs_copy(const Run *runs, RunCursor cursor, int count, const void *column,
					  int width, Cell *out);

#endif
