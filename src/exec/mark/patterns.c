/*
 * patterns.c
 *	  Rows indexed for comparisons in which a NULL may equal anything.
 *
 * Two rows might be equal if they agree in the columns where neither is null.
 * Rows are therefore grouped by their pattern of NULLs.  A row that is sought
 * looks into each group through an index that ignores the columns of both
 * patterns, which is built when it is first needed.  So a search takes one
 * lookup for each group, however many rows hold NULLs.
 *
 * A group stores no column that is null in it.  No row is added once the first
 * has been sought.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "exec/mark/patterns.h"
#include "kernel/select.h"
#include "settings.h"
#include "tree/spec.h"
#include "vector/memory.h"

typedef struct PatternGroup
{
	Pattern nulls;
	RowStore *store;
	List *indexes;
} PatternGroup;

typedef struct Search
{
	PatternTable *table;
	const Vector *columns;
	MatchVisitor visit;
	void *context;
} Search;

PatternTable *
patterns_create(const MarkKeys *keys, int side, RowType type, Size limit)
{
	MemoryContext memory = create_context("join_accel patterns");
	MemoryContext previous = MemoryContextSwitchTo(memory);
	PatternTable *table = palloc(sizeof(PatternTable));

	*table = (PatternTable){memory, keys, side, type, limit};
	table->projected = palloc(sizeof(Vector) * type.ncolumns);
	table->gathered = columns_create(keys->all->pool, keys->all->nkeys);
	MemoryContextSwitchTo(previous);
	return table;
}

void
patterns_free(PatternTable *table)
{
	MemoryContextDelete(table->memory);
}

static RowStore *
store_without(const PatternTable *table, Pattern ignored, double expected_rows)
{
	RowType type = {0, palloc(sizeof(ValueType) * table->type.ncolumns)};

	for (int i = 0; i < table->type.ncolumns; i++)
	{
		if (!is_ignored(table->keys, ignored, i))
			type.types[type.ncolumns++] = table->type.types[i];
	}
	return store_create(type, expected_rows);
}

static PatternGroup *
find_group(const PatternTable *table, Pattern nulls)
{
	ListCell *cell;

	foreach(cell, table->groups)
	{
		if (((PatternGroup *) lfirst(cell))->nulls == nulls)
			return lfirst(cell);
	}
	return NULL;
}

static PatternGroup *
add_group(PatternTable *table, Pattern nulls)
{
	MemoryContext previous = MemoryContextSwitchTo(table->memory);
	PatternGroup *group = palloc(sizeof(PatternGroup));

	*group = (PatternGroup){nulls, store_without(table, nulls, 0)};
	table->groups = lappend(table->groups, group);
	table->nullable |= nulls;
	MemoryContextSwitchTo(previous);
	return group;
}

static void
add_to_group(PatternTable *table, Pattern nulls, const Vector *columns, Rows rows)
{
	PatternGroup *group = find_group(table, nulls);

	if (group == NULL)
		group = add_group(table, nulls);
	columns_without(table->keys, nulls, columns, table->type.ncolumns,
					table->projected);
	for (int i = 0; i < table->keys->all->nkeys - pg_number_of_ones[nulls]; i++)
		table->projected[i].nulls = NULL;
	store_append(group->store, table->projected, rows);
	table->nrows += rows.count;
}

void
patterns_add(PatternTable *table, const Vector *columns, int count, Rows rows)
{
	PatternSplit split = start_split(table->keys, columns, count);

	split.rest = rows_with_strict_keys(table->keys, columns, rows, split.buffers[0]);
	if (split.rest.count > 0 && nullable_columns(table->keys, columns) == 0)
	{
		add_to_group(table, 0, columns, split.rest);
		split.rest.count = 0;
	}
	while (next_pattern(table->keys, &split))
		add_to_group(table, split.pattern, columns, split.taken);
}

static void
visit_group(PatternTable *table, PatternGroup *group, RowVisitor visit, void *context)
{
	BufferPool *pool = table->keys->all->pool;
	MemoryContext previous = MemoryContextSwitchTo(table->memory);
	Columns whole = columns_create(pool, table->type.ncolumns);
	StoreScan scan = store_scan(group->store);

	MemoryContextSwitchTo(previous);
	while (store_scan_next(&scan, pool->batch_size))
	{
		Rows rows = first_rows(scan.batch.nrows);
		int stored = 0;

		for (int i = 0; i < whole.count; i++)
		{
			VectorBuffer *buffer = buffer_hold(pool, &whole.buffers[i]);

			whole.vectors[i] = is_ignored(table->keys, group->nulls, i)
								   ? vector_of_nulls(rows.count, buffer)
								   : batch_fetch(&scan.batch, stored++, rows, buffer);
		}
		visit(context, whole.vectors, rows);
	}
	columns_release(&whole);
}

void
patterns_visit_rows(PatternTable *table, RowVisitor visit, void *context)
{
	ListCell *cell;

	foreach(cell, table->groups)
		visit_group(table, lfirst(cell), visit, context);
}

/* The further indexes have fewer columns, and are not all at their peak at once. */
double
indexed_size(const MarkKeys *keys, double nrows, double size, Pattern nulls,
			 Pattern sought)
{
	int nfurther = (1 << pg_number_of_ones[sought & ~nulls]) - 1;

	if (nfurther > 0 && keys->nstrict == 0 && (sought | nulls) == all_columns(keys))
		nfurther--;
	return size + nrows * TABLE_BYTES_PER_ROW +
		   nfurther * (size + nrows * TABLE_BYTES_PER_ROW / 2);
}

