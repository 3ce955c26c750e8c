/*
 * deform.c
 *	  Heap tuples as a batch.
 *
 * Nothing is deformed until a column is fetched, and then only for the rows asked
 * for.  Loading a batch reads just the tuples' headers, which divide the columns
 * into three stretches for this batch:
 *
 *	before "ndirect"	These and all before them have a fixed width and no
 *						NULLs, so each lies at one offset in every tuple.
 *	before "npresent"	Every tuple has a value, but its position depends on
 *						the values before it; deform_walk.c finds that.
 *	the rest			A tuple may also have a NULL here, or be older than
 *						the column and take its "missing" value.
 *
 * Each stretch has its own loops, so the common cases test for nothing.
 *
 * By-reference cells point into the pinned pages.  Short strings and numerics are
 * made inline as they are read, with loads that may start a few bytes before the
 * value.  In a tuple there is always the header to cover that, and the stand-ins
 * for NULLs and missing values are given the same lead.
 *
 * Between its passes the deformer prefetches the scan's upcoming pages.
 */
#include "postgres.h"

#include "access/tupdesc_details.h"
#include "access/tupmacs.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"

#include "storage/heap/deform_walk.h"

/* We prefetch once for so many headers, which take about as long as other passes. */
#define HEADERS_PER_PASS 32

/* What a NULL points to: safe to read as any type, and as a numeric it is 0. */
static const char null_space[DECIMAL_LEAD + sizeof(Cell)] = {
	[DECIMAL_LEAD] = 0x07, 0x00, (char) 0x80};

/* A decimal is left for decimal_decode. */
static pg_attribute_always_inline Cell
load_value(CellForm form, int width, const char *value)
{
	if (form == FORM_WORD)
		return cell_load(value, width);
	return form == FORM_TEXT ? text_cell_in_tuple(value) : cell_from_pointer(value);
}

/*
 * Read a column that some tuples lack, and return whether any value is null.
 * Finding where the column ends takes the same tests, so the positions of the next
 * column are set in the same pass.
 */
static pg_attribute_always_inline bool
load_and_skip(const Deformer *deformer, int number, CellForm form, Rows rows,
			  VectorBuffer *out)
{
	const Column column = deformer->columns[number];
	const uint16 *from = positions_of(deformer, number);
	uint16 *restrict to = positions_of(deformer, number + 1);
	const HeapTupleHeader *tuples = deformer->tuples;
	const char *const *data = deformer->data;
	Cell *restrict cells = out->cells;
	bool *restrict nulls = memset(out->nulls, false, rows.count);
	bool is_varlena = form == FORM_TEXT || form == FORM_DECIMAL;
	bool any_null = false;

	for (Size i = 0; i < (Size) rows.count; i++)
	{
		Size row = rows.ids ? rows.ids[i] : i;
		uint32 position = from[row];
		const char *value;

		if (likely(is_stored(tuples[row], number)))
		{
			if (!is_varlena)
				position = value_start(&column, data[row], position);
			value = data[row] + position;
			position =
				is_varlena
					? varlena_end(&deformer->columns[number], data[row], position)
					: att_addlength_pointer(position, column.type.length, value);
		}
		else if (column.missing != NULL &&
				 number >= HeapTupleHeaderGetNatts(tuples[row]))
			value = column.missing;
		else
		{
			value = null_space + DECIMAL_LEAD;
			nulls[i] = any_null = true;
		}
		to[row] = position;
		cells[i] = load_value(form, column.type.length, value);
	}
	return any_null;
}

static bool
load_sparse(Deformer *deformer, int number, Rows rows, VectorBuffer *out)
{
	CellForm form = deformer->columns[number].type.form;
	bool any_null;

	if (form == FORM_TEXT)
		any_null = load_and_skip(deformer, number, FORM_TEXT, rows, out);
	else if (form == FORM_WORD)
		any_null = load_and_skip(deformer, number, FORM_WORD, rows, out);
	else if (form == FORM_POINTER)
		any_null = load_and_skip(deformer, number, FORM_POINTER, rows, out);
	else
	{
		any_null = load_and_skip(deformer, number, FORM_DECIMAL, rows, out);
		decimal_decode(out->cells, rows.count);
	}
	deformer_note_walked(deformer, number + 1, rows);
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
			cells[i] = text_cell_in_tuple(data[row] + positions[row]);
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

	Assert(number < deformer->ncolumns);
	prefetch_rounds(deformer->upcoming, ROUNDS_PER_PASS);
	if (number >= deformer->ndirect)
		deformer_walk_to(deformer, number, rows);

	if (number >= deformer->npresent)
		any_null = load_sparse(deformer, number, rows, out);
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

/* Find where each tuple's values start.  Returns the batch's "npresent". */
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
	int npresent;

	Assert(count > 0 && count + KERNEL_PADDING <= deformer->capacity);
	npresent = read_headers(deformer, tuples, count);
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

	Assert(ncolumns <= descriptor->natts);
	deformer->batch.fetch = fetch_column;
	deformer->upcoming = upcoming;
	deformer->ncolumns = ncolumns;
	deformer->columns = palloc(sizeof(Column) * ncolumns);
	deformer->data = palloc(sizeof(char *) * capacity);
	deformer->capacity = capacity + KERNEL_PADDING;
	deformer->known = palloc(sizeof(uint16) * capacity);
	deformer->positions = palloc(sizeof(uint16) * deformer->capacity * (ncolumns + 1));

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
