/*
 * window.h
 *	  What the files of AccelWindow share.
 *
 * The input comes sorted by the partition keys and then the order keys.  Its rows are
 * numbered as they arrive and kept on pages (rows/paged_rows.c), each with a mark that
 * says whether it starts a partition or a group of peers.
 *
 * For each batch of output we first find every row's place: where its partition and its
 * peers start and end.  That reads ahead only as far as some function needs, which is
 * to the end of the partition for count(*) OVER (), and not at all for row_number().
 * All else is arithmetic on those places.  A ranking function is no more than that; lag
 * and its kin gather a column from the rows found; an aggregate folds the rows of its
 * frame.
 *
 *	node.c			the node, and finding the places
 *	functions.c		ranking functions, and those that take one row's value
 *	frames.c		aggregates
 */
#ifndef EXEC_WINDOW_WINDOW_H
#define EXEC_WINDOW_WINDOW_H

#include "exec/core/input.h"
#include "rows/accumulator.h"
#include "rows/paged_rows.h"

/* The places of a batch's rows.  An end is the number after the last row. */
typedef struct Places
{
	int64 first; /* the number of the batch's first row */
	int count;
	int64 *partition_starts;
	int64 *peers_starts;
	int64 *dense_ranks;

	/* Where an end is not needed, or lies beyond what is, these hold less. */
	int64 *partition_ends;
	int64 *peers_ends;
} Places;

typedef struct WindowCall
{
	WindowKind kind;
	int64 number; /* the offset of lag, the buckets of ntile, and the like */
	int argument; /* a column of the pages, or -1 */
	int fallback; /* likewise, for lag and lead */

	/* For an aggregate. */
	AggKind aggregate;
	Oid result_type;
	ValueType result_form;
	Accumulator accumulator; /* of one group: these rows */
	int64 folded_start;
	int64 folded_end;

	Vector results; /* for the current batch */
	VectorBuffer *buffer;
} WindowCall;

typedef struct Window
{
	const WindowSpec *spec;
	BufferPool *pool;
	PagedRows *rows;
	int nkept_pages; /* that may be in use at once */
	Places places;
	MemoryContext results; /* of the current batch */
	MemoryContext scratch;
} Window;

/* A bound of the frame of a batch's i-th row; an end may lie before the start. */
static inline int64
frame_bound(const Places *places, int i, FrameBound bound, bool is_end)
{
	switch (bound.kind)
	{
		case BOUND_PARTITION:
			return is_end ? places->partition_ends[i] : places->partition_starts[i];
		case BOUND_PEERS:
			return is_end ? places->peers_ends[i] : places->peers_starts[i];
		default:
			return Max(places->partition_starts[i],
					   Min(places->first + i + bound.offset + is_end,
						   places->partition_ends[i]));
	}
}

/* These compute a call for the rows of window->places, into its buffer. */
extern Vector compute_function(Window *window, WindowCall *call);
extern Vector compute_aggregate(Window *window, WindowCall *call);

#endif
