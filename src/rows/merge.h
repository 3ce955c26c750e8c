/*
 * merge.h
 *	  Sorted runs, read as one.
 */
#ifndef ROWS_MERGE_H
#define ROWS_MERGE_H

#include "rows/sort_key.h"
#include "rows/spill.h"

typedef struct Merge Merge;

/* The most rows that a frame of the runs should have, if they are of this size. */
extern int merge_frame_rows(double row_size, int batch_size);

/* What reading one such run takes. */
extern Size merge_run_memory(RowType type, double row_size, int frame_rows);

/*
 * "runs" are SpillPartitions, which may share a file.  Of equal rows, those of an
 * earlier run come first.
 */
extern Merge *merge_create(List *runs, RowType type, SortOrder order, int frame_rows,
						   int batch_size);
extern Batch *merge_next(Merge *merge);
extern void merge_free(Merge *merge);

#endif
