/*
 * scan.h
 *	  Paths for AccelScan.
 */
#ifndef PLAN_SCAN_H
#define PLAN_SCAN_H

#include "nodes/pathnodes.h"

extern void add_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

#endif
