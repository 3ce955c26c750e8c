/*
 * coded_groups.c
 *	  Finding the groups of rows by the codes of their keys, without hashing those.
 *
 * Reports group by names: a country, a category, a status.  Each takes few values, and
 * comes with codes from a dictionary or from a join's build rows.  We number each key's
 * distinct values, which gives a digit, and remember the digit of each code.  The
 * digits of all keys side by side are then a place in an array of groups.  A key
 * without codes gets its digit by hashing its bytes.
 *
 * The array is only a cache in front of the hash index, and is cleared when a digit
 * needs another bit.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "kernel/key.h"
#include "kernel/select.h"
#include "rows/coded_groups.h"
#include "vector/distinct.h"
#include "vector/memory.h"

/* More places would miss the CPU's cache as often as the hash index does. */
#define MAX_PLACE_BITS 18

/* Clearing the digits of a large dictionary must not outweigh the rows that come. */
#define CODES_CLEARED_PER_ROW 64

#define NULL_DIGIT 1 /* 0 is that of a code that has not been seen */

typedef struct CodedKey
{
	DistinctRows *values;
	int nbits;
	uint64 dictionary;
	int64 nrows;	/* that came with it */
	RowId *by_code; /* or NULL */
} CodedKey;

struct CodedGroups
{
	MemoryContext memory;
	BufferPool *pool;
	int nbits; /* of a place */
	RowId *groups;
	int nkeys;
	CodedKey keys[FLEXIBLE_ARRAY_MEMBER];
};

bool
keys_have_codes(Batch *batch, int nkeys)
{
	for (int i = 0; i < nkeys; i++)
	{
		if (batch_dictionary(batch, i).dictionary != 0)
			return true;
	}
	return false;
}

CodedGroups *
coded_groups_create(BufferPool *pool, RowType type, int nkeys)
{
	MemoryContext memory = create_context("join_accel coded groups");
	MemoryContext previous = MemoryContextSwitchTo(memory);
	CodedGroups *coded =
		palloc0(offsetof(CodedGroups, keys) + sizeof(CodedKey) * nkeys);

	*coded = (CodedGroups){memory, pool, .nkeys = nkeys};
	for (int i = 0; i < nkeys; i++)
		coded->keys[i].values = distinct_rows_create(1, &type.types[i]);
	MemoryContextSwitchTo(previous);
	return coded;
}

void
coded_groups_free(CodedGroups *coded)
{
	MemoryContextDelete(coded->memory);
}

static void
find_digits_by_value(CodedGroups *coded, int number, Batch *batch, Rows rows,
					 RowId *digits)
{
	VectorBuffer *buffer = buffer_borrow(coded->pool);
	Vector vector = batch_fetch(batch, number, rows, buffer);
	Rows present = first_rows(rows.count);

	if (vector.nulls != NULL)
	{
		present =
			(Rows){buffer->ids, select_rows(vector.nulls, false, present, buffer->ids)};
		memset(digits, 0xFF, sizeof(RowId) * rows.count);
	}
	distinct_rows_number(coded->keys[number].values, &vector.cells, present, digits,
						 NULL);
	for (int i = 0; i < rows.count; i++)
		digits[i] += NULL_DIGIT + 1;
	buffer_return(coded->pool, buffer);
}

static void
learn_codes(CodedGroups *coded, int number, Batch *batch, const Cell *codes,
			RowId *digits)
{
	RowId *by_code = coded->keys[number].by_code;
	VectorBuffer *buffer = buffer_borrow(coded->pool);
	RowId *learned = (RowId *) buffer->cells;
	Rows firsts = {buffer->ids};

	for (int i = 0; i < batch->nrows; i++)
	{
		if (digits[i] != 0 || by_code[codes[i]] != 0)
			continue;
		by_code[codes[i]] = NULL_DIGIT;
		buffer->ids[firsts.count++] = i;
	}
	find_digits_by_value(coded, number, batch, firsts, learned);
	for (int i = 0; i < firsts.count; i++)
		by_code[codes[firsts.ids[i]]] = learned[i];
	for (int i = 0; i < batch->nrows; i++)
		digits[i] = by_code[codes[i]];
	buffer_return(coded->pool, buffer);
}

/* False if the key goes by its values in this batch. */
static bool
prepare_codes(CodedGroups *coded, int number, Batch *batch, Size limit)
{
	CodedKey *key = &coded->keys[number];
	Codes codes = batch_dictionary(batch, number);
	Size size = sizeof(RowId) * codes.limit;

	if (codes.dictionary == 0)
		return false;
	if (codes.dictionary != key->dictionary)
	{
		if (key->by_code != NULL)
			pfree(key->by_code);
		*key = (CodedKey){key->values, key->nbits, codes.dictionary};
	}
	key->nrows += batch->nrows;
	if (key->by_code == NULL && key->nrows * CODES_CLEARED_PER_ROW >= codes.limit &&
		size <= limit / 2 / coded->nkeys)
	{
		key->by_code = array_resize(coded->memory, NULL, size);
		array_clear(key->by_code, size);
	}
	return key->by_code != NULL;
}

static void
find_digits(CodedGroups *coded, int number, Batch *batch, Size limit,
			VectorBuffer *buffer)
{
	RowId *restrict digits = buffer->ids;
	int count = batch->nrows;
	const RowId *by_code;
	const Cell *codes;
	RowId least = NO_ROW;

	if (!prepare_codes(coded, number, batch, limit))
	{
		find_digits_by_value(coded, number, batch, first_rows(count), digits);
		return;
	}
	by_code = coded->keys[number].by_code;
	codes = batch->fetch_codes(batch, number, first_rows(count), buffer).cells;
	for (int i = 0; i < count; i++)
	{
		digits[i] = by_code[codes[i]];
		least = Min(least, digits[i]);
	}
	if (least == 0)
		learn_codes(coded, number, batch, codes, buffer->ids);
}

RowId *
coded_groups_place(CodedGroups *coded, Batch *batch, Size limit, Cell *places)
{
	VectorBuffer *buffer = buffer_borrow(coded->pool);
	int count = batch->nrows;
	int nbits = 0;

	memset(places, 0, sizeof(Cell) * count);
	for (int number = 0; number < coded->nkeys && nbits <= MAX_PLACE_BITS; number++)
	{
		CodedKey *key = &coded->keys[number];

		find_digits(coded, number, batch, limit, buffer);
		key->nbits = pg_ceil_log2_32(key->values->count + 1);
		append_digits(buffer->ids, NULL_DIGIT, nbits, count, places);
		nbits += key->nbits;
	}
	buffer_return(coded->pool, buffer);

	if (nbits > MAX_PLACE_BITS || (sizeof(RowId) << nbits) > limit / 2)
		return NULL;
	if (coded->groups == NULL || nbits != coded->nbits)
	{
		coded->groups =
			array_resize(coded->memory, coded->groups, sizeof(RowId) << nbits);
		array_clear(coded->groups, sizeof(RowId) << nbits);
		coded->nbits = nbits;
	}
	return MemoryContextMemAllocated(coded->memory, true) <= limit ? coded->groups
																   : NULL;
}
