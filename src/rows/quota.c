/*
 * quota.c
 *	  Keeping only the first of sorted rows, or the first of each group.
 *
 * A row that is beyond the quota among some of the rows is so among all.  So a sort may
 * apply its quota to any part of its input, as often as it likes.
 */
#include "postgres.h"

#include "rows/quota.h"

QuotaFilter
quota_filter_create(Quota quota, SortOrder order, BufferPool *pool)
{
	if (quota.unit == QUOTA_ROWS)
		order.nkeys = quota.ngroup_keys;
	return (QuotaFilter){quota, boundaries_create(order, quota.ngroup_keys),
						 columns_create(pool, order.nkeys)};
}

Rows
quota_filter_apply(QuotaFilter *filter, Batch *batch, RowId *ids)
{
	VectorBuffer *found = buffer_borrow(filter->keys.pool);
	Quota quota = filter->quota;
	int64 nrows = filter->nrows;
	int64 rank = filter->rank;
	int nkept = 0;

	Assert(quota.count > 0);
	boundaries_find(&filter->boundaries,
					columns_fetch(&filter->keys, batch, filter->keys.count,
								  first_rows(batch->nrows)),
					batch->nrows, found->cells);
	columns_release(&filter->keys);

	for (int i = 0; i < batch->nrows; i++)
	{
		bool is_first = found->cells[i] == STARTS_GROUP;
		bool is_peer = found->cells[i] == NO_BOUNDARY && quota.unit != QUOTA_ROWS;

		nrows = is_first ? 1 : nrows + 1;
		if (!is_peer)
			rank = quota.unit == QUOTA_PEER_GROUPS && !is_first ? rank + 1 : nrows;
		ids[nkept] = i;
		nkept += rank <= quota.count;
	}
	filter->nrows = nrows;
	filter->rank = rank;
	buffer_return(filter->keys.pool, found);
	return (Rows){ids, nkept};
}
