/*
 * key.c
 *	  Hashing and comparing columns of keys.
 */
#include "kernel/key.h"

#include "kernel/decimal.h"
#include "kernel/hash.h"
#include "kernel/simd.h"

/* Stored values are scattered, so ask for them this many rows ahead. */
#define PREFETCH_DISTANCE 12

ALWAYS_INLINE bool
is_reference(KeyKind kind, Cell cell)
{
	return kind >= KEY_UUID && !cell_is_inline(cell);
}

ALWAYS_INLINE bool
needs_caller(KeyKind kind, Cell cell)
{
	if (kind == KEY_TEXT || kind == KEY_PADDED_TEXT)
		return text_is_toasted(cell);
	return kind == KEY_DECIMAL && !cell_is_inline(cell);
}

/* Map a cell that is not a pointer to a word that all equal keys share. */
ALWAYS_INLINE Cell
key_word(KeyKind kind, Cell cell)
{
	switch (kind)
	{
		case KEY_FLOAT4:
			return cell_canonical_float(cell_float4(cell));
		case KEY_FLOAT8:
			return cell_canonical_float(cell_float8(cell));
		case KEY_DECIMAL:
			return decimal_canonical(cell);
		case KEY_PADDED_TEXT:
			return text_trim_inline(cell);
		default:
			return cell;
	}
}

ALWAYS_INLINE int
hash_kind(KeyKind kind, const Cell *cells, int start, int count, bool fold,
		  uint64_t *restrict hashes)
{
	for (int i = start; i < count; i++)
	{
		uint64_t hash;

		if (needs_caller(kind, cells[i]))
			return i;
		if (kind == KEY_UUID)
			hash = hash_word(hash_word(cell_load(cell_pointer(cells[i]), 8)) +
							 cell_load(cell_pointer(cells[i]) + 8, 8));
		else if (is_reference(kind, cells[i]))
			hash = hash_text(key_bytes(kind, &cells[i]));
		else
			hash = hash_word(key_word(kind, cells[i]));
		hashes[i] = fold ? hash_combine(hashes[i], hash) : hash;
	}
	return count;
}

ALWAYS_INLINE int
hash_any(KeyKind kind, const Cell *cells, int start, int count, bool fold,
		 uint64_t *hashes)
{
	switch (kind)
	{
		case KEY_WORD:
			return hash_kind(KEY_WORD, cells, start, count, fold, hashes);
		case KEY_FLOAT4:
			return hash_kind(KEY_FLOAT4, cells, start, count, fold, hashes);
		case KEY_FLOAT8:
			return hash_kind(KEY_FLOAT8, cells, start, count, fold, hashes);
		case KEY_UUID:
			return hash_kind(KEY_UUID, cells, start, count, fold, hashes);
		case KEY_TEXT:
			return hash_kind(KEY_TEXT, cells, start, count, fold, hashes);
		case KEY_PADDED_TEXT:
			return hash_kind(KEY_PADDED_TEXT, cells, start, count, fold, hashes);
		case KEY_DECIMAL:
			return hash_kind(KEY_DECIMAL, cells, start, count, fold, hashes);
		default:
			return start;
	}
}

ALWAYS_INLINE int
compare_kind(KeyKind kind, const Cell *a, const Cell *b, int start, int count,
			 bool *restrict equal)
{
	for (int i = start; i < count; i++)
	{
		if (kind >= KEY_UUID && a[i] == b[i])
			continue;
		if (is_reference(kind, a[i]) || is_reference(kind, b[i]))
		{
			if (i + PREFETCH_DISTANCE < count)
				__builtin_prefetch(cell_pointer(b[i + PREFETCH_DISTANCE]));
			if (needs_caller(kind, a[i]) || needs_caller(kind, b[i]))
				return i;
			equal[i] &= text_equal(key_bytes(kind, &a[i]), key_bytes(kind, &b[i]));
		}
		else
			equal[i] &= key_word(kind, a[i]) == key_word(kind, b[i]);
	}
	return count;
}

ALWAYS_INLINE int
compare_any(KeyKind kind, const Cell *a, const Cell *b, int start, int count,
			bool *equal)
{
	switch (kind)
	{
		case KEY_WORD:
			return compare_kind(KEY_WORD, a, b, start, count, equal);
		case KEY_FLOAT4:
			return compare_kind(KEY_FLOAT4, a, b, start, count, equal);
		case KEY_FLOAT8:
			return compare_kind(KEY_FLOAT8, a, b, start, count, equal);
		case KEY_UUID:
			return compare_kind(KEY_UUID, a, b, start, count, equal);
		case KEY_TEXT:
			return compare_kind(KEY_TEXT, a, b, start, count, equal);
		case KEY_PADDED_TEXT:
			return compare_kind(KEY_PADDED_TEXT, a, b, start, count, equal);
		case KEY_DECIMAL:
			return compare_kind(KEY_DECIMAL, a, b, start, count, equal);
		default:
			return start;
	}
}

#ifdef HAVE_X86_SIMD
TARGET_AVX2 static int
hash_avx2(KeyKind kind, const Cell *cells, int start, int count, bool fold,
		  uint64_t *hashes)
{
	return hash_any(kind, cells, start, count, fold, hashes);
}

TARGET_AVX2 static int
compare_avx2(KeyKind kind, const Cell *a, const Cell *b, int start, int count,
			 bool *equal)
{
	return compare_any(kind, a, b, start, count, equal);
}
#endif

int
hash_keys(KeyKind kind, const Cell *cells, int start, int count, bool fold,
		  uint64_t *hashes)
{
	KERNEL_ASSERT(start >= 0 && start <= count);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return hash_avx2(kind, cells, start, count, fold, hashes);
#endif
	return hash_any(kind, cells, start, count, fold, hashes);
}

int
compare_keys(KeyKind kind, const Cell *a, const Cell *b, int start, int count,
			 bool *equal)
{
	KERNEL_ASSERT(start >= 0 && start <= count);

#ifdef HAVE_X86_SIMD
	if (simd_level >= SIMD_AVX2)
		return compare_avx2(kind, a, b, start, count, equal);
#endif
	return compare_any(kind, a, b, start, count, equal);
}

void
append_digits(const RowId *restrict digits, RowId least, int shift, int count,
			  Cell *restrict places)
{
	for (int i = 0; i < count; i++)
		places[i] |= (Cell) (digits[i] - least) << shift;
}
