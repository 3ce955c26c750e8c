/*
 * row_output.c
 *	  Handing a node's batches to a stock parent, row by row.
 *
 * A target list that may be volatile is not computed ahead: the stage then only
 * supplies the columns that it reads, and PostgreSQL projects each row.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "exec/row_output.h"
#include "exec/top_n.h"

struct RowOutput
{
	AccelNode *node;
	List *exprs;
	RowType type;
	int *places; /* of each expression in the slot */
	TupleTableSlot *slot;
	ProjectionInfo *projection;
	DatumSpace *spaces;
	TopN *top_n;

	Columns columns;
	Rows rows;
	int position;
};

RowOutput *
row_output_create(AccelNode *node)
{
	RowOutput *output = palloc0(sizeof(RowOutput));
	PlanState *state = &node->css.ss.ps;
	Node *tlist = (Node *) state->plan->targetlist;
	ListCell *cell;

	output->node = node;
	if (contain_volatile_functions(tlist) || contain_subplans(tlist))
	{
		output->exprs = pull_var_clause(tlist, 0);
		output->projection = state->ps_ProjInfo;
		output->slot = ExecStoreAllNullTuple(node->css.ss.ss_ScanTupleSlot);
	}
	else
	{
		output->exprs = get_tlist_exprs((List *) tlist, true);
		output->slot = state->ps_ResultTupleSlot;
	}

	output->type = row_type_of(output->exprs);
	output->columns = columns_create(node->pool, output->type.ncolumns);
	output->spaces = palloc(sizeof(DatumSpace) * output->type.ncolumns);
	output->places = palloc(sizeof(int) * output->type.ncolumns);
	foreach(cell, output->exprs)
	{
		int i = foreach_current_index(cell);

		output->places[i] =
			output->projection ? lfirst_node(Var, cell)->varattno - 1 : i;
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

void
row_output_feeds_sort(RowOutput *output, SortState *sort)
{
	if (output->projection == NULL && output->top_n == NULL)
		output->top_n = top_n_create(sort, output->type, output->node->pool);
}

static bool
load_batch(RowOutput *output)
{
	AccelNode *node = output->node;
	Batch *batch;

	do
	{
		batch = node_next_batch(node);
		if (batch == NULL)
		{
			row_output_reset(output);
			return false;
		}
		output->rows = output->top_n ? top_n_contenders(output->top_n, batch)
									 : first_rows(batch->nrows);

		/* The node did produce the rows that the Sort is spared. */
		node->counters[COUNT_TOP_N_DROPPED] += batch->nrows - output->rows.count;
		if (node->css.ss.ps.instrument != NULL)
			node->css.ss.ps.instrument->tuplecount += batch->nrows - output->rows.count;
	} while (output->rows.count == 0);

	columns_fetch(&output->columns, batch, output->type.ncolumns, output->rows);
	output->position = 0;
	return true;
}

TupleTableSlot *
row_output_next(RowOutput *output)
{
	TupleTableSlot *slot = ExecClearTuple(output->slot);
	ExprContext *econtext;
	int row;

	if (output->position == output->rows.count && !load_batch(output))
		return NULL;

	row = output->position++;
	for (int i = 0; i < output->type.ncolumns; i++)
	{
		Vector vector = output->columns.vectors[i];
		bool is_null = vector_is_null(vector, row);

		slot->tts_isnull[output->places[i]] = is_null;
		slot->tts_values[output->places[i]] =
			is_null ? (Datum) 0
					: datum_from_cell(output->type.types[i], vector.cells[row],
									  &output->spaces[i]);
	}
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
	return row_at(output->node->stage.selected,
				  (int) row_at(output->rows, output->position - 1));
}
