/*
 * row_by_row.c
 *	  Having PostgreSQL compute a step's results, once for each distinct input.
 *
 * What no kernel computes is left to a function or to the evaluator, one row at a time.
 * The inputs of such a step often repeat: a status, a URL, a day.  So a memo numbers
 * the inputs by their bytes, and keeps PostgreSQL's answer for each number.  The rows
 * are still taken in order, and an answer is computed only when a row asks for it, so
 * the errors are PostgreSQL's too.
 *
 * A memo is on trial all the time.  After each period it must have had about as many
 * hits as it would if the values were few enough to fit.  Otherwise it is dropped, and
 * the next attempt waits twice as long as the last.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "expr/step.h"
#include "settings.h"
#include "vector/distinct.h"
#include "vector/memory.h"

#define MAX_MEMO_INPUTS 8
#define MAX_MEMO_ENTRIES (128 * 1024)

/* A larger value is not worth hashing and copying on the chance that it comes again. */
#define MAX_MEMO_VALUE 1024

/* In rows.  A subquery that is rescanned for a few at a time never starts a memo. */
#define FIRST_WAIT 256
#define TRIAL_PERIOD 2048
#define WAIT_AFTER_FAILURE (32 * TRIAL_PERIOD)

/* So many times the rows that came with a large value go without the memo. */
#define ROWS_SPARED_PER_LARGE 16

typedef enum EntryState
{
	ENTRY_UNKNOWN,
	ENTRY_KNOWN,
	ENTRY_NULL,
} EntryState;

struct Memo
{
	int ninputs;
	ValueType types[MAX_MEMO_INPUTS + 1]; /* the last says which inputs are null */

	Remembered remembered;
	DistinctRows *inputs; /* NULL while it waits */
	uint32 capacity;
	Cell *results;
	uint8 *states;

	uint64 generation;
	int64 wait;
	int64 next_wait;
	int64 nrows; /* in this period */
	uint32 nentries_before;
};

/* A subplan or a domain's constraint may call a volatile function unseen. */
static bool
hides_calls(Node *node, void *unused)
{
	return node != NULL && (IsA(node, SubPlan) || IsA(node, CoerceToDomain) ||
							expression_tree_walker(node, hides_calls, unused));
}

bool
expr_can_be_remembered(Node *expr)
{
	return accel_settings.enable_memo && !hides_calls(expr, NULL) &&
		   !contain_volatile_functions(expr);
}

Memo *
memo_create(int ninputs, const ValueType *types)
{
	Memo *memo;

	if (ninputs == 0 || ninputs > MAX_MEMO_INPUTS)
		return NULL;
	memo = palloc(sizeof(Memo));
	*memo = (Memo){ninputs, .wait = FIRST_WAIT, .next_wait = WAIT_AFTER_FAILURE};
	memcpy(memo->types, types, sizeof(ValueType) * ninputs);
	memo->types[ninputs] = value_type(INT4OID);
	return memo;
}

static void
drop_entries(Memo *memo, VecContext *context, int64 wait)
{
	remembered_forget(&memo->remembered, context);
	memo->inputs = NULL;
	memo->results = NULL;
	memo->states = NULL;
	memo->nrows = memo->nentries_before = memo->capacity = 0;
	memo->wait = wait;
}

static void
judge_period(Memo *memo, VecContext *context)
{
	uint32 nentries = memo->inputs->count;
	double hit_rate =
		1 - (double) (nentries - memo->nentries_before) / (double) memo->nrows;
	bool is_full = nentries > MAX_MEMO_ENTRIES ||
				   !remembered_has_room(&memo->remembered, context, 0);

	/* Values that come in runs fill a memo and yet repay it. */
	if (is_full && hit_rate > 0.5)
		drop_entries(memo, context, 0);
	else if (is_full || hit_rate < (double) memo->nentries_before / MAX_MEMO_ENTRIES ||
			 hit_rate == 0)
	{
		drop_entries(memo, context, memo->next_wait);
		memo->next_wait *= 2;
	}
	else
	{
		memo->nrows = 0;
		memo->nentries_before = nentries;
	}
}

/* Whether the memo takes part for so many more rows. */
static bool
memo_is_on(Memo *memo, VecContext *context, int count)
{
	if (memo->generation != context->generation)
	{
		memo->generation = context->generation;
		drop_entries(memo, context, Max(memo->wait, FIRST_WAIT));
	}
	if (memo->inputs != NULL && (memo->nrows >= TRIAL_PERIOD ||
								 !remembered_has_room(&memo->remembered, context, 0)))
		judge_period(memo, context);
	memo->wait -= count;
	return memo->wait < 0;
}

static inline bool
is_small(ValueType type, Cell cell)
{
	return !cell_is_reference(type, cell) ||
		   ((type.length != -1 || !VARATT_IS_EXTERNAL(cell_pointer(cell)) ||
			 VARATT_IS_EXTERNAL_ONDISK(cell_pointer(cell))) &&
			value_size(type, cell) <= MAX_MEMO_VALUE);
}

