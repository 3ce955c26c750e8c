/*
 * unnested.c
 *	  Running an apply's unnested plan, and taking its rows as results.
 *
 * We may give up on the way: if the results turn out too large for memory, or if the
 * plan spends its budget (core/budget.h).  The entries then stay wanted, and are called
 * for after all.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"

#include "exec/apply/apply.h"
#include "exec/core/outer_rows.h"
#include "expr/make_expr.h"

/* In nanoseconds. */
#define CHARGE_FOR_OFFER 15.0

static bool
lend_budget(PlanState *state, Budget *budget)
{
	AccelNode *node = as_accel_node(state);

	/* An apply below has its own budget, and a CTE's rows serve others too. */
	if (node == NULL ? !IsA(state, AppendState) : node->spec->kind == NODE_APPLY)
		return false;
	if (node != NULL)
		node->budget = budget;
	return planstate_tree_walker(state, lend_budget, budget);
}

static void
start_plan(ApplyNode *apply)
{
	Unnested *unnested = &apply->unnested;
	PlanState *plan = node_start_child(&apply->node, unnested_plan(apply));
	ListCell *cell;

	input_init_over(
		&unnested->input, &apply->node, plan, 0,
		vars_like(INDEX_VAR, get_tlist_exprs(plan->plan->targetlist, true)));
	unnested->columns = columns_create(apply->node.pool, unnested->input.type.ncolumns);
	Assert(unnested->columns.count == 1 + apply->results.type.ncolumns);
	foreach(cell, borrowers_in(apply, plan))
		((OuterRowsNode *) lfirst(cell))->spool = &apply->held.entries;
	lend_budget(plan, &unnested->budget);
}

/* Most short queries never need the plan, but EXPLAIN shows only what is started. */
void
unnested_init(ApplyNode *apply)
{
	if (unnested_plan(apply) != NULL &&
		((apply->node.child_flags & EXEC_FLAG_EXPLAIN_ONLY) ||
		 apply->node.css.ss.ps.state->es_instrument))
		start_plan(apply);
}

static bool
results_fit(const ApplyNode *apply)
{
	return MemoryContextMemAllocated(apply->results.values, false) <=
		   Max(apply->memory_limit, MAX_BATCH_VALUES);
}

/* A last column numbers the rows, so that those of an entry keep their order. */
static void
start_sorting(ApplyNode *apply)
{
	Unnested *unnested = &apply->unnested;
	EState *estate = apply->node.css.ss.ps.state;

	if (unnested->next_sorted == NULL)
	{
		List *columns = get_tlist_exprs(unnested->input.child->plan->targetlist, true);
		TupleDesc row = ExecTypeFromExprList(lappend(columns, linitial(columns)));

		unnested->unsorted = ExecInitExtraTupleSlot(estate, row, &TTSOpsVirtual);
		unnested->next_sorted =
			ExecInitExtraTupleSlot(estate, row, &TTSOpsMinimalTuple);
	}
	unnested->sorted = tuplesort_begin_heap(
		unnested->unsorted->tts_tupleDescriptor, 2,
		(AttrNumber[]){1, (AttrNumber) (unnested->columns.count + 1)},
		(Oid[]){Int8LessOperator, Int8LessOperator}, (Oid[]){InvalidOid, InvalidOid},
		(bool[]){false, false}, (int) Max(64, apply->memory_limit / 4 / 1024), NULL,
		TUPLESORT_NONE);
}

static void
sort_rows(Unnested *unnested, int count)
{
	TupleTableSlot *slot = unnested->unsorted;
	RowType type = unnested->input.type;
	DatumSpace *spaces = palloc(sizeof(DatumSpace) * type.ncolumns);

	for (int row = 0; row < count; row++)
	{
		ExecClearTuple(slot);
		for (int i = 0; i < type.ncolumns; i++)
			store_cell(slot, i, type.types[i], unnested->columns.vectors[i], row,
					   &spaces[i]);
		slot->tts_values[type.ncolumns] = Int64GetDatum(unnested->nsorted++);
		slot->tts_isnull[type.ncolumns] = false;
		tuplesort_puttupleslot(unnested->sorted, ExecStoreVirtualTuple(slot));
	}
	pfree(spaces);
}

