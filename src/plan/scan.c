/*
 * scan.c
 *	  Paths for AccelScan.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "pg/settings.h"
#include "plan/conjunct_order.h"
#include "plan/cost.h"
#include "plan/eligibility.h"
#include "plan/estimates.h"
#include "plan/path.h"
#include "plan/predicate_locks.h"
#include "plan/scan.h"

static bool
is_plain_heap(RelOptInfo *rel, RangeTblEntry *entry)
{
	Relation relation;
	bool is_heap;

	if (entry->rtekind != RTE_RELATION || entry->inh || entry->tablesample != NULL ||
		IS_DUMMY_REL(rel))
		return false;
	relation = table_open(entry->relid, NoLock);
	is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();
	table_close(relation, NoLock);
	return is_heap;
}

/* A system column, or the whole row. */
static bool
reads_special_column(RelOptInfo *rel, List *clauses)
{
	Bitmapset *columns = NULL;

	pull_varattnos((Node *) list_make2(rel->reltarget->exprs, clauses), rel->relid,
				   &columns);
	return !bms_is_empty(columns) &&
		   bms_next_member(columns, -1) + FirstLowInvalidHeapAttributeNumber <= 0;
}

static bool
can_scan(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	List *clauses;
	ListCell *cell;

	if (!is_plain_heap(rel, entry) || !bms_is_empty(rel->lateral_relids) ||
		refuse_query_level(root) != NULL || scan_widens_locks(rel))
		return false;

	clauses = extract_actual_clauses(rel->baserestrictinfo, false);
	foreach(cell, clauses)
	{
		if (IsA(lfirst(cell), CurrentOfExpr))
			return false;
	}
	return !reads_special_column(rel, clauses) &&
		   refuse_volatile(root, (Node *) list_make2(rel->reltarget->exprs, clauses)) ==
			   NULL;
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	CustomScan *plan = make_plan(&(NodeSpec){.kind = NODE_SCAN}, tlist,
								 order_scan_conjuncts(root, rel, clauses), NIL, NIL);

	plan->scan.scanrelid = rel->relid;
	return &plan->scan.plan;
}

static void
offer_scan(PlannerInfo *root, RelOptInfo *rel, int workers)
{
	static const CustomPathMethods methods = {"AccelScan", plan_scan};
	double divisor = parallel_divisor(workers);
	WorkCost cost = cost_of_scan(root, rel, divisor);
	AccelPath *path =
		make_path(root, &(PathRequest){.size = sizeof(AccelPath),
									   .methods = &methods,
									   .rel = rel,
									   .target = rel->reltarget,
									   .workers = workers,
									   .rows = clamp_row_est(rel->rows / divisor),
									   .startup = cost.startup,
									   .run = cost.run});

	offer_path(path);

	/*
	 * Stock's parallel scans wait for workers just as long, so ours displaces them
	 * first.  Entering it again keeps the list sorted, and free of dominated paths.
	 */
	if (rel->reloptkind == RELOPT_BASEREL &&
		list_member_ptr(rel->partial_pathlist, path))
	{
		rel->partial_pathlist = list_delete_ptr(rel->partial_pathlist, path);
		charge_for_workers(path);
		offer_path(path);
	}
}

/*
 * A nested loop can use the indexes of an Append's children only if it can push its
 * condition into all of them.  PostgreSQL does that to a stock path, but not to ours.
 */
static void
keep_stock_path(PlannerInfo *root, RelOptInfo *rel)
{
	Path *scan;
	int position = 0;
	ListCell *cell;

	if (!IS_OTHER_REL(rel) || (rel->joininfo == NIL && !rel->has_eclass_joins))
		return;
	foreach(cell, rel->pathlist)
	{
		if (as_accel_path(lfirst(cell)) == NULL &&
			((Path *) lfirst(cell))->param_info == NULL)
			return;
	}

	/* add_path would drop it again. */
	scan = create_seqscan_path(root, rel, NULL, 0);
	foreach(cell, rel->pathlist)
		position += ((Path *) lfirst(cell))->total_cost <= scan->total_cost;
	rel->pathlist = list_insert_nth(rel->pathlist, position, scan);
}

void
add_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	int workers = 0;

	if (!accel_settings.enable_scan || !enable_seqscan || is_beyond_reach(rel) ||
		!can_scan(root, rel, entry))
		return;

	if (accel_settings.enable_hash_join && enable_hashjoin)
		correct_estimates(root, rel);
	offer_scan(root, rel, 0);
	if (!accel_settings.force)
		keep_stock_path(root, rel);
	if (rel->consider_parallel)
		workers = compute_parallel_worker(rel, rel->pages, -1,
										  max_parallel_workers_per_gather);
	if (workers > 0)
		offer_scan(root, rel, workers);
}
