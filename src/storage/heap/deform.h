/*
 * deform.h
 *	  Heap tuples as a batch.
 */
#ifndef JOIN_ACCEL_STORAGE_HEAP_DEFORM_H
#define JOIN_ACCEL_STORAGE_HEAP_DEFORM_H

#include "access/htup_details.h"

#include "kernel/prefetch.h"
#include "vector/batch.h"

typedef struct Deformer Deformer;

/*
 * For up to "capacity" tuples at a time, and their first "ncolumns" columns.  The
 * "upcoming" pages are prefetched as it works.
 */
extern Deformer *deformer_create(TupleDesc descriptor, int ncolumns, int capacity,
								 Prefetch *upcoming);

/* The tuples must stay pinned, and the array unchanged, while the batch is used. */
extern Batch *deformer_load(Deformer *deformer, const HeapTupleHeader *tuples,
							int count);

#endif
