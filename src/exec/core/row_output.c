/*
 * row_output.c
 *	  Handing a node's batches to a stock parent, row by row.
 *
 * A target list that may be volatile is not computed ahead: the stage then only
 * supplies the columns that it reads, and PostgreSQL projects each row.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "exec/core/row_output.h"

/* An expression that the parent reads. */
typedef struct WantedColumn
{
	Vector vector;
	DatumSpace space;
	ValueType type;
	int number;
	int place; /* in the slot */
} WantedColumn;

struct RowOutput
{
	List *exprs;
	RowType type;
	int nwanted;
	WantedColumn *wanted;
	TupleTableSlot *slot;
	ProjectionInfo *projection;
	TopN *top_n;

	Columns columns;
	Rows rows;
	int position;
};

RowOutput *
row_output_create(ScanState *node, BufferPool *pool)
{
	RowOutput *output = palloc0(sizeof(RowOutput));
	PlanState *state = &node->ps;
	Node *tlist = (Node *) state->plan->targetlist;
	ListCell *cell;

	if (contain_volatile_functions(tlist) || contain_subplans(tlist))
	{
		output->exprs = pull_var_clause(tlist, 0);
		output->projection = state->ps_ProjInfo;
		output->slot = ExecStoreAllNullTuple(node->ss_ScanTupleSlot);
	}
	else
	{
		output->exprs = get_tlist_exprs((List *) tlist, true);
		output->slot = state->ps_ResultTupleSlot;
	}

	output->type = row_type_of(output->exprs);
	output->columns = columns_create(pool, output->type.ncolumns);
	output->nwanted = output->type.ncolumns;
	output->wanted = palloc(sizeof(WantedColumn) * output->nwanted);
	foreach(cell, output->exprs)
	{
		int i = foreach_current_index(cell);

		output->wanted[i] = (WantedColumn){
			.type = output->type.types[i],
			.number = i,
			.place = output->projection ? lfirst_node(Var, cell)->varattno - 1 : i};
	}
	return output;
}

List *
row_output_exprs(const RowOutput *output)
{
	return output->exprs;
}

bool
row_output_projects(const RowOutput *output)
{
	return output->projection != NULL;
}

TopN *
row_output_feeds_sort(RowOutput *output, SortState *sort)
{
	if (output->projection != NULL || output->top_n != NULL)
		return NULL;
	return output->top_n = top_n_create(sort, output->type, output->columns.pool);
}

/* A subquery keeps the columns that it needs itself, such as those of its DISTINCT. */
void
row_output_feeds_subquery_scan(RowOutput *output, SubqueryScan *scan)
{
	Bitmapset *read = NULL;
	int nkept = 0;

	pull_varattnos(
		(Node *) list_make2(scan->scan.plan.targetlist, scan->scan.plan.qual),
		scan->scan.scanrelid, &read);
	if (output->projection != NULL ||
		bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, read))
		return;

	ExecStoreAllNullTuple(output->slot);
	for (int i = 0; i < output->nwanted; i++)
	{
		if (bms_is_member(
				output->wanted[i].place + 1 - FirstLowInvalidHeapAttributeNumber, read))
			output->wanted[nkept++] = output->wanted[i];
	}
	output->nwanted = nkept;
}

int
row_output_load(RowOutput *output, Batch *batch)
{
	Assert(output->position == output->rows.count);
	output->rows = output->top_n ? top_n_contenders(output->top_n, batch)
								 : first_rows(batch->nrows);
	output->position = 0;
	for (int i = 0; output->rows.count > 0 && i < output->nwanted; i++)
		output->wanted[i].vector =
			batch_fetch(batch, output->wanted[i].number, output->rows,
						buffer_hold(output->columns.pool, &output->columns.buffers[i]));
	return output->rows.count;
}

static inline void
store_row(WantedColumn *columns, int count, int row, Datum *values, bool *nulls)
{
	for (WantedColumn *column = columns; column < columns + count; column++)
	{
		bool is_null = vector_is_null(column->vector, row);

		values[column->place] =
			is_null ? (Datum) 0
					: datum_from_cell(column->type, column->vector.cells[row],
									  &column->space);
		nulls[column->place] = is_null;
	}
}

TupleTableSlot *
row_output_next(RowOutput *output)
{
	TupleTableSlot *slot = ExecClearTuple(output->slot);
	ExprContext *econtext;

	if (output->position == output->rows.count)
		return NULL;

	store_row(output->wanted, output->nwanted, output->position++, slot->tts_values,
			  slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	if (output->projection == NULL)
		return slot;

	econtext = output->projection->pi_exprContext;
	ResetExprContext(econtext);
	econtext->ecxt_scantuple = slot;
	return ExecProject(output->projection);
}

void
row_output_reset(RowOutput *output)
{
	output->position = output->rows.count = 0;
	columns_release(&output->columns);
	if (output->top_n != NULL)
		top_n_reset(output->top_n);
}

RowId
row_output_current(const RowOutput *output)
{
	if (output->position == 0)
		return NO_ROW;
	return row_at(output->rows, output->position - 1);
}