/*
 * Copy an input with nothing in its NULLs, and note those.  False if a value is large.
 */
static bool
make_key(ValueType type, Vector input, int number, Rows positions, Cell *key,
		 Cell *null_mask)
{
	bool all_small = true;

	for (int k = 0; k < positions.count; k++)
	{
		int i = (int) row_at(positions, k);
		bool is_null = vector_is_null(input, i);

		key[i] = is_null ? NULL_CELL : input.cells[i];
		null_mask[i] = (number > 0 ? null_mask[i] : 0) | (Cell) is_null << number;
		all_small &= is_small(type, key[i]);
	}
	return all_small;
}

static void
make_room(Memo *memo)
{
	MemoryContext memory = memo->remembered.memory;
	uint32 capacity = memo->inputs->capacity;

	if (memo->capacity == capacity)
		return;
	memo->results = array_resize(memory, memo->results, sizeof(Cell) * capacity);
	memo->states = array_resize(memory, memo->states, capacity);
	memset(memo->states + memo->capacity, ENTRY_UNKNOWN, capacity - memo->capacity);
	memo->capacity = capacity;
}

/* Set each position's entry.  False if these rows must do without. */
static bool
find_entries(Memo *memo, VecContext *context, const Vector *inputs, Rows positions,
			 RowId *entries)
{
	VectorBuffer *buffers[MAX_MEMO_INPUTS + 1];
	const Cell *keys[MAX_MEMO_INPUTS + 1];
	bool all_small = true;

	for (int n = 0; n <= memo->ninputs; n++)
	{
		buffers[n] = buffer_borrow(context->pool);
		keys[n] = buffers[n]->cells;
	}
	for (int n = 0; n < memo->ninputs && all_small; n++)
		all_small = make_key(memo->types[n], inputs[n], n, positions, buffers[n]->cells,
							 buffers[memo->ninputs]->cells);
	if (all_small && memo->inputs == NULL)
	{
		MemoryContext previous;

		remembered_start(&memo->remembered, context);
		previous = MemoryContextSwitchTo(memo->remembered.memory);
		memo->inputs = distinct_rows_create(memo->ninputs + 1, memo->types);
		MemoryContextSwitchTo(previous);
	}
	if (all_small)
	{
		distinct_rows_number(memo->inputs, keys, positions, entries, NULL);
		make_room(memo);
		memo->nrows += positions.count;
	}
	else
		memo->wait = (int64) ROWS_SPARED_PER_LARGE * positions.count;
	for (int n = memo->ninputs; n >= 0; n--)
		buffer_return(context->pool, buffers[n]);
	return all_small;
}

/* Sets the cell, with what it points to copied out of the per-tuple memory. */
static EntryState
compute_entry(const RowByRow *loop, int i, RowId entry, Cell *cell)
{
	VecExpr *step = loop->step;
	Memo *memo = loop->memo;
	MemoryContext scratch = step->context->econtext->ecxt_per_tuple_memory;
	bool is_null;
	Datum datum;

	CHECK_FOR_INTERRUPTS();
	datum = loop->compute(step, i, &is_null);
	*cell = is_null ? NULL_CELL : cell_from_datum(loop->type, datum);
	if (entry != NO_ROW && is_small(loop->type, *cell))
	{
		MemoryContextSwitchTo(memo->remembered.memory);
		memo->results[entry] = *cell = cell_copy(loop->type, *cell);
		memo->states[entry] = is_null ? ENTRY_NULL : ENTRY_KNOWN;
		MemoryContextSwitchTo(scratch);
	}
	else if (cell_is_reference(loop->type, *cell))
		*cell = step_keep_datum(step, datum);
	MemoryContextReset(scratch);
	return is_null ? ENTRY_NULL : ENTRY_KNOWN;
}

bool
compute_row_by_row(const RowByRow *loop, const Vector *inputs, Rows positions,
				   VectorBuffer *out)
{
	VecContext *context = loop->step->context;
	Memo *memo = loop->memo;
	VectorBuffer *entries = buffer_borrow(context->pool);
	bool remembers = memo != NULL && memo_is_on(memo, context, positions.count) &&
					 find_entries(memo, context, inputs, positions, entries->ids);
	MemoryContext caller =
		MemoryContextSwitchTo(context->econtext->ecxt_per_tuple_memory);
	bool any_null = false;

	for (int k = 0; k < positions.count && !context->gave_up; k++)
	{
		int i = (int) row_at(positions, k);
		RowId entry = remembers ? entries->ids[i] : NO_ROW;
		EntryState state = remembers ? memo->states[entry] : ENTRY_UNKNOWN;
		Cell cell;

		if (state == ENTRY_UNKNOWN)
			state = compute_entry(loop, i, entry, &cell);
		else
			cell = memo->results[entry];
		any_null |= out->nulls[i] = state == ENTRY_NULL;
		if (loop->sets_flags)
			buffer_flags(out)[i] = state != ENTRY_NULL && cell != 0;
		else
			out->cells[i] = cell;
	}
	MemoryContextSwitchTo(caller);
	buffer_return(context->pool, entries);
	return any_null;
}
