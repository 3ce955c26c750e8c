/*
 * merge.h
 *	  Sorted files, read as one.
 */
#ifndef ROWS_MERGE_H
#define ROWS_MERGE_H

#include "rows/sort_key.h"
#include "rows/spill.h"

typedef struct Merge Merge;

/* The most rows that a frame of the files should have, if they are of this size. */
extern int merge_frame_rows(double row_size, int batch_size);

/* What reading one such file takes. */
extern Size merge_file_memory(RowType type, double row_size, int frame_rows);

/*
 * "files" are SpillPartitions, which stay open.  Of equal rows, those of an earlier
 * file come first.
 */
extern Merge *merge_create(List *files, RowType type, SortOrder order, int frame_rows,
						   int batch_size);
extern Batch *merge_next(Merge *merge);
extern void merge_free(Merge *merge);

#endif
