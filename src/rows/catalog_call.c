/*
 * catalog_call.c
 *	  Aggregates without a kernel, for every group.
 *
 * If an aggregate's state is small, each group has one, and rows go through the
 * transition function as they come.  Any other state may grow with its rows, as that of
 * array_agg does, and the states of all groups together would exceed the memory limit.
 * Such a call collects its arguments instead (collector.c), and only one group has a
 * state at a time.  So does a call with DISTINCT or ORDER BY, for which the collector
 * also sorts.  A percentile is then just a row at a known place among those of its
 * group.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "expr/make_expr.h"
#include "rows/catalog_call.h"
#include "rows/collector.h"
#include "rows/transition.h"
#include "vector/memory.h"

typedef union CallGroup
{
	TransitionState state;
	struct
	{
		int64 nrows; /* that were collected */
		Size size;
	};
} CallGroup;

StaticAssertDecl(sizeof(CallGroup) == CATALOG_CALL_GROUP_SIZE, "wrong size of a group");

typedef struct CallResult
{
	Finisher finisher;
	List *direct_args; /* ExprStates */
	ValueType type;
	Vector vector;
	VectorBuffer *buffer;

	/* For a percentile: its rows in the current group, and the way between the two. */
	bool interpolates;
	float8 fraction;
	int64 rows[2];
	float8 proportion;
} CallResult;

struct CatalogCall
{
	CatalogCallRequest request;
	Transition *transition;
	List *results;
	bool takes_percentiles; /* and nothing else */

	int narguments;
	RowType type; /* of those, and of any filter */
	Columns arguments;
	DatumSpace *spaces;

	CallGroup *groups;
	Collector *collector; /* or NULL */
};

bool
aggregate_collects_rows(const Aggref *aggref, bool has_groups)
{
	return aggref->aggorder != NIL || aggref->aggdistinct != NIL ||
		   (has_groups && !has_small_state(aggref));
}

CatalogCall *
catalog_call_create(const CatalogCallRequest *request)
{
	CatalogCall *call = palloc(sizeof(CatalogCall));
	Aggref *aggref = request->aggref;
	int count = list_length(request->arguments);

	*call = (CatalogCall){
		*request,
		transition_create(aggref, request->combines, request->parent->state),
		.takes_percentiles = true,
		.narguments = request->combines ? 1 : list_length(aggref->args),
		.type = row_type_of(request->arguments),
		.arguments = columns_create(request->pool, count),
		.spaces = palloc(sizeof(DatumSpace) * count)};
	if (aggregate_collects_rows(aggref, request->has_groups))
		call->collector = collector_create(
			request->pool,
			request->combines ? tlist_of(request->arguments) : aggref->args,
			aggref->aggdistinct ? aggref->aggdistinct : aggref->aggorder,
			aggref->aggdistinct != NIL, request->spilled_bytes);
	if (call->collector != NULL && aggref->aggfnoid == F_COUNT_ANY)
		call->collector->needs_order = false;
	return call;
}

const Vector *
catalog_call_add_result(CatalogCall *call, Aggref *aggref, List *direct_args)
{
	CallResult *result = palloc(sizeof(CallResult));
	Const *fraction = direct_args ? linitial(direct_args) : NULL;

	*result = (CallResult){transition_add_finisher(call->transition, aggref),
						   ExecInitExprList(direct_args, call->request.parent),
						   value_type(aggref->aggtype),
						   .interpolates =
							   aggref->aggfnoid == F_PERCENTILE_CONT_FLOAT8_FLOAT8,
						   .fraction = -1};
	if ((result->interpolates ||
		 aggref->aggfnoid == F_PERCENTILE_DISC_FLOAT8_ANYELEMENT) &&
		fraction != NULL && IsA(fraction, Const) && !fraction->constisnull)
		result->fraction = DatumGetFloat8(fraction->constvalue);
	call->takes_percentiles &= result->fraction >= 0 && result->fraction <= 1;
	call->results = lappend(call->results, result);
	return &result->vector;
}

void
catalog_call_limit_memory(CatalogCall *call, Size limit)
{
	if (call->collector != NULL)
		call->collector->request.limit = limit;
}

Size
catalog_call_states_size(const CatalogCall *call)
{
	MemoryContext memory = transition_memory(call->transition);

	/* A context that holds nothing has a first block, which is no reason to spill. */
	return MemoryContextMemAllocated(memory, true) - ALLOCSET_DEFAULT_INITSIZE;
}

Size
catalog_call_rows_size(const CatalogCall *call)
{
	return call->collector && call->collector->sorter
			   ? sorter_peak_memory(call->collector->sorter)
			   : 0;
}

void
catalog_call_reserve(CatalogCall *call, MemoryContext memory, uint32 capacity)
{
	call->groups = array_resize(memory, call->groups, sizeof(CallGroup) * capacity);
}

