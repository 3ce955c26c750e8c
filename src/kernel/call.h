/*
 * call.h
 *	  How a kernel that stands in for an SQL function is called.
 *
 * A kernel gets the arguments of many calls at once, and sees no NULLs.  It
 * computes the results that it can, and lists the positions of the others (an
 * overflow, a division by zero, a toasted string) as "undone".  Its caller hands
 * those to PostgreSQL's function, which returns the result or raises the error.
 * So a kernel need only be right, not complete, and never raises an error itself.
 */
#ifndef KERNEL_CALL_H
#define KERNEL_CALL_H

#include "kernel/cell.h"

#define KERNEL_MAX_ARGS 3

/*
 * A cell for each row, or a single one for all if it is a scalar.  At least one
 * operand of a call is not a scalar.
 */
typedef struct Operand
{
	const Cell *cells;
	bool is_scalar;
} Operand;

typedef struct KernelCall
{
	int variant; /* which member of the kernel's family of functions */
	int count;	 /* at least one */
	Operand args[KERNEL_MAX_ARGS];

	/* Neither the results nor "undone" overlap an operand. */
	union
	{
		Cell *results;
		bool *flags; /* of a function that returns boolean */
	};
	RowId *undone;

	struct Arena *arena; /* or NULL */
	bool
		*nulls; /* all false; only for a function that may return NULL for any values */
} KernelCall;

/* Returns the number of positions that it put in "undone", in rising order. */
typedef int (*Kernel)(const KernelCall *call);

static inline const Cell *
operand_at(Operand operand, int i)
{
	return &operand.cells[operand.is_scalar ? 0 : i];
}

static inline int
leave_all_undone(const KernelCall *call)
{
	for (int i = 0; i < call->count; i++)
		call->undone[i] = (RowId) i;
	return call->count;
}

static inline Cell
argument_at(const KernelCall *call, int number, int i)
{
	return *operand_at(call->args[number], i);
}

/* Sets the result for one row, or returns false. */
typedef bool (*RowFunction)(const KernelCall *call, int i, const void *context);

/* For functions that take too long for a vector loop to matter. */
ALWAYS_INLINE int
map_rows(const KernelCall *call, RowFunction function, const void *context)
{
	KernelCall own = *call;
	int nundone = 0;

	for (int i = 0; i < own.count; i++)
	{
		if (!function(&own, i, context))
			own.undone[nundone++] = (RowId) i;
	}
	return nundone;
}

/* The same for just the rows that another kernel has left undone. */
ALWAYS_INLINE int
retry_rows(const KernelCall *call, int nundone, RowFunction function)
{
	int nleft = 0;

	for (int k = 0; k < nundone; k++)
	{
		if (!function(call, (int) call->undone[k], NULL))
			call->undone[nleft++] = call->undone[k];
	}
	return nleft;
}

/* Computes one value, or returns false. */
typedef bool (*CellFunction)(Cell a, Cell b, int variant, Cell *result);

/*
 * Apply a function of one or two operands to every row.  The first loop only notes
 * whether any value failed, so that it can be vectorized.  If one did, a second
 * loop finds out which.
 */
ALWAYS_INLINE int
map_cells(const KernelCall *call, int nargs, CellFunction function, int variant)
{
	Operand left = call->args[0];
	Operand right = call->args[nargs - 1];
	const Cell *restrict a = left.cells;
	const Cell *restrict b = right.cells;
	Cell *restrict results = call->results;
	int count = call->count;
	uint64_t failed = 0;
	int nundone = 0;

	KERNEL_ASSERT(count > 0 && !(left.is_scalar && right.is_scalar));
	KERNEL_ASSERT(results != a && results != b);
	if (nargs == 2 && left.is_scalar)
	{
		for (int i = 0; i < count; i++)
			failed |= !function(a[0], b[i], variant, &results[i]);
	}
	else if (nargs == 2 && right.is_scalar)
	{
		for (int i = 0; i < count; i++)
			failed |= !function(a[i], b[0], variant, &results[i]);
	}
	else
	{
		for (int i = 0; i < count; i++)
			failed |= !function(a[i], b[i], variant, &results[i]);
	}

	for (int i = 0; failed && i < count; i++)
	{
		if (!function(*operand_at(left, i), *operand_at(right, i), variant,
					  &results[i]))
			call->undone[nundone++] = (RowId) i;
	}
	return nundone;
}

#endif
