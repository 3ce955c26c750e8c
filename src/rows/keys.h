/*
 * keys.h
 *	  Hashing and equality of join and grouping keys, of any hashable type.
 */
#ifndef ROWS_KEYS_H
#define ROWS_KEYS_H

#include "fmgr.h"

#include "kernel/key.h"
#include "vector/batch.h"

/* The two sides of a key's operator may have different types. */
typedef struct Key
{
	KeyKind kind;
	bool is_by_image;  /* it has no operator: only the same bytes are equal */
	bool is_null_safe; /* the owner may set it; see keys_not_null */
	Oid collation;
	ValueType types[2];
	FmgrInfo hash[2];
	FmgrInfo equal_within[2];
	FmgrInfo equal_across; /* side 0 with side 1 */
} Key;

typedef struct KeySet
{
	int nkeys;
	Key *keys;
	BufferPool *pool;
	MemoryContext scratch;
} KeySet;

/* Grouping has one side, and passes the same expressions for both. */
extern KeySet *keys_create(List *operators, List *collations, List *left, List *right,
						   BufferPool *pool);

/* Keys of one side that are equal only if no function could tell them apart. */
extern KeySet *keys_create_by_image(const ValueType *types, int count,
									BufferPool *pool);

/* The set of just one of the keys. */
static inline KeySet
keys_only(const KeySet *keys, int number)
{
	return (KeySet){1, &keys->keys[number], keys->pool, keys->scratch};
}

/* "columns" has a vector for each key.  NULLs hash alike. */
extern void keys_hash(const KeySet *keys, int side, const Vector *columns, int count,
					  uint64 *hashes);

/* Clear equal[i] where one key of two rows differs.  NULLs are equal. */
extern void key_compare(const KeySet *keys, int number, int a_side, Vector a,
						int b_side, Vector b, int count, bool *equal);

/* The rows with no NULL in a key that is not null-safe; "ids" is room for them. */
extern Rows keys_not_null(const KeySet *keys, const Vector *columns, int count,
						  RowId *ids);

#endif
