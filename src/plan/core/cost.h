/*
 * cost.h
 *	  What it takes to read a table in batches, where stock would use an index.
 */
#ifndef PLAN_CORE_COST_H
#define PLAN_CORE_COST_H

#include "nodes/pathnodes.h"

/* What stock takes for a row that it reads in the order of an index, at least. */
#define INDEX_ROW_NS 70.0
#define INDEX_ONLY_ROW_NS 40.0

/* The same if each row lies on another page than the last. */
#define SCATTERED_ROW_NS 270.0

/* Bytes beside each row of a join table, see TABLE_BYTES_PER_ROW. */
#define JOIN_ROW_OVERHEAD 24

/* The rows of a table whose statistics may be stale; its pages are counted afresh. */
extern double likely_rows(double estimated_rows, double npages);

/* All rows of the table or partitions that a path scans; else HUGE_VAL. */
extern double rows_in_tables(Path *scan);

/* Nanoseconds to scan all of a table and test these expressions or RestrictInfos. */
extern double scan_time(PlannerInfo *root, RelOptInfo *table, List *conditions);

/* The same for a table of this size, with so many simple conditions. */
extern double plain_scan_time(double npages, double nrows, int nconditions);

/*
 * The share of those times that is left with the column cache, for a scan of the range
 * table entry that computes these expressions.  scan_time has it in already.
 */
extern double share_left_by_cache(Oid table, Index relid, Node *exprs);
extern double share_of_scan_left(PlannerInfo *root, const RelOptInfo *table);

/*
 * Whether a condition reads a column with long values.  Its time depends on their
 * length once they are decompressed, which no statistic tells.
 */
extern bool is_bulky_condition(PlannerInfo *root, const RelOptInfo *table,
							   Expr *condition);
extern bool has_bulky_condition(PlannerInfo *root, const RelOptInfo *table);

/* Nanoseconds to compute a join's keys, and then to store or to look up the rows. */
extern double join_time(double nrows, List *keys, bool is_built);

/* Nanoseconds to index the rows for the arms of an OR, or for inequalities. */
extern double search_time(double nrows, int narms, bool is_sorted);

/* Nanoseconds for one lookup in some indexes that fetches so many rows, at most. */
extern double lookup_time(int nindexes, double nrows);

/* About how long stock takes for work of this cost. */
extern double time_of_cost(Cost cost);

/* As a node's spec holds it. */
extern int microseconds(double nanoseconds);

/* In the planner's units, for ordering the conditions of a scan. */
extern Cost cost_of_conjuncts(PlannerInfo *root, List *conjuncts, int ncolumns);

/* Nanoseconds to copy a row of this width into a table that has to spill. */
extern double spill_time(int width);

/* Whether spilling such rows takes longer than stock needs to stream them. */
extern bool is_too_wide_to_spill(int width);

/* The memory that a join's table takes for so many rows of a path. */
extern double join_table_size(const Path *build, double nrows);

#endif
