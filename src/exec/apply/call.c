/*
 * call.c
 *	  Calling an apply's subquery as PostgreSQL does, and the rent of that.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "exec/apply/apply.h"
#include "exec/core/outer_rows.h"
#include "vector/memory.h"

/* Rescanning a plan, beside the pages that it visits. */
#define RENT_OF_CALL 400.0

/* Spilling an entry and sorting its rows, if there are several generations. */
#define PRICE_OF_SORTED_ENTRY 300.0

/* The nodes of the unnested plan each copy a result, to memory that is new. */
#define PRICE_OF_RESULT_BYTE 2.0

/* The trial is over once it has cost this share of the price, with so many calls. */
#define TRIAL_SHARE (1.0 / 64)
#define TRIAL_CALLS 32

/* Of the rent: what may be lost on an unnested plan that turns out the slower. */
#define RISKED_SHARE 0.25

/* Holding rows whose subqueries are called after all must add little to the calls. */
#define MIN_RENT_IN_ROW_PRICES 3

typedef struct BorrowerSearch
{
	int lender;
	List *found;
} BorrowerSearch;

static bool
find_borrowers(PlanState *state, BorrowerSearch *search)
{
	if (plan_is_of_kind(state->plan, NODE_OUTER_ROWS) &&
		outer_rows_spec(as_accel_node(state)->spec)->lender == search->lender)
		search->found = lappend(search->found, state);
	return planstate_tree_walker(state, find_borrowers, search);
}

List *
borrowers_in(ApplyNode *apply, PlanState *child)
{
	BorrowerSearch search = {apply->node.css.ss.ps.plan->plan_node_id};

	find_borrowers(child, &search);
	Assert(search.found != NIL);
	return search.found;
}

static TupleTableSlot *
give_loop_row(void *lender, TupleTableSlot *slot)
{
	Calls *calls = lender;

	if (!calls->has_loop_row)
		return NULL;
	calls->has_loop_row = false;
	ExecClearTuple(slot);
	for (int i = 0; i < calls->loop_type.ncolumns; i++)
		store_cell(slot, i, calls->loop_type.types[i], calls->loop_arguments.vectors[i],
				   0, &calls->spaces[i]);
	return ExecStoreVirtualTuple(slot);
}

static void
loop_init(ApplyNode *apply)
{
	Calls *calls = &apply->calls;
	OuterRowsNode *borrower;

	calls->loop =
		node_start_child(&apply->node, linitial(node_plan(&apply->node)->custom_plans));
	calls->loop_type = row_type_of(apply->spec->loop_arguments);
	calls->loop_arguments = columns_create(apply->node.pool, calls->loop_type.ncolumns);
	calls->spaces = palloc(sizeof(DatumSpace) * calls->loop_type.ncolumns);
	borrower = linitial(borrowers_in(apply, outerPlanState(calls->loop)));
	borrower->next_row = give_loop_row;
	borrower->lender = calls;
	meter_init(&calls->meter, innerPlanState(calls->loop));
}

void
calls_init(ApplyNode *apply)
{
	Calls *calls = &apply->calls;
	PlanState *state = &apply->node.css.ss.ps;
	SubPlan *subplan;

	if (apply->spec->stock_call == NIL)
	{
		loop_init(apply);
		return;
	}
	subplan = linitial(apply->spec->stock_call);
	calls->context =
		(VecContext){state, apply->node.pool, create_context("join_accel call values")};
	calls->subplan = vexpr_compile((Expr *) subplan, &calls->context);
	meter_init(&calls->meter,
			   list_nth(state->state->es_subplanstates, subplan->plan_id - 1));
}

static void
call_subplan(ApplyNode *apply, Rows row, RowId entry)
{
	VectorBuffer *buffer = buffer_borrow(apply->node.pool);

	results_set(&apply->results, entry, 0,
				vexpr_eval(apply->calls.subplan, &apply->output, row, buffer), 0);
	apply->results.entries[entry].nrows = 1;
	buffer_return(apply->node.pool, buffer);
	MemoryContextReset(apply->calls.context.values);
}

static void
call_loop(ApplyNode *apply, Rows row, RowId entry)
{
	Calls *calls = &apply->calls;
	Results *results = &apply->results;
	Columns *arguments = &calls->loop_arguments;
	ListCell *cell;

	foreach(cell, apply->spec->loop_arguments)
	{
		int i = foreach_current_index(cell);

		arguments->vectors[i] =
			batch_fetch(&apply->output, lfirst_node(Var, cell)->varattno - 1, row,
						buffer_hold(arguments->pool, &arguments->buffers[i]));
	}
	calls->has_loop_row = true;
	ExecReScan(calls->loop);
	for (;;)
	{
		TupleTableSlot *slot = ExecProcNode(calls->loop);

		if (TupIsNull(slot))
			break;
		if (results->entries[entry].nrows == results->max_rows)
			elog(ERROR, "subquery returned more rows than its plan allows");
		slot_getallattrs(slot);
		for (int i = 0; i < results->nvalues; i++)
		{
			Cell value = slot->tts_isnull[i] ? NULL_CELL
											 : cell_from_datum(results->type.types[i],
															   slot->tts_values[i]);

			results_set(results, entry, i, (Vector){&value, &slot->tts_isnull[i]}, 0);
		}
		results->entries[entry].nrows++;
	}
	columns_release(arguments);
}

