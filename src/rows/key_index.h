/*
 * key_index.h
 *	  A hash index on the leading columns of a row store.
 */
#ifndef ROWS_KEY_INDEX_H
#define ROWS_KEY_INDEX_H

#include "kernel/hash_index.h"
#include "rows/keys.h"
#include "rows/row_store.h"

typedef struct KeyIndex
{
	const KeySet *keys;
	int side; /* of the stored keys */
	RowStore *store;
	HashIndex shape;
	uint32 *slots;
	const RowId *moved_to; /* if set, where the key of each indexed row lies now */
} KeyIndex;

/*
 * Each function looks up some rows of a batch of "count", whose vectors are
 * "columns", keys first.  It sets found[row] to the first stored row with that
 * key.  A NULL equals a NULL.
 */

/* NO_ROW for a key that is not there. */
extern void key_index_find(const KeyIndex *index, int side, const Vector *columns,
						   int count, Rows rows, RowId *found);

/* The same for all rows, of the stored side, whose keys_hash is known. */
extern void key_index_find_hashed(const KeyIndex *index, const Vector *columns,
								  const uint64 *hashes, int count, RowId *found);

/*
 * Index a batch of rows that are already in the store, from row "first" on, and
 * return the number of new keys.  Several processes may do this for a shared store
 * at once; any row with a key may then be the one that stands for it.
 */
extern int key_index_add_stored(const KeyIndex *index, const Vector *columns, int count,
								Rows rows, RowId first, RowId *found);

/* Appends a row whose key is new to the store.  The index must have room. */
extern void key_index_find_or_append(const KeyIndex *index, const Vector *columns,
									 int count, Rows rows, RowId *found);

#endif
