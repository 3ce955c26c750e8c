/*
 * top_n.h
 *	  Sparing a bounded Sort the rows that cannot be among its first.
 */
#ifndef EXEC_CORE_TOP_N_H
#define EXEC_CORE_TOP_N_H

#include "nodes/execnodes.h"

#include "exec/core/runtime_filter.h"

typedef struct TopN TopN;

/* "type" is that of the rows that the Sort reads. */
extern TopN *top_n_create(SortState *sort, RowType type, BufferPool *pool);

/* The rows that the Sort must still see.  The list lasts until the next call. */
extern Rows top_n_contenders(TopN *top, Batch *batch);

/*
 * A filter on the first sort key, whose bounds follow the worst value that still
 * counts; NULL unless the key orders as its cells do.  Sets the key's column.
 */
extern const RuntimeFilter *top_n_threshold(TopN *top, int *column);

extern void top_n_reset(TopN *top);

#endif
