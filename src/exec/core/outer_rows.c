/*
 * outer_rows.c
 *	  AccelOuterRows: a leaf that returns what a node above lends it.
 *
 * A plan is a tree, so a node that has two ways to process its outer rows cannot give
 * the outer plan to both.  It keeps that plan as its own child, and each way gets one
 * of these.
 */
#include "postgres.h"

#include "exec/core/outer_rows.h"

static TupleTableSlot *
next_lent_row(AccelNode *node)
{
	OuterRowsNode *outer = (OuterRowsNode *) node;
	MemoryContext previous;
	TupleTableSlot *row;

	if (outer->next_row == NULL)
		return NULL;
	previous = MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);
	row = outer->next_row(outer->lender, node->css.ss.ps.ps_ResultTupleSlot);
	MemoryContextSwitchTo(previous);
	node->exhausted = row == NULL;
	return row;
}

static Batch *
next_lent_batch(AccelNode *node)
{
	OuterRowsNode *outer = (OuterRowsNode *) node;

	Assert(outer->spool != NULL);
	if (!outer->is_reading)
		spool_rewind(&outer->reader, outer->spool);
	outer->is_reading = true;
	return spool_next(&outer->reader);
}

/* It returns the slots of a stock outer side as they are. */
static void
begin_outer_rows(AccelNode *node)
{
	node->css.ss.ps.resultopsset = true;
	node->css.ss.ps.resultopsfixed = false;
}

/* The lender rescans the outer side itself. */
static void
rescan_outer_rows(AccelNode *node)
{
	((OuterRowsNode *) node)->is_reading = false;
}

const NodeMethods outer_rows_methods = {
	.name = "AccelOuterRows",
	.holds_no_rows = true,
	.size = sizeof(OuterRowsNode),
	.next = next_lent_batch,
	.next_stock_row = next_lent_row,
	.rescan = rescan_outer_rows,
	.begin = begin_outer_rows,
};
