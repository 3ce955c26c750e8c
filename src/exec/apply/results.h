/*
 * results.h
 *	  The rows that a subquery returns for each entry of an apply's memo.
 */
#ifndef EXEC_APPLY_RESULTS_H
#define EXEC_APPLY_RESULTS_H

#include "utils/sortsupport.h"

#include "rows/row_store.h"
#include "tree/spec.h"

typedef enum EntryState
{
	ENTRY_UNWANTED, /* so far */
	ENTRY_WANTED,
	ENTRY_FAULTY, /* it has a second row, so only a call can tell what happens */
	ENTRY_KNOWN,
} EntryState;

typedef struct Entry
{
	uint8 state;
	uint8 nrows;
} Entry;

typedef struct ResultCells
{
	Cell *cells; /* max_rows places for each entry */
	bool *nulls;
	bool any_null;
} ResultCells;

typedef struct Results
{
	RowType type; /* the values, and then the sort keys */
	int nvalues;
	int max_rows;
	RowRule rule;
	SortSupportData *order;

	MemoryContext memory;
	MemoryContext values; /* that cells point to */
	int64 bytes_copied;	  /* to there, ever */
	uint32 count;
	uint32 capacity;
	Entry *entries;
	ResultCells *columns;
} Results;

extern void results_init(Results *results, const ApplySpec *spec, RowType type);

/* What an entry takes, beside by-reference values. */
extern Size results_entry_size(const Results *results);
extern Size results_size(const Results *results);

/* Add unwanted entries, up to so many. */
extern void results_extend(Results *results, uint32 count);

/* Forget all entries, or only their rows. */
extern void results_clear(Results *results);
extern void results_forget_rows(Results *results);

/* Set a value of a result row, which must be the entry's next. */
extern void results_set(Results *results, RowId entry, int column, Vector vector,
						int row);

/* Offer a row of the unnested plan to the wanted entry of this number. */
extern void results_offer(Results *results, RowId number, const Vector *columns,
						  int row);

/* The same for several rows. */
extern void results_offer_batch(Results *results, const Cell *entries,
								const Vector *columns, int count);

/* All rows have been offered. */
extern void results_settle(Results *results);

#endif
