/*
 * value.h
 *	  PostgreSQL's values as cells (see kernel/cell.h).
 */
#ifndef VECTOR_VALUE_H
#define VECTOR_VALUE_H

#include "utils/expandeddatum.h"

#include "compat.h"
#include "kernel/decimal.h"
#include "kernel/text.h"

typedef enum CellForm
{
	FORM_WORD,	  /* any by-value type */
	FORM_TEXT,	  /* text, varchar, char(n), and domains over them */
	FORM_DECIMAL, /* numeric */
	FORM_POINTER, /* any other by-reference type */
} CellForm;

typedef struct ValueType
{
	CellForm form;
	int16 length; /* typlen */
} ValueType;

extern ValueType value_type(Oid type);

/* Whether the type's default order is that of its cells. */
extern bool type_orders_as_integer(Oid type);

/* A by-reference result still points into the datum. */
static inline Cell
cell_from_datum(ValueType type, Datum datum)
{
	switch (type.form)
	{
		case FORM_WORD:
			return cell_load(&datum, type.length);
		case FORM_TEXT:
			return text_cell(DatumGetPointer(datum));
		case FORM_DECIMAL:
			return decimal_cell(DatumGetPointer(datum));
		default:
			return cell_from_pointer(DatumGetPointer(datum));
	}
}

/* A value of FORM_POINTER that is shorter than a cell may be inline too. */
static inline Cell
cell_from_short_value(const void *value, Size length)
{
	uint64 bytes = 0;

	Assert(length < sizeof(Cell));
	memcpy(&bytes, value, length);
	return (Cell) (bytes << BITS_PER_BYTE | 1);
}

/* Room to write out an inline value in the form that PostgreSQL expects. */
typedef union DatumSpace
{
	Cell text;
	char numeric[DECIMAL_VARLENA_SIZE];
} DatumSpace;

/* The result may point into *space. */
static inline Datum
datum_from_cell(ValueType type, Cell cell, DatumSpace *space)
{
	if (type.form == FORM_WORD)
		return (Datum) cell;
	if (!cell_is_inline(cell))
		return PointerGetDatum(cell_pointer(cell));
	if (type.form == FORM_TEXT)
		space->text = cell;
	else if (type.form == FORM_POINTER)
		space->text = (Cell) ((uint64) cell >> BITS_PER_BYTE);
	else
		decimal_to_varlena(cell, space->numeric);
	return PointerGetDatum(space);
}

static inline bool
cell_is_reference(ValueType type, Cell cell)
{
	return type.form != FORM_WORD && !cell_is_inline(cell);
}

/* How many bytes of a cell must be stored; the rest only extend its sign. */
static inline int
stored_width(ValueType type)
{
	return type.form == FORM_WORD ? type.length : (int) sizeof(Cell);
}

/* The size of the value that a cell points to, once flattened. */
static inline Size
value_size(ValueType type, Cell cell)
{
	const char *value = cell_pointer(cell);

	if (type.length != -1)
		return type.length > 0 ? (Size) type.length : strlen(value) + 1;
	if (unlikely(VARATT_IS_EXTERNAL_EXPANDED(value)))
		return EOH_get_flat_size(DatumGetEOHP(PointerGetDatum(value)));
	return VARSIZE_ANY(value);
}

/* The room that a value takes in an arena, where every value is aligned. */
static inline Size
value_space(Size size)
{
	return MAXALIGN(size);
}

static inline void
value_write(ValueType type, Cell cell, Size size, char *to)
{
	const char *value = cell_pointer(cell);

	if (type.length == -1 && unlikely(VARATT_IS_EXTERNAL_EXPANDED(value)))
		EOH_flatten_into(DatumGetEOHP(PointerGetDatum(value)), to, size);
	else
		memcpy(to, value, size);
}

/* Write a value and its padding into an arena; returns the room that it took. */
static inline Size
value_pack(ValueType type, Cell cell, char *to)
{
	Size size = value_size(type, cell);

	memset(to + value_space(size) - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
	value_write(type, cell, size, to);
	return value_space(size);
}

/*
 * Copy what the cells point to into an arena, from "offset" on, and make them
 * point by their offsets in it.  Returns the offset reached.
 */
extern Size values_pack(ValueType type, Cell *cells, int count, char *arena,
						Size offset);

/* A cell whose value, if it lies elsewhere, is copied into the current context. */
extern Cell cell_copy(ValueType type, Cell cell);

#endif
