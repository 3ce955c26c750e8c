/*
 * value.c
 *	  PostgreSQL's values as cells.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "vector/value.h"

ValueType
value_type(Oid type)
{
	ValueType result = {.form = FORM_WORD};
	bool by_value;

	get_typlenbyval(type, &result.length, &by_value);
	if (by_value)
		return result;

	switch (getBaseType(type))
	{
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			result.form = FORM_TEXT;
			break;
		case NUMERICOID:
			result.form = FORM_DECIMAL;
			break;
		default:
			result.form = FORM_POINTER;
			break;
	}
	return result;
}

bool
type_orders_as_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == DATEOID ||
		   type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

Cell
cell_copy(ValueType type, Cell cell)
{
	if (!cell_is_reference(type, cell))
		return cell;
	return cell_from_pointer(DatumGetPointer(
		datumCopy(PointerGetDatum(cell_pointer(cell)), false, type.length)));
}

Size
values_pack(ValueType type, Cell *cells, int count, char *arena, Size offset)
{
	Assert(type.form != FORM_WORD && offset == MAXALIGN(offset));
	for (int i = 0; i < count; i++)
	{
		Cell cell = cells[i];

		if (cell_is_inline(cell))
			continue;
		cells[i] = (Cell) (offset << 1);
		offset += value_pack(type, cell, arena + offset);
	}
	return offset;
}
