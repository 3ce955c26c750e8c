/*
 * collector.h
 *	  The arguments of an aggregate, kept until they can be read group by group.
 */
#ifndef ROWS_COLLECTOR_H
#define ROWS_COLLECTOR_H

#include "nodes/primnodes.h"

#include "rows/sorter.h"

typedef struct Collector
{
	Batch
		numbered; /* the rows being added: their group, sort keys and other arguments */
	SortRequest request;
	List *clauses;	  /* of its DISTINCT, or else its ORDER BY */
	bool needs_order; /* else equal values need only come together */
	List *arguments;
	int *places;  /* of each argument in those rows */
	int *sources; /* the reverse */
	Sorter *sorter;

	const Vector *added;
	const RowId *groups;

	/* The rows being read. */
	bool is_reading;
	Columns columns;
	int nrows;
	int position;
} Collector;

/* For the arguments of an aggregate, or for any one if the list has no clauses. */
extern Collector *collector_create(BufferPool *pool, List *arguments, List *clauses,
								   bool drops_duplicates, int64 *spilled_bytes);

/* It has a vector for each argument.  "groups" is NULL if there is a single one. */
extern void collector_add(Collector *collector, const Vector *arguments,
						  const RowId *groups, Rows rows);

/*
 * The number of the group's next rows, which start at *first in the vectors, or 0.  The
 * groups must be asked for in rising order, and each to its end.
 */
extern int collector_next(Collector *collector, RowId group, int *first);

static inline Vector
collector_vector(const Collector *collector, int argument)
{
	return collector->columns.vectors[collector->places[argument]];
}

extern void collector_clear(Collector *collector);

#endif
