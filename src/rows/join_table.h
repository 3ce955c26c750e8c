/*
 * join_table.h
 *	  A join's build rows, indexed by their keys.
 */
#ifndef ROWS_JOIN_TABLE_H
#define ROWS_JOIN_TABLE_H

#include "utils/dsa.h"

#include "kernel/direct_index.h"
#include "rows/key_index.h"

/* About what indexing takes for each row at its peak, beside the row itself. */
#define TABLE_BYTES_PER_ROW 24

static inline Size
table_size(const RowStore *store)
{
	return store_size(store) + (Size) store->nrows * TABLE_BYTES_PER_ROW;
}

typedef enum TablePart
{
	PART_DIRECTORY, /* direct words or hash slots */
	PART_STARTS,	/* the first row of each key; absent if keys are unique */
	PART_NUMBERS,	/* each row's key number, until the rows are in order */
	PART_MATCHED,	/* a flag for each row, if the join needs it */
	TABLE_PARTS
} TablePart;

/* What other processes need to use a table in shared memory. */
typedef struct TableShape
{
	bool is_direct;
	bool has_runs; /* PART_STARTS is filled */
	uint32 nruns;  /* if so; some may be empty */
	DirectIndex direct;
	HashIndex hash;
	Size size; /* of the index at its peak */
	dsa_pointer parts[TABLE_PARTS];
} TableShape;

typedef struct JoinTable
{
	KeyIndex index; /* index.store has the rows, and its context the table */
	dsa_area *area; /* if the table is shared */
	TableShape shape;
	DirectWord *words;
	RowId *numbers;
	RowId *starts;
	bool *matched;
	uint64
		dictionary; /* under which its rows' numbers are codes; 0 until that is asked */
	double expected_lookups; /* if known before it is indexed */
} JoinTable;

/* Takes over the store, which starts with the key columns of "side". */
extern JoinTable *table_create(RowStore *store, const KeySet *keys, int side,
							   dsa_area *area);

/* Index the rows, which may move.  "spare" is the memory that the store leaves. */
extern void table_index(JoinTable *table, bool tracks_matches, Size spare);

/*
 * The same in three calls, for a shared table.  The first takes all the shared
 * memory that is needed, and returns false if it cannot.  Several processes may
 * number the rows of a hashed table, each some range of them; a direct table takes
 * one call for all rows.  Each call returns the number of new keys that it met, and
 * table_order_rows takes their sum.
 */
extern bool table_prepare_index(JoinTable *table, bool tracks_matches, Size spare);
extern uint32 table_number_rows(JoinTable *table, RowId first, RowId end);
extern void table_order_rows(JoinTable *table, uint32 nkeys);

/* Use the index, as far as another process has made it. */
extern void table_adopt_index(JoinTable *table, const TableShape *shape);

/* Each row's key number, or NO_ROW.  See runs_from_keys for its build rows. */
extern void table_look_up(const JoinTable *table, const Vector *keys, int count,
						  RowId *found);

#endif
