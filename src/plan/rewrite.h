/*
 * rewrite.h
 *	  Putting our nodes into the paths that PostgreSQL has chosen.
 */
#ifndef PLAN_REWRITE_H
#define PLAN_REWRITE_H

#include "plan/core/eligibility.h"

/* A query level that is being rewritten. */
typedef struct Level
{
	PlannerInfo *root;
	bool is_cheap;	 /* it stays as it is, and is walked only for its notices */
	List **refusals; /* see declined.h; NULL unless they are logged */
} Level;

/* What the node above a path asks of it. */
typedef struct Demand
{
	List *order;		/* pathkeys */
	bool may_stop;		/* it is expected to, before the last row */
	bool is_repeated;	/* it is run again and again, perhaps for a few rows */
	bool could_stop;	/* that is not expected, but nothing rules it out */
	bool takes_batches; /* the node is one of ours */
	bool in_workers;	/* there is a Gather above, or may come to be one */
} Demand;

/*
 * For the final relation of each query level.  "is_clients" says that the statement
 * comes from a client, and not from a function, which may take just a first row.
 */
extern void rewrite_level(PlannerInfo *root, RelOptInfo *final_rel, bool is_clients);

/* The path with our nodes in it, or the same path if there are none to put in. */
extern Path *rewrite_path(const Level *level, Path *path, Demand demand);

/* What a node of ours asks of an input that it reads to its end. */
static inline Demand
demand_for_all_batches(Demand own)
{
	return (Demand){.is_repeated = own.is_repeated,
					.takes_batches = true,
					.in_workers = own.in_workers};
}

/* Whether the work of a stock path repays setting up a node of ours. */
extern bool is_worth_a_node(const Level *level, Path *stock, Demand demand);

/* Whether a Sort above the path could give its rows the order that is asked for. */
extern bool can_restore_order(Path *stock, Demand demand);

/* The same for a scan or join, of which that Sort may read more than stock would. */
extern bool can_leave_order(const Level *level, Path *stock, Demand demand);

extern Path *restore_order(const Level *level, Path *ours, Demand demand);

#endif
