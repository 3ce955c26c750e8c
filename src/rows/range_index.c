/*
 * range_index.c
 *	  The runs of a join's table, sorted for one or two inequalities.
 *
 * Call a stored value better than another if it meets its bound more easily: the
 * smaller start under "start <= x", and the larger end under "end > x".  Each run is
 * sorted by the values of the first bound, best first.  The rows that meet that bound
 * are then a prefix of the run, whose end a binary search finds.
 *
 * For the second bound each position holds the best value so far.  That only improves,
 * so another search finds the first position at which the bound is met; the rows before
 * it all fail.  If the values themselves only improve, all rows after it pass.  That is
 * so for BETWEEN on one stored column, and for intervals of which none contains
 * another.
 *
 * One long interval near the start would hide all that follow it.  So a run is first
 * dealt into a few layers: a row goes to the first in which no earlier row is better,
 * or else to the last.  Each layer is searched by itself.  Only the last can yield rows
 * that fail, and the join filter removes those.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"

#include "expr/time_zone.h"
#include "rows/range_index.h"
#include "vector/memory.h"

/* The searches of so many probe rows take turns, so that their cache misses overlap. */
#define SEARCHES_IN_STEP 32

/* What a stored value does to its bound; the best first. */
typedef enum Standing
{
	ALWAYS_MEETS,
	MAY_MEET,
	NEVER_MEETS,
} Standing;

typedef struct RangeEntry
{
	Datum values[2]; /* for each bound; the second is the best so far in its layer */
	RowId row;
	RowId layer_end; /* of the first entry of a layer */
	uint8 standings[2];
	uint8 layer;
} RangeEntry;

StaticAssertDecl(sizeof(RangeEntry) + sizeof(RowId) <= RANGE_BYTES_PER_ROW,
				 "the index is larger than its estimate");

/*
 * A binary search, whose run has so far the positions that are known to meet the bound.
 */
typedef struct PendingSearch
{
	Datum sought;
	uint32 nopen; /* the positions after those that are yet in doubt */
} PendingSearch;

void
bound_init(Bound *bound, const OpExpr *comparison, bool null_passes)
{
	*bound = (Bound){.null_passes = null_passes,
					 .sought_type = value_type(exprType(linitial(comparison->args))),
					 .stored_type = value_type(exprType(lsecond(comparison->args))),
					 .collation = comparison->inputcollid};
	if (!ordering_of(comparison, &bound->ordering))
		elog(ERROR, "operator %u is not an ordering operator", comparison->opno);
	fmgr_info(bound->ordering.compare_across, &bound->compare_across);
	fmgr_info(bound->ordering.compare_in_right, &bound->compare_stored);
}

static inline int
compare(Bound *bound, FmgrInfo *function, Datum a, Datum b)
{
	if (bound->ordering.is_integer)
		return ((int64) a > (int64) b) - ((int64) a < (int64) b);
	return DatumGetInt32(FunctionCall2Coll(function, bound->collation, a, b));
}

/* Negative if the first entry's value for this bound is the better. */
static inline int
rank_entries(RangeIndex *index, int number, const RangeEntry *a, const RangeEntry *b)
{
	Bound *bound = &index->bounds[number];
	bool larger_is_better = bound->ordering.left_is_less;

	if (a->standings[number] != MAY_MEET || b->standings[number] != MAY_MEET)
		return a->standings[number] - b->standings[number];
	return compare(bound, &bound->compare_stored,
				   (larger_is_better ? b : a)->values[number],
				   (larger_is_better ? a : b)->values[number]);
}

static inline bool
meets_bound(RangeIndex *index, int number, RowId position, Datum sought)
{
	Bound *bound = &index->bounds[number];
	const RangeEntry *entry = &index->entries[position];
	int order;

	if (entry->standings[number] != MAY_MEET)
		return entry->standings[number] == ALWAYS_MEETS;
	order = compare(bound, &bound->compare_across, sought, entry->values[number]);
	return order == 0 ? bound->ordering.allows_equal
					  : (order < 0) == bound->ordering.left_is_less;
}

