/*
 * quota.h
 *	  Keeping only the first of sorted rows, or the first of each group.
 */
#ifndef ROWS_QUOTA_H
#define ROWS_QUOTA_H

#include "rows/boundaries.h"

/* What a quota counts. */
typedef enum QuotaUnit
{
	QUOTA_ROWS,
	QUOTA_ROWS_WITH_TIES, /* as rank does */
	QUOTA_PEER_GROUPS,	  /* as dense_rank does */
} QuotaUnit;

typedef struct Quota
{
	int count; /* 0 if all rows are kept */
	QuotaUnit unit;
	int ngroup_keys; /* the first sort keys */
} Quota;

typedef struct QuotaFilter
{
	Quota quota;
	Boundaries boundaries;
	Columns keys;
	int64 nrows; /* of the current group so far */
	int64 rank;
} QuotaFilter;

extern QuotaFilter quota_filter_create(Quota quota, SortOrder order, BufferPool *pool);

static inline void
quota_filter_restart(QuotaFilter *filter)
{
	filter->boundaries.has_last = false;
	filter->rank = 0;
}

/* Whether no later row will be kept. */
static inline bool
quota_is_filled(const QuotaFilter *filter)
{
	return filter->quota.ngroup_keys == 0 && filter->rank > filter->quota.count;
}

/* The rows of the next batch that are kept; "ids" is room for their list. */
extern Rows quota_filter_apply(QuotaFilter *filter, Batch *batch, RowId *ids);

#endif
