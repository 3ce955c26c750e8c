/*
 * keys.c
 *	  The keys of a mark join, and the patterns of NULLs in a batch of them.
 *
 * A split's first buffer holds the patterns and the rows that are left, and its
 * second the rows taken.  Between calls the caller may narrow either list in place.
 */
#include "postgres.h"

#include "exec/mark/keys.h"
#include "kernel/gather.h"
#include "kernel/select.h"

static inline Pattern *
split_patterns(const PatternSplit *split)
{
	return (Pattern *) split->buffers[0]->cells;
}

KeySet
keys_without(const MarkKeys *keys, Pattern ignored)
{
	KeySet kept = *keys->all;

	kept.keys = palloc(sizeof(Key) * keys->all->nkeys);
	kept.nkeys = 0;
	for (int i = 0; i < keys->all->nkeys; i++)
	{
		if (!is_ignored(keys, ignored, i))
			kept.keys[kept.nkeys++] = keys->all->keys[i];
	}
	return kept;
}

void
columns_without(const MarkKeys *keys, Pattern ignored, const Vector *columns,
				int ncolumns, Vector *kept)
{
	for (int i = 0; i < ncolumns; i++)
	{
		if (!is_ignored(keys, ignored, i))
			*kept++ = columns[i];
	}
}

Pattern
nullable_columns(const MarkKeys *keys, const Vector *columns)
{
	Pattern nullable = 0;

	for (int i = 0; i < keys->ncompared; i++)
		nullable |= (columns[keys->nstrict + i].nulls != NULL) << i;
	return nullable;
}

Rows
rows_with_strict_keys(const MarkKeys *keys, const Vector *columns, Rows rows,
					  VectorBuffer *buffer)
{
	for (int key = 0; key < keys->nstrict; key++)
	{
		if (columns[key].nulls == NULL)
			continue;
		gather_flags(columns[key].nulls, rows, buffer->nulls);
		rows =
			(Rows){buffer->ids, select_rows(buffer->nulls, false, rows, buffer->ids)};
	}
	return rows;
}

PatternSplit
start_split(const MarkKeys *keys, const Vector *columns, int count)
{
	BufferPool *pool = keys->all->pool;
	PatternSplit split = {.buffers = {buffer_borrow(pool), buffer_borrow(pool)}};
	Pattern *patterns = memset(split_patterns(&split), 0, count);

	for (int i = 0; i < keys->ncompared; i++)
	{
		const bool *nulls = columns[keys->nstrict + i].nulls;

		if (nulls != NULL)
			add_to_patterns(nulls, count, i, patterns);
	}
	return split;
}

bool
next_pattern(const MarkKeys *keys, PatternSplit *split)
{
	const Pattern *patterns = split_patterns(split);
	bool *same = split->buffers[0]->nulls;
	RowId *rest = split->buffers[0]->ids;
	RowId *taken = split->buffers[1]->ids;

	if (split->rest.count == 0)
	{
		buffer_return(keys->all->pool, split->buffers[1]);
		buffer_return(keys->all->pool, split->buffers[0]);
		return false;
	}
	split->pattern = patterns[row_at(split->rest, 0)];
	flag_bytes(patterns, split->rest, split->pattern, same);
	split->taken = (Rows){taken, select_rows(same, true, split->rest, taken)};
	split->rest = (Rows){rest, select_rows(same, false, split->rest, rest)};
	return true;
}

Rows
rows_with_nulls(const PatternSplit *split, int count)
{
	VectorBuffer *buffer = split->buffers[0];

	flag_bytes(split_patterns(split), first_rows(count), 0, buffer->nulls);
	return (Rows){buffer->ids,
				  select_rows(buffer->nulls, false, first_rows(count), buffer->ids)};
}
