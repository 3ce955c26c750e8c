/*
 * outer_rows.h
 *	  AccelOuterRows: a leaf that returns what a node above lends it.
 */
#ifndef EXEC_CORE_OUTER_ROWS_H
#define EXEC_CORE_OUTER_ROWS_H

#include "exec/core/node.h"

/* The lender sets either a function that returns rows, or a spool. */
typedef struct OuterRowsNode
{
	AccelNode node;

	/* It may store the row in the slot, or return another; NULL at the end. */
	TupleTableSlot *(*next_row)(void *lender, TupleTableSlot *slot);
	void *lender;

	const Spool *spool;
	SpoolReader reader;
	bool is_reading;
} OuterRowsNode;

#endif
