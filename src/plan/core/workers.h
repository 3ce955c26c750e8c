/*
 * workers.h
 *	  Dividing the work of a path among parallel workers, or undoing that.
 */
#ifndef PLAN_CORE_WORKERS_H
#define PLAN_CORE_WORKERS_H

#include "plan/rewrite.h"

/* The share of a partial path's rows that one process sees is one over this. */
extern double parallel_divisor(int workers);

/* The same work in one process, or NULL if the path cannot be put together again. */
extern Path *serial_version(Path *path);

/* Whether one node of a path could, leaving its children aside. */
extern bool node_can_run_in_workers(PlannerInfo *root, const Path *path);

/* How many workers a serial path is large enough for; 0 if it is not. */
extern int workers_for(Path *path);

/* Our partial path for all rows of a serial stock path, or NULL if there is none. */
extern Path *rewrite_for_workers(const Level *level, Path *stock, int workers);

/*
 * Whether the column cache makes all of the path's scans so quick that workers would
 * take longer to start and end than they save.  "top" is the stock path that has all
 * the work.
 */
extern bool is_quicker_alone(PlannerInfo *root, Path *path, const Path *top);

#endif
