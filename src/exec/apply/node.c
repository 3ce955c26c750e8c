/*
 * node.c
 *	  AccelApply: its methods, and its output.
 *
 * The output is a list of pairs of an outer row and a place among the results.  It is
 * filled row by row, with a call wherever a result is missing.  Unless the node is
 * drained, a call is made only for the first row of a batch, which the consumer has
 * just asked for.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"

#include "exec/apply/apply.h"
#include "exec/core/demand.h"
#include "exec/core/explain.h"
#include "expr/make_expr.h"

static Vector
fetch_result(ApplyNode *apply, int number, Rows rows, VectorBuffer *out)
{
	const ResultCells *column = &apply->results.columns[number];
	bool any_null = false;

	for (int i = 0; i < rows.count; i++)
	{
		RowId place = apply->output_places[row_at(rows, i)];

		if (place == NO_ROW)
		{
			out->cells[i] = apply->spec->is_true_if_empty;
			out->nulls[i] = !apply->spec->is_test;
		}
		else
		{
			out->cells[i] = column->cells[place];
			out->nulls[i] = column->any_null && column->nulls[place];
		}
		any_null |= out->nulls[i];
	}
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

static Vector
fetch_output(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	ApplyNode *apply = (ApplyNode *) ((char *) batch - offsetof(ApplyNode, output));
	VectorBuffer *list;
	Vector vector;

	if (column >= apply->nouter)
		return fetch_result(apply, column - apply->nouter, rows, out);
	list = buffer_borrow(apply->node.pool);
	vector = batch_fetch(
		apply->outer.batch, apply->outer.first_passed + apply->passed_places[column],
		rows_within((Rows){apply->output_rows, batch->nrows}, rows, list->ids), out);
	buffer_return(apply->node.pool, list);
	return vector;
}

static void
add_output(ApplyNode *apply, RowId place)
{
	apply->output_rows[apply->output.nrows] = apply->outer.position;
	apply->output_places[apply->output.nrows++] = place;
}

static bool
results_are_too_large(const ApplyNode *apply)
{
	Size limit = Max(apply->memory_limit, MAX_BATCH_VALUES);

	/* Fresh memory is slow to fill, which only results that are used again repay. */
	if (!apply->unnested.has_run &&
		apply->calls.nrows < 2 * apply->calls.meter.nlookups)
		limit = MAX_BATCH_VALUES;

	/* What the unnested plan has brought is not given up for a few more calls. */
	return MemoryContextMemAllocated(apply->results.values, false) >
		   (apply->unnested.has_run ? 2 * limit : limit / 2);
}

/*
 * Get the result for the current outer row.  False if the rows so far must go out
 * first, or if the row is now held.
 */
static bool
find_result(ApplyNode *apply, RowId entry)
{
	bool is_first = apply->output.nrows == 0;
	bool holds = !apply->held.is_replaying && trial_is_over(apply);
	bool buys =
		apply->held.is_replaying && !apply->unnested.has_run && unnesting_pays(apply);

	CHECK_FOR_INTERRUPTS();
	if (!is_first &&
		(holds || buys || !apply->node.stage.drained || results_are_too_large(apply)))
		return false;
	if (holds)
	{
		hold_outer_rows(apply);
		return false;
	}
	if (results_are_too_large(apply))
		results_forget_rows(&apply->results);
	if (buys)
		run_unnested(apply);
	if (apply->results.entries[entry].state != ENTRY_KNOWN)
	{
		add_output(apply, NO_ROW);
		call_subquery(apply, apply->output.nrows - 1, entry);
		apply->output.nrows--;
	}
	return true;
}

/* False if the current outer row is not done. */
static bool
add_rows_of_entry(ApplyNode *apply, RowId number)
{
	OuterRows *outer = &apply->outer;
	const Entry *entry = &apply->results.entries[number];

	if (entry->state != ENTRY_KNOWN && !find_result(apply, number))
		return false;
	if (entry->nrows == 0 && apply->spec->keeps_unmatched)
		add_output(apply, NO_ROW);
	for (; outer->nreturned < entry->nrows; outer->nreturned++)
	{
		if (apply->output.nrows == apply->node.pool->batch_size)
			return false;
		add_output(apply, number * apply->results.max_rows + outer->nreturned);
	}
	outer->nreturned = 0;
	return true;
}

