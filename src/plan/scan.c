/*
 * scan.c
 *	  Paths for AccelScan.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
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

/*
 * A search of an index for a join's keys may be in vain, so it gets a small share of
 * the scan's time.  And scattered pages are slower to read than all in order.
 */
#define MAX_SEARCH_SHARE 0.125
#define MAX_FOUND_SHARE 0.4

/* Forced, a small table is searched as if it had so many pages. */
#define LEAST_FORCED_PAGES 8192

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

/* Every parallel worker searches for itself. */
static void
allow_searches(NodeSpec *spec, const Path *path)
{
	double npages =
		Max(path->parent->pages, accel_settings.force ? LEAST_FORCED_PAGES : 0);
	ListCell *cell;

	if (!enable_indexscan || !enable_bitmapscan)
		return;
	foreach(cell, path->parent->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (index->relam == BTREE_AM_OID && index->indpred == NIL &&
			!index->hypothetical)
			spec->indexes = lappend_oid(spec->indexes, index->indexoid);
	}
	spec->max_search_cost =
		(int) (MAX_SEARCH_SHARE * npages / parallel_divisor(path->parallel_workers));
	spec->max_pages_found = (int) (MAX_FOUND_SHARE * npages);
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	NodeSpec spec = {.kind = NODE_SCAN};
	CustomScan *plan;

	allow_searches(&spec, &path->path);
	plan = make_plan(&spec, tlist, order_scan_conjuncts(root, rel, clauses), NIL, NIL);
	plan->scan.scanrelid = rel->relid;
	return &plan->scan.plan;
}

static void
offer_scan(PlannerInfo *root, RelOptInfo *rel, int workers)
{
	double divisor = parallel_divisor(workers);
	WorkCost cost = cost_of_scan(root, rel, divisor);
	AccelPath *path =
		make_path(root, &(PathRequest){.size = sizeof(AccelPath),
									   .plan = plan_scan,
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
