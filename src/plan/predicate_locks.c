/*
 * predicate_locks.c
 *	  Where a batch plan would make serializable transactions fail more often.
 *
 * Such a transaction locks all of a table that it scans, but only what it finds
 * through an index.  So there we leave an index its work, even if we are faster.
 */
#include "postgres.h"

#include "access/xact.h"

#include "plan/path.h"
#include "plan/predicate_locks.h"

static bool
locks_what_it_reads(void)
{
	return IsolationIsSerializable() && !(XactReadOnly && XactDeferrable);
}

bool
scan_widens_locks(RelOptInfo *rel)
{
	ListCell *cell;

	if (!locks_what_it_reads())
		return false;

	/* A cheaper scan would also draw stock joins away from the index. */
	foreach(cell, rel->pathlist)
	{
		if (((Path *) lfirst(cell))->param_info != NULL)
			return true;
	}
	return cheapest_input(rel->pathlist, false)->pathtype != T_SeqScan;
}

bool
join_widens_locks(RelOptInfo *rel, RelOptInfo *other_side)
{
	ListCell *cell;

	if (!locks_what_it_reads())
		return false;
	foreach(cell, rel->cheapest_parameterized_paths)
	{
		Path *lookup = lfirst(cell);

		if (lookup->param_info != NULL &&
			bms_is_subset(PATH_REQ_OUTER(lookup), other_side->relids) &&
			lookup->total_cost * other_side->rows <
				rel->cheapest_total_path->total_cost)
			return true;
	}
	return false;
}
