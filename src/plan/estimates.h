/*
 * estimates.h
 *	  Corrections to stock's estimates that would hide a batch join from the planner.
 */
#ifndef PLAN_ESTIMATES_H
#define PLAN_ESTIMATES_H

#include "nodes/pathnodes.h"

/* For a table that AccelScan can read, before any join is considered. */
extern void correct_estimates(PlannerInfo *root, RelOptInfo *rel);

#endif
