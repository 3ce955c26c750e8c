/*
 * boundaries.c
 *	  Where groups, and their peers, begin in sorted rows.
 *
 * Each row is compared with the one before it, a key at a time.  The keys of a batch's
 * last row are copied, for the first row of the next.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "rows/boundaries.h"
#include "vector/memory.h"

Boundaries
boundaries_create(SortOrder order, int ngroup_keys)
{
	Assert(ngroup_keys <= order.nkeys);
	return (Boundaries){order,
						ngroup_keys,
						false,
						palloc(sizeof(Cell) * order.nkeys),
						palloc(sizeof(bool) * order.nkeys),
						create_context("join_accel last keys")};
}

static inline bool
rows_differ(SortKey *key, Vector a, int i, Vector b, int j)
{
	if (vector_is_null(a, i) || vector_is_null(b, j))
		return vector_is_null(a, i) != vector_is_null(b, j);
	return !sort_key_equal(key, a.cells[i], b.cells[j]);
}

static void
mark_changes(SortKey *key, Vector values, int count, Boundary mark, Cell *found)
{
	if (key->kind == ORDER_INTEGER && values.nulls == NULL)
	{
		for (int i = 1; i < count; i++)
			found[i] = Max(found[i], values.cells[i] != values.cells[i - 1] ? mark : 0);
		return;
	}
	for (int i = 1; i < count; i++)
	{
		if (found[i] == NO_BOUNDARY && rows_differ(key, values, i, values, i - 1))
			found[i] = mark;
	}
}

void
boundaries_find(Boundaries *boundaries, const Vector *keys, int count, Cell *found)
{
	MemoryContext previous = MemoryContextSwitchTo(boundaries->last_values);

	Assert(count > 0);
	memset(found, 0, sizeof(Cell) * count);
	if (!boundaries->has_last)
		found[0] = STARTS_GROUP;
	for (int i = 0; i < boundaries->order.nkeys; i++)
	{
		SortKey *key = &boundaries->order.keys[i];
		Boundary mark = i < boundaries->ngroup_keys ? STARTS_GROUP : STARTS_PEERS;
		Vector last = {&boundaries->last_cells[i], &boundaries->last_nulls[i]};

		if (found[0] == NO_BOUNDARY && rows_differ(key, keys[i], 0, last, 0))
			found[0] = mark;
		mark_changes(key, keys[i], count, mark, found);
	}

	MemoryContextReset(boundaries->last_values);
	for (int i = 0; i < boundaries->order.nkeys; i++)
	{
		boundaries->last_nulls[i] = vector_is_null(keys[i], count - 1);
		if (!boundaries->last_nulls[i])
			boundaries->last_cells[i] =
				cell_copy(boundaries->order.keys[i].type, keys[i].cells[count - 1]);
	}
	boundaries->has_last = true;
	MemoryContextSwitchTo(previous);
}
