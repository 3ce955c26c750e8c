/*
 * accumulate.h
 *	  Folding a column into the running totals of its rows' groups.
 *
 * Row i belongs to totals[groups[i]], or to totals[0] if "groups" is NULL.  No
 * value is null.  accumulate() works from "start" and returns where it stopped:
 * at "count", or at a value that it could not fold.  The caller folds that value
 * itself and resumes after it.
 */
#ifndef KERNEL_ACCUMULATE_H
#define KERNEL_ACCUMULATE_H

#include "kernel/cell.h"

/* Starts as zeros. */
typedef struct Total
{
	Cell value;
	int64_t count;
} Total;

typedef enum Fold
{
	FOLD_COUNT,
	FOLD_SUM_INTEGER, /* stops at an overflow */
	FOLD_SUM_DECIMAL, /* stops where the value or the sum is not inline */
	FOLD_SUM_FLOAT4,  /* these two stop at an overflow */
	FOLD_SUM_FLOAT8,
	FOLD_MIN_INTEGER,
	FOLD_MAX_INTEGER,
	FOLD_MIN_DECIMAL, /* these two stop unless both are inline, of one scale */
	FOLD_MAX_DECIMAL,
	FOLD_OTHER, /* always stops */
} Fold;

extern int accumulate(Fold fold, Total *totals, const RowId *groups, const Cell *cells,
					  int start, int count);

/* With no more groups than this, a batch is first added up on its own. */
#define FEW_GROUPS 64

/* sizes[g] is the number of rows in group g, of few. */
extern void count_group_sizes(const RowId *groups, int count, int ngroups,
							  uint32_t *sizes);

/*
 * Fold all rows into few groups, whose sizes are given, or into one.  Returns false,
 * with no change, unless they are counts or sums that are sure not to overflow.
 */
extern bool accumulate_few(Fold fold, Total *totals, const RowId *groups, int ngroups,
						   const uint32_t *sizes, const Cell *cells, int count);

#endif
