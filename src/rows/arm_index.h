/*
 * arm_index.h
 *	  The rows of a join's table, indexed for each arm of an OR of equalities.
 */
#ifndef ROWS_ARM_INDEX_H
#define ROWS_ARM_INDEX_H

#include "kernel/runs.h"
#include "rows/join_table.h"

/* What an arm takes for each row, beside its keys. */
#define ARM_BYTES_PER_ROW (TABLE_BYTES_PER_ROW + 3 * sizeof(RowId))

typedef struct Arm
{
	const KeySet *keys;
	RowStore *store; /* its keys, and last the row's number */
	JoinTable *table;
	RowId *places; /* each row's position */
	Run *found;	   /* for each probe row; of length 0 if it has none */
} Arm;

typedef struct ArmIndex
{
	int narms;
	uint32 nrows;
	RowId *order; /* the row at each position; each arm has "nrows" of those */
	Arm arms[FLEXIBLE_ARRAY_MEMBER];
} ArmIndex;

/* In the current context.  The stored keys are those of side 1. */
extern ArmIndex *arm_index_create(KeySet *const *keys, int narms, uint32 nrows);

/* The keys of the next rows; "columns" has room for one more vector. */
extern void arm_index_store(ArmIndex *index, int number, Vector *columns, int count);
extern void arm_index_finish(ArmIndex *index);

/* Look some probe rows up in one arm; the vectors have a value for each of them. */
extern void arm_index_find(ArmIndex *index, int number, const Vector *keys, Rows probe);

/* After every arm: the runs of positions, by probe row.  Returns their number. */
extern int arm_index_runs(const ArmIndex *index, Rows probe, Run *runs);

/* Set the flag of each pair, of a probe row and a position, that an earlier arm has. */
extern void arm_index_flag_repeats(const ArmIndex *index, const RowId *probe,
								   const RowId *positions, int count, bool *flags);

#endif
