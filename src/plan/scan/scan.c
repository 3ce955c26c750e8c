/*
 * scan.c
 *	  Paths for AccelScan.
 *
 * A sequential scan becomes ours as it is.  A scan through an index becomes an
 * adaptive one, which has stock's scan as its child; see exec/scan/adaptive.c.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "expr/expr.h"
#include "plan/core/conjunct_order.h"
#include "plan/core/cost.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/scan/index_scan.h"
#include "plan/scan/scan.h"
#include "settings.h"

/*
 * A search of an index for a join's keys may be in vain, so it gets a small share of
 * the scan's time.  And scattered pages are slower to read than all in order.
 */
#define MAX_SEARCH_SHARE 0.125
#define MAX_FOUND_SHARE 0.4

/* Handing over so many columns takes no longer than a batch filter saves. */
#define NARROW_COLUMNS 4

typedef struct ScanPath
{
	AccelPath accel;
	List *first; /* the RestrictInfos that an index would have applied */
	bool is_safe_part;
	List *omitted; /* if so, clauses to leave out beside those that can raise */
} ScanPath;

static bool
is_plain_heap(RangeTblEntry *entry)
{
	Relation relation;
	bool is_heap;

	if (entry->rtekind != RTE_RELATION || entry->inh || entry->tablesample != NULL)
		return false;
	relation = table_open(entry->relid, NoLock);
	is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();
	table_close(relation, NoLock);
	return is_heap;
}

/* The whole row, or a system column other than ctid and tableoid. */
static bool
reads_special_column(Node *exprs, Index relid)
{
	Bitmapset *columns = NULL;

	pull_varattnos(exprs, relid, &columns);
	for (int column = FirstLowInvalidHeapAttributeNumber + 1; column <= 0; column++)
	{
		if (column != SelfItemPointerAttributeNumber &&
			column != TableOidAttributeNumber &&
			bms_is_member(column - FirstLowInvalidHeapAttributeNumber, columns))
			return true;
	}
	return false;
}

Refusal
refuse_scan(PlannerInfo *root, const Path *scan)
{
	RelOptInfo *rel = scan->parent;
	Refusal refusal = refuse_query_level(root);
	Node *exprs;

	if (!accel_settings.enable_scan)
		return "join_accel.enable_scan" IS_OFF;
	if (!enable_seqscan)
		return "enable_seqscan" IS_OFF;
	if (refusal != NULL)
		return refusal;
	if (!bms_is_empty(rel->lateral_relids))
		return "it has a lateral reference";
	if (!is_plain_heap(root->simple_rte_array[rel->relid]))
		return "it does not read a whole heap table";
	exprs = (Node *) list_make2(scan->pathtarget->exprs,
								extract_actual_clauses(rel->baserestrictinfo, false));
	if (reads_special_column(exprs, rel->relid))
		return "it reads the whole row, or a system column other than ctid and tableoid";
	return refuse_volatile(root, exprs);
}

List *
conditions_by_risk(List *restrictions, bool can_raise)
{
	List *chosen = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		if (expr_can_raise(lfirst(cell)) == can_raise)
			chosen = lappend(chosen, lfirst(cell));
	}
	return chosen;
}

/* Every parallel worker searches for itself. */
void
allow_searches(ScanSpec *spec, List *indexes, double npages, int workers)
{
	if (!enable_indexscan || !enable_bitmapscan)
		return;
	npages = pages_to_search_for(npages);
	spec->indexes = indexes;
	spec->max_search_cost =
		(int) (MAX_SEARCH_SHARE * npages / parallel_divisor(workers));
	spec->max_pages_found = (int) (MAX_FOUND_SHARE * npages);
}

static List *
searchable_indexes(const RelOptInfo *table)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, table->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (index->relam == BTREE_AM_OID && index->indpred == NIL &&
			!index->hypothetical)
			indexes = lappend_oid(indexes, index->indexoid);
	}
	return indexes;
}

