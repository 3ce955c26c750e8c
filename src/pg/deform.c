/*
 * deform.c
 *	  Heap tuples as a batch.
 *
 * Nothing is deformed until a column is fetched, and then only for the rows
 * asked for.  A column that no NULL or variable-width value precedes lies at a
 * fixed offset.  To reach the others we step over the columns before them, one
 * or a few of many tuples at a time: those steps are independent and overlap,
 * where the steps within a tuple must wait for each other.  Every position
 * passed is remembered for later fetches.
 */
#include "postgres.h"

#include "access/tupdesc_details.h"
#include "access/tupmacs.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"

#include "pg/deform.h"

/* So many tuples stay in the first-level cache from one column to the next. */
#define TILE_ROWS 128

/* About what memory delivers during one pass over a tile, or over some headers. */
#define ROUNDS_PER_PASS 4
#define HEADERS_PER_PASS 32

typedef struct Column
{
	ValueType type;
	uint16 align_mask;
	uint16 fixed_offset; /* if all columns before are fixed-width and present */
	uint16 nvarlenas;	 /* in a row, from this column on */
	const char *missing; /* the value in tuples older than the column, or NULL */
} Column;

struct Deformer
{
	Batch batch;
	Column *columns;
	int ncolumns;
	int nfixed; /* leading columns of fixed width */

	Prefetch *upcoming;
	const HeapTupleHeader *tuples;
	const char **data; /* where each tuple's values start */
	int npresent;	   /* leading columns that no tuple lacks or has a NULL in */
	int ndirect;	   /* leading columns that lie at their fixed_offset */

	/* For each column and tuple, where the column before it ends. */
	uint16 *positions;
	int capacity;
	int known_for_all; /* the last column whose positions are set, or -1 */
	uint16 *known;	   /* the same for each tuple, if "some_ahead" */
	bool some_ahead;
};

/* What a NULL points to: safe to read as any type, and as a numeric it is 0. */
static const char null_space[DECIMAL_LEAD + sizeof(Cell)] = {
	[DECIMAL_LEAD] = 0x07, 0x00, (char) 0x80};

static inline uint32
aligned(const Column *column, uint32 position)
{
	return (position + column->align_mask) & ~(uint32) column->align_mask;
}

/* Padding is zeros, and the header of a value that needs none never is. */
static inline uint32
value_start(const Column *column, const char *data, uint32 position)
{
	return column->type.length == -1 && data[position] != 0 ? position
															: aligned(column, position);
}

static pg_noinline pg_attribute_cold uint32
value_end(const Column *column, const char *data, uint32 position)
{
	position = value_start(column, data, position);
	return att_addlength_pointer(position, column->type.length, data + position);
}

static inline bool
is_stored(HeapTupleHeader tuple, int number)
{
	return number < HeapTupleHeaderGetNatts(tuple) &&
		   !((tuple->t_infomask & HEAP_HASNULL) && att_isnull(number, tuple->t_bits));
}

static inline uint16 *
positions_of(const Deformer *deformer, int number)
{
	return deformer->positions + (Size) number * deformer->capacity;
}

/* Some rows of a list, from "first" up to "end". */
typedef struct Tile
{
	const RowId *ids;
	Size first;
	Size end;
} Tile;

static inline Size
varlena_end(const Column *column, const char *data, Size position)
{
	/* Only a one-byte header, odd and above 1, rotates to a small number. */
	uint32 length = pg_rotate_right32((uint8) data[position] - 3, 1);

	return likely(length < VARATT_SHORT_MAX) ? position + length + 1
											 : value_end(column, data, position);
}

/* Step over one column of any kind. */
static pg_attribute_always_inline void
step_over(const Deformer *deformer, int number, Tile tile)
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

