/*
 * position.h
 *	  The current row of a portal, for WHERE CURRENT OF.
 */
#ifndef EXEC_CORE_POSITION_H
#define EXEC_CORE_POSITION_H

#include "exec/core/input.h"

/* The addresses of the outer rows that are on their way through a subquery's join. */
typedef struct Position
{
	ScanState *scan; /* NULL if they are not needed */
	ItemPointerData *addresses;
	int64 count;
	int64 capacity;
	int64 nleft; /* leading ones, of rows that are gone */
	int ngoing;	 /* the rows after those, which are going out */
} Position;

/* Before the first run, and after the joins below have had their turn. */
extern void track_position(Position *position, AccelNode *join, Input *outer);

/* Outer rows leave in their order; so many are next. */
extern void advance_position(Position *position, int count);

/*
 * "rows" are the outer rows of the join's batch, and "first" is the first that is
 * going.
 */
extern void publish_position(Position *position, AccelNode *join, Rows rows,
							 RowId first);

static inline void
reset_position(Position *position)
{
	position->count = position->nleft = position->ngoing = 0;
}

#endif
