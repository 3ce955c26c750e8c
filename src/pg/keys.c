/*
 * keys.c
 *	  Hashing and equality of join and grouping keys, of any hashable type.
 *
 * A key's kind follows from its operator's function and its collation.  What
 * the kernels leave undone goes to the functions of the hash operator class.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "kernel/flags.h"
#include "kernel/hash.h"
#include "kernel/select.h"
#include "pg/keys.h"
#include "pg/memory.h"
#include "pg/permission.h"

#define NULL_HASH UINT64CONST(0x6A09E667F3BCC908)

KeyKind
key_kind(Oid equality, Oid collation)
{
	RegProcedure function = get_opcode(equality);

	switch (function)
	{
		case F_BOOLEQ:
		case F_CHAREQ:
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_INT24EQ:
		case F_INT42EQ:
		case F_INT28EQ:
		case F_INT82EQ:
		case F_INT48EQ:
		case F_INT84EQ:
		case F_OIDEQ:
		case F_ENUM_EQ:
		case F_CASH_EQ:
		case F_PG_LSN_EQ:
		case F_XID8EQ:
		case F_DATE_EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return KEY_WORD;
		case F_FLOAT4EQ:
			return KEY_FLOAT4;
		case F_FLOAT8EQ:
			return KEY_FLOAT8;
		case F_UUID_EQ:
			return KEY_UUID;
		case F_NUMERIC_EQ:
			return KEY_DECIMAL;
		case F_TEXTEQ:
		case F_BPCHAREQ:
			if (!OidIsValid(collation) || !get_collation_isdeterministic(collation))
				return KEY_OTHER;
			return function == F_TEXTEQ ? KEY_TEXT : KEY_PADDED_TEXT;
		default:
			return KEY_OTHER;
	}
}

static bool hash_is_sound(RegProcedure hash, Oid type, Oid collation);

/* A container hashes its parts by their default operator class. */
static bool
part_can_be_hashed(Oid type, Oid collation)
{
	TypeCacheEntry *part =
		lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);

	return OidIsValid(part->hash_proc) &&
		   hash_is_sound(part->hash_proc, type, collation);
}

/* Those of an anonymous record are unknown until run time. */
static bool
fields_can_be_hashed(Oid type)
{
	TupleDesc fields;
	bool result = true;

	if (type == RECORDOID)
		return false;
	fields = lookup_rowtype_tupdesc(type, -1);
	for (int i = 0; result && i < fields->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(fields, i);

		result = field->attisdropped ||
				 part_can_be_hashed(field->atttypid, field->attcollation);
	}
	ReleaseTupleDesc(fields);
	return result;
}

/* A range may compare its bounds by another class than the one that hashes them. */
static bool
bounds_can_be_hashed(Oid range_type)
{
	TypeCacheEntry *range = lookup_type_cache(range_type, TYPECACHE_RANGE_INFO);
	Oid bound = range->rngelemtype->type_id;

	return range->rng_cmp_proc_finfo.fn_oid ==
			   lookup_type_cache(bound, TYPECACHE_CMP_PROC)->cmp_proc &&
		   part_can_be_hashed(bound, range->rng_collation);
}

static bool
hash_is_sound(RegProcedure hash, Oid type, Oid collation)
{
	check_stack_depth();
	type = getBaseType(type);
	if (type_is_collatable(type) && !OidIsValid(collation))
		return false;

	switch (hash)
	{
		case F_HASHNAME:
			/* It hashes the bytes, whatever the collation. */
			return OidIsValid(collation) && get_collation_isdeterministic(collation);
		case F_HASH_ARRAY:
			return OidIsValid(get_element_type(type)) &&
				   part_can_be_hashed(get_element_type(type), collation);
		case F_HASH_RECORD:
			return fields_can_be_hashed(type);
		case F_HASH_RANGE:
			return type_is_range(type) && bounds_can_be_hashed(type);
		case F_HASH_MULTIRANGE:
			return type_is_multirange(type) &&
				   bounds_can_be_hashed(get_multirange_range(type));
		default:
			return true;
	}
}

bool
key_can_be_hashed(Oid equality, Oid type, Oid collation)
{
	RegProcedure hash[2];
	Oid within[2];

	/* The kernels need no operator class, and money has none. */
	if (key_kind(equality, collation) < KEY_TEXT)
		return true;
	return get_op_hash_functions(equality, &hash[0], &hash[1]) &&
		   get_compatible_hash_operators(equality, &within[0], &within[1]) &&
		   hash_is_sound(hash[0], type, collation) &&
		   hash_is_sound(hash[1], type, collation);
}

bool
comparison_can_be_hashed(const OpExpr *comparison)
{
	Oid left = exprType(linitial(comparison->args));
	Oid right = exprType(lsecond(comparison->args));

	return key_can_be_hashed(comparison->opno, left, comparison->inputcollid) &&
		   (right == left ||
			key_can_be_hashed(comparison->opno, right, comparison->inputcollid));
}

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

/* Agrees with the kernel wherever an equal value could have gone to it. */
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
		if (columns[i].nulls == NULL)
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
