/*
 * deform_walk.c
 *	  Finding the values that lie at no fixed offset in their tuples.
 *
 * To find such a value we must skip the columns before it.  Within a tuple each
 * skip has to wait for the one before, but skips in different tuples are
 * independent, and the CPU overlaps them.  So we skip one column, or up to three
 * adjacent varlenas, in many tuples before going on to the next column.
 *
 * Every position passed is remembered for later fetches from the batch.  A fetch
 * may be for only some rows, so tuples can differ in how far they have been walked.
 * "known_for_all" is how far all have come, and "known" how far each has.  A walk
 * starts from the column that all of its own rows have reached.
 */
#include "postgres.h"

#include "storage/heap/deform_walk.h"

/* So many tuples stay in the first-level cache from one column to the next. */
#define TILE_ROWS 128

/* Some rows of a list, from "first" up to "end". */
typedef struct Tile
{
	const RowId *ids;
	Size first;
	Size end;
} Tile;

pg_noinline pg_attribute_cold uint32
value_end(const Column *column, const char *data, uint32 position)
{
	position = value_start(column, data, position);
	return att_addlength_pointer(position, column->type.length, data + position);
}

/* Skip one column of any kind. */
static pg_attribute_always_inline void
skip_column(const Deformer *deformer, int number, Tile tile)
{
	const Column column = deformer->columns[number];
	const uint16 *from = positions_of(deformer, number);
	uint16 *to = positions_of(deformer, number + 1);

	if (number < deformer->npresent && column.type.length > 0)
	{
		for (Size i = tile.first; i < tile.end; i++)
		{
			Size row = tile.ids ? tile.ids[i] : i;

			to[row] = aligned(&column, from[row]) + column.type.length;
		}
		return;
	}
	for (Size i = tile.first; i < tile.end; i++)
	{
		Size row = tile.ids ? tile.ids[i] : i;

		if (!is_stored(deformer->tuples[row], number))
			to[row] = from[row];
		else if (column.type.length > 0)
			to[row] = aligned(&column, from[row]) + column.type.length;
		else
			to[row] = column.type.length == -1
						  ? varlena_end(&deformer->columns[number], deformer->data[row],
										from[row])
						  : value_end(&deformer->columns[number], deformer->data[row],
									  from[row]);
	}
}

/* Skip "count" adjacent varlena columns that every tuple has. */
static pg_attribute_always_inline void
skip_varlenas(const Deformer *deformer, int number, int count, Tile tile)
{
	const char *const *tuple_data = deformer->data;
	uint16 *positions = positions_of(deformer, number);
	Size capacity = deformer->capacity;

	for (Size i = tile.first; i < tile.end; i++)
	{
		Size row = tile.ids ? tile.ids[i] : i;
		const char *data = tuple_data[row];
		Size position = positions[row];

#pragma GCC unroll 3
		for (int n = 0; n < count; n++)
		{
			position = varlena_end(&deformer->columns[number + n], data, position);
			positions[(n + 1) * capacity + row] = position;
		}
	}
}

/* Skip one or more columns before "target", and return how many. */
static pg_attribute_always_inline int
skip_toward(const Deformer *deformer, int number, int target, Tile tile)
{
	int count = Min(deformer->columns[number].nvarlenas,
					Min(target, deformer->npresent) - number);

	count = Min(count, 3);
	if (count == 3)
		skip_varlenas(deformer, number, 3, tile);
	else if (count == 2)
		skip_varlenas(deformer, number, 2, tile);
	else if (count == 1)
		skip_varlenas(deformer, number, 1, tile);
	else
		skip_column(deformer, number, tile);
	return Max(count, 1);
}

/* Set the positions of the first column that lies at no fixed offset. */
static void
start_walking(Deformer *deformer)
{
	uint16 *positions = positions_of(deformer, deformer->ndirect);
	uint16 position = 0;

	if (deformer->ndirect > 0)
		position = deformer->columns[deformer->ndirect - 1].fixed_offset +
				   deformer->columns[deformer->ndirect - 1].type.length;
	for (int i = 0; i < deformer->batch.nrows; i += 8)
	{
		for (int j = 0; j < 8; j++)
			positions[i + j] = position;
	}
	deformer->known_for_all = deformer->ndirect;
}

int
deformer_note_walked(Deformer *deformer, int target, Rows rows)
{
	int start = deformer->known_for_all;
	int least = target;

	Assert(start >= deformer->ndirect && target >= deformer->ndirect &&
		   target <= deformer->ncolumns);
	if (start >= target || (rows.ids == NULL && rows.count == deformer->batch.nrows))
	{
		deformer->known_for_all = Max(start, target);
		return start;
	}

	if (!deformer->some_ahead)
		memset(deformer->known, 0, sizeof(uint16) * deformer->batch.nrows);
	deformer->some_ahead = true;
	for (int i = 0; i < rows.count; i++)
	{
		uint16 *known = &deformer->known[row_at(rows, i)];

		least = Min(least, *known);
		*known = Max(*known, target);
	}
	return Max(start, least);
}

void
deformer_walk_to(Deformer *deformer, int target, Rows rows)
{
	int start;

	if (deformer->known_for_all < 0)
		start_walking(deformer);
	start = deformer_note_walked(deformer, target, rows);

	for (int first = 0; start < target && first < rows.count; first += TILE_ROWS)
	{
		int end = Min(rows.count, first + TILE_ROWS);

		for (int number = start; number < target;)
		{
			prefetch_rounds(deformer->upcoming, ROUNDS_PER_PASS);
			if (rows.ids == NULL)
				number +=
					skip_toward(deformer, number, target, (Tile){NULL, first, end});
			else
				number +=
					skip_toward(deformer, number, target, (Tile){rows.ids, first, end});
		}
	}
}