/* The call reads the outer columns of an output row, like any expression above. */
void
call_subquery(ApplyNode *apply, RowId row, RowId entry)
{
	RentMeter *meter = &apply->calls.meter;
	double rent_before = meter->rent;
	int64 bytes_before = apply->results.bytes_copied;

	Assert(row < (RowId) apply->output.nrows);
	apply->results.entries[entry] = (Entry){ENTRY_KNOWN};
	meter_start(meter);
	if (apply->calls.loop != NULL)
		call_loop(apply, (Rows){&row, 1}, entry);
	else
		call_subplan(apply, (Rows){&row, 1}, entry);
	meter_stop(meter);
	meter_end_lookup(meter);

	meter->rent =
		Max(meter->rent + RENT_OF_CALL, rent_before + 1000.0 * apply->spec->least_rent);
	meter->nlookups++;
	apply->calls.result_bytes += (double) (apply->results.bytes_copied - bytes_before);
	apply->held.nwanted -= apply->held.nwanted > 0;
	apply->node.counters[COUNT_CALLS]++;
}

static bool
holding_is_cheap(const ApplyNode *apply)
{
	return apply->calls.meter.rent >= MIN_RENT_IN_ROW_PRICES * apply->spec->row_price *
										  (double) apply->calls.nrows;
}

bool
trial_is_over(const ApplyNode *apply)
{
	const ApplySpec *spec = apply->spec;
	const RentMeter *meter = &apply->calls.meter;
	double price = 1000.0 * spec->price;

	if (spec->price == 0 || (spec->call_uses_index && scan_would_widen_locks()))
		return false;

	/*
	 * Rows that are read ahead would take locks, and a portal's keep their addresses.
	 */
	if (!apply->node.stage.drained)
		return spec->ahead_price > 0 && !scan_would_widen_locks() &&
			   apply->position.scan == NULL &&
			   (spec->skips_calls ||
				(meter->rent >= 1000.0 * spec->ahead_price && holding_is_cheap(apply)));
	return spec->skips_calls || meter->rent >= price / 2 ||
		   (meter->rent >= TRIAL_SHARE * price && meter->nlookups >= TRIAL_CALLS &&
			holding_is_cheap(apply));
}

/*
 * What the unnested plan would save.  The first arguments may well be those with the
 * most rows, so until half of the price is paid we expect no more than the planner.
 */
static double
rent_of_wanted_entries(const ApplyNode *apply)
{
	const RentMeter *meter = &apply->calls.meter;
	double each = meter->rent / (double) Max(1, meter->nlookups);

	if (meter->rent < 1000.0 * apply->spec->price / 2)
		each = Min(each, 1000.0 * apply->spec->expected_rent);
	return each * (double) apply->held.nwanted;
}

static double
price_of_wanted_entries(const ApplyNode *apply)
{
	const ApplySpec *spec = apply->spec;
	double nentries = (double) apply->held.nwanted;
	double width =
		apply->calls.result_bytes / (double) Max(1, apply->calls.meter.nlookups);
	double price = 1000.0 * spec->price +
				   nentries * (spec->entry_price + PRICE_OF_RESULT_BYTE * width);

	if (list_length(apply->held.generation_sizes) > 1)
		price += 1000.0 * spec->spill_price + nentries * PRICE_OF_SORTED_ENTRY;
	return price;
}

/*
 * The closer the two ways are, the more calls must have borne the outlook out.  If the
 * consumer may stop, there is no outlook.
 */
bool
unnesting_pays(const ApplyNode *apply)
{
	double price = price_of_wanted_entries(apply);
	double saving = rent_of_wanted_entries(apply);

	if (apply->spec->skips_calls)
		return true;
	return saving >= price && apply->calls.meter.rent / price >=
								  (apply->node.stage.drained ? price / saving / 4 : 1);
}

double
budget_for_unnesting(const ApplyNode *apply)
{
	const RentMeter *meter = &apply->calls.meter;
	double rent = meter->rent;

	if (apply->spec->skips_calls)
		return HUGE_VAL;

	/* The calls that are left are certain only if all rows are wanted. */
	if (apply->node.stage.drained)
		rent *= (double) apply->held.nwanted / (double) Max(1, meter->nlookups);
	return price_of_wanted_entries(apply) + RISKED_SHARE * rent;
}
