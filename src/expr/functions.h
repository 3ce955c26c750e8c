/*
 * functions.h
 *	  Which kernel stands in for which of PostgreSQL's functions.
 */
#ifndef EXPR_FUNCTIONS_H
#define EXPR_FUNCTIONS_H

#include "nodes/primnodes.h"

#include "kernel/call.h"

/* What FuncExpr, OpExpr and their relatives have in common. */
typedef struct CallSite
{
	Oid function;
	Oid collation;
	List *args; /* of ANY and ALL, only the first */
} CallSite;

/* For a comparison: how the order of its operands follows that of their cells. */
typedef enum CellOrder
{
	ORDER_UNKNOWN,
	ORDER_OF_CELLS,
	ORDER_OF_POSITIVE_CELLS,
} CellOrder;

typedef struct KernelChoice
{
	Kernel kernel; /* NULL if there is none */
	int variant;
	bool can_raise; /* PostgreSQL's function, at this site */
	double cost;	/* of the kernel, in units of cpu_operator_cost */
	CellOrder order;
	bool returns_nulls; /* the kernel, for arguments that are not null */
} KernelChoice;

/* Returns false if the node calls no function of its own. */
extern bool call_site_of(Node *node, CallSite *site);

extern KernelChoice choose_kernel(const CallSite *site);

/* Fit the kernel of a call's first argument to what the call reads of its results. */
extern void narrow_argument_kernel(const CallSite *site, KernelChoice call,
								   KernelChoice *argument);

/* The kernel for a cast from text, which calls the input function of a type. */
extern KernelChoice choose_input_kernel(Oid type);

#endif