static inline int
order_entries(const RangeEntry *a, const RangeEntry *b, RangeIndex *index)
{
	int order =
		a->layer != b->layer ? a->layer - b->layer : rank_entries(index, 0, a, b);

	/* Among equals, a second value that improves needs no further layer. */
	if (order == 0 && index->nbounds > 1)
		order = rank_entries(index, 1, b, a);
	return order != 0 ? order : (a->row > b->row) - (a->row < b->row);
}

#define ST_SORT sort_entries
#define ST_ELEMENT_TYPE RangeEntry
#define ST_COMPARE(a, b, index) order_entries(a, b, index)
#define ST_COMPARE_ARG_TYPE RangeIndex
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

RangeIndex *
range_index_create(Bound *bounds, int nbounds, uint32 nrows)
{
	RangeIndex *index = palloc(sizeof(RangeIndex));

	*index =
		(RangeIndex){bounds, nbounds, nrows,
					 array_of_zeros(CurrentMemoryContext, sizeof(RangeEntry) * nrows),
					 array_of_zeros(CurrentMemoryContext, sizeof(RowId) * nrows)};
	return index;
}

/* A toasted value would be unpacked again for each comparison. */
static Datum
sought_datum(const Bound *bound, Cell cell, DatumSpace *space)
{
	ValueType type = bound->sought_type;
	Datum datum = datum_from_cell(type, cell, space);

	if (OidIsValid(bound->ordering.local_types[0]))
		return Int64GetDatum(as_instant(bound->ordering.local_types[0], datum));
	return type.length == -1 ? PointerGetDatum(PG_DETOAST_DATUM(datum)) : datum;
}

void
range_index_store(RangeIndex *index, int number, RowId first, Vector values, int count)
{
	const Bound *bound = &index->bounds[number];
	ValueType type = bound->stored_type;

	Assert(number < index->nbounds && first + count <= index->nrows);
	for (int i = 0; i < count; i++)
	{
		RangeEntry *entry = &index->entries[first + i];
		DatumSpace space;
		Datum datum;

		entry->row = first + i;
		if (vector_is_null(values, i))
		{
			entry->standings[number] = bound->null_passes ? ALWAYS_MEETS : NEVER_MEETS;
			continue;
		}
		datum = datum_from_cell(type, values.cells[i], &space);
		if (OidIsValid(bound->ordering.local_types[1]))
			datum = Int64GetDatum(as_instant(bound->ordering.local_types[1], datum));
		entry->standings[number] = MAY_MEET;
		entry->values[number] =
			type.length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(datum))
							  : datumCopy(datum, type.form == FORM_WORD, type.length);
	}
}

/* Returns whether more than one layer is needed. */
static bool
deal_into_layers(RangeIndex *index, RangeEntry *entries, uint32 count)
{
	const RangeEntry *best[RANGE_MAX_LAYERS] = {0};

	for (RangeEntry *entry = entries; entry < entries + count; entry++)
	{
		CHECK_FOR_INTERRUPTS();
		while (entry->layer < RANGE_MAX_LAYERS - 1 && best[entry->layer] != NULL &&
			   rank_entries(index, 1, best[entry->layer], entry) < 0)
			entry->layer++;
		best[entry->layer] = entry;
	}
	return best[1] != NULL;
}

static void
sort_run(RangeIndex *index, RowId start, RowId end)
{
	RangeEntry *entries = index->entries;
	RowId layer_start = start;

	sort_entries(entries + start, end - start, index);
	if (index->nbounds > 1 && deal_into_layers(index, entries + start, end - start))
		sort_entries(entries + start, end - start, index);

	for (RowId position = start; position < end; position++)
	{
		RangeEntry *entry = &entries[position];

		CHECK_FOR_INTERRUPTS();
		if (entry->layer != entries[layer_start].layer)
			layer_start = position;
		entries[layer_start].layer_end = position + 1;
		index->order[position] = entry->row;
		if (position > layer_start && entry->layer == RANGE_MAX_LAYERS - 1 &&
			rank_entries(index, 1, entry - 1, entry) < 0)
		{
			entry->values[1] = entry[-1].values[1];
			entry->standings[1] = entry[-1].standings[1];
		}
	}
}

