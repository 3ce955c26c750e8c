/*
 * deform.c
 *	  Heap tuples as a batch.
 *
 * Nothing is deformed until a column is fetched, and then only for the rows
 * asked for.  A column that no NULL or variable-width value precedes lies at a
 * fixed offset.  For the others we walk the tuple, and remember each offset
 * passed on the way, so that no tuple is walked twice.
 */
#include "postgres.h"

#include "access/tupdesc_details.h"
#include "access/tupmacs.h"
#include "port/pg_bitutils.h"

#include "pg/deform.h"

/* In place of an offset. */
#define IS_NULL PG_UINT16_MAX
#define IS_MISSING (PG_UINT16_MAX - 1)

typedef struct Column
{
	ValueType type;
	uint16 align_mask;
	uint16 fixed_offset; /* if all columns before are fixed-width and present */
	const char *missing; /* the value in tuples older than the column, or NULL */
} Column;

/* How far a tuple has been walked. */
typedef struct Progress
{
	uint16 ncolumns;
	uint16 offset;
} Progress;

struct Deformer
{
	Batch batch;
	Column *columns;
	int ncolumns;
	int nfixed; /* leading columns of fixed width */

	const HeapTupleHeader *tuples;
	const char **data; /* where each tuple's values start */
	int npresent;	   /* leading columns that no tuple lacks or has a NULL in */
	int ndirect;	   /* leading columns that lie at their fixed_offset */

	bool walked; /* progress is set up for this batch */
	Progress *progress;
	uint16 *offsets; /* ncolumns for each tuple */
};

/* What a NULL points to: safe to read as any type, and as a numeric it is 0. */
static const char null_value[sizeof(Cell)] = {0x07, 0x00, (char) 0x80};

/* Record where a value lies, and return where it ends. */
static pg_attribute_always_inline uint32
step_over(const Column *column, const char *data, uint32 offset, uint16 *recorded)
{
	uint8 header;

	if (column->type.length > 0)
	{
		offset = (offset + column->align_mask) & ~(uint32) column->align_mask;
		*recorded = offset;
		return offset + column->type.length;
	}

	header = (uint8) data[offset];
	if (likely((header & 1) && header != 1 && column->type.length == -1))
	{
		*recorded = offset;
		return offset + (header >> 1);
	}

	/* Padding is zeros, and a one-byte header never is. */
	if (header == 0)
		offset = (offset + column->align_mask) & ~(uint32) column->align_mask;
	*recorded = offset;
	return att_addlength_pointer(offset, column->type.length, data + offset);
}

static pg_attribute_always_inline uint16
walk_to(Deformer *deformer, RowId row, int target, bool regular)
{
	uint16 *offsets = deformer->offsets + (Size) row * deformer->ncolumns;
	Progress progress = deformer->progress[row];
	HeapTupleHeader tuple = deformer->tuples[row];
	const char *data = deformer->data[row];
	uint32 offset = progress.offset;

	if (progress.ncolumns > target)
		return offsets[target];

	for (int i = progress.ncolumns; i <= target; i++)
	{
		if (!regular && i >= HeapTupleHeaderGetNatts(tuple))
			offsets[i] = deformer->columns[i].missing ? IS_MISSING : IS_NULL;
		else if (!regular && (tuple->t_infomask & HEAP_HASNULL) &&
				 att_isnull(i, tuple->t_bits))
			offsets[i] = IS_NULL;
		else
			offset = step_over(&deformer->columns[i], data, offset, &offsets[i]);
	}
	deformer->progress[row] = (Progress){target + 1, offset};
	return offsets[target];
}

static void
start_walks(Deformer *deformer)
{
	Progress start = {0, 0};

	if (deformer->ndirect > 0)
	{
		const Column *last = &deformer->columns[deformer->ndirect - 1];

		start = (Progress){deformer->ndirect, last->fixed_offset + last->type.length};
	}
	for (int i = 0; i < deformer->batch.nrows; i++)
		deformer->progress[i] = start;
	deformer->walked = true;
}

/* Set each cell to the address of the value; returns whether any is null. */
static bool
locate_by_walking(Deformer *deformer, int target, Rows rows, VectorBuffer *out)
{
	Cell *cells = out->cells;
	bool regular = target < deformer->npresent;
	bool any_null = false;

	if (!deformer->walked)
		start_walks(deformer);

	for (int i = 0; regular && i < rows.count; i++)
	{
		RowId row = row_at(rows, i);

		cells[i] = cell_from_pointer(deformer->data[row] +
									 walk_to(deformer, row, target, true));
	}
	for (int i = 0; !regular && i < rows.count; i++)
	{
		RowId row = row_at(rows, i);
		uint16 offset = walk_to(deformer, row, target, false);
		const char *value = deformer->data[row] + offset;

		if (offset >= IS_MISSING)
			value = offset == IS_NULL ? null_value : deformer->columns[target].missing;
		cells[i] = cell_from_pointer(value);
		out->nulls[i] = offset == IS_NULL;
		any_null |= offset == IS_NULL;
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

static Vector
fetch_column(Batch *batch, int number, Rows rows, VectorBuffer *out)
{
	Deformer *deformer = (Deformer *) batch;
	const Column *column = &deformer->columns[number];
	bool any_null = false;

	if (number >= deformer->ndirect)
	{
		any_null = locate_by_walking(deformer, number, rows, out);
		read_values(column->type, out->cells, rows.count);
	}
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

Batch *
deformer_load(Deformer *deformer, const HeapTupleHeader *tuples, int count)
{
	const char **data = deformer->data;
	uint32 flags = 0;
	int npresent = deformer->ncolumns;

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader tuple = tuples[i];

		flags |= tuple->t_infomask;
		npresent = Min(npresent, HeapTupleHeaderGetNatts(tuple));
		data[i] = (const char *) tuple + tuple->t_hoff;
	}
	if (flags & HEAP_HASNULL)
		npresent = columns_before_null(tuples, count, npresent);

	deformer->batch.nrows = count;
	deformer->tuples = tuples;
	deformer->walked = false;
	deformer->npresent = npresent;
	deformer->ndirect = Min(deformer->nfixed, npresent);
	return &deformer->batch;
}

static const char *
missing_value(TupleDesc descriptor, int number)
{
	Form_pg_attribute attribute = TupleDescAttr(descriptor, number);
	const AttrMissing *missing;

	if (!attribute->atthasmissing)
		return NULL;
	missing = &descriptor->constr->missing[number];
	if (!missing->am_present)
		return NULL;
	return attribute->attbyval ? (const char *) &missing->am_value
							   : DatumGetPointer(missing->am_value);
}

Deformer *
deformer_create(TupleDesc descriptor, int ncolumns, int capacity)
{
	Deformer *deformer = palloc0(sizeof(Deformer));
	uint32 offset = 0;

	deformer->batch.fetch = fetch_column;
	deformer->ncolumns = ncolumns;
	deformer->columns = palloc(sizeof(Column) * ncolumns);
	deformer->data = palloc(sizeof(char *) * capacity);
	deformer->progress = palloc(sizeof(Progress) * capacity);
	deformer->offsets = palloc(sizeof(uint16) * capacity * ncolumns);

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
			offset = step_over(column, NULL, offset, &column->fixed_offset);
			deformer->nfixed++;
		}
	}
	return deformer;
}
