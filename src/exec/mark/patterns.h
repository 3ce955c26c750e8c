/*
 * patterns.h
 *	  Rows indexed for comparisons in which a NULL may equal anything.
 */
#ifndef EXEC_MARK_PATTERNS_H
#define EXEC_MARK_PATTERNS_H

#include "exec/mark/keys.h"
#include "rows/join_table.h"

/* The rows of one pattern, by the keys that are not ignored. */
typedef struct PatternIndex
{
	Pattern ignored;
	KeySet keys;
	RowStore *store;  /* those keys, and the columns that are not keys */
	JoinTable *table; /* NULL if no key is left: every row matches */
	bool *marked;	  /* for outer rows: whether the run that starts here was */
} PatternIndex;

typedef struct PatternTable
{
	MemoryContext memory;
	const MarkKeys *keys;
	int side;
	RowType type;
	Size limit;
	double expected_lookups; /* the owner may set it */
	int64 nrows;
	Pattern nullable; /* the union of its rows' patterns */
	List *groups;
	Vector *projected; /* room for a row's vectors */
	Columns gathered;  /* and for the keys sought */
} PatternTable;

/* found[i] is the key number, or NO_ROW, of the i-th of the rows that were sought. */
typedef void (*MatchVisitor)(void *context, const PatternIndex *index, Rows rows,
							 const RowId *found, Mark mark);

typedef void (*RowVisitor)(void *context, const Vector *columns, Rows rows);

extern PatternTable *patterns_create(const MarkKeys *keys, int side, RowType type,
									 Size limit);
extern void patterns_free(PatternTable *table);

/* Add some of the "count" rows of one vector for each column. */
extern void patterns_add(PatternTable *table, const Vector *columns, int count,
						 Rows rows);

/* Hand all rows back, as they were added but in any order. */
extern void patterns_visit_rows(PatternTable *table, RowVisitor visit, void *context);

/*
 * Find the stored rows that equal each row of the other side, and then those that
 * might.  If there are "marks", which the visitor raises, the second search is
 * only for rows that are still false.
 */
extern void patterns_search(PatternTable *table, const Vector *columns, int count,
							const Mark *marks, MatchVisitor visit, void *context);

/* Whether it stays within its limit, if the rows sought are null only in "sought". */
extern bool patterns_fit(const PatternTable *table, Pattern sought);

/* What rows of one pattern, of "size" bytes in all, then take with their indexes. */
extern double indexed_size(const MarkKeys *keys, double nrows, double size,
						   Pattern nulls, Pattern sought);

/* The first stored row with a key number, and the one after its last. */
static inline RowId
run_start(const PatternIndex *index, RowId key)
{
	return index->table && index->table->starts ? index->table->starts[key] : key;
}

static inline RowId
run_end(const PatternIndex *index, RowId key)
{
	return index->table ? run_start(index, key + 1) : index->store->nrows;
}

#endif
