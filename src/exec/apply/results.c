/*
 * results.c
 *	  The rows that a subquery returns for each entry of an apply's memo.
 *
 * A subquery returns only so many rows, most often one, so each entry has that many
 * places in each column.  The unnested plan returns its rows in any order, and without
 * the subquery's LIMIT.  An entry keeps the best so far in order, as in an insertion
 * sort; once its places are full, most rows are turned away by one comparison with the
 * last.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "exec/apply/results.h"
#include "vector/memory.h"

/* In rows.  They come in any order, so each would else wait for its entry. */
#define PREFETCH_DISTANCE 12

StaticAssertDecl(MAX_APPLY_ROWS <= PG_UINT8_MAX, "an entry counts its rows in a byte");

void
results_init(Results *results, const ApplySpec *spec, RowType type)
{
	int nkeys = list_length(spec->sort_operators);

	*results = (Results){.type = type,
						 .nvalues = type.ncolumns - nkeys,
						 .max_rows = spec->max_rows,
						 .rule = spec->rule,
						 .order = palloc0(sizeof(SortSupportData) * nkeys),
						 .memory = create_array_context("join_accel results"),
						 .values = create_context("join_accel result values"),
						 .columns = palloc0(sizeof(ResultCells) * type.ncolumns)};
	for (int i = 0; i < nkeys; i++)
	{
		results->order[i].ssup_cxt = CurrentMemoryContext;
		results->order[i].ssup_collation = list_nth_oid(spec->sort_collations, i);
		results->order[i].ssup_nulls_first = list_nth_int(spec->nulls_first, i);
		PrepareSortSupportFromOrderingOp(list_nth_oid(spec->sort_operators, i),
										 &results->order[i]);
	}
}

Size
results_entry_size(const Results *results)
{
	return sizeof(Entry) +
		   (sizeof(Cell) + sizeof(bool)) * results->max_rows * results->type.ncolumns;
}

Size
results_size(const Results *results)
{
	return results->count * results_entry_size(results) +
		   MemoryContextMemAllocated(results->values, false);
}

static void
reserve(Results *results, uint32 capacity)
{
	Size nplaces = (Size) capacity * results->max_rows;

	Assert(nplaces < NO_ROW);
	results->capacity = capacity;
	results->entries =
		array_resize(results->memory, results->entries, sizeof(Entry) * capacity);
	for (int i = 0; i < results->type.ncolumns; i++)
	{
		ResultCells *column = &results->columns[i];

		column->cells =
			array_resize(results->memory, column->cells, sizeof(Cell) * nplaces);
		column->nulls = array_resize(results->memory, column->nulls, nplaces);
	}
}

void
results_extend(Results *results, uint32 count)
{
	if (count <= results->count)
		return;
	if (count > results->capacity)
		reserve(results, Max(count, results->capacity + results->capacity / 2));
	array_clear(results->entries + results->count,
				sizeof(Entry) * (count - results->count));
	results->count = count;
}

void
results_forget_rows(Results *results)
{
	MemoryContextReset(results->values);
	for (uint32 i = 0; i < results->count; i++)
		results->entries[i] = (Entry){Min(results->entries[i].state, ENTRY_WANTED)};
}

void
results_clear(Results *results)
{
	MemoryContextReset(results->values);
	results->count = 0;
}

/* Until a column has a NULL, its flags are not kept up. */
static void
start_nulls(const Results *results, ResultCells *column)
{
	array_clear(column->nulls, (Size) results->capacity * results->max_rows);
	column->any_null = true;
}

static inline void
set_place(Results *results, Size place, int number, Vector vector, int row)
{
	ResultCells *column = &results->columns[number];
	ValueType type = results->type.types[number];
	Cell cell = vector_is_null(vector, row) ? NULL_CELL : vector.cells[row];

	if (vector_is_null(vector, row) && !column->any_null)
		start_nulls(results, column);
	if (column->any_null)
		column->nulls[place] = vector_is_null(vector, row);
	if (cell_is_reference(type, cell))
	{
		Size size = value_size(type, cell);
		char *copy = MemoryContextAlloc(results->values, size);

		results->bytes_copied += (int64) size;
		value_write(type, cell, size, copy);
		cell = cell_from_pointer(copy);
	}
	column->cells[place] = cell;
}

void
results_set(Results *results, RowId entry, int column, Vector vector, int row)
{
	int nrows = results->entries[entry].nrows;

	Assert(entry < results->count && nrows < results->max_rows &&
		   column < results->nvalues);
	set_place(results, (Size) entry * results->max_rows + nrows, column, vector, row);
}

/* Whether a new row goes before the one in this place. */
static inline bool
goes_before(Results *results, const Vector *columns, int row, Size place)
{
	for (int i = results->nvalues; i < results->type.ncolumns; i++)
	{
		const ResultCells *kept = &results->columns[i];
		ValueType type = results->type.types[i];
		bool is_null = vector_is_null(columns[i], row);
		bool kept_is_null = kept->any_null && kept->nulls[place];
		DatumSpace spaces[2];
		int order = ApplySortComparator(
			is_null ? 0 : datum_from_cell(type, columns[i].cells[row], &spaces[0]),
			is_null,
			kept_is_null ? 0 : datum_from_cell(type, kept->cells[place], &spaces[1]),
			kept_is_null, &results->order[i - results->nvalues]);

		if (order != 0)
			return order < 0;
	}
	return results->rule == RULE_BEST_ROWS_BACKWARD;
}

void
results_offer(Results *results, RowId number, const Vector *columns, int row)
{
	Entry *entry = &results->entries[number];
	Size first = (Size) number * results->max_rows;
	bool is_full = entry->nrows == results->max_rows;
	Size place = first + entry->nrows;
	Size last = place - is_full;

	Assert(number < results->count);
	if (is_full && results->rule == RULE_ONLY_ROW && entry->state == ENTRY_WANTED)
		entry->state = ENTRY_FAULTY;
	if (entry->state != ENTRY_WANTED)
		return;
	while (place > first && goes_before(results, columns, row, place - 1))
		place--;
	if (place > last)
		return;

	entry->nrows += !is_full;
	for (int i = 0; i < results->type.ncolumns; i++)
	{
		ResultCells *column = &results->columns[i];

		if (is_full && cell_is_reference(results->type.types[i], column->cells[last]))
			pfree(unconstify(char *, cell_pointer(column->cells[last])));
		for (Size to = last; to > place; to--)
		{
			column->cells[to] = column->cells[to - 1];
			column->nulls[to] = column->any_null && column->nulls[to - 1];
		}
		set_place(results, place, i, columns[i], row);
	}
}

void
results_offer_batch(Results *results, const Cell *entries, const Vector *columns,
					int count)
{
	for (int row = 0; row < count; row++)
	{
		Cell ahead = entries[Min(row + PREFETCH_DISTANCE, count - 1)];

		__builtin_prefetch(&results->entries[ahead]);
		for (int i = 0; i < results->type.ncolumns; i++)
			__builtin_prefetch(&results->columns[i].cells[ahead * results->max_rows]);
		results_offer(results, (RowId) entries[row], columns, row);
	}
}

void
results_settle(Results *results)
{
	for (uint32 i = 0; i < results->count; i++)
	{
		if (results->entries[i].state == ENTRY_WANTED)
			results->entries[i].state = ENTRY_KNOWN;
	}
}