/* NIL if the table's row will do.  Its columns keep their places in any case. */
static List *
scan_tuple_of(const Path *path)
{
	const RelOptInfo *rel = path->parent;
	List *vars = pull_var_clause(
		(Node *) list_make2(path->pathtarget->exprs,
							extract_actual_clauses(rel->baserestrictinfo, false)),
		PVC_RECURSE_PLACEHOLDERS);
	bool reads_system_column = false;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, vars)
		reads_system_column |= lfirst_node(Var, cell)->varattno < 0;
	if (!reads_system_column)
		return NIL;
	foreach(cell, vars)
	{
		Var *var = lfirst(cell);

		while (list_length(columns) < var->varattno)
			columns = lappend(columns, makeNullConst(INT4OID, -1, InvalidOid));
		if (var->varattno > 0)
			lfirst(list_nth_cell(columns, var->varattno - 1)) = var;
	}
	columns = lappend(columns, makeVar((int) rel->relid, SelfItemPointerAttributeNumber,
									   TIDOID, -1, InvalidOid, 0));
	return lappend(columns, makeVar((int) rel->relid, TableOidAttributeNumber, OIDOID,
									-1, InvalidOid, 0));
}

static int
place_in_scan_tuple(const Var *var, List *columns)
{
	if (var->varattno > 0)
		return var->varattno - 1;
	return list_length(columns) - SCAN_SYSTEM_COLUMNS +
		   (var->varattno == TableOidAttributeNumber);
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom, List *tlist,
		  List *clauses, List *children)
{
	ScanPath *path = (ScanPath *) custom;
	ScanSpec *spec = copy_spec(path->accel.spec);
	List *columns = scan_tuple_of(&custom->path);
	CustomScan *plan;
	ListCell *cell;

	allow_searches(spec, searchable_indexes(rel),
				   rel->pages * share_of_scan_left(root, rel),
				   custom->path.parallel_workers);
	clauses = list_difference_ptr(clauses, path->first);
	foreach(cell, children ? ((Plan *) linitial(children))->targetlist : NIL)
		spec->node.stock_columns = lappend_int(
			spec->node.stock_columns,
			place_in_scan_tuple(castNode(Var, lfirst_node(TargetEntry, cell)->expr),
								columns));
	foreach(cell, path->is_safe_part ? clauses : NIL)
	{
		if (expr_can_raise(lfirst(cell)) ||
			list_member(path->omitted, lfirst_node(RestrictInfo, cell)->clause))
			clauses = foreach_delete_current(clauses, cell);
	}
	plan = make_plan(&spec->node, tlist,
					 list_concat(order_scan_conjuncts(root, rel, path->first),
								 order_scan_conjuncts(root, rel, clauses)),
					 columns, children);
	plan->scan.scanrelid = rel->relid;
	return &plan->scan.plan;
}

static ScanPath *
scan_path(const Path *model, List *first)
{
	ScanPath *path = make_path(sizeof(ScanPath), plan_scan, model, NIL);

	path->accel.spec = make_spec(NODE_SCAN);
	scan_spec(path->accel.spec)->replaces_index = model->pathtype != T_SeqScan;
	path->first = first;
	return path;
}

Path *
scan_with_safe_conditions(const Path *model, List *omitted)
{
	ScanPath *path = scan_path(model, NIL);

	path->is_safe_part = true;
	path->omitted = omitted;
	return (Path *) path;
}

static bool
feeds_top_n(const PlannerInfo *root)
{
	return root->sort_pathkeys != NIL && root->limit_tuples > 0 &&
		   root->limit_tuples <= MAX_TOP_N;
}

/*
 * A scan that only hands all its rows to a stock node gains nothing.  But a mark
 * join or an apply may yet be put above it; if none is, finish.c takes the scan back.
 */
static Refusal
refuse_without_gain(const Level *level, const Path *stock, Demand demand)
{
	PlannerInfo *root = level->root;
	int ncolumns = list_length(stock->pathtarget->exprs);
	List *conditions = stock->parent->baserestrictinfo;

	/* Rows that may raise an error and may not be wanted go one at a time. */
	if (demand.stop == STOP_LIKELY && expr_can_raise((Node *) conditions) &&
		!contain_subplans((Node *) extract_actual_clauses(conditions, false)))
		return MAY_STOP_BEFORE "a row that raises an error";
	if (demand.takes_batches ||
		(stock->pathtype == T_SeqScan &&
		 (root->parse->hasSubLinks || root->hasLateralRTEs || feeds_top_n(root))))
		return NULL;

	/*
	 * Stock hands a whole tuple to its parent at no cost, while we take each of its
	 * columns apart.  So with many columns the conditions must drop most rows.
	 */
	if (conditions != NIL &&
		(ncolumns <= NARROW_COLUMNS ||
		 (!expr_can_raise((Node *) conditions) &&
		  stock->parent->rows * ncolumns <= stock->parent->tuples)))
		return NULL;
	return "most of its rows go to a node of PostgreSQL's, which takes whole tuples";
}

