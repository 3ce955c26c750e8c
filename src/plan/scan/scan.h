/*
 * scan.h
 *	  Paths for AccelScan.
 */
#ifndef PLAN_SCAN_SCAN_H
#define PLAN_SCAN_SCAN_H

#include "plan/rewrite.h"
#include "tree/spec.h"

/* Our path for a sequential or index scan, or NULL if stock's stays. */
extern Path *rewrite_scan(const Level *level, Path *stock, Demand demand,
						  Refusal *refusal);

/* Why AccelScan cannot read the table of a stock scan, for this target. */
extern Refusal refuse_scan(PlannerInfo *root, const Path *scan);

/*
 * A scan that leaves out those of the table's conditions that can raise an error, and
 * the "omitted" clauses.
 */
extern Path *scan_with_safe_conditions(const Path *model, List *omitted);

/* Let a scan of a table of so many pages look a join's keys up in these B-trees. */
extern void allow_searches(ScanSpec *spec, List *indexes, double npages, int workers);

/* Those of some conditions that can raise an error, or those that cannot. */
extern List *conditions_by_risk(List *restrictions, bool can_raise);

#endif
