/*
 * cost.c
 *	  What it takes to read a table in batches, where stock would use an index.
 *
 * There is no cost model here.  Our paths do not compete with stock's: each takes over
 * the estimates of the path that it replaces (rewrite.c).  These functions give times,
 * in nanoseconds, for the two kinds of decision that remain.
 *
 * An adaptive node must know the price of its batch method, to compare it at run time
 * with the rent that stock's method has cost so far.  And the planner must bound what a
 * hash join could waste where stock's join may leave a side unread.
 *
 * Both rest on the sizes of tables, which the planner knows well, and as little as
 * possible on estimates of conditions, which it does not.  The constants are measured
 * times.  They need be right only in their ratios, to each other and to those in
 * exec/core/rent.h.
 */
#include "postgres.h"

#include <math.h>

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/expr.h"
#include "plan/core/cost.h"
#include "plan/core/path_tree.h"
#include "settings.h"
#include "storage/cache/usage.h"

/* The rates at which stock nodes spend cpu_operator_cost and cpu_tuple_cost. */
#define NS_PER_OPERATOR 16.0
#define NS_PER_TUPLE 30.0

#define SCAN_STARTUP_NS 10000.0
#define CACHED_PAGE_NS 600.0
#define UNCACHED_PAGE_NS 2000.0
#define SCAN_ROW_NS 6.0
#define FETCH_COLUMN_NS 3.0
#define CACHED_SCAN_SHARE 0.1 /* of all the above */
#define BUILD_ROW_NS 35.0
#define PROBE_ROW_NS 1.0
#define COMPARISON_NS 8.0
#define SPILL_ROW_NS 40.0
#define SPILL_BYTE_NS 2.0

/* Stock reads a row in the order of an index, and groups or merges it. */
#define STREAMED_ROW_NS 110.0

/* Twice the rent of a cold page, since the rows of a key are an estimate. */
#define LOOKUP_PAGE_NS 1500.0
#define PAGES_PER_DESCENT 4

#define USUAL_ROWS_PER_PAGE 64

/* Longer values may be compressed ones, of any length. */
#define MAX_PLAIN_WIDTH 40

/* A key that has no kernel, such as lower(email). */
#define COMPUTED_KEY_NS 200.0

Cost
cost_of_conjuncts(PlannerInfo *root, List *conjuncts, int ncolumns)
{
	Cost total = ncolumns * FETCH_COLUMN_NS * cpu_operator_cost / NS_PER_OPERATOR;
	ListCell *cell;

	foreach(cell, merge_row_lists(conjuncts, AND_EXPR))
		total += expr_batch_cost(root, lfirst(cell)).per_tuple;
	return total;
}

/* With fewer rows than pages, a table was analyzed before it was filled. */
double
likely_rows(double estimated_rows, double npages)
{
	return estimated_rows < npages ? npages * USUAL_ROWS_PER_PAGE
								   : Min(estimated_rows, npages * MaxHeapTuplesPerPage);
}

double
rows_in_tables(Path *scan)
{
	const RelOptInfo *rel = scan->parent;
	double nrows = 0;
	ListCell *cell;

	if (!IS_SIMPLE_REL(rel) || rel->rtekind != RTE_RELATION)
		return HUGE_VAL;
	foreach(cell, subpaths_of(scan))
		nrows += rows_in_tables(lfirst(cell));
	return Max(nrows, Max(rel->rows, likely_rows(rel->tuples, rel->pages)));
}

double
plain_scan_time(double npages, double nrows, int nconditions)
{
	return SCAN_STARTUP_NS +
		   npages * (npages > NBuffers ? UNCACHED_PAGE_NS : CACHED_PAGE_NS) +
		   nrows * (SCAN_ROW_NS + nconditions * FETCH_COLUMN_NS);
}

double
share_left_by_cache(Oid table, Index relid, Node *exprs)
{
	Bitmapset *read = NULL;
	Bitmapset *columns = NULL;

	if (accel_settings.cache_size == 0)
		return 1;
	pull_varattnos(exprs, relid, &read);
	for (int i = -1; (i = bms_next_member(read, i)) >= 0;)
	{
		if (i + FirstLowInvalidHeapAttributeNumber <= 0)
			return 1;
		columns = bms_add_member(columns, i + FirstLowInvalidHeapAttributeNumber - 1);
	}
	return 1 - (1 - CACHED_SCAN_SHARE) * share_spared_by_cache(table, columns);
}