static bool
batches_beat_whole_index(PlannerInfo *root, const Path *stock)
{
	RelOptInfo *table = stock->parent;
	double row_ns =
		stock->pathtype == T_IndexScan
			? INDEX_ROW_NS
			: INDEX_ROW_NS - table->allvisfrac * (INDEX_ROW_NS - INDEX_ONLY_ROW_NS);

	return reads_whole_index(stock) &&
		   scan_time(root, table, NIL) < table->tuples * row_ns;
}

/* The scan projects the rows of either method, so its child returns just columns. */
static Path *
adaptive_scan(PlannerInfo *root, Path *stock, List *first, Demand demand)
{
	List *conditions = stock->parent->baserestrictinfo;
	ScanPath *path = scan_path(stock, first);
	Path *child = copy_path_node(stock);

	child->pathtarget = create_empty_pathtarget();
	child->pathtarget->width = stock->pathtarget->width;
	add_new_columns_to_pathtarget(
		child->pathtarget,
		pull_var_clause((Node *) stock->pathtarget->exprs, PVC_RECURSE_PLACEHOLDERS));
	path->accel.custom.custom_paths = list_make1(child);
	path->accel.spec->batch_price =
		microseconds(scan_time(root, stock->parent, conditions));

	/* A bitmap scan goes through all entries before its first row, as asking does. */
	scan_spec(path->accel.spec)->always_asks_index =
		IsA(stock, BitmapHeapPath) && demand.stop != STOP_LIKELY;
	return (Path *) path;
}

static bool
can_adapt(Path *stock, Demand demand)
{
	List *conditions = stock->parent->baserestrictinfo;

	/* A gating condition would put a Result between the scan and its child. */
	return accel_settings.enable_adaptive_scan && !demand.is_repeated &&
		   (demand.takes_batches ||
			(stock->pathtype != T_IndexOnlyScan &&
			 list_length(conditions) >
				 list_length(
					 linitial_node(IndexPath, index_paths_of(stock))->indexclauses))) &&
		   extract_actual_clauses(conditions, true) == NIL &&
		   !contain_subplans((Node *) extract_actual_clauses(conditions, false)) &&
		   entries_are_cheap_to_count(stock);
}

static Path *
rewrite_index_scan(const Level *level, Path *stock, Demand demand)
{
	List *first;

	if (refuse_leaving_index() != NULL || !can_bypass_index(level->root, stock, &first))
		return NULL;
	if (!keeps_stock_way())
		return can_leave_order(level, stock, demand)
				   ? restore_order(level, (Path *) scan_path(stock, first), demand)
				   : NULL;
	if (demand.order != NIL || demand.stop == STOP_LIKELY)
		return NULL;
	if (demand.takes_batches && batches_beat_whole_index(level->root, stock))
		return (Path *) scan_path(stock, first);
	return can_adapt(stock, demand) ? adaptive_scan(level->root, stock, first, demand)
									: NULL;
}

/* The reason of a join or a grouping says enough about the scans below it. */
static bool
is_whole_statement(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return root->parent_root == NULL && !query->hasSubLinks && !query->hasAggs &&
		   query->groupClause == NIL && query->distinctClause == NIL &&
		   bms_membership(root->all_baserels) == BMS_SINGLETON;
}

Path *
rewrite_scan(const Level *level, Path *stock, Demand demand, Refusal *refusal)
{
	bool is_sequential = stock->pathtype == T_SeqScan;
	Refusal reason;

	if (stock->param_info != NULL || !is_worth_a_node(level, stock, demand))
		return NULL;
	reason = unless_forced(refuse_without_gain(level, stock, demand));
	if (reason == NULL && refuse_scan(level->root, stock) == NULL)
		return is_sequential ? (Path *) scan_path(stock, NIL)
							 : rewrite_index_scan(level, stock, demand);

	/* A sort that takes no batches has its own reason, which is why we gain nothing. */
	if (is_sequential && is_whole_statement(level->root) &&
		(*refusal = refuse_scan(level->root, stock)) == NULL &&
		level->root->query_pathkeys == NIL)
		*refusal = reason;
	return NULL;
}
