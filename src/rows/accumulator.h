/*
 * accumulator.h
 *	  The state of count, sum, avg, min or max for every group.
 */
#ifndef ROWS_ACCUMULATOR_H
#define ROWS_ACCUMULATOR_H

#include "fmgr.h"

#include "kernel/accumulate.h"
#include "vector/batch.h"

typedef enum AggKind
{
	AGG_COUNT,
	AGG_SUM,
	AGG_AVG,
	AGG_MIN,
	AGG_MAX,
	AGG_SUM_OF_COUNTS, /* like sum, but 0 for no rows */
} AggKind;

typedef struct Accumulator
{
	Fold fold;
	Oid input_type;
	ValueType type;
	bool checks_variance; /* avg of floats fails where their variance overflows */
	FmgrInfo choose;	  /* min and max: PostgreSQL's transition function */
	Oid collation;

	/* Set by accumulator_reserve; all that is kept lives in "memory". */
	MemoryContext memory;
	Total *totals;
	Cell *extras; /* for each group, what its total cannot hold */
#ifdef USE_ASSERT_CHECKING
	uint32 capacity;
	uint32 ngroups; /* that have been started */
#endif
} Accumulator;

/* The most that a group takes, beside by-reference values. */
#define ACCUMULATOR_GROUP_SIZE (sizeof(Total) + sizeof(Cell))

/* Whether sum and avg can take this type. */
extern bool type_is_summable(Oid type);

extern void accumulator_init(Accumulator *accumulator, AggKind kind, Oid input_type,
							 const Aggref *aggref);

/* Make room for "capacity" groups; "fresh" forgets what the context once held. */
extern void accumulator_reserve(Accumulator *accumulator, MemoryContext memory,
								uint32 capacity, bool fresh);
extern void accumulator_start_groups(Accumulator *accumulator, RowId first,
									 uint32 count);

/* The groups of some rows. */
typedef struct Membership
{
	const RowId *groups; /* NULL if there is a single one */
	int count;
	uint32 ngroups; /* in all */
	bool are_counted;
	uint32 sizes[FEW_GROUPS]; /* if so */
} Membership;

/* Uses the current context, and resets it. */
extern void accumulator_add(Accumulator *accumulator, Vector values, Membership *rows,
							BufferPool *pool);

/*
 * The results of some consecutive groups, in the current context.  An average
 * divides by the sums in "counts" if given, else by its own count.
 */
extern Vector accumulator_results(const Accumulator *accumulator, AggKind kind,
								  Oid result_type, const Accumulator *counts,
								  RowId first, int count, VectorBuffer *out);

#endif
