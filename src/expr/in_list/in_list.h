/*
 * in_list.h
 *	  What lists of values (values.c) and of rows (rows.c) share.
 *
 * A list compares one or more "operands", which vary by row, with "items", which
 * are the same for all rows.  x = ANY (array) has one operand and an item for each
 * element.  (a, b) IN ((1, 2), ...) has two operands, and items with two columns.
 *
 * Operands and items of any type are first turned into one-word keys (operand.c,
 * kernel/in_list_keys.h).  The items' keys go into a word set, which tests a whole
 * vector of keys without branching (set.c, kernel/in_list.h).  Where a key is only
 * a hash, the rows that pass are then compared with the item itself.
 *
 * A set holds no NULLs, and answers only true or false.  values.c and rows.c add
 * SQL's rules for NULL on top of that.
 */
#ifndef EXPR_IN_LIST_IN_LIST_H
#define EXPR_IN_LIST_IN_LIST_H

#include "expr/step.h"
#include "kernel/flags.h"
#include "kernel/in_list.h"
#include "kernel/in_list_keys.h"

/* operand.c */

/* How an operator compares an operand with an item. */
typedef struct Equality
{
	KeyKind kind;
	KeyKind item_kind; /* differs only between float4 and float8 */
	Oid collation;

	/* For values that the kernels leave to PostgreSQL; else InvalidOid. */
	Oid equal_function;
	Oid hash_function;
} Equality;

/* False unless the operator is a hashable "=" or, if "negated", its "<>". */
extern bool find_equality(Oid opno, Oid collation, bool negated, Oid operand_type,
						  Oid item_type, Equality *equality);

typedef struct ListOperand
{
	VecExpr *step;
	KeyKind kind;
	Oid collation;
	FmgrInfo equal;
	FmgrInfo hash;
	Size longest_item; /* a toasted text that is longer is not fetched */

	/* Between operand_evaluate and operand_release. */
	Vector values;
	const Cell *keys;
	VectorBuffer *value_buffer;
	VectorBuffer *key_buffer;
} ListOperand;

extern ListOperand *operand_compile(Expr *expr, const Equality *equality,
									VecContext *context);

/* Evaluation may give up; release the operand in either case. */
extern void operand_evaluate(ListOperand *operand, Batch *batch, Rows rows);
extern void operand_release(ListOperand *operand);

/* Call this for every item before evaluating the operand: it sets longest_item. */
extern Cell operand_item_key(ListOperand *operand, KeyKind item_kind, Cell item);

/* Compare a value with an item that has the same key. */
extern bool operand_equals(ListOperand *operand, Cell key, Cell value, Cell item);

/* set.c */

/* The items' values for one operand, and their keys.  None is NULL. */
typedef struct ItemColumn
{
	ListOperand *operand;
	Cell *cells;
	Cell *keys;
} ItemColumn;

/* Its owner sets the first three fields. */
typedef struct ItemSet
{
	ItemColumn *columns;
	int ncolumns;
	int nitems;

	WordSet keys;
	bool is_exact; /* if not, the index confirms each match */
	ItemIndex index;
} ItemSet;

/* Allocates in the current context. */
extern void item_set_build(ItemSet *set);

/* Flag the rows whose operands, none of them NULL, equal an item. */
extern void item_set_test(ItemSet *set, int count, bool *found);

/* Is there an item that equals a row wherever that is not NULL? */
extern bool item_set_might_match(ItemSet *set, int row);

/* For EXPLAIN: the strategy for one operand with these items. */
extern InStrategy strategy_for_items(KeyKind kind, const Cell *cells, int nitems);

/* rows.c */
extern InStrategy row_list_strategy(Expr *expr);

static inline Truth
truth_negate(Truth truth, int count)
{
	negate_flags(truth.flags, count);
	if (truth.nulls != NULL)
		subtract_flags(truth.nulls, count, truth.flags);
	return truth;
}

#endif
