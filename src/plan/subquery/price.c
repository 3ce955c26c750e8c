/*
 * price.c
 *	  What calls of a SubPlan cost, against reading its subquery once.
 *
 * Estimates only decide whether a statement is planned again.  What the join may
 * spend before it reads its subquery is counted in pages, and comes from the sizes
 * of the tables, which are known.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "plan/core/cost.h"
#include "plan/subquery/subquery.h"
#include "tree/walk.h"

/* A join reads and stores this many rows in the time of an index's visit to a page. */
#define ROWS_PER_PAGE_VISIT 8

/* The share of a scan that may go into planning for rows that nobody expects. */
#define INSURANCE_SHARE 0.1

/* The tables that a plan reads, taken whole. */
typedef struct Extent
{
	double pages;
	double rows;
	bool uses_index;
} Extent;

static bool
is_index_scan(Plan *plan)
{
	return IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
		   IsA(plan, BitmapHeapScan) || IsA(plan, TidScan) || IsA(plan, TidRangeScan);
}

/* A scan of ours has a child only if that is its way through an index. */
static bool
is_whole_scan(Plan *plan)
{
	return IsA(plan, SeqScan) ||
		   (plan_is_of_kind(plan, NODE_SCAN) && child_places(plan) == NIL);
}

static void
add_extent(Extent *extent, PlannedStmt *statement, Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (is_index_scan(plan) || is_whole_scan(plan))
	{
		Relation table = table_open(
			rt_fetch(((Scan *) plan)->scanrelid, statement->rtable)->relid, NoLock);
		BlockNumber pages;
		double rows;
		double all_visible;

		estimate_rel_size(table, NULL, &pages, &rows, &all_visible);
		table_close(table, NoLock);
		extent->pages += pages;
		extent->rows += likely_rows(rows, pages);
		extent->uses_index |= is_index_scan(plan);
	}
	foreach(cell, child_places(plan))
		add_extent(extent, statement, *(Plan **) lfirst(cell));
}

static Extent
extent_of(PlannedStmt *statement, Plan *plan)
{
	Extent extent = {0};

	add_extent(&extent, statement, plan);
	return extent;
}

static Cost
cost_of_reading(Extent extent)
{
	return extent.pages * seq_page_cost + extent.rows * cpu_tuple_cost;
}

bool
reads_table_whole(PlannedStmt *statement, Plan *plan)
{
	return !extent_of(statement, plan).uses_index;
}

double
pages_read_by(PlannedStmt *statement, Plan *plan)
{
	return extent_of(statement, plan).pages;
}

void
note_calls(SubplanFate *fate, Plan *caller, double expected_calls)
{
	fate->expected_calls += expected_calls;
	if (is_whole_scan(caller))
		fate->calling_scans = lappend(fate->calling_scans, caller);
}

/*
 * The planner prices the pages of a lookup as if each came from the disk, which
 * those of frequent calls do not.  A scan that is expected to keep few rows may keep
 * all, and is worth a little planning against that.
 */
void
add_prospect(Prospect *prospect, PlannedStmt *statement, const SubplanFate *fate)
{
	SubPlan *call = fate->stock_call;
	Extent subquery = extent_of(statement, subplan_plan(statement, call->plan_id));
	Extent outer = {0};
	Cost price = cost_of_reading(subquery);
	Cost rent = call->per_call_cost;
	ListCell *cell;

	if (subquery.uses_index && random_page_cost > 0)
		rent *= Min(1, ROWS_PER_PAGE_VISIT * cpu_tuple_cost / random_page_cost);
	foreach(cell, fate->calling_scans)
		add_extent(&outer, statement, lfirst(cell));

	prospect->is_called = true;
	prospect->uses_index |= subquery.uses_index;
	prospect->gain += Max(0, Max(fate->expected_calls * rent - price,
								 Min(outer.rows * rent - price,
									 INSURANCE_SHARE * cost_of_reading(outer))));
}

void
set_rent_limit(SubplanFate *fate, PlannedStmt *statement, Plan *subquery,
			   SubPlan *stock_call)
{
	Extent extent = extent_of(statement, subquery);
	double visits = extent.pages;

	fate->call_uses_index =
		stock_call != NULL &&
		extent_of(statement, subplan_plan(statement, stock_call->plan_id)).uses_index;
	if (fate->call_uses_index)
		visits += Max(extent.rows, subquery->plan_rows) / ROWS_PER_PAGE_VISIT;
	fate->rent_limit = (int) Min(visits, INT_MAX);
}
