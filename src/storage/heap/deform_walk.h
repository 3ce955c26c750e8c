/*
 * deform_walk.h
 *	  Where the values of a deformer's tuples lie.  Only for deform.c.
 */
#ifndef JOIN_ACCEL_STORAGE_HEAP_DEFORM_WALK_H
#define JOIN_ACCEL_STORAGE_HEAP_DEFORM_WALK_H

#include "access/tupmacs.h"
#include "port/pg_bitutils.h"

#include "storage/heap/deform.h"

/* Rounds of prefetching: about what memory delivers during one short pass. */
#define ROUNDS_PER_PASS 4

typedef struct Column
{
	ValueType type;
	uint16 align_mask;
	uint16 fixed_offset; /* if all columns before are fixed-width and present */
	uint16 nvarlenas;	 /* in a row, from this column on */
	const char *missing; /* the value in tuples older than the column, or NULL */
} Column;

struct Deformer
{
	Batch batch;
	Column *columns;
	int ncolumns;
	int nfixed; /* leading columns of fixed width */

	Prefetch *upcoming;
	const HeapTupleHeader *tuples;
	const char **data; /* where each tuple's values start */
	int npresent;	   /* leading columns that no tuple lacks or has a NULL in */
	int ndirect;	   /* leading columns that lie at their fixed_offset */

	/* For each column and tuple, where the column before it ends. */
	uint16 *positions;
	int capacity;
	int known_for_all; /* the last column whose positions are set, or -1 */
	uint16 *known;	   /* the same for each tuple, if "some_ahead" */
	bool some_ahead;
};

static inline uint32
aligned(const Column *column, uint32 position)
{
	return (position + column->align_mask) & ~(uint32) column->align_mask;
}

/*
 * Where a value starts.  A varlena with a one-byte header is not aligned, and is
 * recognized by that header, which unlike padding is never zero.
 */
static inline uint32
value_start(const Column *column, const char *data, uint32 position)
{
	return column->type.length == -1 && data[position] != 0 ? position
															: aligned(column, position);
}

extern pg_attribute_cold uint32 value_end(const Column *column, const char *data,
										  uint32 position);

static inline Size
varlena_end(const Column *column, const char *data, Size position)
{
	/* Only a one-byte header, odd and above 1, rotates to a small number. */
	uint32 length = pg_rotate_right32((uint8) data[position] - 3, 1);

	return likely(length < VARATT_SHORT_MAX) ? position + length + 1
											 : value_end(column, data, position);
}

static inline bool
is_stored(HeapTupleHeader tuple, int number)
{
	return number < HeapTupleHeaderGetNatts(tuple) &&
		   !((tuple->t_infomask & HEAP_HASNULL) && att_isnull(number, tuple->t_bits));
}

static inline uint16 *
positions_of(const Deformer *deformer, int number)
{
	return deformer->positions + (Size) number * deformer->capacity;
}

/* Set the rows' positions, up to those of column "target". */
extern void deformer_walk_to(Deformer *deformer, int target, Rows rows);

/* Note that the rows reach "target", and return the column that all had reached. */
extern int deformer_note_walked(Deformer *deformer, int target, Rows rows);

#endif
