/*
 * functions.c
 *	  Ranking functions, and those that take the value of one row.
 */
#include "postgres.h"

#include "exec/window/window.h"

/* The first buckets get the rows that are left over. */
static int64
bucket_of(int64 position, int64 nrows, int64 nbuckets)
{
	int64 size = nrows / nbuckets;
	int64 in_larger = nrows % nbuckets * (size + 1);

	return 1 + (position < in_larger
					? position / (size + 1)
					: nrows % nbuckets + (position - in_larger) / size);
}

static inline Cell
rank_of(const Places *places, int i, const WindowCall *call)
{
	int64 start = places->partition_starts[i];
	int64 nrows = places->partition_ends[i] - start;

	switch (call->kind)
	{
		case WINDOW_ROW_NUMBER:
			return places->first + i - start + 1;
		case WINDOW_RANK:
			return places->peers_starts[i] - start + 1;
		case WINDOW_DENSE_RANK:
			return places->dense_ranks[i];
		case WINDOW_PERCENT_RANK:
			return cell_from_float8((float8) (places->peers_starts[i] - start) /
									(float8) Max(1, nrows - 1));
		case WINDOW_CUME_DIST:
			return cell_from_float8((float8) (places->peers_ends[i] - start) /
									(float8) nrows);
		default:
			Assert(call->kind == WINDOW_NTILE);
			return bucket_of(places->first + i - start, nrows, call->number);
	}
}

/* The row whose value the i-th takes, or -1. */
static inline int64
source_of(const Window *window, int i, const WindowCall *call)
{
	const Places *places = &window->places;
	int64 start = places->partition_starts[i];
	int64 end = places->partition_ends[i];
	int64 row = places->first + i + call->number;

	if (call->kind != WINDOW_SHIFTED)
	{
		start = frame_bound(places, i, window->spec->start, false);
		end = frame_bound(places, i, window->spec->end, true);
		row = call->kind == WINDOW_LAST_VALUE ? end - 1 : start + call->number - 1;
	}
	return row >= start && row < end ? row : -1;
}

static void
fill_in_fallbacks(Window *window, WindowCall *call, const int64 *sources)
{
	VectorBuffer *buffer = buffer_borrow(window->pool);
	Vector fallbacks =
		paged_rows_fetch(window->rows, call->fallback, window->places.first,
						 window->places.count, buffer);

	for (int i = 0; i < window->places.count; i++)
	{
		if (sources[i] >= 0)
			continue;
		call->buffer->cells[i] = fallbacks.cells[i];
		call->buffer->nulls[i] = vector_is_null(fallbacks, i);
	}
	buffer_return(window->pool, buffer);
}

Vector
compute_function(Window *window, WindowCall *call)
{
	int count = window->places.count;
	VectorBuffer *sources;
	Vector values;

	if (call->argument < 0)
	{
		for (int i = 0; i < count; i++)
			call->buffer->cells[i] = rank_of(&window->places, i, call);
		return (Vector){call->buffer->cells};
	}

	sources = buffer_borrow(window->pool);
	for (int i = 0; i < count; i++)
		sources->cells[i] = source_of(window, i, call);
	values = paged_rows_gather(window->rows, call->argument, sources->cells, count,
							   call->buffer);
	if (call->fallback >= 0)
		fill_in_fallbacks(window, call, sources->cells);
	buffer_return(window->pool, sources);
	return values;
}
