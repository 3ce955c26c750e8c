/*
 * scans.h
 *	  Letting batches through the scans of subqueries and CTEs.
 */
#ifndef PLAN_SUBQUERY_SCANS_H
#define PLAN_SUBQUERY_SCANS_H

#include "nodes/plannodes.h"

/* For a finished plan.  Returns the ids of the CTEs that are now read in batches. */
extern Bitmapset *scan_subqueries_in_batches(PlannedStmt *statement);

#endif
