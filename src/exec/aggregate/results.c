/*
 * results.c
 *	  The columns of an aggregate's scan tuple, and what computes them.
 *
 * An aggregate with a kernel is finished when someone fetches it.  Those without one
 * are finished for each batch, since their groups must come in turn.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "exec/aggregate/results.h"
#include "exec/core/input.h"
#include "expr/permission.h"
#include "rows/catalog_call.h"
#include "rows/variance.h"
#include "tree/walk.h"
#include "vector/memory.h"

/* A sum, a sum of squares, and a sum of counts. */
#define MAX_TOTALS 3

typedef struct ResultColumn
{
	int stored;		 /* a column of the groups; -1 for an aggregate */
	List *groupings; /* for GROUPING: what that column's values stand for */

	AggKind kind;
	Oid type;
	Accumulator *totals[MAX_TOTALS]; /* one for each argument */
	const Vector *computed;			 /* or else where a CatalogCall leaves it */
	Vector vector;					 /* for the current groups, once fetched */
} ResultColumn;

typedef struct ResultsSetup
{
	AccelNode *node;
	const AggregateSpec *spec;
	Groups *groups;
	List *inputs;
	int first_argument;	 /* the first of those that an aggregate may read */
	List *state_numbers; /* the planner's, for each CatalogCall */
} ResultsSetup;

static Vector
finish_totals(const GroupResults *results, const ResultColumn *column,
			  VectorBuffer *out)
{
	Accumulator *const *totals = column->totals;

	if (has_one_total(column->kind))
		return accumulator_results(totals[0], column->kind, column->type, totals[1],
								   results->first_group, results->batch.nrows, out);
	return variance_results(column->kind, totals[0], totals[1], totals[2],
							results->first_group, results->batch.nrows, out);
}

static Vector
fetch_result(Batch *batch, int number, Rows rows, VectorBuffer *out)
{
	GroupResults *results = (GroupResults *) batch;
	ResultColumn *column = &results->columns[number];

	if (column->stored >= 0)
	{
		Vector vector = store_fetch(results->groups->index.store, column->stored,
									results->first_group, rows, out);

		for (int i = 0; column->groupings != NIL && i < rows.count; i++)
			out->cells[i] = list_nth_int(column->groupings, (int) vector.cells[i]);
		return vector;
	}
	if (column->computed != NULL)
		return vector_gather(*column->computed, rows, out);
	if (column->vector.cells == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(results->values);

		column->vector = finish_totals(
			results, column,
			buffer_hold(results->buffers.pool, &results->buffers.buffers[number]));
		MemoryContextSwitchTo(previous);
	}
	return vector_gather(column->vector, rows, out);
}

static int
column_of_argument(ResultsSetup *setup, Expr *argument)
{
	List *readable = list_copy_tail(setup->inputs, setup->first_argument);
	int column = setup->first_argument + input_column_for(&readable, argument);

	if (column == list_length(setup->inputs))
		setup->inputs = lappend(setup->inputs, argument);
	list_free(readable);
	return column;
}

/* Aggregates that fold one argument in one way share an accumulator. */
static Accumulator *
find_accumulator(ResultsSetup *setup, AggKind kind, Expr *argument,
				 const Aggref *aggref)
{
	Groups *groups = setup->groups;
	Accumulator *new = &groups->accumulators[groups->naccumulators];
	int column = argument ? column_of_argument(setup, argument) : -1;

	accumulator_init(new, kind, argument ? getBaseType(exprType((Node *) argument)) : 0,
					 aggref);
	for (int i = 0; i < groups->naccumulators; i++)
	{
		Accumulator *old = &groups->accumulators[i];

		if (groups->arguments[i] == column && old->fold == new->fold &&
			old->checks_variance == new->checks_variance &&
			old->choose.fn_oid == new->choose.fn_oid &&
			old->collation == new->collation)
			return old;
	}
	groups->arguments[groups->naccumulators++] = column;
	return new;
}

/* The planner has found the aggregates that may share a state. */
static CatalogCall *
find_catalog_call(ResultsSetup *setup, AggKind kind, List *arguments, Aggref *aggref)
{
	Groups *groups = setup->groups;
	int *columns = palloc(sizeof(int) * list_length(arguments));
	ListCell *cell;

	foreach(cell, setup->state_numbers)
	{
		if (lfirst_int(cell) == aggref->aggtransno)
			return list_nth(groups->catalog_calls, foreach_current_index(cell));
	}
	foreach(cell, arguments)
		columns[foreach_current_index(cell)] = column_of_argument(setup, lfirst(cell));
	setup->state_numbers = lappend_int(setup->state_numbers, aggref->aggtransno);
	groups->catalog_calls =
		lappend(groups->catalog_calls,
				catalog_call_create(&(CatalogCallRequest){
					&setup->node->css.ss.ps, groups->pool, aggref,
					kind == AGG_COMBINING, groups->keys != NULL, arguments, columns,
					&setup->node->counters[COUNT_SPILLED]}));
	groups->ncollecting += aggregate_collects_rows(aggref, groups->keys != NULL);
	return llast(groups->catalog_calls);
}

