/*
 * key.h
 *	  Hashing and comparing columns of keys.
 */
#ifndef KERNEL_KEY_H
#define KERNEL_KEY_H

#include "kernel/text.h"

/* What equality means for a key. */
typedef enum KeyKind
{
	KEY_WORD, /* equal cells */
	KEY_FLOAT4,
	KEY_FLOAT8,
	KEY_UUID,
	KEY_TEXT,
	KEY_PADDED_TEXT, /* trailing blanks do not count */
	KEY_DECIMAL,
	KEY_OTHER, /* only PostgreSQL knows */
} KeyKind;

#define UUID_SIZE 16

/* The bytes that decide equality, of a uuid or of a string that is not toasted. */
ALWAYS_INLINE Text
key_bytes(KeyKind kind, const Cell *cell)
{
	if (kind == KEY_UUID)
		return (Text){cell_pointer(*cell), UUID_SIZE};
	return kind == KEY_PADDED_TEXT ? text_trim(text_of(cell)) : text_of(cell);
}

static inline uint64_t
hash_combine(uint64_t earlier, uint64_t hash)
{
	return (earlier << 23 | earlier >> 41) * UINT64_C(0xD6E8FEB86659FD93) + hash;
}

/*
 * Both functions work from "start" and return where they stopped.  That is "count",
 * or a value that they cannot handle: a toasted string, a decimal that is not
 * inline, or any value of KEY_OTHER.  The caller handles it and resumes after it.
 */

/* Set hashes[i], or fold the key into it if earlier keys have set it. */
extern int hash_keys(KeyKind kind, const Cell *cells, int start, int count, bool fold,
					 uint64_t *hashes);

/* Clear equal[i] where a[i] and b[i] differ. */
extern int compare_keys(KeyKind kind, const Cell *a, const Cell *b, int start,
						int count, bool *equal);

/* places[i] |= (digits[i] - least) << shift */
extern void append_digits(const RowId *digits, RowId least, int shift, int count,
						  Cell *places);

#endif