static double
patterns_size(const PatternTable *table, Pattern sought)
{
	double size = 0;
	ListCell *cell;

	foreach(cell, table->groups)
	{
		PatternGroup *group = lfirst(cell);

		size += indexed_size(table->keys, group->store->nrows,
							 (double) store_size(group->store), group->nulls, sought);
	}
	return size;
}

bool
patterns_fit(const PatternTable *table, Pattern sought)
{
	return patterns_size(table, sought) <= (double) table->limit &&
		   table->nrows <= HASH_INDEX_MAX_ROWS - MAX_BATCH_SIZE;
}

typedef struct Narrowing
{
	PatternTable *table;
	PatternIndex *index;
} Narrowing;

static void
copy_into_index(void *context, const Vector *columns, Rows rows)
{
	PatternTable *table = ((Narrowing *) context)->table;
	PatternIndex *index = ((Narrowing *) context)->index;

	columns_without(table->keys, index->ignored, columns, table->type.ncolumns,
					table->projected);
	store_append(index->store, table->projected, rows);
}

static Size
spare_memory(const PatternTable *table)
{
	return (Size) Max(0, (double) table->limit -
							 patterns_size(table, all_columns(table->keys)));
}

static PatternIndex *
index_of(PatternTable *table, PatternGroup *group, Pattern ignored)
{
	MemoryContext previous;
	PatternIndex *index;
	ListCell *cell;

	foreach(cell, group->indexes)
	{
		if (((PatternIndex *) lfirst(cell))->ignored == ignored)
			return lfirst(cell);
	}

	previous = MemoryContextSwitchTo(table->memory);
	index = palloc(sizeof(PatternIndex));
	*index = (PatternIndex){ignored, keys_without(table->keys, ignored), group->store};
	if (index->keys.nkeys > 0 && ignored != group->nulls)
	{
		index->store = store_without(table, ignored, group->store->nrows);
		visit_group(table, group, copy_into_index, &(Narrowing){table, index});
	}
	if (index->keys.nkeys > 0)
	{
		index->table = table_create(index->store, &index->keys, table->side, NULL);
		index->table->expected_lookups = table->expected_lookups;
		table_index(index->table, false, ignored == 0 ? spare_memory(table) : 0);
	}
	if (table->side == PROBE_SIDE)
		index->marked =
			array_of_zeros(table->memory, index->table ? index->store->nrows : 1);
	group->indexes = lappend(group->indexes, index);
	MemoryContextSwitchTo(previous);
	return index;
}

static void
search_group(Search *search, PatternGroup *group, Pattern nulls, Rows rows)
{
	PatternTable *table = search->table;
	BufferPool *pool = table->keys->all->pool;
	PatternIndex *index = index_of(table, group, group->nulls | nulls);
	Columns *gathered = &table->gathered;
	VectorBuffer *found = buffer_borrow(pool);

	CHECK_FOR_INTERRUPTS();
	columns_without(table->keys, index->ignored, search->columns,
					table->keys->all->nkeys, gathered->vectors);
	for (int i = 0; i < index->keys.nkeys; i++)
		gathered->vectors[i] = vector_gather(gathered->vectors[i], rows,
											 buffer_hold(pool, &gathered->buffers[i]));
	if (index->table != NULL)
		table_look_up(index->table, gathered->vectors, rows.count, found->ids);
	else
		memset(found->ids, 0, sizeof(RowId) * rows.count);
	columns_release(gathered);

	search->visit(search->context, index, rows, found->ids,
				  index->ignored == 0 ? MARK_TRUE : MARK_UNKNOWN);
	buffer_return(pool, found);
}

static Rows
still_false(const Mark *marks, Rows rows, VectorBuffer *buffer)
{
	if (marks == NULL)
		return rows;
	flag_bytes(marks, rows, MARK_FALSE, buffer->nulls);
	return (Rows){buffer->ids, select_rows(buffer->nulls, true, rows, buffer->ids)};
}

static void
search_partial_matches(Search *search, int count, const Mark *marks)
{
	PatternTable *table = search->table;
	const MarkKeys *keys = table->keys;
	PatternSplit split = start_split(keys, search->columns, count);
	Rows rows = first_rows(count);
	ListCell *cell;

	/* Without a NULL on either side, equal was all that a row could be. */
	if (table->nullable == 0)
		rows = rows_with_nulls(&split, count);
	rows = still_false(marks, rows, split.buffers[0]);
	split.rest = rows_with_strict_keys(keys, search->columns, rows, split.buffers[0]);

	while (next_pattern(keys, &split))
	{
		rows = split.taken;
		foreach(cell, table->groups)
		{
			PatternGroup *group = lfirst(cell);

			if (rows.count == 0 || (group->nulls | split.pattern) == 0)
				continue;
			search_group(search, group, split.pattern, rows);
			rows = still_false(marks, rows, split.buffers[1]);
		}
	}
}

void
patterns_search(PatternTable *table, const Vector *columns, int count,
				const Mark *marks, MatchVisitor visit, void *context)
{
	Search search = {table, columns, visit, context};
	PatternGroup *whole_rows = find_group(table, 0);

	if (whole_rows != NULL)
		search_group(&search, whole_rows, 0, first_rows(count));
	if ((table->nullable | nullable_columns(table->keys, columns)) != 0)
		search_partial_matches(&search, count, marks);
}
