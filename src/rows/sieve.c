/*
 * sieve.c
 *	  Turning away unsorted rows that cannot be within their group's quota.
 *
 * A hash table holds, for each group, the best values so far of the first key that is
 * not a group key: as many as the quota.  A row with a worse value than all of those
 * need not be stored or sorted.  If there is no such key, only a group's first row
 * does.
 *
 * The sort applies the quota exactly, so a sieve may let any row through.  It tells
 * groups by their bytes, lets NULLs and long values pass, forgets all groups when its
 * table is full, and rests while it turns few rows away.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "rows/key_index.h"
#include "rows/sieve.h"
#include "vector/memory.h"

#define MAX_QUOTA 16
#define FIRST_CAPACITY 16384

/* A trial that turns away less than a third of its rows is followed by a rest. */
#define TRIAL_ROWS 32768
#define REST_IN_TRIALS 8

struct Sieve
{
	MemoryContext memory;
	RowType type; /* of the group keys */
	SortKey *key; /* or NULL */
	int quota;
	bool counts_ties; /* else equal values count once */
	Size limit;
	Columns columns;

	KeyIndex index;
	uint32 capacity;
	Cell *best;	  /* for each group, in order */
	uint8 *nbest; /* how many of them there are */

	int64 nseen; /* in this trial; negative during a rest */
	int64 npassed;
};

static void
start_table(Sieve *sieve, uint32 capacity)
{
	MemoryContext previous = MemoryContextSwitchTo(sieve->memory);
	KeyIndex *index = &sieve->index;

	if (index->store != NULL)
		store_free(index->store);
	sieve->capacity = Max(capacity, (uint32) sieve->columns.pool->batch_size);
	index->store = store_create(sieve->type, sieve->capacity);
	index->shape = hash_index_for(sieve->capacity);
	index->slots =
		array_of_zeros(index->store->memory, sizeof(uint32) * index->shape.nslots);
	sieve->nbest = array_of_zeros(index->store->memory, sieve->capacity);
	sieve->best = array_resize(index->store->memory, NULL,
							   sizeof(Cell) * sieve->quota * sieve->capacity);
	MemoryContextSwitchTo(previous);
}

Sieve *
sieve_create(BufferPool *pool, RowType type, SortOrder order, Quota quota, Size limit)
{
	SortKey *key =
		quota.ngroup_keys < order.nkeys ? &order.keys[quota.ngroup_keys] : NULL;
	Size group_size = sizeof(Cell) * (quota.count + quota.ngroup_keys + 1);
	MemoryContext previous;
	Sieve *sieve;

	if (quota.ngroup_keys == 0 || quota.count > MAX_QUOTA ||
		group_size * Max(FIRST_CAPACITY, pool->batch_size) > limit ||
		(key ? key->type.form != FORM_WORD && key->type.form != FORM_DECIMAL
			 : quota.count > 1 || quota.unit != QUOTA_ROWS))
		return NULL;

	previous = MemoryContextSwitchTo(create_context("join_accel sieve"));
	type.ncolumns = quota.ngroup_keys;
	sieve = palloc(sizeof(Sieve));
	*sieve = (Sieve){CurrentMemoryContext,
					 type,
					 key,
					 quota.count,
					 quota.unit != QUOTA_PEER_GROUPS,
					 limit,
					 columns_create(pool, type.ncolumns + (key != NULL)),
					 {keys_create_by_image(type.types, type.ncolumns, pool)}};
	start_table(sieve, FIRST_CAPACITY);
	MemoryContextSwitchTo(previous);
	return sieve;
}

void
sieve_free(Sieve *sieve)
{
	MemoryContextDelete(sieve->memory);
}

Size
sieve_size(const Sieve *sieve)
{
	return MemoryContextMemAllocated(sieve->index.store->memory, false);
}

static void
make_room(Sieve *sieve, int count)
{
	double growth = (double) sieve->limit / (double) sieve_size(sieve);

	if (sieve->index.store->nrows + count > sieve->capacity || growth < 1)
		start_table(sieve, (uint32) Min(sieve->capacity * Min(0.9 * growth, 8),
										HASH_INDEX_MAX_ROWS));
}

static inline bool
can_judge(const SortKey *key, Vector values, int i)
{
	return !vector_is_null(values, i) && !cell_is_reference(key->type, values.cells[i]);
}

static inline void
remember_value(Sieve *sieve, RowId group, Cell cell)
{
	Cell *best = &sieve->best[(Size) group * sieve->quota];
	int count = sieve->nbest[group];
	int place = count;
	int order = 1;

	while (place > 0 &&
		   (order = sort_key_compare(sieve->key, cell, best[place - 1])) < 0)
		place--;
	if (place == sieve->quota || (order == 0 && !sieve->counts_ties))
		return;
	sieve->nbest[group] = count = Min(count + 1, sieve->quota);
	while (--count > place)
		best[count] = best[count - 1];
	best[place] = cell;
}

/* All values count before any row is judged, since the later ones may be better. */
static int
pass_best(Sieve *sieve, Vector values, const RowId *groups, Rows rows, RowId *ids)
{
	int npassed = 0;

	for (int i = 0; i < rows.count; i++)
	{
		if (can_judge(sieve->key, values, i))
			remember_value(sieve, groups[i], values.cells[i]);
	}
	for (int i = 0; i < rows.count; i++)
	{
		Size last = (Size) groups[i] * sieve->quota + sieve->nbest[groups[i]] - 1;

		ids[npassed] = row_at(rows, i);
		npassed +=
			!can_judge(sieve->key, values, i) ||
			sort_key_compare(sieve->key, values.cells[i], sieve->best[last]) <= 0;
	}
	return npassed;
}

static int
pass_first(Sieve *sieve, const RowId *groups, Rows rows, RowId *ids)
{
	int npassed = 0;

	for (int i = 0; i < rows.count; i++)
	{
		ids[npassed] = row_at(rows, i);
		npassed += sieve->nbest[groups[i]] == 0;
		sieve->nbest[groups[i]] = 1;
	}
	return npassed;
}

Rows
sieve_apply(Sieve *sieve, Batch *batch, Rows rows, RowId *ids)
{
	const Vector *columns;
	VectorBuffer *groups;
	int npassed;

	if ((sieve->nseen += rows.count) <= 0)
		return rows;
	make_room(sieve, rows.count);
	groups = buffer_borrow(sieve->columns.pool);
	columns = columns_fetch(&sieve->columns, batch, sieve->columns.count, rows);
	key_index_find_or_append(&sieve->index, columns, rows.count, first_rows(rows.count),
							 groups->ids);
	npassed = sieve->key ? pass_best(sieve, columns[sieve->type.ncolumns], groups->ids,
									 rows, ids)
						 : pass_first(sieve, groups->ids, rows, ids);
	columns_release(&sieve->columns);
	buffer_return(sieve->columns.pool, groups);

	sieve->npassed += npassed;
	if (sieve->nseen >= TRIAL_ROWS)
	{
		sieve->nseen =
			sieve->npassed > sieve->nseen / 3 * 2 ? -REST_IN_TRIALS * TRIAL_ROWS : 0;
		sieve->npassed = 0;
	}
	return (Rows){ids, npassed};
}
