/*
 * cost.h
 *	  What it takes to read a table in batches, where stock would use an index.
 */
#ifndef PLAN_COST_H
#define PLAN_COST_H

#include "nodes/pathnodes.h"

/* Nanoseconds to scan all of a table and test these expressions or RestrictInfos. */
extern double scan_time(PlannerInfo *root, RelOptInfo *table, List *conditions);

/* Nanoseconds to compute a join's keys, and then to store or to look up the rows. */
extern double join_time(double nrows, List *keys, bool is_built);

/* Nanoseconds for one lookup in some indexes that fetches so many rows, at most. */
extern double lookup_time(int nindexes, double nrows);

/* About how long stock takes for work of this cost. */
extern double time_of_cost(Cost cost);

/* As a node's spec holds it. */
extern int microseconds(double nanoseconds);

/* In the planner's units, for ordering the conditions of a scan. */
extern Cost cost_of_conjuncts(PlannerInfo *root, List *conjuncts, int ncolumns);

/* The memory that a join's table takes for so many rows of a path. */
extern double join_table_size(const Path *build, double nrows);

#endif