/* Step over "count" adjacent varlena columns that every tuple has. */
static pg_attribute_always_inline void
step_over_varlenas(const Deformer *deformer, int number, int count, Tile tile)
{
	const char *const *tuple_data = deformer->data;
	uint16 *positions = positions_of(deformer, number);
	Size stride = deformer->capacity;

	for (Size i = tile.first; i < tile.end; i++)
	{
		Size row = tile.ids ? tile.ids[i] : i;
		const char *data = tuple_data[row];
		Size position = positions[row];

#pragma GCC unroll 3
		for (int step = 0; step < count; step++)
		{
			position = varlena_end(&deformer->columns[number + step], data, position);
			positions[(step + 1) * stride + row] = position;
		}
	}
}

/* Step over one or more columns before "target", and return how many. */
static pg_attribute_always_inline int
step_toward(const Deformer *deformer, int number, int target, Tile tile)
{
	int count = Min(deformer->columns[number].nvarlenas,
					Min(target, deformer->npresent) - number);

	count = Min(count, 3);
	if (count == 3)
		step_over_varlenas(deformer, number, 3, tile);
	else if (count == 2)
		step_over_varlenas(deformer, number, 2, tile);
	else if (count == 1)
		step_over_varlenas(deformer, number, 1, tile);
	else
		step_over(deformer, number, tile);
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

/* Note that the rows will reach "target", and return the column to start from. */
static int
advance_known(Deformer *deformer, int target, Rows rows)
{
	int start = deformer->known_for_all;
	int least = target;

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

static void
walk_to(Deformer *deformer, int target, Rows rows)
{
	int start;

	if (deformer->known_for_all < 0)
		start_walking(deformer);
	start = advance_known(deformer, target, rows);

	for (int first = 0; start < target && first < rows.count; first += TILE_ROWS)
	{
		int end = Min(rows.count, first + TILE_ROWS);

		for (int number = start; number < target;)
		{
			prefetch_rounds(deformer->upcoming, ROUNDS_PER_PASS);
			if (rows.ids == NULL)
				number +=
					step_toward(deformer, number, target, (Tile){NULL, first, end});
			else
				number +=
					step_toward(deformer, number, target, (Tile){rows.ids, first, end});
		}
	}
}

/* Set each cell to the address of the value; returns whether any is null. */
static bool
locate(Deformer *deformer, int number, Rows rows, VectorBuffer *out)
{
	const Column column = deformer->columns[number];
	const uint16 *positions = positions_of(deformer, number);
	const char *const *data = deformer->data;
	Cell *cells = out->cells;
	bool any_null = false;

	for (int i = 0; i < rows.count; i++)
	{
		RowId row = row_at(rows, i);
		HeapTupleHeader tuple = deformer->tuples[row];
		const char *value = NULL;

		if (is_stored(tuple, number))
			value = data[row] + value_start(&column, data[row], positions[row]);
		else if (number >= HeapTupleHeaderGetNatts(tuple))
			value = column.missing;
		cells[i] = cell_from_pointer(value ? value : null_space + DECIMAL_LEAD);
		out->nulls[i] = value == NULL;
		any_null |= value == NULL;
	}
	return any_null;
}

static pg_attribute_always_inline void
load_at_offset(const char *const *data, Size offset, int width, Rows rows, Cell *cells)
{
	if (rows.ids == NULL)
	{
		for (int i = 0; i < rows.count; i++)
			cells[i] = cell_load(data[i] + offset, width);
	}
	else
	{
		for (int i = 0; i < rows.count; i++)
			cells[i] = cell_load(data[rows.ids[i]] + offset, width);
	}
}

static pg_attribute_always_inline void
load_at_addresses(Cell *cells, int count, int width)
{
	for (int i = 0; i < count; i++)
		cells[i] = cell_load(cell_pointer(cells[i]), width);
}

/* Turn the addresses of values into their cells. */
static void
read_values(ValueType type, Cell *cells, int count)
{
	if (type.form == FORM_DECIMAL)
		decimal_decode(cells, count);
	else if (type.form == FORM_TEXT)
	{
		for (int i = 0; i < count; i++)
			cells[i] = text_cell(cell_pointer(cells[i]));
	}
	else if (type.form == FORM_WORD && type.length == 4)
		load_at_addresses(cells, count, 4);
	else if (type.form == FORM_WORD)
		load_at_addresses(cells, count, type.length);
}

/* Locate and read in one pass.  A decimal is left for decimal_decode. */
static pg_attribute_always_inline void
load_walked(const Deformer *deformer, int number, CellForm form, int width, Rows rows,
			Cell *restrict cells)
{
	const Column column = deformer->columns[number];
	const uint16 *positions = positions_of(deformer, number);
	const char *const *data = deformer->data;

	for (Size i = 0; i < (Size) rows.count; i++)
	{
		Size row = rows.ids ? rows.ids[i] : i;

		if (form == FORM_WORD)
			cells[i] = cell_load(data[row] + aligned(&column, positions[row]), width);
		else if (form == FORM_TEXT)
			cells[i] = text_cell(varlena_after_padding(data[row] + positions[row]));
		else if (form == FORM_DECIMAL)
			cells[i] = cell_from_pointer(data[row] + positions[row]);
		else
			cells[i] = cell_from_pointer(
				data[row] + value_start(&column, data[row], positions[row]));
	}
}

static void
load_present(const Deformer *deformer, int number, Rows rows, Cell *cells)
{
	ValueType type = deformer->columns[number].type;

	if (type.form == FORM_DECIMAL)
	{
		load_walked(deformer, number, FORM_DECIMAL, 0, rows, cells);
		decimal_decode(cells, rows.count);
	}
	else if (type.form == FORM_TEXT)
		load_walked(deformer, number, FORM_TEXT, 0, rows, cells);
	else if (type.form == FORM_POINTER)
		load_walked(deformer, number, FORM_POINTER, 0, rows, cells);
	else if (type.length == 4)
		load_walked(deformer, number, FORM_WORD, 4, rows, cells);
	else
		load_walked(deformer, number, FORM_WORD, type.length, rows, cells);
}

static Vector
fetch_column(Batch *batch, int number, Rows rows, VectorBuffer *out)
{
	Deformer *deformer = (Deformer *) batch;
	const Column *column = &deformer->columns[number];
	bool any_null = false;

	prefetch_rounds(deformer->upcoming, ROUNDS_PER_PASS);
	if (number >= deformer->ndirect)
		walk_to(deformer, number, rows);

	if (number >= deformer->npresent)
	{
		any_null = locate(deformer, number, rows, out);
		read_values(column->type, out->cells, rows.count);
	}
	else if (number >= deformer->ndirect)
		load_present(deformer, number, rows, out->cells);
	else if (column->type.form != FORM_WORD)
	{
		for (int i = 0; i < rows.count; i++)
			out->cells[i] = cell_from_pointer(deformer->data[row_at(rows, i)] +
											  column->fixed_offset);
	}
	else if (column->type.length == 8)
		load_at_offset(deformer->data, column->fixed_offset, 8, rows, out->cells);
	else if (column->type.length == 4)
		load_at_offset(deformer->data, column->fixed_offset, 4, rows, out->cells);
	else
		load_at_offset(deformer->data, column->fixed_offset, column->type.length, rows,
					   out->cells);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

/* How many of the first "ncolumns" columns precede every tuple's first NULL. */
static int
columns_before_null(const HeapTupleHeader *tuples, int count, int ncolumns)
{
	for (int first = 0; first < ncolumns; first += BITS_PER_BYTE)
	{
		uint32 present = 0xFF;

		for (int i = 0; i < count; i++)
		{
			if (tuples[i]->t_infomask & HEAP_HASNULL)
				present &= tuples[i]->t_bits[first / BITS_PER_BYTE];
		}
		if (present != 0xFF)
			return Min(ncolumns, first + pg_rightmost_one_pos32(~present));
	}
	return ncolumns;
}

/* Find each tuple's values, and return the leading columns that all have. */
static int
read_headers(Deformer *deformer, const HeapTupleHeader *tuples, int count)
{
	const char **data = deformer->data;
	int npresent = Min(deformer->ncolumns, HeapTupleHeaderGetNatts(tuples[0]));

	/* t_infomask2 in the lower half, and t_infomask in the upper. */
	uint32 set_in_any = 0;
	uint32 set_in_all = PG_UINT32_MAX;

	for (int first = 0; first < count; first += HEADERS_PER_PASS)
	{
		prefetch_rounds(deformer->upcoming, ROUNDS_PER_PASS);
		for (int i = first; i < Min(count, first + HEADERS_PER_PASS); i++)
		{
			uint32 masks = (uint32) cell_load(&tuples[i]->t_infomask2, sizeof(masks));

			set_in_any |= masks;
			set_in_all &= masks;
			data[i] = (const char *) tuples[i] + tuples[i]->t_hoff;
		}
	}
	for (int i = 1; ((set_in_any ^ set_in_all) & HEAP_NATTS_MASK) && i < count; i++)
		npresent = Min(npresent, HeapTupleHeaderGetNatts(tuples[i]));
	if ((set_in_any >> 16) & HEAP_HASNULL)
		npresent = columns_before_null(tuples, count, npresent);
	return npresent;
}

Batch *
deformer_load(Deformer *deformer, const HeapTupleHeader *tuples, int count)
{
	int npresent = read_headers(deformer, tuples, count);

	deformer->batch.nrows = count;
	deformer->tuples = tuples;
	deformer->known_for_all = -1;
	deformer->some_ahead = false;
	deformer->npresent = npresent;
	deformer->ndirect = Min(deformer->nfixed, npresent);
	return &deformer->batch;
}

static const char *
missing_value(TupleDesc descriptor, int number)
{
	Form_pg_attribute attribute = TupleDescAttr(descriptor, number);
	const AttrMissing *missing;
	Size size;

	if (!attribute->atthasmissing)
		return NULL;
	missing = &descriptor->constr->missing[number];
	if (!missing->am_present)
		return NULL;
	if (attribute->attbyval)
		return (const char *) &missing->am_value;
	size = datumGetSize(missing->am_value, false, attribute->attlen);
	return memcpy((char *) palloc0(DECIMAL_LEAD + size) + DECIMAL_LEAD,
				  DatumGetPointer(missing->am_value), size);
}

Deformer *
deformer_create(TupleDesc descriptor, int ncolumns, int capacity, Prefetch *upcoming)
{
	Deformer *deformer = palloc0(sizeof(Deformer));
	uint32 offset = 0;

	deformer->batch.fetch = fetch_column;
	deformer->upcoming = upcoming;
	deformer->ncolumns = ncolumns;
	deformer->columns = palloc(sizeof(Column) * ncolumns);
	deformer->data = palloc(sizeof(char *) * capacity);
	deformer->capacity = capacity + KERNEL_PADDING;
	deformer->known = palloc(sizeof(uint16) * capacity);
	deformer->positions = palloc(sizeof(uint16) * deformer->capacity * ncolumns);

	for (int i = 0; i < ncolumns; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		Column *column = &deformer->columns[i];

		column->type = attribute->attisdropped
						   ? (ValueType){FORM_POINTER, attribute->attlen}
						   : value_type(attribute->atttypid);
		column->align_mask = att_align_nominal(1, attribute->attalign) - 1;
		column->missing = missing_value(descriptor, i);

		if (deformer->nfixed == i && attribute->attlen > 0 && offset < BLCKSZ)
		{
			column->fixed_offset = aligned(column, offset);
			offset = column->fixed_offset + attribute->attlen;
			deformer->nfixed++;
		}
	}
	for (int i = ncolumns - 1, run = 0; i >= 0; i--)
	{
		run = deformer->columns[i].type.length == -1 ? run + 1 : 0;
		deformer->columns[i].nvarlenas = run;
	}
	return deformer;
}
