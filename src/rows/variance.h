/*
 * variance.h
 *	  The variance and standard deviation of exact numbers, from their sums.
 */
#ifndef ROWS_VARIANCE_H
#define ROWS_VARIANCE_H

#include "rows/accumulator.h"

/* Like accumulator_results.  "counts" has sums of counts, or is NULL. */
extern Vector variance_results(AggKind kind, const Accumulator *sums,
							   const Accumulator *squares, const Accumulator *counts,
							   RowId first, int count, VectorBuffer *out);

#endif
