/*
 * index_scan.h
 *	  When a scan through an index may give way to a batch scan.
 */
#ifndef PLAN_SCAN_INDEX_SCAN_H
#define PLAN_SCAN_INDEX_SCAN_H

#include "nodes/pathnodes.h"

/*
 * Whether the table's conditions can be tested on rows that the index would not
 * find.  Sets *first to the RestrictInfos that must then precede the others.
 */
extern bool can_bypass_index(PlannerInfo *root, Path *scan, List **first);

/* Whether counting the entries that it finds costs little beside fetching the rows. */
extern bool entries_are_cheap_to_count(Path *scan);

#endif
