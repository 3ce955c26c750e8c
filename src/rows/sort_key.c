/*
 * sort_key.c
 *	  Comparing the values of one sort key, of any type that has an order.
 *
 * A key's kind follows from its operator's function and its collation.  Any other key,
 * and any value that is not plain, goes to the sort support of the operator class.
 */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "rows/sort_key.h"

typedef struct KnownOrder
{
	Oid less;
	Oid greater;
	OrderKind kind;
	CellForm form;
} KnownOrder;

static const KnownOrder known_orders[] = {
	{F_BOOLLT, F_BOOLGT, ORDER_INTEGER, FORM_WORD},
	{F_CASH_LT, F_CASH_GT, ORDER_INTEGER, FORM_WORD},
	{F_DATE_LT, F_DATE_GT, ORDER_INTEGER, FORM_WORD},
	{F_FLOAT4LT, F_FLOAT4GT, ORDER_FLOAT4, FORM_WORD},
	{F_FLOAT8LT, F_FLOAT8GT, ORDER_FLOAT8, FORM_WORD},
	{F_INT2LT, F_INT2GT, ORDER_INTEGER, FORM_WORD},
	{F_INT4LT, F_INT4GT, ORDER_INTEGER, FORM_WORD},
	{F_INT8LT, F_INT8GT, ORDER_INTEGER, FORM_WORD},
	{F_NUMERIC_LT, F_NUMERIC_GT, ORDER_DECIMAL, FORM_DECIMAL},
	{F_TEXT_LT, F_TEXT_GT, ORDER_BYTES, FORM_TEXT},
	{F_TIME_LT, F_TIME_GT, ORDER_INTEGER, FORM_WORD},
	{F_TIMESTAMP_LT, F_TIMESTAMP_GT, ORDER_INTEGER, FORM_WORD},
	{F_TIMESTAMPTZ_LT, F_TIMESTAMPTZ_GT, ORDER_INTEGER, FORM_WORD},
	{F_UUID_LT, F_UUID_GT, ORDER_UUID, FORM_POINTER},
};

static void
find_kind(SortKey *key)
{
	Oid function = get_opcode(key->ordering);
	Oid collation = key->support.ssup_collation;

	key->kind = ORDER_OTHER;
	key->descends = key->support.ssup_reverse;
	for (Size i = 0; i < lengthof(known_orders); i++)
	{
		const KnownOrder *known = &known_orders[i];

		if ((function == known->less || function == known->greater) &&
			key->type.form == known->form)
		{
			key->kind = known->kind;
			key->descends = function == known->greater;
		}
	}
	if (key->kind != ORDER_BYTES)
		return;
	key->equals_by_bytes = get_collation_isdeterministic(collation);
	if (!collation_orders_bytes(collation))
		key->kind = ORDER_OTHER;
}

SortOrder
sort_order_create(List *operators, List *collations, List *nulls_first,
				  const ValueType *types)
{
	SortOrder order = {list_length(operators),
					   palloc0(sizeof(SortKey) * list_length(operators))};

	for (int i = 0; i < order.nkeys; i++)
	{
		SortKey *key = &order.keys[i];

		key->type = types[i];
		key->ordering = list_nth_oid(operators, i);
		key->nulls_first = nulls_first != NIL && list_nth_int(nulls_first, i);
		key->support.ssup_cxt = CurrentMemoryContext;
		key->support.ssup_collation = list_nth_oid(collations, i);
		PrepareSortSupportFromOrderingOp(key->ordering, &key->support);
		find_kind(key);
	}
	return order;
}

int
sort_key_compare_slowly(SortKey *key, Cell a, Cell b)
{
	DatumSpace spaces[2];

	return ApplySortComparator(datum_from_cell(key->type, a, &spaces[0]), false,
							   datum_from_cell(key->type, b, &spaces[1]), false,
							   &key->support);
}
