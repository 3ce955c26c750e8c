/*
 * in_list_operand.c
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

#include "pg/expr/in_list.h"

static const struct
{
	Oid equal;
	Oid unequal;
	KeyKind kind;
	KeyKind item_kind;
} kernel_equalities[] = {
	{F_INT4EQ, F_INT4NE, KEY_WORD, KEY_WORD},
	{F_INT8EQ, F_INT8NE, KEY_WORD, KEY_WORD},
	{F_INT2EQ, F_INT2NE, KEY_WORD, KEY_WORD},
	{F_INT24EQ, F_INT24NE, KEY_WORD, KEY_WORD},
	{F_INT28EQ, F_INT28NE, KEY_WORD, KEY_WORD},
	{F_INT42EQ, F_INT42NE, KEY_WORD, KEY_WORD},
	{F_INT48EQ, F_INT48NE, KEY_WORD, KEY_WORD},
	{F_INT82EQ, F_INT82NE, KEY_WORD, KEY_WORD},
	{F_INT84EQ, F_INT84NE, KEY_WORD, KEY_WORD},
	{F_BOOLEQ, F_BOOLNE, KEY_WORD, KEY_WORD},
	{F_CHAREQ, F_CHARNE, KEY_WORD, KEY_WORD},
	{F_OIDEQ, F_OIDNE, KEY_WORD, KEY_WORD},
	{F_ENUM_EQ, F_ENUM_NE, KEY_WORD, KEY_WORD},
	{F_CASH_EQ, F_CASH_NE, KEY_WORD, KEY_WORD},
	{F_DATE_EQ, F_DATE_NE, KEY_WORD, KEY_WORD},
	{F_TIME_EQ, F_TIME_NE, KEY_WORD, KEY_WORD},
	{F_TIMESTAMP_EQ, F_TIMESTAMP_NE, KEY_WORD, KEY_WORD},
	{F_TIMESTAMPTZ_EQ, F_TIMESTAMPTZ_NE, KEY_WORD, KEY_WORD},
	{F_PG_LSN_EQ, F_PG_LSN_NE, KEY_WORD, KEY_WORD},
	{F_XID8EQ, F_XID8NE, KEY_WORD, KEY_WORD},
	{F_FLOAT4EQ, F_FLOAT4NE, KEY_FLOAT4, KEY_FLOAT4},
	{F_FLOAT48EQ, F_FLOAT48NE, KEY_FLOAT4, KEY_FLOAT8},
	{F_FLOAT84EQ, F_FLOAT84NE, KEY_FLOAT8, KEY_FLOAT4},
	{F_FLOAT8EQ, F_FLOAT8NE, KEY_FLOAT8, KEY_FLOAT8},
	{F_NUMERIC_EQ, F_NUMERIC_NE, KEY_DECIMAL, KEY_DECIMAL},
	{F_TEXTEQ, F_TEXTNE, KEY_TEXT, KEY_TEXT},
	{F_BPCHAREQ, F_BPCHARNE, KEY_BPCHAR, KEY_BPCHAR},
	{F_UUID_EQ, F_UUID_NE, KEY_UUID, KEY_UUID},
};

static bool
is_string(KeyKind kind)
{
	return kind == KEY_TEXT || kind == KEY_BPCHAR;
}

static bool
find_kernel_equality(Oid function, bool negated, Equality *equality)
{
	for (size_t i = 0; i < lengthof(kernel_equalities); i++)
	{
		KeyKind kind = kernel_equalities[i].kind;

		if (function !=
			(negated ? kernel_equalities[i].unequal : kernel_equalities[i].equal))
			continue;

		equality->kind = kind;
		equality->item_kind = kernel_equalities[i].item_kind;
		if (is_string(kind) || kind == KEY_DECIMAL)
			equality->equal_function = kernel_equalities[i].equal;
		if (kind == KEY_DECIMAL)
			equality->hash_function = F_HASH_NUMERIC;
		return !is_string(kind) || get_collation_isdeterministic(equality->collation);
	}
	return false;
}

/* The type cache knows whether the parts of an array, row or range hash too. */
static bool
find_opclass_equality(Oid opno, Oid type, Equality *equality)
{
	TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);

	if (entry->eq_opr != opno || !OidIsValid(entry->hash_proc) || !op_strict(opno))
		return false;
	equality->kind = equality->item_kind = KEY_OPAQUE;
	equality->equal_function = get_opcode(opno);
	equality->hash_function = entry->hash_proc;
	return true;
}

bool
find_equality(Oid opno, Oid collation, bool negated, Oid operand_type, Oid item_type,
			  Equality *equality)
{
	*equality = (Equality){.collation = collation};

	/* An ambiguous collation is PostgreSQL's to complain of. */
	if (!OidIsValid(collation) && type_is_collatable(operand_type))
		return false;
	if (find_kernel_equality(get_opcode(opno), negated, equality))
		return true;
	return getBaseType(operand_type) == getBaseType(item_type) && op_strict(opno) &&
		   find_opclass_equality(negated ? get_negator(opno) : opno,
								 getBaseType(operand_type), equality);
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

	/* Any hash will do: if an item has it, texteq will compare the lengths. */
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
