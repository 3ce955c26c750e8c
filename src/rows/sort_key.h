/*
 * sort_key.h
 *	  Comparing the values of one sort key, of any type that has an order.
 */
#ifndef ROWS_SORT_KEY_H
#define ROWS_SORT_KEY_H

#include "utils/sortsupport.h"

#include "vector/batch.h"

/* How a key's order follows from its cells. */
typedef enum OrderKind
{
	ORDER_INTEGER,
	ORDER_FLOAT4,
	ORDER_FLOAT8,
	ORDER_DECIMAL,
	ORDER_UUID,
	ORDER_BYTES, /* strings under the C collation */
	ORDER_OTHER, /* it does not */
} OrderKind;

typedef struct SortKey
{
	OrderKind kind;
	ValueType type;
	Oid ordering; /* the operator */
	bool descends;
	bool nulls_first;
	bool equals_by_bytes; /* for strings */
	SortSupportData support;

	/* See sort_words.c. */
	SortSupport abbreviation; /* NULL until it is needed */
	int64 nabbreviated;
} SortKey;

/* The keys are the first columns of the rows. */
typedef struct SortOrder
{
	int nkeys;
	SortKey *keys;
} SortOrder;

/* From lists of operators, collations and flags, as a plan has them. */
extern SortOrder sort_order_create(List *operators, List *collations, List *nulls_first,
								   const ValueType *types);

extern int sort_key_compare_slowly(SortKey *key, Cell a, Cell b);

/* Negative if "a" comes first.  Neither is null. */
static inline int
sort_key_compare(SortKey *key, Cell a, Cell b)
{
	if (key->kind == ORDER_INTEGER ||
		(key->kind == ORDER_DECIMAL && cell_is_inline(a) &&
		 ((a ^ b) & DECIMAL_TAG_MASK) == 0))
		return key->descends ? (a < b) - (a > b) : (a > b) - (a < b);
	return a == b ? 0 : sort_key_compare_slowly(key, a, b);
}

/* The same for the i-th value of one vector and the j-th of another. */
static inline int
sort_key_compare_rows(SortKey *key, Vector a, int i, Vector b, int j)
{
	int a_is_null = vector_is_null(a, i);
	int b_is_null = vector_is_null(b, j);

	if (unlikely(a_is_null || b_is_null))
		return key->nulls_first ? b_is_null - a_is_null : a_is_null - b_is_null;
	return sort_key_compare(key, a.cells[i], b.cells[j]);
}

/* Quicker than a comparison under a linguistic collation. */
static inline bool
sort_key_equal(SortKey *key, Cell a, Cell b)
{
	if (a == b || key->kind == ORDER_INTEGER)
		return a == b;
	if (key->kind == ORDER_UUID)
		return memcmp(cell_pointer(a), cell_pointer(b), 2 * sizeof(uint64)) == 0;
	if (key->equals_by_bytes && !text_is_toasted(a) && !text_is_toasted(b))
		return text_equal(text_of(&a), text_of(&b));
	return sort_key_compare(key, a, b) == 0;
}

#endif
