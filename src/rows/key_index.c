/*
 * key_index.c
 *	  A hash index on the leading columns of a row store.
 *
 * A lookup runs in rounds of short passes: find a candidate for each row,
 * gather the candidates' keys, compare.  The few rows whose candidate was false
 * go into the next round.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "kernel/gather.h"
#include "kernel/select.h"
#include "rows/key_index.h"

/* Narrow the search's candidates to the rows whose key differs from the stored one. */
static Rows
false_candidates(const KeyIndex *index, int side, const Vector *columns, int count,
				 HashSearch *search)
{
	BufferPool *pool = index->keys->pool;
	VectorBuffer *sought = buffer_borrow(pool);
	VectorBuffer *stored = buffer_borrow(pool);
	VectorBuffer *equal = buffer_borrow(pool);
	int n = search->ncandidates;
	Rows rows = {n == count ? NULL : search->candidates, n};
	Rows places = rows_within((Rows){search->found, count}, rows, stored->ids);

	Assert(rows_are_below(places, index->store->nrows));
	if (index->moved_to != NULL)
	{
		gather_ids(index->moved_to, places, stored->ids);
		places.ids = stored->ids;
	}
	memset(equal->nulls, true, n);
	for (int i = 0; i < index->keys->nkeys; i++)
		key_compare(index->keys, i, side, vector_gather(columns[i], rows, sought),
					index->side, store_fetch(index->store, i, 0, places, stored), n,
					equal->nulls);
	n = memchr(equal->nulls, false, n)
			? select_rows(equal->nulls, false, rows, search->candidates)
			: 0;

	buffer_return(pool, equal);
	buffer_return(pool, stored);
	buffer_return(pool, sought);
	return (Rows){search->candidates, n};
}

/* Returns the number of keys inserted. */
static int
look_up(const KeyIndex *index, int side, const Vector *columns, int count, Rows rows,
		HashSearch search, bool inserting)
{
	BufferPool *pool = index->keys->pool;
	VectorBuffer *progress = buffer_borrow(pool);
	VectorBuffer *lists = buffer_borrow(pool);
	int ninserted = 0;

	Assert(count <= pool->batch_size && rows_are_below(rows, count));
	Assert(!inserting || index->moved_to == NULL);
	if (search.hashes == NULL)
	{
		keys_hash(index->keys, side, columns, count, (uint64 *) progress->cells);
		search.hashes = (uint64 *) progress->cells;
	}
	search.slots = progress->ids;
	search.candidates = lists->ids;
	search.inserted = inserting ? (RowId *) lists->cells : NULL;

	for (; rows.count > 0; search.resume = true)
	{
		CHECK_FOR_INTERRUPTS();
		hash_index_search(index->shape, index->slots, rows, &search);
		ninserted += search.ninserted;

		/* A candidate may be a row of this very batch, so store those first. */
		if (search.consecutive && search.ninserted > 0)
		{
			store_append(index->store, columns,
						 (Rows){rows.ids == NULL && search.ninserted == rows.count
									? NULL
									: search.inserted,
								search.ninserted});
			search.next_row = index->store->nrows;
		}
		if (search.ncandidates == 0)
			break;
		rows = false_candidates(index, side, columns, count, &search);
	}

	buffer_return(pool, lists);
	buffer_return(pool, progress);
	return ninserted;
}

void
key_index_find(const KeyIndex *index, int side, const Vector *columns, int count,
			   Rows rows, RowId *found)
{
	look_up(index, side, columns, count, rows, (HashSearch){.found = found}, false);
}

void
key_index_find_hashed(const KeyIndex *index, const Vector *columns,
					  const uint64 *hashes, int count, RowId *found)
{
	look_up(index, index->side, columns, count, first_rows(count),
			(HashSearch){.hashes = hashes, .found = found}, false);
}

int
key_index_add_stored(const KeyIndex *index, const Vector *columns, int count, Rows rows,
					 RowId first, RowId *found)
{
	Assert(first + count <= index->store->nrows);
	return look_up(index, index->side, columns, count, rows,
				   (HashSearch){.found = found,
								.next_row = first,
								.concurrent = index->store->base != NULL},
				   true);
}

void
key_index_find_or_append(const KeyIndex *index, const Vector *columns, int count,
						 Rows rows, RowId *found)
{
	HashSearch search = {
		.found = found, .next_row = index->store->nrows, .consecutive = true};

	look_up(index, index->side, columns, count, rows, search, true);
}
