/*
 * equality.c
 *	  Which equality operators can be hashed, and by which kernel.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/equality.h"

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

/* The fields of an anonymous record are unknown until run time. */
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
