/*
 * merge.h
 *	  Sorted files, read as one.
 */
#ifndef ROWS_MERGE_H
#define ROWS_MERGE_H

#include "rows/sort_key.h"
#include "rows/spill.h"

/* No frame of a file may have more rows. */
#define MERGE_FRAME_ROWS 256

typedef struct Merge Merge;

/* What reading one file takes, if its rows have this size. */
extern Size merge_file_memory(RowType type, double row_size);

/*
 * "files" are SpillPartitions, which stay open.  Of equal rows, those of an earlier
 * file come first.
 */
extern Merge *merge_create(List *files, RowType type, SortOrder order, int batch_size);
extern Batch *merge_next(Merge *merge);
extern void merge_free(Merge *merge);

#endif