/* False if it gave up. */
static bool
read_rows(ApplyNode *apply)
{
	Unnested *unnested = &apply->unnested;
	Batch *batch;

	while ((batch = input_next(&unnested->input)) != NULL)
	{
		const Vector *columns =
			columns_fetch(&unnested->columns, batch, unnested->columns.count,
						  first_rows(batch->nrows));

		if (unnested->sorted != NULL)
			sort_rows(unnested, batch->nrows);
		else
			results_offer_batch(&apply->results, columns[0].cells, columns + 1,
								batch->nrows);
		if (!results_fit(apply))
			return false;
		budget_charge(&unnested->budget,
					  unnested->sorted ? CHARGE_FOR_SPILLED_ROW : CHARGE_FOR_OFFER,
					  batch->nrows);
	}
	return !budget_is_spent(&unnested->budget);
}

static void
advance_sorted(Unnested *unnested)
{
	if (tuplesort_gettupleslot(unnested->sorted, true, false, unnested->next_sorted,
							   NULL))
		slot_getallattrs(unnested->next_sorted);
}

/* Offer the sorted rows of the current generation, and pass over earlier ones. */
static void
load_sorted_rows(ApplyNode *apply)
{
	Unnested *unnested = &apply->unnested;
	TupleTableSlot *slot = unnested->next_sorted;
	Results *results = &apply->results;
	Cell *cells = palloc(sizeof(Cell) * results->type.ncolumns);
	Vector *columns = palloc(sizeof(Vector) * results->type.ncolumns);

	for (; !TupIsNull(slot) && results_fit(apply); advance_sorted(unnested))
	{
		int64 entry = DatumGetInt64(slot->tts_values[0]) - apply->first_number;

		CHECK_FOR_INTERRUPTS();
		if (entry >= results->count)
			break;
		for (int i = 0; i < results->type.ncolumns; i++)
		{
			cells[i] =
				slot->tts_isnull[i + 1]
					? NULL_CELL
					: cell_from_datum(results->type.types[i], slot->tts_values[i + 1]);
			columns[i] = (Vector){&cells[i], &slot->tts_isnull[i + 1]};
		}
		if (entry >= 0)
			results_offer(results, (RowId) entry, columns, 0);
	}
	if (results_fit(apply))
		results_settle(results);
	else
		results_forget_rows(results);
	pfree(columns);
	pfree(cells);
}

void
run_unnested(ApplyNode *apply)
{
	Unnested *unnested = &apply->unnested;
	PlanState *plan;
	bool finished;

	Assert(apply->held.is_replaying && !unnested->has_run);
	if (unnested->input.child == NULL)
		start_plan(apply);
	plan = unnested->input.child;
	input_pass_demand(&unnested->input, true);
	unnested->budget = budget_of(budget_for_unnesting(apply));
	unnested->has_run = true;
	if (list_length(apply->held.generation_sizes) > 1)
		start_sorting(apply);
	plan->chgParam = bms_add_member(plan->chgParam, apply->spec->rescan_param);
	input_rescan(&unnested->input);
	finished = read_rows(apply);
	columns_release(&unnested->columns);

	if (!finished)
	{
		results_forget_rows(&apply->results);
		unnested_reset(apply);
		unnested->has_run = true;
		return;
	}
	apply->node.counters[COUNT_BATCH_RUNS]++;
	if (unnested->sorted == NULL)
	{
		results_settle(&apply->results);
		return;
	}
	tuplesort_performsort(unnested->sorted);
	advance_sorted(unnested);
	load_sorted_rows(apply);
}

void
load_next_generation(ApplyNode *apply)
{
	Results *results = &apply->results;

	apply->first_number += results->count;
	results_clear(results);
	results_extend(
		results, list_nth_int(apply->held.generation_sizes, ++apply->held.generation));
	for (uint32 i = 0; i < results->count; i++)
		results->entries[i].state = ENTRY_WANTED;
	if (apply->unnested.sorted != NULL)
		load_sorted_rows(apply);
}

void
unnested_reset(ApplyNode *apply)
{
	Unnested *unnested = &apply->unnested;

	if (unnested->sorted != NULL)
	{
		ExecClearTuple(unnested->next_sorted);
		tuplesort_end(unnested->sorted);
	}
	unnested->sorted = NULL;
	unnested->has_run = false;
}
