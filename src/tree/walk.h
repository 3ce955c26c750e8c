/*
 * walk.h
 *	  The children and the expressions of each kind of plan node.
 */
#ifndef TREE_WALK_H
#define TREE_WALK_H

#include "nodes/plannodes.h"

/* The places, each a Plan **, that hold a plan's children. */
extern List *child_places(Plan *plan);

static inline Plan *
first_child(Plan *plan)
{
	return *(Plan **) linitial(child_places(plan));
}

/*
 * What a node evaluates beside its qual and target list.  Copies of what another
 * node has, such as the keys of a Hash or a Memoize, are left out.  For a scan
 * through an index it is a flat list of conditions.
 */
extern List *expressions_of_kind(Plan *plan);

/* Those, the qual and the target list. */
extern List *plan_expressions(Plan *plan);

/* The scan tuple of an aggregate or a window ends in the labels of its results. */
static inline Expr *
result_label(const CustomScan *plan, int nresults, int i)
{
	List *scan_tuple = plan->custom_scan_tlist;

	return list_nth_node(TargetEntry, scan_tuple,
						 list_length(scan_tuple) - nresults + i)
		->expr;
}

/* Whether any of its plans has a node of ours. */
extern bool statement_is_accelerated(const PlannedStmt *statement);

/* The value of a LIMIT's or an OFFSET's expression, or -1 if it is not a constant. */
extern int64 constant_count(const Node *expr);

/* The count of a plain LIMIT, or -1 if it is not a constant or there is more to it. */
extern int64 constant_limit(const Limit *limit);

#endif
