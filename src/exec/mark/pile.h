/*
 * pile.h
 *	  Rows to be read again in order: in memory up to a limit, else in a file.
 */
#ifndef EXEC_MARK_PILE_H
#define EXEC_MARK_PILE_H

#include "exec/node.h"
#include "pg/spill.h"

typedef struct Pile
{
	AccelNode *owner;
	RowType type;
	Size limit;
	int64 nrows;
	RowStore *store;
	SpillWriter *writer;
	const Partition *file; /* the writer's, or one that was lent */
} Pile;

typedef struct PileReader
{
	const Pile *pile;
	StoreScan scan;
	SpillReader *spilled; /* kept for the next pile, which must be of the same type */
} PileReader;

extern Pile pile_create(AccelNode *owner, RowType type, Size limit);
extern Pile pile_of_partition(const Pile *whole, const Partition *partition);
extern void pile_add(Pile *pile, const Vector *columns, Rows rows);

/* The same for consecutive rows, whose values may be of any size. */
extern void pile_add_range(Pile *pile, const Vector *columns, int first, int end);

extern void pile_clear(Pile *pile);

/* In bytes: all rows, and those in memory. */
extern double pile_size(const Pile *pile);
extern Size pile_memory(const Pile *pile);

extern void pile_rewind(PileReader *reader, const Pile *pile);
extern Batch *pile_next(PileReader *reader);

#endif
