/*
 * operand.c
 *	  Which operators an IN list can serve, and the keys of their operands.
 *
 * The kernels make keys for the common types.  What they leave is hashed by
 * PostgreSQL: toasted strings after fetching them, numerics that are not inline,
 * and any other type through its default hash operator class.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/equality.h"
#include "expr/in_list/in_list.h"

static bool
is_string(KeyKind kind)
{
	return kind == KEY_TEXT || kind == KEY_PADDED_TEXT;
}

/* Whether PostgreSQL may have to compare some values of this kind. */
static bool
has_deferred_values(KeyKind kind)
{
	return is_string(kind) || kind == KEY_DECIMAL || kind == KEY_OTHER;
}

bool
find_equality(Oid opno, Oid collation, bool negated, Oid operand_type, Oid item_type,
			  Equality *equality)
{
	Oid equal_operator = negated ? get_negator(opno) : opno;
	Oid function;
	TypeCacheEntry *type;

	/* An ambiguous collation is PostgreSQL's to complain of. */
	if (!OidIsValid(equal_operator) || !op_strict(opno) ||
		(!OidIsValid(collation) && type_is_collatable(operand_type)))
		return false;

	function = get_opcode(equal_operator);
	*equality = (Equality){.collation = collation};
	if (function == F_FLOAT48EQ || function == F_FLOAT84EQ)
	{
		equality->kind = function == F_FLOAT48EQ ? KEY_FLOAT4 : KEY_FLOAT8;
		equality->item_kind = function == F_FLOAT48EQ ? KEY_FLOAT8 : KEY_FLOAT4;
		return true;
	}
	equality->kind = equality->item_kind = key_kind(equal_operator, collation);
	if (!has_deferred_values(equality->kind))
		return true;

	equality->equal_function = function;
	if (equality->kind == KEY_DECIMAL)
		equality->hash_function = F_HASH_NUMERIC;
	if (equality->kind != KEY_OTHER)
		return true;

	type = lookup_type_cache(getBaseType(operand_type),
							 TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);
	equality->hash_function = type->hash_proc;
	return type->eq_opr == equal_operator && OidIsValid(type->hash_proc) &&
		   type->type_id == getBaseType(item_type) && func_strict(function) &&
		   key_can_be_hashed(equal_operator, operand_type, collation);
}

ListOperand *
operand_compile(Expr *expr, const Equality *equality, VecContext *context)
{
	ListOperand *operand = palloc0(sizeof(ListOperand));

	operand->step = vexpr_compile(expr, context);
	operand->kind = equality->kind;
	operand->collation = equality->collation;
	if (OidIsValid(equality->equal_function))
		fmgr_info(equality->equal_function, &operand->equal);
	if (OidIsValid(equality->hash_function))
		fmgr_info(equality->hash_function, &operand->hash);
	return operand;
}

static Cell
toasted_string_key(ListOperand *operand, Datum datum)
{
	Cell cell;
	Cell key;

	/*
	 * A string longer than every item cannot match, so it is not fetched.  Any hash
	 * will do: should an item have it, texteq tells them apart by their lengths.
	 */
	if (operand->kind == KEY_TEXT &&
		toast_raw_datum_size(datum) - VARHDRSZ > operand->longest_item)
		return key_from_hash(0);

	cell = text_cell((char *) PG_DETOAST_DATUM_PACKED(datum));
	keys_of_cells(operand->kind, &cell, NULL, 1, &key);
	return key;
}

static Cell
deferred_key(ListOperand *operand, Cell cell)
{
	ExprContext *econtext = operand->step->context->econtext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	DatumSpace space;
	Datum datum = argument_from_cell(operand->step->type, cell, &space);
	Cell key = KEY_DEFERRED;

	if (is_string(operand->kind))
		key = toasted_string_key(operand, datum);
	else if (operand->kind == KEY_DECIMAL)
		key = decimal_canonical_of((char *) PG_DETOAST_DATUM_PACKED(datum));
	if (key == KEY_DEFERRED)
		key = key_from_hash(DatumGetUInt32(
			FunctionCall1Coll(&operand->hash, operand->collation, datum)));

	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);
	return key;
}

void
operand_evaluate(ListOperand *operand, Batch *batch, Rows rows)
{
	VecContext *context = operand->step->context;
	Vector values;
	Cell *keys;

	operand->value_buffer = buffer_borrow(context->pool);
	operand->key_buffer = buffer_borrow(context->pool);
	if (context->gave_up)
		return;

	values = vexpr_eval(operand->step, batch, rows, operand->value_buffer);
	operand->values = values;
	operand->keys = values.cells;
	if (context->gave_up || operand->kind == KEY_WORD)
		return;

	operand->keys = keys = operand->key_buffer->cells;
	if (!keys_of_cells(operand->kind, values.cells, values.nulls, rows.count, keys))
		return;
	for (int i = 0; i < rows.count; i++)
	{
		if (keys[i] == KEY_DEFERRED && !vector_is_null(values, i))
			keys[i] = deferred_key(operand, values.cells[i]);
	}
}

void
operand_release(ListOperand *operand)
{
	buffer_return(operand->step->context->pool, operand->key_buffer);
	buffer_return(operand->step->context->pool, operand->value_buffer);
}

Cell
operand_item_key(ListOperand *operand, KeyKind item_kind, Cell item)
{
	Cell key;

	if (item_kind == KEY_TEXT)
		operand->longest_item = Max(operand->longest_item, text_of(&item).length);
	return keys_of_cells(item_kind, &item, NULL, 1, &key) ? deferred_key(operand, item)
														  : key;
}

static bool
call_equality(ListOperand *operand, Cell value, Cell item)
{
	ExprContext *econtext = operand->step->context->econtext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	ValueType type = operand->step->type;
	DatumSpace spaces[2];
	Datum result = FunctionCall2Coll(&operand->equal, operand->collation,
									 argument_from_cell(type, value, &spaces[0]),
									 argument_from_cell(type, item, &spaces[1]));

	MemoryContextSwitchTo(caller);
	ResetExprContext(econtext);
	return DatumGetBool(result);
}

bool
operand_equals(ListOperand *operand, Cell key, Cell value, Cell item)
{
	KeyKind kind = operand->kind;

	if (key_is_exact(kind, key))
		return true;
	if (kind == KEY_UUID || (is_string(kind) && !text_is_toasted(value)))
		return hashed_cells_equal(kind, value, item);
	return call_equality(operand, value, item);
}
