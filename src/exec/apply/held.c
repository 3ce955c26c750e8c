/*
 * held.c
 *	  Numbering an apply's outer rows by their arguments, and holding them.
 *
 * A quarter of the memory goes to held rows, and half to the entries with their
 * results.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "exec/apply/apply.h"

/* What an entry takes in the index and for its arguments, about. */
#define ENTRY_KEY_SIZE 24.0

static RowType
type_with_number(const ValueType *types, int count, int place)
{
	RowType type = {count + 1, palloc(sizeof(ValueType) * (count + 1))};

	for (int i = 0; i <= count; i++)
		type.types[i] = i == place ? value_type(INT8OID) : types[i - (i > place)];
	return type;
}

void
held_init(ApplyNode *apply)
{
	AccelNode *node = &apply->node;
	const ValueType *types = apply->input.type.types;
	RowType arguments = row_type_of(apply->spec->arguments);

	apply->entries = (Groups){
		.pool = node->pool,
		.keys = keys_create_by_image(arguments.types, arguments.ncolumns, node->pool),
		.type = arguments,
		.expected = node->pool->batch_size};
	apply->held.rows = node_create_spool(
		node,
		type_with_number(types + apply->first_passed, apply->npassed, apply->npassed),
		apply->memory_limit / 4);
	apply->held.entries = node_create_spool(
		node, type_with_number(types, apply->narguments, 0), apply->memory_limit / 4);
	apply->columns =
		columns_create(node->pool, Max(apply->npassed, apply->narguments) + 1);
}

static void
note_memory(ApplyNode *apply)
{
	node_note_memory(&apply->node,
					 (apply->entries.memory ? groups_size(&apply->entries) : 0) +
						 results_size(&apply->results) +
						 spool_memory(&apply->held.rows) +
						 spool_memory(&apply->held.entries));
}

void
forget_entries(ApplyNode *apply)
{
	note_memory(apply);
	groups_free(&apply->entries);
	results_clear(&apply->results);
	apply->first_number = 0;
}

/* The arrays alone may exceed a low limit, and small batches must still share them. */
static bool
has_room_left(const Groups *entries)
{
	return entries->count + entries->pool->batch_size <= entries->capacity &&
		   entries->index.store->values_size <= entries->limit / 2;
}

/* False if the generation is full. */
static bool
make_room(ApplyNode *apply)
{
	const Results *results = &apply->results;
	double result_size = (double) results_entry_size(results);
	int widths = apply->spec->price > 0 ? unnested_plan(apply)->plan_width : 0;

	for (int i = 0; i < results->type.ncolumns; i++)
	{
		if (results->type.types[i].form == FORM_TEXT ||
			results->type.types[i].form == FORM_POINTER)
		{
			result_size += 2.0 * widths * results->max_rows;
			break;
		}
	}
	if (apply->entries.memory == NULL)
		groups_start(&apply->entries);
	return (uint64) results->count * results->max_rows < PG_INT32_MAX &&
		   (has_room_left(&apply->entries) ||
			groups_make_room(&apply->entries,
							 (Size) ((double) apply->memory_limit / 2 * ENTRY_KEY_SIZE /
									 (ENTRY_KEY_SIZE + result_size))));
}

static void
number_rows(ApplyNode *apply, Batch *batch)
{
	VectorBuffer *buffer = buffer_borrow(apply->node.pool);
	Cell *numbers = apply->outer.numbers;
	Vector passes = {0};

	groups_number(&apply->entries, batch, buffer->ids);
	results_extend(&apply->results, apply->entries.count);
	if (apply->spec->guard != NIL)
		passes =
			batch_fetch(batch, apply->narguments, first_rows(batch->nrows), buffer);
	for (int i = 0; i < batch->nrows; i++)
		numbers[i] = passes.cells == NULL || passes.cells[i]
						 ? apply->first_number + buffer->ids[i]
						 : NO_ENTRY;
	buffer_return(apply->node.pool, buffer);
}

static bool
next_held_batch(ApplyNode *apply)
{
	OuterRows *outer = &apply->outer;
	VectorBuffer *buffer;

	outer->first_passed = 0;
	outer->batch = spool_next(&apply->held.reader);
	if (outer->batch == NULL)
		return false;
	buffer = buffer_borrow(apply->node.pool);
	memcpy(outer->numbers,
		   batch_fetch(outer->batch, apply->npassed, first_rows(outer->batch->nrows),
					   buffer)
			   .cells,
		   sizeof(Cell) * outer->batch->nrows);
	buffer_return(apply->node.pool, buffer);
	return true;
}

/* Makes it apply->outer; false at the end. */
bool
next_outer_batch(ApplyNode *apply)
{
	OuterRows *outer = &apply->outer;

	outer->position = outer->nreturned = 0;
	note_memory(apply);
	if (apply->held.is_replaying)
		return next_held_batch(apply);
	outer->first_passed = apply->first_passed;
	outer->batch = input_next(&apply->input);
	if (outer->batch == NULL)
		return false;
	while (!make_room(apply))
		forget_entries(apply);
	number_rows(apply, outer->batch);
	return true;
}