static ResultColumn
aggregate_column(ResultsSetup *setup, AggKind kind, List *arguments, Aggref *aggref)
{
	ResultColumn column = {-1, .kind = kind, .type = aggref->aggtype};
	int ndirect = list_length(aggref->aggdirectargs);

	/* The query did not call the aggregates of a first phase. */
	if (aggref->aggsplit == AGGSPLIT_SIMPLE)
		check_aggregate_permission(aggref->aggfnoid);
	if (!has_kernel(kind))
		column.computed = catalog_call_add_result(
			find_catalog_call(setup, kind, list_copy_tail(arguments, ndirect), aggref),
			aggref, list_truncate(list_copy(arguments), ndirect));
	else if (list_length(arguments) <= 1)
		column.totals[0] = find_accumulator(
			setup, kind, arguments ? linitial(arguments) : NULL, aggref);
	else
	{
		Assert(list_length(arguments) <= MAX_TOTALS);
		for (int i = 0; i < list_length(arguments); i++)
			column.totals[i] =
				find_accumulator(setup, AGG_SUM, list_nth(arguments, i), aggref);
	}
	return column;
}

List *
group_results_init(GroupResults *results, AccelNode *node, Groups *groups)
{
	const AggregateSpec *spec = aggregate_spec(node->spec);
	List *scan_tuple = node_plan(node)->custom_scan_tlist;
	int naggs = list_length(spec->kinds);
	int first_result = list_length(scan_tuple) - naggs;
	int ninputs = first_result - list_length(spec->groupings);
	ResultsSetup setup = {node, spec, groups, list_copy(spec->keys)};
	const int *stored = input_columns_read(node, ninputs, &setup.inputs);

	*results = (GroupResults){
		{.fetch = fetch_result},
		groups,
		.columns = palloc0(sizeof(ResultColumn) * list_length(scan_tuple)),
		.buffers = columns_create(node->pool, list_length(scan_tuple)),
		.values = create_context("join_accel results")};
	*groups = (Groups){.pool = node->pool,
					   .type = row_type_of(setup.inputs),
					   .accumulators = palloc(sizeof(Accumulator) * MAX_TOTALS * naggs),
					   .arguments = palloc(sizeof(int) * MAX_TOTALS * naggs)};
	if (spec->keys != NIL)
		groups->keys = keys_create(spec->operators, spec->collations, spec->keys,
								   spec->keys, node->pool);

	/* An argument is not null in the sets that do not have it as a key. */
	if (spec->sets != NIL)
		setup.first_argument = list_length(setup.inputs);

	for (int i = 0; i < ninputs; i++)
		results->columns[i].stored = stored[i];
	for (int i = ninputs; i < first_result; i++)
		results->columns[i].groupings = list_nth(spec->groupings, i - ninputs);
	for (int i = 0; i < naggs; i++)
		results->columns[first_result + i] = aggregate_column(
			&setup, list_nth_int(spec->kinds, i), list_nth(spec->arguments, i),
			castNode(Aggref, result_label(node_plan(node), naggs, i)));
	return setup.inputs;
}

Batch *
group_results_next(GroupResults *results)
{
	Groups *groups = results->groups;
	MemoryContext previous;
	int count;
	ListCell *cell;

	results->first_group += results->batch.nrows;
	results->batch.nrows = 0;
	if (groups->memory == NULL || results->first_group == groups->count)
		return NULL;

	MemoryContextReset(results->values);
	for (int i = 0; i < results->buffers.count; i++)
		results->columns[i].vector.cells = NULL;
	count = (int) Min(groups->count - results->first_group,
					  (uint32) groups->pool->batch_size);
	foreach(cell, groups->catalog_calls)
		count = catalog_call_groups_at_once(lfirst(cell), results->first_group, count);

	previous = MemoryContextSwitchTo(results->values);
	foreach(cell, groups->catalog_calls)
		catalog_call_compute(lfirst(cell), results->first_group, count);
	MemoryContextSwitchTo(previous);
	results->batch.nrows = count;
	return &results->batch;
}