static void
fill_output(ApplyNode *apply)
{
	OuterRows *outer = &apply->outer;

	for (; outer->position < outer->batch->nrows &&
		   apply->output.nrows < apply->node.pool->batch_size;
		 outer->position++)
	{
		Cell number = outer->numbers[outer->position];

		while (number >= apply->first_number + apply->results.count &&
			   apply->output.nrows == 0)
			load_next_generation(apply);
		if (number == NO_ENTRY)
			add_output(apply, NO_ROW);
		else if (number >= apply->first_number + apply->results.count ||
				 !add_rows_of_entry(apply, (RowId) (number - apply->first_number)))
			return;
		apply->calls.nrows++;
	}
}

static Batch *
next_apply_batch(AccelNode *node)
{
	ApplyNode *apply = (ApplyNode *) node;
	OuterRows *outer = &apply->outer;

	apply->output.nrows = 0;
	while (apply->output.nrows == 0)
	{
		CHECK_FOR_INTERRUPTS();
		if ((outer->batch == NULL || outer->position == outer->batch->nrows) &&
			!next_outer_batch(apply))
		{
			bool is_last = !apply->held.is_replaying || apply->held.is_last;

			node->counters[COUNT_STOCK_RUNS] += !apply->unnested.has_run;
			unnested_reset(apply);
			held_reset(apply);
			if (is_last)
				return NULL;
			continue;
		}
		fill_output(apply);
	}
	advance_position(&apply->position, apply->output.nrows);
	return &apply->output;
}

/* The arguments, the guard, and the outer columns that anything above reads. */
static List *
input_expressions(ApplyNode *apply)
{
	const ApplySpec *spec = apply->spec;
	Plan *plan = apply->node.css.ss.ps.plan;
	Bitmapset *read = columns_read((Node *) list_make4(
		plan->targetlist, plan->qual, spec->stock_call, spec->loop_arguments));
	Expr *guard = spec->guard ? make_ands_explicit(spec->guard) : NULL;
	List *inputs = NIL;
	ListCell *cell;

	foreach(cell, spec->arguments)
		inputs = lappend(inputs, guard && expr_can_raise(lfirst(cell))
									 ? expr_if(guard, lfirst(cell))
									 : lfirst(cell));
	apply->narguments = list_length(inputs);
	if (guard != NULL)
		inputs = lappend(inputs, guard);
	apply->first_passed = list_length(inputs);

	apply->nouter = list_length(outerPlan(plan)->targetlist);
	apply->passed_places = palloc0(sizeof(int) * apply->nouter);
	for (int i = 0; i < apply->nouter; i++)
	{
		if (!bms_is_member(i, read))
			continue;
		apply->passed_places[i] = apply->npassed++;
		inputs = lappend(inputs, scan_tuple_var(&apply->node, i));
	}
	return inputs;
}

static RowType
type_of_results(ApplyNode *apply)
{
	Plan *unnested = unnested_plan(apply);
	List *tlist =
		unnested ? unnested->targetlist : node_plan(&apply->node)->custom_scan_tlist;

	return row_type_of(
		list_copy_tail(get_tlist_exprs(tlist, true), unnested ? 1 : apply->nouter));
}

/* Those that it reads beside its arguments. */
static Bitmapset *
parameters_of_subquery(ApplyNode *apply)
{
	const SubPlan *subplan;

	if (apply->calls.loop != NULL)
		return apply->calls.loop->plan->extParam;
	subplan = linitial(apply->spec->stock_call);

	/* A test may read any parameter of the query around it. */
	if (subplan->testexpr != NULL)
		return apply->node.css.ss.ps.plan->allParam;
	return exec_subplan_get_plan(apply->node.css.ss.ps.state->es_plannedstmt, subplan)
		->extParam;
}

