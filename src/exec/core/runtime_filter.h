/*
 * runtime_filter.h
 *	  What a finished build side knows of one key, for the scans that feed the join.
 */
#ifndef EXEC_CORE_RUNTIME_FILTER_H
#define EXEC_CORE_RUNTIME_FILTER_H

#include "kernel/direct_index.h"
#include "rows/keys.h"
#include "storage/index_pages.h"

/*
 * A join owns it, or a top-N that sets only its bounds.  It lets every row pass while
 * it has neither bitmap nor Bloom.
 */
typedef struct RuntimeFilter
{
	KeySet key;
	uint64 edition; /* changes with the contents */

	DirectIndex range;
	const DirectWord *bitmap;

	uint64 *bloom;
	uint32 bloom_words;

	/*
	 * If set, no row with a cell outside matters; nor one with a NULL, unless it has
	 * those.
	 */
	bool has_bounds;
	CellRange bounds;
	Cell tag_mask; /* cells compare only if they agree with the bounds in these bits */

	SoughtKeys values; /* has a store while that holds the whole build side */
} RuntimeFilter;

/* One scan's use of a filter. */
typedef struct RuntimeFilterUse
{
	const RuntimeFilter *filter;
	int column;
	uint64 edition;
	int64 nseen; /* in this trial */
	int64 ndropped;
	double dropped_share; /* in the last trial */
	int64 nresting;		  /* rows to let pass before the next trial */
} RuntimeFilterUse;

extern RuntimeFilterUse *runtime_filter_use(const RuntimeFilter *filter, int column);

/* The rows that may have a match; "kept" is room for their list. */
extern Rows runtime_filter_apply(RuntimeFilterUse *use, Batch *batch, Rows rows,
								 RowId *kept);

/* For a scan's list of uses: whether the batch's ranges show that no row passes. */
extern bool runtime_filters_rule_out(List *uses, Batch *batch);

/* For a scan's list of uses: move those that drop most to the front. */
extern void runtime_filters_reorder(List *uses);

/* Whether they are a better first test than the scan's own conditions. */
extern bool runtime_filters_are_cheap(List *uses);

/* Changes whenever one of the filters does. */
extern uint64 runtime_filters_edition(List *uses);

/* Add build keys to the Bloom filter. */
extern void runtime_filter_add(RuntimeFilter *filter, Vector keys, int count);

extern void runtime_filter_clear(RuntimeFilter *filter);

#endif
