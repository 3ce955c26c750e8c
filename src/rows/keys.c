/*
 * keys.c
 *	  Hashing and equality of join and grouping keys, of any hashable type.
 *
 * A key's kind follows from its operator's function and its collation.  What
 * the kernels leave undone goes to the functions of the hash operator class.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/equality.h"
#include "expr/permission.h"
#include "kernel/flags.h"
#include "kernel/hash.h"
#include "kernel/select.h"
#include "rows/keys.h"
#include "vector/memory.h"

#define NULL_HASH UINT64CONST(0x6A09E667F3BCC908)

static void
look_up_functions(Key *key, Oid equality)
{
	RegProcedure hash[2];
	Oid within[2];

	if (!get_op_hash_functions(equality, &hash[0], &hash[1]) ||
		!get_compatible_hash_operators(equality, &within[0], &within[1]))
		elog(ERROR, "could not find hash function for hash operator %u", equality);

	fmgr_info(get_opcode(equality), &key->equal_across);
	for (int side = 0; side < 2; side++)
	{
		fmgr_info(hash[side], &key->hash[side]);
		fmgr_info(get_opcode(within[side]), &key->equal_within[side]);
	}
}

/* A type that is only binary-coercible to the operator's may have other cells. */
static bool
form_suits(KeyKind kind, ValueType type)
{
	if (kind == KEY_TEXT || kind == KEY_PADDED_TEXT)
		return type.form == FORM_TEXT;
	return kind != KEY_DECIMAL || type.form == FORM_DECIMAL;
}

KeySet *
keys_create(List *operators, List *collations, List *left, List *right,
			BufferPool *pool)
{
	KeySet *keys = palloc(sizeof(KeySet));

	*keys =
		(KeySet){list_length(operators), palloc0(sizeof(Key) * list_length(operators)),
				 pool, create_context("join_accel keys")};
	for (int i = 0; i < keys->nkeys; i++)
	{
		Key *key = &keys->keys[i];
		Oid equality = list_nth_oid(operators, i);

		check_function_permission(get_opcode(equality));
		key->collation = list_nth_oid(collations, i);
		key->kind = key_kind(equality, key->collation);
		key->types[0] = value_type(exprType(list_nth(left, i)));
		key->types[1] = value_type(exprType(list_nth(right, i)));
		if (!form_suits(key->kind, key->types[0]) ||
			!form_suits(key->kind, key->types[1]))
			key->kind = KEY_OTHER;
		if (key->kind >= KEY_TEXT)
			look_up_functions(key, equality);
	}
	return keys;
}

KeySet *
keys_create_by_image(const ValueType *types, int count, BufferPool *pool)
{
	KeySet *keys = keys_create(NIL, NIL, NIL, NIL, pool);

	keys->keys = palloc(sizeof(Key) * count);
	for (int i = 0; i < count; i++)
	{
		ValueType type = types[i];
		KeyKind kind = type.form == FORM_WORD	  ? KEY_WORD
					   : type.form == FORM_TEXT	  ? KEY_TEXT
					   : type.length == UUID_SIZE ? KEY_UUID
												  : KEY_OTHER;

		keys->keys[keys->nkeys++] =
			(Key){kind, .is_by_image = true, .types = {type, type}};
	}
	return keys;
}

/*
 * Hash a value that the kernel left undone.  An equal value might have gone to the
 * kernel, as when only one of two strings is toasted, so this must then give the
 * same hash.
 */
static uint64
hash_slowly(Key *key, int side, Cell cell)
{
	DatumSpace space;
	Datum datum = datum_from_cell(key->types[side], cell, &space);

	if (key->kind != KEY_OTHER)
	{
		const char *plain = (const char *) PG_DETOAST_DATUM_PACKED(datum);
		Text text = varlena_text(plain);

		if (key->kind != KEY_DECIMAL)
			return hash_text(key->kind == KEY_PADDED_TEXT ? text_trim(text) : text);
		cell = decimal_canonical_of(plain);
		if (cell != 0)
			return hash_word(cell);
	}
	if (key->is_by_image)
		return hash_word(datum_image_hash(datum, false, key->types[side].length));
	return hash_word(
		DatumGetUInt32(FunctionCall1Coll(&key->hash[side], key->collation, datum)));
}

