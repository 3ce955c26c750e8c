/*
 * demand.h
 *	  What the node above a path asks of it.
 */
#ifndef PLAN_DEMAND_H
#define PLAN_DEMAND_H

#include "nodes/pathnodes.h"

#include "tree/traits.h"

typedef struct Demand
{
	List *order; /* pathkeys */
	EarlyStop stop;
	bool is_repeated;	/* the path is run again and again, perhaps for a few rows */
	bool takes_batches; /* the node is one of ours */
	bool in_workers;	/* there is a Gather above, or may come to be one */
} Demand;

/*
 * On a final path of a query level.  "is_clients" says that the statement comes from a
 * client, and not from a function, which may take just a first row.
 */
extern Demand demand_on_level(PlannerInfo *root, Path *path, bool is_clients);

/* What a stock node that stays asks of its child of this number. */
extern Demand demand_on_child(PlannerInfo *root, Path *path, Path *child, int number,
							  Demand above);

/* What a node of ours asks of an input that it reads to its end. */
static inline Demand
demand_for_all_batches(Demand own)
{
	return (Demand){.is_repeated = own.is_repeated,
					.takes_batches = true,
					.in_workers = own.in_workers};
}

#endif
