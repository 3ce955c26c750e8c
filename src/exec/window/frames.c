/*
 * frames.c
 *	  Aggregates over the frames of a window.
 *
 * An accumulator with a single group holds the last frame.  If the next one starts at
 * the same row, only its new rows are folded in, so running and whole-partition frames
 * take each row once.  A frame whose start has moved is folded anew, which a kernel
 * does for a short frame in less time than PostgreSQL needs to take a row out.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "exec/window/window.h"
#include "vector/memory.h"

/* The argument's values for some consecutive rows. */
typedef struct Stretch
{
	int64 first;
	int64 end;
	Vector values;
	VectorBuffer *buffer;
} Stretch;

/* It reaches into the next page, so that a sliding frame need not go back and forth. */
static void
fetch_stretch(Window *window, const WindowCall *call, int64 first, Stretch *stretch)
{
	int64 end = paged_rows_page_end(window->rows, first);

	CHECK_FOR_INTERRUPTS();
	if (end < paged_rows_count(window->rows))
		end = paged_rows_page_end(window->rows, end);
	stretch->first = first;
	stretch->end = Min(end, first + window->pool->batch_size);
	paged_rows_trim(window->rows, window->nkept_pages);
	stretch->values = paged_rows_fetch(window->rows, call->argument, first,
									   (int) (stretch->end - first), stretch->buffer);
}

static void
fold_frame(Window *window, WindowCall *call, int64 start, int64 end, Stretch *stretch)
{
	if (start != call->folded_start)
	{
		accumulator_restart(&call->accumulator);
		call->folded_start = call->folded_end = start;
	}
	Assert(end >= call->folded_end);
	while (call->folded_end < end)
	{
		int64 next = call->folded_end;

		if (next < stretch->first || next >= stretch->end ||
			(next > stretch->first && end > stretch->end))
			fetch_stretch(window, call, next, stretch);
		call->folded_end = Min(end, stretch->end);
		accumulator_add_range(&call->accumulator, stretch->values,
							  (int) (next - stretch->first),
							  (int) (call->folded_end - stretch->first));
	}
}

/* A running min or max keeps one value for many rows, and that may be large. */
static Cell
kept_result(const WindowCall *call, Cell cell, Cell last)
{
	ValueType type = call->result_form;

	if (!cell_is_reference(type, cell))
		return cell;
	if (cell_is_reference(type, last) &&
		value_size(type, last) == value_size(type, cell) &&
		memcmp(cell_pointer(last), cell_pointer(cell), value_size(type, cell)) == 0)
		return last;
	return cell_copy(type, cell);
}

static void
count_frames(const Window *window, Cell *counts)
{
	const Places *places = &window->places;

	for (int i = 0; i < places->count; i++)
		counts[i] = Max(0, frame_bound(places, i, window->spec->end, true) -
							   frame_bound(places, i, window->spec->start, false));
}

Vector
compute_aggregate(Window *window, WindowCall *call)
{
	const Places *places = &window->places;
	VectorBuffer *out = call->buffer;
	Stretch stretch = {0};
	MemoryContext previous;
	Cell result = NULL_CELL;
	bool is_null = false;
	bool any_null = false;

	if (call->argument < 0)
	{
		count_frames(window, out->cells);
		return (Vector){out->cells};
	}

	stretch.buffer = buffer_borrow(window->pool);
	previous = MemoryContextSwitchTo(window->scratch);
	for (int i = 0; i < places->count; i++)
	{
		int64 start = frame_bound(places, i, window->spec->start, false);
		int64 end = frame_bound(places, i, window->spec->end, true);

		end = Max(start, end);
		if (i == 0 || start != call->folded_start || end != call->folded_end)
		{
			Cell cell;

			fold_frame(window, call, start, end, &stretch);
			is_null = !accumulator_result(&call->accumulator, call->aggregate,
										  call->result_type, 0, &cell);
			MemoryContextSwitchTo(window->results);
			result = is_null ? NULL_CELL : kept_result(call, cell, result);
			MemoryContextSwitchTo(window->scratch);
			reset_if_used(window->scratch);
		}
		out->cells[i] = result;
		any_null |= out->nulls[i] = is_null;
	}
	MemoryContextSwitchTo(previous);
	buffer_return(window->pool, stretch.buffer);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}