static void
hold_batch(ApplyNode *apply, Batch *batch, int first)
{
	Columns *columns = &apply->columns;
	Cell *numbers = apply->outer.numbers;

	for (int i = first; i < batch->nrows; i++)
	{
		Entry *entry = numbers[i] == NO_ENTRY
						   ? NULL
						   : &apply->results.entries[numbers[i] - apply->first_number];

		if (entry != NULL && entry->state == ENTRY_UNWANTED)
			entry->state = ENTRY_WANTED;
	}
	for (int i = 0; i < apply->npassed; i++)
		columns->vectors[i] =
			batch_fetch(batch, apply->first_passed + i, first_rows(batch->nrows),
						buffer_hold(columns->pool, &columns->buffers[i]));
	columns->vectors[apply->npassed] = (Vector){numbers};
	spool_add_range(&apply->held.rows, columns->vectors, first, batch->nrows);
}

/* Results that are known stay so only if their generation is the only one. */
static void
spool_wanted_entries(ApplyNode *apply, bool keeps_results)
{
	Columns *columns = &apply->columns;
	StoreScan scan = store_scan(apply->entries.index.store);
	VectorBuffer *buffer = buffer_borrow(columns->pool);

	while (store_scan_next(&scan, columns->pool->batch_size))
	{
		Rows wanted = {buffer->ids};

		for (int i = 0; i < scan.batch.nrows; i++)
		{
			EntryState state = apply->results.entries[scan.first + i].state;

			buffer->cells[i] = apply->first_number + scan.first + i;
			buffer->ids[wanted.count] = i;
			wanted.count +=
				state != ENTRY_UNWANTED && !(state == ENTRY_KNOWN && keeps_results);
		}
		columns->vectors[0] = (Vector){buffer->cells};
		for (int i = 0; i < apply->narguments; i++)
			columns->vectors[i + 1] =
				batch_fetch(&scan.batch, i, first_rows(scan.batch.nrows),
							buffer_hold(columns->pool, &columns->buffers[i + 1]));
		spool_add(&apply->held.entries, columns->vectors, wanted);
	}
	buffer_return(columns->pool, buffer);
	apply->held.generation_sizes =
		lappend_int(apply->held.generation_sizes, (int) apply->entries.count);
}

static void
end_generation(ApplyNode *apply)
{
	int64 next_number = apply->first_number + apply->entries.count;

	spool_wanted_entries(apply, false);
	forget_entries(apply);
	apply->first_number = next_number;
}

/* Hold the outer plan's next rows; true if it has no more. */
static bool
hold_further_rows(ApplyNode *apply)
{
	HeldOuterRows *held = &apply->held;
	double allowed = held->time_ahead + Max(held->time_ahead, apply->calls.meter.rent);

	while (apply->node.stage.drained || held->time_ahead <= allowed)
	{
		int64 pages_before = pages_visited();
		Batch *batch = input_next(&apply->input);

		if (batch == NULL)
			return true;
		while (!make_room(apply))
			end_generation(apply);
		number_rows(apply, batch);
		hold_batch(apply, batch, 0);
		held->time_ahead +=
			RENT_OF_COLD_PAGE * (double) (pages_visited() - pages_before) +
			(RENT_OF_ROW + apply->spec->row_price) * batch->nrows;
	}
	return false;
}

/* Hold the rest of the current batch and later rows, and start to replay them. */
void
hold_outer_rows(ApplyNode *apply)
{
	HeldOuterRows *held = &apply->held;

	Assert(!held->is_replaying && apply->outer.nreturned == 0 &&
		   apply->first_number == 0);
	hold_batch(apply, apply->outer.batch, apply->outer.position);
	held->is_last = hold_further_rows(apply);
	if (held->generation_sizes == NIL)
		spool_wanted_entries(apply, true);
	else
		end_generation(apply);
	note_memory(apply);
	groups_free(&apply->entries);
	columns_release(&apply->columns);

	held->is_replaying = true;
	held->nwanted = held->entries.nrows;
	held->generation = list_length(held->generation_sizes) > 1 ? -1 : 0;
	spool_rewind(&held->reader, &held->rows);
	apply->first_number = 0;
	apply->outer.batch = NULL;
}

/* The results of held rows have lost their arguments, and so serve no later scan. */
void
held_reset(ApplyNode *apply)
{
	HeldOuterRows *held = &apply->held;

	if (held->is_replaying)
		forget_entries(apply);
	spool_clear(&held->rows);
	spool_clear(&held->entries);
	list_free(held->generation_sizes);
	held->generation_sizes = NIL;
	held->is_replaying = false;
	held->nwanted = 0;
	apply->outer.batch = NULL;
}