static void
begin_apply(AccelNode *node)
{
	ApplyNode *apply = (ApplyNode *) node;
	Size length = node->pool->batch_size + KERNEL_PADDING;

	apply->spec = apply_spec(node->spec);
	apply->memory_limit = get_hash_memory_limit();
	input_init_over(&apply->input, node, outerPlanState(node), 0,
					input_expressions(apply));
	input_expect_copying(&apply->input);
	results_init(&apply->results, apply->spec, type_of_results(apply));
	held_init(apply);
	calls_init(apply);
	unnested_init(apply);

	apply->outer_params = parameters_of_subquery(apply);
	apply->outer.numbers = palloc(sizeof(Cell) * length);
	apply->output.fetch = fetch_output;
	apply->output_rows = palloc(sizeof(RowId) * length);
	apply->output_places = palloc(sizeof(RowId) * length);
}

static void
end_apply(AccelNode *node)
{
	unnested_reset((ApplyNode *) node);
	held_reset((ApplyNode *) node);
}

/* Results serve the next scan, unless a parameter of the subquery has changed. */
static void
rescan_apply(AccelNode *node)
{
	ApplyNode *apply = (ApplyNode *) node;
	PlanState *state = &node->css.ss.ps;
	Calls *calls = &apply->calls;

	end_apply(node);
	if (bms_overlap(state->chgParam, apply->outer_params))
		forget_entries(apply);
	calls->context.generation++;
	calls->meter.rent = 0;
	calls->meter.nlookups = calls->nrows = 0;
	calls->result_bytes = apply->held.time_ahead = 0;
	reset_position(&apply->position);
	input_rescan(&apply->input);
}

static void
pass_apply_demand(AccelNode *node)
{
	ApplyNode *apply = (ApplyNode *) node;

	input_pass_demand(&apply->input, node->stage.drained);
	if (apply->calls.loop != NULL)
		pass_demand(apply->calls.loop, true);
	else
		track_position(&apply->position, node, &apply->input);
}

static void
publish_current_row(AccelNode *node)
{
	ApplyNode *apply = (ApplyNode *) node;

	publish_position(&apply->position, node, first_rows(apply->output.nrows), 0);
}

/* A join that only looks for a row of this side has no subquery of its keys called. */
static Input *
input_with_same_rows(AccelNode *node)
{
	ApplyNode *apply = (ApplyNode *) node;

	return apply->spec->stock_call != NIL && node->stage.nconjuncts == 0 ? &apply->input
																		 : NULL;
}

/* A row that is dropped below is spared its subquery. */
static bool
push_filter_to_outer(AccelNode *node, int column, const RuntimeFilter *filter)
{
	ApplyNode *apply = (ApplyNode *) node;

	return column < apply->nouter &&
		   input_push_filter(&apply->input,
							 apply->first_passed + apply->passed_places[column],
							 filter);
}

static void
explain_apply(AccelNode *node, List *deparse_context, ExplainState *es)
{
	const ApplySpec *spec = apply_spec(node->spec);
	List *arguments = NIL;
	ListCell *cell;

	ExplainPropertyText("Join Type",
						spec->stock_call != NIL ? "Subquery"
						: spec->keeps_unmatched ? "Left Lateral"
												: "Lateral",
						es);
	foreach(cell, spec->arguments)
		arguments =
			lappend(arguments, explain_deparse(lfirst(cell), deparse_context, es));
	ExplainPropertyList("Arguments", arguments, es);
	if (spec->price > 0)
		explain_adaptive(node, "Calls", "Unnested Plan", es);
	if (es->analyze)
		ExplainPropertyInteger("Subquery Calls", NULL, node->counters[COUNT_CALLS], es);
}

const NodeMethods apply_methods = {
	.name = "AccelApply",
	.starts_children = true,
	.size = sizeof(ApplyNode),
	.next = next_apply_batch,
	.rescan = rescan_apply,
	.begin = begin_apply,
	.end = end_apply,
	.explain = explain_apply,
	.pass_demand = pass_apply_demand,
	.same_rows = input_with_same_rows,
	.pause = publish_current_row,
	.push_filter = push_filter_to_outer,
};
