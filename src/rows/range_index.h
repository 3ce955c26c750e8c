/*
 * range_index.h
 *	  The runs of a join's table, sorted for one or two inequalities.
 */
#ifndef ROWS_RANGE_INDEX_H
#define ROWS_RANGE_INDEX_H

#include "fmgr.h"

#include "expr/ordering.h"
#include "kernel/runs.h"
#include "vector/batch.h"

/* A run is divided into so many at most. */
#define RANGE_MAX_LAYERS 4

/* What the index takes for each row, beside by-reference values. */
#define RANGE_BYTES_PER_ROW 36

/* An inequality between a value that is sought, on its left, and a stored one. */
typedef struct Bound
{
	Ordering ordering;
	bool null_passes; /* on either side */
	ValueType sought_type;
	ValueType stored_type;
	Oid collation;
	FmgrInfo compare_across;
	FmgrInfo compare_stored;
} Bound;

typedef struct RangeIndex
{
	Bound *bounds;
	int nbounds; /* the owner may lower it until the index is sorted */
	uint32 nrows;
	struct RangeEntry *entries;
	RowId *order; /* the row at each position */
} RangeIndex;

extern void bound_init(Bound *bound, const OpExpr *comparison, bool null_passes);

/* The index and the values that it copies are in the current context. */
extern RangeIndex *range_index_create(Bound *bounds, int nbounds, uint32 nrows);
extern void range_index_store(RangeIndex *index, int number, RowId first, Vector values,
							  int count);

/* Run k is the rows from starts[k] up to starts[k + 1]. */
extern void range_index_sort(RangeIndex *index, const RowId *starts, uint32 nruns);

/*
 * From whole runs to the runs of positions that meet the first bound; sought[i] is for
 * runs[i].  Returns their number.  These two may leave garbage in the current context.
 */
extern int range_index_find(RangeIndex *index, const Run *runs, int nruns,
							Vector sought, Run *found);

/* The last so many positions of such a run, and any that tie with those. */
extern Run range_index_nearest(RangeIndex *index, Run run, uint32 count);

/*
 * Drop from those runs most positions that fail the second bound.  "sought" has a value
 * for each of their probe rows.
 */
extern int range_index_narrow(RangeIndex *index, Run *runs, int nruns, Vector sought);

#endif
