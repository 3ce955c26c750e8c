/*
 * row_output.h
 *	  Handing a node's batches to a stock parent, row by row.
 */
#ifndef EXEC_CORE_ROW_OUTPUT_H
#define EXEC_CORE_ROW_OUTPUT_H

#include "nodes/execnodes.h"

#include "exec/core/top_n.h"

typedef struct RowOutput RowOutput;

extern RowOutput *row_output_create(ScanState *node, BufferPool *pool);

/* What the node's stage must compute: its target list, unless that is done by row. */
extern List *row_output_exprs(const RowOutput *output);
extern bool row_output_projects(const RowOutput *output);

/* The parent is this Sort, which may want only its first rows. */
extern TopN *row_output_feeds_sort(RowOutput *output, SortState *sort);

/* Columns that the scan does not read are left NULL. */
extern void row_output_feeds_subquery_scan(RowOutput *output, SubqueryScan *scan);

/* Start on a batch of those expressions.  Returns how many rows the parent will see. */
extern int row_output_load(RowOutput *output, Batch *batch);

/* The batch's next row, or NULL. */
extern TupleTableSlot *row_output_next(RowOutput *output);
extern void row_output_reset(RowOutput *output);

/* The row handed out last, as a row of the batch; NO_ROW if none. */
extern RowId row_output_current(const RowOutput *output);

/* Put one value of a vector into a virtual slot; "space" must last as long. */
static inline void
store_cell(TupleTableSlot *slot, int place, ValueType type, Vector vector, int row,
		   DatumSpace *space)
{
	bool is_null = vector_is_null(vector, row);

	slot->tts_isnull[place] = is_null;
	slot->tts_values[place] =
		is_null ? (Datum) 0 : datum_from_cell(type, vector.cells[row], space);
}

#endif
