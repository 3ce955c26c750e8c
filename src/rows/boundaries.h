/*
 * boundaries.h
 *	  Where groups, and their peers, begin in sorted rows.
 */
#ifndef ROWS_BOUNDARIES_H
#define ROWS_BOUNDARIES_H

#include "rows/sort_key.h"

/* In rising order: a row that starts a group starts its peers too. */
typedef enum Boundary
{
	NO_BOUNDARY,
	STARTS_PEERS, /* it differs from the row before in some key */
	STARTS_GROUP, /* in one of the group keys */
} Boundary;

typedef struct Boundaries
{
	SortOrder order;
	int ngroup_keys; /* the first ones */
	bool has_last;	 /* clear it to start anew */
	Cell *last_cells;
	bool *last_nulls;
	MemoryContext last_values;
} Boundaries;

extern Boundaries boundaries_create(SortOrder order, int ngroup_keys);

/* Sets a Boundary for each of the next rows.  "keys" has a vector for each key. */
extern void boundaries_find(Boundaries *boundaries, const Vector *keys, int count,
							Cell *found);

#endif