void
catalog_call_start_groups(CatalogCall *call, RowId first, uint32 count)
{
	memset(call->groups + first, 0, sizeof(CallGroup) * count);
	for (uint32 i = 0; call->collector == NULL && i < count; i++)
		transition_start(call->transition, &call->groups[first + i].state);
}

void
catalog_call_clear(CatalogCall *call)
{
	if (call->collector != NULL)
		collector_clear(call->collector);
	transition_reset(call->transition);
	call->groups = NULL;
}

static inline void
set_input(CatalogCall *call, int number, Vector vector, int row)
{
	NullableDatum *input = &call->transition->call->args[1 + number];

	input->isnull = vector_is_null(vector, row);
	input->value = input->isnull
					   ? 0
					   : datum_from_cell(call->type.types[number], vector.cells[row],
										 &call->spaces[number]);
}

static inline void
advance(CatalogCall *call, TransitionState *state)
{
	transition_advance(call->transition, state);
	reset_if_used(CurrentMemoryContext);
	CHECK_FOR_INTERRUPTS();
}

/* The rows that pass the filter, and their groups; both lists go into "list". */
static Rows
filtered_rows(const CatalogCall *call, Batch *batch, Rows rows, const RowId **groups,
			  VectorBuffer *list)
{
	VectorBuffer *buffer = buffer_borrow(call->request.pool);
	Vector passes =
		batch_fetch(batch, call->request.columns[call->narguments], rows, buffer);
	RowId *kept_groups = (RowId *) list->cells;
	int nkept = 0;

	for (int i = 0; i < rows.count; i++)
	{
		list->ids[nkept] = row_at(rows, i);
		kept_groups[nkept] = *groups ? (*groups)[i] : 0;
		nkept += !vector_is_null(passes, i) & (passes.cells[i] != 0);
	}
	buffer_return(call->request.pool, buffer);
	*groups = kept_groups;
	return (Rows){list->ids, nkept};
}

/* Those without a NULL that the aggregate would ignore. */
static Rows
rows_taken(const CatalogCall *call, const Vector *arguments, int count, RowId *ids)
{
	bool ignores_nulls = call->takes_percentiles ||
						 (call->transition->is_strict && !call->request.combines);
	Rows rows = first_rows(count);

	for (int i = 0; ignores_nulls && i < call->transition->ninputs; i++)
	{
		int nkept = 0;

		if (arguments[i].nulls == NULL)
			continue;
		for (int j = 0; j < rows.count; j++)
		{
			ids[nkept] = row_at(rows, j);
			nkept += !arguments[i].nulls[ids[nkept]];
		}
		rows = (Rows){ids, nkept};
	}
	return rows;
}

static void
count_collected(CatalogCall *call, const Vector *arguments, Rows rows,
				const RowId *groups)
{
	for (int j = 0; j < rows.count; j++)
		call->groups[groups ? groups[row_at(rows, j)] : 0].nrows++;
	for (int i = 0; i < call->narguments; i++)
	{
		for (int j = 0; call->type.types[i].length == -1 && j < rows.count; j++)
		{
			int row = (int) row_at(rows, j);

			if (!vector_is_null(arguments[i], row) &&
				!cell_is_inline(arguments[i].cells[row]))
				call->groups[groups ? groups[row] : 0].size +=
					value_size(call->type.types[i], arguments[i].cells[row]);
		}
	}
}

void
catalog_call_add(CatalogCall *call, Batch *batch, Rows rows, const RowId *groups)
{
	BufferPool *pool = call->request.pool;
	VectorBuffer *list = buffer_borrow(pool);
	Vector *arguments = call->arguments.vectors;

	if (call->type.ncolumns > call->narguments)
		rows = filtered_rows(call, batch, rows, &groups, list);
	for (int i = 0; rows.count > 0 && i < call->narguments; i++)
		arguments[i] = batch_fetch(batch, call->request.columns[i], rows,
								   buffer_hold(pool, &call->arguments.buffers[i]));
	if (rows.count > 0)
		rows = rows_taken(call, arguments, rows.count, list->ids);

	if (call->collector == NULL)
	{
		MemoryContext previous =
			MemoryContextSwitchTo(transition_row_memory(call->transition));

		for (int j = 0; j < rows.count; j++)
		{
			int row = (int) row_at(rows, j);

			for (int i = 0; i < call->transition->ninputs; i++)
				set_input(call, i, arguments[i], row);
			advance(call, &call->groups[groups ? groups[row] : 0].state);
		}
		MemoryContextSwitchTo(previous);
	}
	else if (rows.count > 0)
	{
		count_collected(call, arguments, rows, groups);
		collector_add(call->collector, arguments, groups, rows);
	}
	columns_release(&call->arguments);
	buffer_return(pool, list);
}

