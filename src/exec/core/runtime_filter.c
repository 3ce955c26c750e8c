/*
 * runtime_filter.c
 *	  What a finished build side knows of one key, for the scans that feed the join.
 *
 * A filter that drops little in a trial rests for many times as many rows, and
 * is then tried again, since a table may be clustered by the key.
 */
#include "postgres.h"

#include "exec/core/runtime_filter.h"
#include "kernel/bloom.h"
#include "kernel/flags.h"
#include "kernel/select.h"
#include "tree/spec.h"

#define TRIAL_ROWS 4096
#define REST_ROWS (INT64CONST(64) * TRIAL_ROWS)
#define MIN_DROPPED_SHARE 0.4
#define MIN_SHARE_TO_GO_FIRST 0.7

RuntimeFilterUse *
runtime_filter_use(const RuntimeFilter *filter, int column)
{
	RuntimeFilterUse *use = palloc(sizeof(RuntimeFilterUse));

	*use = (RuntimeFilterUse){.filter = filter, .column = column};
	return use;
}

static void
test_keys(const RuntimeFilter *filter, Vector keys, int count, VectorBuffer *out)
{
	if (filter->bitmap != NULL)
		direct_index_contains(filter->range, filter->bitmap, keys.cells, count,
							  out->nulls);
	else
	{
		keys_hash(&filter->key, PROBE_SIDE, &keys, count, (uint64 *) out->cells);
		bloom_words_contain(filter->bloom, filter->bloom_words, (uint64 *) out->cells,
							count, out->nulls);
	}
	if (keys.nulls != NULL)
		subtract_flags(keys.nulls, count, out->nulls);
}

Rows
runtime_filter_apply(RuntimeFilterUse *use, Batch *batch, Rows rows, RowId *kept)
{
	const RuntimeFilter *filter = use->filter;
	VectorBuffer *keys;
	VectorBuffer *passed;
	int nkept;

	if (filter->bitmap == NULL && filter->bloom == NULL)
		return rows;
	if (use->edition != filter->edition)
		*use = (RuntimeFilterUse){filter, use->column, filter->edition};
	if (use->nresting > 0)
	{
		use->nresting -= rows.count;
		return rows;
	}

	keys = buffer_borrow(filter->key.pool);
	passed = buffer_borrow(filter->key.pool);
	test_keys(filter, batch_fetch(batch, use->column, rows, keys), rows.count, passed);
	nkept = select_rows(passed->nulls, true, rows, kept);
	buffer_return(filter->key.pool, passed);
	buffer_return(filter->key.pool, keys);

	use->nseen += rows.count;
	use->ndropped += rows.count - nkept;
	if (use->nseen >= TRIAL_ROWS)
	{
		if ((double) use->ndropped < MIN_DROPPED_SHARE * (double) use->nseen)
			use->nresting = REST_ROWS;
		use->dropped_share = (double) use->ndropped / (double) use->nseen;
		use->nseen = use->ndropped = 0;
	}
	return nkept < rows.count ? (Rows){kept, nkept} : rows;
}

static bool
rules_out_range(const RuntimeFilter *filter, CellRange range)
{
	CellRange bounds = filter->bounds;

	if ((bounds.has_nulls && range.has_nulls) ||
		((range.min ^ bounds.min) & filter->tag_mask))
		return false;
	range.min = Max(range.min, bounds.min);
	range.max = Min(range.max, bounds.max);
	return range.min > range.max ||
		   (filter->bitmap != NULL &&
			direct_index_lacks_range(filter->range, filter->bitmap, range.min,
									 range.max));
}

bool
runtime_filters_rule_out(List *uses, Batch *batch)
{
	ListCell *cell;

	foreach(cell, uses)
	{
		const RuntimeFilterUse *use = lfirst(cell);
		CellRange range;

		if (use->filter->has_bounds && batch_find_range(batch, use->column, &range) &&
			rules_out_range(use->filter, range))
			return true;
	}
	return false;
}

/* One pass of a bubble sort: the shares change slowly. */
void
runtime_filters_reorder(List *uses)
{
	for (int i = list_length(uses) - 1; i > 0; i--)
	{
		RuntimeFilterUse *earlier = list_nth(uses, i - 1);
		RuntimeFilterUse *later = list_nth(uses, i);

		if (later->dropped_share > earlier->dropped_share)
		{
			lfirst(list_nth_cell(uses, i - 1)) = later;
			lfirst(list_nth_cell(uses, i)) = earlier;
		}
	}
}

bool
runtime_filters_are_cheap(List *uses)
{
	const RuntimeFilterUse *best = uses ? linitial(uses) : NULL;

	return best != NULL && best->dropped_share >= MIN_SHARE_TO_GO_FIRST &&
		   best->filter->key.keys->kind == KEY_WORD;
}

uint64
runtime_filters_edition(List *uses)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, uses)
		sum += ((RuntimeFilterUse *) lfirst(cell))->filter->edition;
	return sum;
}

void
runtime_filter_add(RuntimeFilter *filter, Vector keys, int count)
{
	VectorBuffer *hashes = buffer_borrow(filter->key.pool);

	keys_hash(&filter->key, BUILD_SIDE, &keys, count, (uint64 *) hashes->cells);
	bloom_words_add(filter->bloom, filter->bloom_words, (uint64 *) hashes->cells,
					count);
	if (filter->has_bounds)
		widen_range(keys.cells, count, &filter->bounds.min, &filter->bounds.max);
	buffer_return(filter->key.pool, hashes);
}

void
runtime_filter_clear(RuntimeFilter *filter)
{
	filter->bitmap = NULL;
	filter->bloom = NULL;
	filter->has_bounds = false;
	filter->values.store = NULL;
	filter->edition++;
}
