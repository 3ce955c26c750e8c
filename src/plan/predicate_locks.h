/*
 * predicate_locks.h
 *	  Where a batch plan would make serializable transactions fail more often.
 */
#ifndef PLAN_PREDICATE_LOCKS_H
#define PLAN_PREDICATE_LOCKS_H

#include "nodes/pathnodes.h"

/* Whether we would scan all of "rel" where stock would use an index. */
extern bool scan_widens_locks(RelOptInfo *rel);
extern bool join_widens_locks(RelOptInfo *rel, RelOptInfo *other_side);

#endif
