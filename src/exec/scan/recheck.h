/*
 * recheck.h
 *	  A scan's rows while PostgreSQL checks a concurrently changed row again.
 */
#ifndef EXEC_SCAN_RECHECK_H
#define EXEC_SCAN_RECHECK_H

#include "exec/core/input.h"

/* Its batches are of the scan tuple.  It adds a last child to the node. */
extern Input *recheck_input_create(AccelNode *scan);

#endif
