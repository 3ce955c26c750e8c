/*
 * accumulator.h
 *	  The state of count, sum, avg, min or max for every group.
 */
#ifndef ROWS_ACCUMULATOR_H
#define ROWS_ACCUMULATOR_H

#include "fmgr.h"

#include "kernel/accumulate.h"
#include "vector/batch.h"

/* How an aggregate is computed, and from which arguments. */
typedef enum AggKind
{
	/* A value, which is null for a row that FILTER rejects; none for count(*). */
	AGG_COUNT,
	AGG_SUM,
	AGG_AVG, /* or else a partial sum and its count */
	AGG_MIN,
	AGG_MAX,
	AGG_SUM_OF_COUNTS, /* like sum, but 0 for no rows */

	/* Such a value and its square; or else their partial sums and the count. */
	AGG_VAR_POP,
	AGG_VAR_SAMP,
	AGG_STDDEV_POP,
	AGG_STDDEV_SAMP,

	/* See catalog_call.h. */
	AGG_CATALOG,   /* its direct arguments, the others, and any filter */
	AGG_COMBINING, /* the state of an earlier phase */
} AggKind;

static inline bool
has_one_total(AggKind kind)
{
	return kind <= AGG_SUM_OF_COUNTS;
}

static inline bool
has_kernel(AggKind kind)
{
	return kind < AGG_CATALOG;
}

typedef struct Accumulator
{
	Fold fold;
	Oid input_type;
	ValueType type;
	bool sums_intervals;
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

/* The same for some consecutive rows of a vector, if there is a single group. */
extern void accumulator_add_range(Accumulator *accumulator, Vector values, int start,
								  int end);

/* Have that group start anew. */
extern void accumulator_restart(Accumulator *accumulator);

/* The sum of a group of integers or numerics that is not empty. */
extern Cell accumulator_numeric_sum(const Accumulator *accumulator, RowId group);

/* One group's result, in the current context; false if it is null. */
extern bool accumulator_result(const Accumulator *accumulator, AggKind kind,
							   Oid result_type, RowId group, Cell *result);

/*
 * The results of some consecutive groups, in the current context.  An average
 * divides by the sums in "counts" if given, else by its own count.
 */
extern Vector accumulator_results(const Accumulator *accumulator, AggKind kind,
								  Oid result_type, const Accumulator *counts,
								  RowId first, int count, VectorBuffer *out);

#endif