int
catalog_call_groups_at_once(const CatalogCall *call, RowId first, int count)
{
	Size size = 0;

	for (int i = 0; call->collector != NULL && i < count; i++)
	{
		size +=
			call->groups[first + i].size + call->groups[first + i].nrows * sizeof(Cell);
		if (size > MAX_BATCH_VALUES / 8)
			return Max(1, i);
	}
	return count;
}

static void
advance_over_collected(CatalogCall *call, RowId group, TransitionState *state)
{
	int first;
	int count;

	while ((count = collector_next(call->collector, group, &first)) > 0)
	{
		for (int row = first; row < first + count; row++)
		{
			for (int i = 0; i < call->transition->ninputs; i++)
				set_input(call, i, collector_vector(call->collector, i), row);
			advance(call, state);
		}
	}
}

static NullableDatum
finish(CatalogCall *call, CallResult *result, const TransitionState *state)
{
	ExprContext *econtext = call->request.parent->ps_ExprContext;

	for (int i = 0; i < result->finisher.ndirect_args; i++)
	{
		NullableDatum *argument = &result->finisher.call->args[1 + i];

		argument->value =
			ExecEvalExpr(list_nth(result->direct_args, i), econtext, &argument->isnull);
	}
	return transition_finish(call->transition, &result->finisher, state);
}

/* The results go to the given place in their buffers. */
static void
finish_group(CatalogCall *call, RowId group, int place)
{
	MemoryContext row_memory = transition_row_memory(call->transition);
	MemoryContext results = MemoryContextSwitchTo(row_memory);
	TransitionState state = call->groups[group].state;
	ListCell *cell;

	if (call->collector != NULL)
	{
		transition_start(call->transition, &state);
		advance_over_collected(call, group, &state);
	}
	foreach(cell, call->results)
	{
		CallResult *result = lfirst(cell);
		NullableDatum datum = finish(call, result, &state);

		MemoryContextSwitchTo(results);
		result->buffer->nulls[place] = datum.isnull;
		if (!datum.isnull)
			result->buffer->cells[place] =
				cell_copy(result->type, cell_from_datum(result->type, datum.value));
		MemoryContextSwitchTo(row_memory);
	}
	MemoryContextSwitchTo(results);
	MemoryContextReset(row_memory);
	if (call->collector != NULL)
		transition_reset(call->transition);
}

static void
locate_percentile(CallResult *result, int64 nrows)
{
	float8 position = result->fraction * (float8) (nrows - 1);

	if (result->interpolates)
	{
		result->rows[0] = (int64) floor(position);
		result->rows[1] = (int64) ceil(position);
		result->proportion = position - (float8) result->rows[0];
	}
	else
		result->rows[0] = result->rows[1] =
			Max(0, (int64) ceil(result->fraction * (float8) nrows) - 1);
}

/* "values" are the group's rows from "first" on. */
static void
take_percentile(CallResult *result, const Cell *values, int64 first, int count,
				Cell *cell)
{
	int64 lower = result->rows[0] - first;
	int64 upper = result->rows[1] - first;

	if (lower >= 0 && lower < count)
		*cell = cell_copy(result->type, values[lower]);
	if (upper > lower && upper >= 0 && upper < count)
		*cell = cell_from_float8(
			cell_float8(*cell) +
			(result->proportion * (cell_float8(values[upper]) - cell_float8(*cell))));
}

static void
take_percentiles(CatalogCall *call, RowId group, int place)
{
	int64 nrows = call->groups[group].nrows;
	int first;
	int count;
	ListCell *cell;

	foreach(cell, call->results)
	{
		locate_percentile(lfirst(cell), nrows);
		((CallResult *) lfirst(cell))->buffer->nulls[place] = nrows == 0;
	}
	for (int64 done = 0; (count = collector_next(call->collector, group, &first)) > 0;
		 done += count)
	{
		foreach(cell, call->results)
			take_percentile(
				lfirst(cell), collector_vector(call->collector, 0).cells + first, done,
				count, &((CallResult *) lfirst(cell))->buffer->cells[place]);
	}
}

void
catalog_call_compute(CatalogCall *call, RowId first, int count)
{
	ListCell *cell;

	foreach(cell, call->results)
		buffer_hold(call->request.pool, &((CallResult *) lfirst(cell))->buffer);
	for (int i = 0; i < count; i++)
		(call->takes_percentiles ? take_percentiles : finish_group)(call, first + i, i);
	foreach(cell, call->results)
	{
		CallResult *result = lfirst(cell);
		bool *nulls = result->buffer->nulls;

		result->vector =
			(Vector){result->buffer->cells, memchr(nulls, true, count) ? nulls : NULL};
	}
}