void
range_index_sort(RangeIndex *index, const RowId *starts, uint32 nruns)
{
	Assert(starts[nruns] <= index->nrows);
	for (uint32 run = 0; run < nruns; run++)
		sort_run(index, starts[run], starts[run + 1]);
}

/*
 * The first position from which the second bound is met, or "end".  That is mostly near
 * the end, so we go back from there in steps that double, and then halve.
 */
static RowId
search_from_end(RangeIndex *index, RowId start, RowId end, Datum sought)
{
	for (uint32 step = 1; start < end; step = Min(2 * step, PG_INT32_MAX))
	{
		RowId position = end - Min(step, (end - start + 1) / 2);

		if (meets_bound(index, 1, position, sought))
			end = position;
		else
			start = position + 1;
	}
	return start;
}

/* Cuts each run to the positions that meet the first bound. */
static void
search_in_step(RangeIndex *index, Run *runs, PendingSearch *searches, int count)
{
	for (bool any_open = true; any_open;)
	{
		any_open = false;
		for (int i = 0; i < count; i++)
		{
			PendingSearch *pending = &searches[i];
			uint32 half = pending->nopen / 2;
			RowId middle = runs[i].first + runs[i].length + half;
			bool meets;

			if (pending->nopen == 0)
				continue;
			meets = meets_bound(index, 0, middle, pending->sought);
			runs[i].length += meets * (half + 1);
			pending->nopen = (pending->nopen - meets) / 2;
			__builtin_prefetch(
				&index->entries[runs[i].first + runs[i].length + pending->nopen / 2]);
			any_open = true;
		}
	}
}

int
range_index_find(RangeIndex *index, const Run *runs, int nruns, Vector sought,
				 Run *found)
{
	const Bound *bound = &index->bounds[0];
	PendingSearch searches[SEARCHES_IN_STEP * RANGE_MAX_LAYERS];
	DatumSpace spaces[SEARCHES_IN_STEP];
	int nfound = 0;

	for (int first = 0; first < nruns; first += SEARCHES_IN_STEP)
	{
		Run *layers = found + nfound;
		int nlayers = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = first; i < Min(first + SEARCHES_IN_STEP, nruns); i++)
		{
			bool is_null = vector_is_null(sought, i);
			Datum value =
				is_null ? 0 : sought_datum(bound, sought.cells[i], &spaces[i - first]);

			if (is_null && !bound->null_passes)
				continue;
			for (RowId start = runs[i].first; start < runs[i].first + runs[i].length;
				 start = index->entries[start].layer_end)
			{
				uint32 length = index->entries[start].layer_end - start;

				layers[nlayers] = (Run){runs[i].probe, start, is_null ? length : 0};
				searches[nlayers++] = (PendingSearch){value, is_null ? 0 : length};
			}
		}
		search_in_step(index, layers, searches, nlayers);
		for (int i = 0; i < nlayers; i++)
		{
			if (layers[i].length > 0)
				found[nfound++] = layers[i];
		}
	}
	return nfound;
}

Run
range_index_nearest(RangeIndex *index, Run run, uint32 count)
{
	RowId end = run.first + run.length;
	RowId start = end - Min(run.length, count);

	while (start > run.first && rank_entries(index, 0, &index->entries[start - 1],
											 &index->entries[start]) == 0)
		start--;
	return (Run){run.probe, start, end - start};
}

int
range_index_narrow(RangeIndex *index, Run *runs, int nruns, Vector sought)
{
	const Bound *bound = &index->bounds[1];
	RowId probe = NO_ROW;
	int number = -1;
	int nleft = 0;

	Assert(index->nbounds == 2);
	for (int i = 0; i < nruns; i++)
	{
		RowId start = runs[i].first;
		RowId end = start + runs[i].length;
		DatumSpace space;

		CHECK_FOR_INTERRUPTS();
		number += runs[i].probe != probe;
		probe = runs[i].probe;
		if (!vector_is_null(sought, number))
			start = search_from_end(index, start, end,
									sought_datum(bound, sought.cells[number], &space));
		else if (!bound->null_passes)
			start = end;
		if (start < end)
			runs[nleft++] = (Run){probe, start, end - start};
	}
	return nleft;
}