double
share_of_scan_left(PlannerInfo *root, const RelOptInfo *table)
{
	const RangeTblEntry *entry = root->simple_rte_array[table->relid];

	if (accel_settings.cache_size == 0 || !IS_SIMPLE_REL(table) ||
		entry->rtekind != RTE_RELATION)
		return 1;
	return share_left_by_cache(
		entry->relid, table->relid,
		(Node *) list_make2(table->reltarget->exprs,
							extract_actual_clauses(table->baserestrictinfo, false)));
}

double
scan_time(PlannerInfo *root, RelOptInfo *table, List *conditions)
{
	double nrows = likely_rows(table->tuples, table->pages);
	double noperators = cost_of_conjuncts(root, conditions, list_length(conditions)) /
						Max(cpu_operator_cost, DEFAULT_CPU_OPERATOR_COST);
	double share = share_of_scan_left(root, table);

	/* The cache speeds up kernels, but not PostgreSQL's functions. */
	return SCAN_STARTUP_NS +
		   share * (plain_scan_time(table->pages, nrows, 0) - SCAN_STARTUP_NS) +
		   (expr_can_raise((Node *) conditions) ? 1 : share) * nrows * noperators *
			   NS_PER_OPERATOR;
}

/* A value that is stored out of line counts with the size of its pointer. */
bool
is_bulky_condition(PlannerInfo *root, const RelOptInfo *table, Expr *condition)
{
	Oid relation = root->simple_rte_array[table->relid]->relid;
	ListCell *cell;

	foreach(cell, IsA(condition, NullTest)
					  ? NIL
					  : pull_var_clause((Node *) condition, PVC_RECURSE_PLACEHOLDERS))
	{
		Var *column = lfirst(cell);
		int width;

		if (get_typlen(column->vartype) != -1)
			continue;
		width = get_attavgwidth(relation, column->varattno);
		if (width > MAX_PLAIN_WIDTH || width == TOAST_POINTER_SIZE)
			return true;
	}
	return false;
}

bool
has_bulky_condition(PlannerInfo *root, const RelOptInfo *table)
{
	ListCell *cell;

	foreach(cell, table->baserestrictinfo)
	{
		if (is_bulky_condition(root, table, lfirst_node(RestrictInfo, cell)->clause))
			return true;
	}
	return false;
}

double
join_time(double nrows, List *keys, bool is_built)
{
	double row_ns = is_built ? BUILD_ROW_NS : PROBE_ROW_NS;
	ListCell *cell;

	foreach(cell, keys)
		row_ns += expr_can_raise(lfirst(cell)) ? COMPUTED_KEY_NS : FETCH_COLUMN_NS;
	return nrows * row_ns;
}

double
search_time(double nrows, int narms, bool is_sorted)
{
	return nrows * (narms * BUILD_ROW_NS + is_sorted * COMPARISON_NS * log2(nrows + 1));
}

double
lookup_time(int nindexes, double nrows)
{
	return (nindexes * PAGES_PER_DESCENT + Max(nrows, 1)) * LOOKUP_PAGE_NS;
}

double
spill_time(int width)
{
	return SPILL_ROW_NS + SPILL_BYTE_NS * width;
}

bool
is_too_wide_to_spill(int width)
{
	return spill_time(width) > STREAMED_ROW_NS;
}

double
time_of_cost(Cost cost)
{
	return cost * NS_PER_TUPLE / Max(cpu_tuple_cost, DEFAULT_CPU_TUPLE_COST);
}

int
microseconds(double nanoseconds)
{
	return (int) Min(ceil(nanoseconds / 1000), PG_INT32_MAX);
}

double
join_table_size(const Path *build, double nrows)
{
	int least_width = 0;
	ListCell *cell;

	/*
	 * A short string takes a whole cell and a flag, several times its size in a tuple.
	 */
	foreach(cell, build->pathtarget->exprs)
		least_width += exprCollation(lfirst(cell)) != InvalidOid ? sizeof(Cell) + 1 : 0;
	return nrows * (Max(build->pathtarget->width, least_width) + JOIN_ROW_OVERHEAD);
}