static bool
compare_slowly(Key *key, int a_side, Cell a, int b_side, Cell b)
{
	DatumSpace spaces[2];
	Datum a_datum = datum_from_cell(key->types[a_side], a, &spaces[0]);
	Datum b_datum = datum_from_cell(key->types[b_side], b, &spaces[1]);
	FmgrInfo *function =
		a_side == b_side ? &key->equal_within[a_side] : &key->equal_across;

	if (key->is_by_image)
		return datum_image_eq(a_datum, b_datum, false, key->types[0].length);
	return DatumGetBool(
		a_side <= b_side
			? FunctionCall2Coll(function, key->collation, a_datum, b_datum)
			: FunctionCall2Coll(function, key->collation, b_datum, a_datum));
}

/* The next row from "start" on that is null, or "count". */
static int
next_null(const bool *nulls, int start, int count)
{
	const bool *found = nulls ? memchr(nulls + start, true, count - start) : NULL;

	return found ? (int) (found - nulls) : count;
}

static void
leave_scratch(const KeySet *keys, MemoryContext previous)
{
	MemoryContextSwitchTo(previous);
	MemoryContextReset(keys->scratch);
	CHECK_FOR_INTERRUPTS();
}

static void
hash_column(const KeySet *keys, int number, int side, Vector column, int count,
			uint64 *hashes)
{
	Key *key = &keys->keys[number];
	int null_at = -1;

	for (int i = 0; i < count; i++)
	{
		uint64 hash = NULL_HASH;

		if (null_at < i)
			null_at = next_null(column.nulls, i, count);
		i = hash_keys(key->kind, column.cells, i, null_at, number > 0, hashes);
		if (i == count)
			break;
		if (i < null_at)
		{
			MemoryContext previous = MemoryContextSwitchTo(keys->scratch);

			hash = hash_slowly(key, side, column.cells[i]);
			leave_scratch(keys, previous);
		}
		hashes[i] = number > 0 ? hash_combine(hashes[i], hash) : hash;
	}
}

void
keys_hash(const KeySet *keys, int side, const Vector *columns, int count,
		  uint64 *hashes)
{
	Assert(side == 0 || side == 1);
	for (int i = 0; i < keys->nkeys; i++)
		hash_column(keys, i, side, columns[i], count, hashes);
}

void
key_compare(const KeySet *keys, int number, int a_side, Vector a, int b_side, Vector b,
			int count, bool *equal)
{
	Key *key = &keys->keys[number];
	int a_null_at = -1;
	int b_null_at = -1;

	Assert(number >= 0 && number < keys->nkeys);
	for (int i = 0; i < count; i++)
	{
		if (a_null_at < i)
			a_null_at = next_null(a.nulls, i, count);
		if (b_null_at < i)
			b_null_at = next_null(b.nulls, i, count);
		i = compare_keys(key->kind, a.cells, b.cells, i, Min(a_null_at, b_null_at),
						 equal);
		if (i == count)
			break;
		if (i == a_null_at || i == b_null_at)
			equal[i] &= a_null_at == b_null_at;
		else if (equal[i])
		{
			MemoryContext previous = MemoryContextSwitchTo(keys->scratch);

			equal[i] = compare_slowly(key, a_side, a.cells[i], b_side, b.cells[i]);
			leave_scratch(keys, previous);
		}
	}
}

Rows
keys_not_null(const KeySet *keys, const Vector *columns, int count, RowId *ids)
{
	Rows rows = first_rows(count);
	VectorBuffer *any = NULL;

	for (int i = 0; i < keys->nkeys; i++)
	{
		if (columns[i].nulls == NULL || keys->keys[i].is_null_safe)
			continue;
		if (any == NULL)
			memset(buffer_hold(keys->pool, &any)->nulls, false, count);
		merge_flags(columns[i].nulls, count, any->nulls);
	}
	if (any != NULL)
		rows = (Rows){ids, select_rows(any->nulls, false, rows, ids)};
	buffer_let_go(keys->pool, &any);
	return rows;
}
