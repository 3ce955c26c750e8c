/*
 * lookup.c
 *	  An adaptive join in place of a nested loop that looks rows up in an index.
 *
 * The loop wins by any factor for a few outer rows, and loses tenfold for many,
 * and nobody knows beforehand how many there are.  So the node gets both ways as
 * its children, and chooses as it runs (exec/join/adaptive.c):
 *
 *		AccelHashJoin
 *		  ->  the outer side
 *		  ->  a batch scan of the inner table
 *		  ->  Nested Loop
 *				->  AccelOuterRows, which passes on rows of the outer side
 *				->  stock's lookup
 *
 * The loop tests the inner table's conditions only on the rows that it finds.  Those
 * that can raise an error, or take long, therefore move from the scan to the join
 * filter.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/expr.h"
#include "plan/core/cost.h"
#include "plan/core/declined.h"
#include "plan/core/path_tree.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/join/join.h"
#include "plan/join/request.h"
#include "plan/partition/distribution.h"
#include "plan/scan/scan.h"
#include "settings.h"

/* The loop first runs for this share of the price, which shows what a lookup costs. */
#define TRIAL_SHARE (1.0 / 64)

/* An inner side that is built this quickly is the side to build. */
#define SMALL_PRICE_NS 2e6

/* A build side that spills may be partitioned again. */
#define SPILL_PASSES 2

#define LOOKUP_REFUSAL "its index lookups cannot be replaced by a scan of a table"

/* The inner side of the loop. */
typedef struct Lookup
{
	RelOptInfo *table;
	List *scans;	 /* of the table, or of each partition */
	List *deferred;	 /* the table's conditions that the scan leaves to the join */
	List *joining;	 /* the join's conditions that the scans apply */
	List *searched;	 /* the RestrictInfos that the indexes apply */
	double nfetched; /* the rows that one lookup is expected to fetch */
	List *ranges;	 /* those of the searched that are inequalities between the sides */
	int most_ranges; /* that one index applies */
	int most_arms;	 /* the most searches that one scan makes for an OR */
	int most_keys;	 /* the most join conditions that one index applies */

	/* What the lookups do that a scan with a join filter would not. */
	bool uses_partial_index;
	bool has_risky_search; /* one of the risky conditions is an index's */
	bool finds_in_index_order;
} Lookup;

/* Before 16 an Append does not list the conditions that its children apply. */
static List *
joining_conditions(PlannerInfo *root, const Path *inner)
{
	RelOptInfo table = *inner->parent;

	if (!IsA(inner, AppendPath))
		return inner->param_info->ppi_clauses;
	table.ppilist = NIL;
	return get_baserel_parampathinfo(root, &table, PATH_REQ_OUTER(inner))->ppi_clauses;
}

/* The planner does not note that for the arms of an OR. */
static bool
is_hashable_equality(Expr *clause)
{
	return is_opclause(clause) &&
		   op_hashjoinable(((OpExpr *) clause)->opno, exprType(get_leftop(clause)));
}

static void
describe_search(Lookup *lookup, const IndexPath *path)
{
	int nkeys = 0;
	int nranges = 0;
	ListCell *cell;

	lookup->uses_partial_index |= path->indexinfo->indpred != NIL;

	/* A B-tree keeps entries that are equal in all columns in the order of the heap. */
	lookup->finds_in_index_order |=
		path->indexinfo->relam != BTREE_AM_OID ||
		list_length(path->indexclauses) < path->indexinfo->nkeycolumns ||
		ScanDirectionIsBackward(path->indexscandir);
	foreach(cell, path->indexclauses)
	{
		RestrictInfo *info = lfirst_node(IndexClause, cell)->rinfo;

		if (bms_is_subset(info->clause_relids, path->path.parent->relids))
			lookup->has_risky_search |= expr_can_raise((Node *) info);
		else if (is_hashable_equality(info->clause))
			nkeys++;
		else if (restriction_is_or_clause(info))
			lookup->most_arms =
				Max(lookup->most_arms, list_length(((BoolExpr *) info->clause)->args));
		else
		{
			lookup->ranges = lappend(lookup->ranges, info);
			nranges++;
		}
		lookup->searched = lappend(lookup->searched, info);
	}
	lookup->nfetched += path->indexselectivity * path->path.parent->tuples;
	lookup->most_keys = Max(lookup->most_keys, nkeys);
	lookup->most_ranges = Max(lookup->most_ranges, nranges);
}

static List *
as_read_in(PlannerInfo *root, List *exprs, RelOptInfo *rel, RelOptInfo *table)
{
	return rel == table ? exprs : translate_to_partition(root, exprs, rel, table);
}

/* "sample" is the table, or a partition whose statistics stand for all. */
static List *
conditions_to_defer(PlannerInfo *root, RelOptInfo *table, RelOptInfo *sample)
{
	List *deferred = NIL;
	ListCell *cell;

	foreach(cell, table->baserestrictinfo)
	{
		Expr *clause = lfirst_node(RestrictInfo, cell)->clause;

		if (expr_can_raise((Node *) clause) ||
			is_bulky_condition(
				root, sample,
				linitial(as_read_in(root, list_make1(clause), sample, table))))
			deferred = lappend(deferred, lfirst(cell));
	}
	return deferred;
}

/* Whether a scan of several indexes is an OR of them and no more. */
static bool
searches_arms(Path *scan)
{
	Path *search = castNode(BitmapHeapPath, scan)->bitmapqual;

	return IsA(search, BitmapOrPath) &&
		   list_length(((BitmapOrPath *) search)->bitmapquals) ==
			   list_length(index_paths_of(scan));
}

static bool
describe_lookup(Lookup *lookup, PlannerInfo *root, Path *inner)
{
	RelOptInfo *table = inner->parent;
	ListCell *cell;

	if (table->reloptkind != RELOPT_BASEREL || table->rtekind != RTE_RELATION)
		return false;
	*lookup = (Lookup){table,
					   IsA(inner, AppendPath) ? ((AppendPath *) inner)->subpaths
											  : list_make1(inner),
					   NIL, joining_conditions(root, inner)};
	foreach(cell, lookup->scans)
	{
		Path *scan = lfirst(cell);
		List *searches = index_paths_of(scan);

		if ((searches == NIL && scan->pathtype != T_SeqScan) ||
			(list_length(searches) > 1 && !searches_arms(scan)) ||
			refuse_scan(root, scan) != NULL ||
			expr_can_raise((Node *) scan->pathtarget->exprs))
			return false;
		for (int i = 0; i < list_length(searches); i++)
			describe_search(lookup, list_nth(searches, i));
		lookup->most_arms = Max(lookup->most_arms, list_length(searches));
	}
	if (lookup->scans != NIL)
		lookup->deferred = conditions_to_defer(
			root, table, ((Path *) linitial(lookup->scans))->parent);
	return lookup->scans != NIL &&
		   extract_actual_clauses(table->baserestrictinfo, true) == NIL;
}

/* The planner may derive one equality twice, the second time the other way round. */
static bool
is_same_equality(Expr *a, Expr *b)
{
	return is_opclause(a) && is_opclause(b) &&
		   (equal(a, b) ||
			(((OpExpr *) a)->opno == get_commutator(((OpExpr *) b)->opno) &&
			 equal(get_leftop(a), get_rightop(b)) &&
			 equal(get_rightop(a), get_leftop(b))));
}

static List *
searched_among(const Lookup *lookup, List *restrictions)
{
	List *found = NIL;
	ListCell *cell;
	ListCell *searched;

	foreach(cell, restrictions)
	{
		RestrictInfo *info = lfirst(cell);

		if (lookup->most_arms > 1 && restriction_is_or_clause(info) &&
			!bms_is_subset(info->clause_relids, lookup->table->relids))
			found = lappend(found, info);
		foreach(searched, lookup->searched)
		{
			if (is_same_equality(lfirst_node(RestrictInfo, cell)->clause,
								 lfirst_node(RestrictInfo, searched)->clause))
				found = list_append_unique_ptr(found, info);
		}
	}
	return found;
}

/* Whether a pair that no lookup comes to could reach a condition that raises. */
static bool
may_raise_beyond_lookups(const JoinRequest *request, const Lookup *lookup)
{
	int nrisky = list_length(
		conditions_by_risk(list_copy_tail(request->filter, lookup->most_ranges), true));
	bool may_prune_by_filter =
		IsA(request->sides[INNER_SIDE], AppendPath) &&
		list_length(lookup->joining) > list_length(request->hash_clauses);

	if (lookup->uses_partial_index &&
		expr_can_raise((Node *) keys_of_side(request, INNER_SIDE)))
		return true;
	return nrisky > 0 && (lookup->uses_partial_index || may_prune_by_filter ||
						  (lookup->has_risky_search && nrisky > 1) ||
						  (lookup->finds_in_index_order && !request->returns_pairs));
}

/* Else we would make far more pairs than the indexes find. */
static bool
narrows_like_indexes(const JoinRequest *request, const Lookup *lookup, List *searched)
{
	JoinSearch search;

	if (lookup->most_arms <= 1 && lookup->ranges == NIL)
		return has_keys(request) &&
			   list_length(request->hash_clauses) >= lookup->most_keys;
	search = search_for(request, INNER_SIDE);
	if (count_certain_comparisons(&search) < list_length(search.certain))
		return false;
	if (lookup->most_arms > 1)
		return search.arms != NIL && lookup->ranges == NIL &&
			   is_orclause(linitial(request->filter)) &&
			   !expr_can_raise(linitial(request->filter));
	return list_length(request->hash_clauses) >= lookup->most_keys &&
		   list_length(searched) >= lookup->most_keys + lookup->most_ranges &&
		   list_length(search.bounds) >= lookup->most_ranges &&
		   are_bounds(request,
					  list_truncate(list_copy(request->filter), lookup->most_ranges));
}

static Refusal
refuse_lookup_join(JoinRequest *request, Lookup *lookup)
{
	Path *stock = &request->stock->path;
	Path *inner = request->sides[INNER_SIDE];
	Demand demand = request->demand;
	bool is_table = !IS_OTHER_REL(stock->parent) && stock->param_info == NULL &&
					describe_lookup(lookup, request->root, inner);
	List *conditions = is_table ? list_concat_copy(lookup->deferred, lookup->joining)
								: inner->param_info->ppi_clauses;
	List *searched = is_table ? searched_among(lookup, conditions) : NIL;
	Refusal refusal;

	/* The other conditions must see only the pairs that the index would find. */
	add_join_conditions(request, searched, searched);
	add_join_conditions(request, list_difference_ptr(conditions, searched), NIL);
	refusal = refuse_join(request);
	if (refusal != NULL && (is_table || !IS_JOIN_REL(inner->parent)))
		return refusal;
	if (!is_table || !narrows_like_indexes(request, lookup, searched) ||
		may_raise_beyond_lookups(request, lookup))
		return LOOKUP_REFUSAL;
	if ((refusal = refuse_leaving_index()) != NULL)
		return refusal;
	if (!is_worth_a_node(request->level, stock, demand))
		return COST_REFUSAL;
	if (!can_leave_order(request->level, stock, demand))
		return "the query needs the order in which it returns its rows";
	return NULL;
}

static List *
output_columns(const Path *join)
{
	return pull_var_clause((Node *) join->pathtarget->exprs, PVC_INCLUDE_PLACEHOLDERS);
}

/* Whether unique keys leave a path one row at most, whatever its estimate. */
static bool
has_one_row(PlannerInfo *root, Path *path)
{
	RelOptInfo *rel;

	while (IsA(path, NestPath) && stops_at_first_match((JoinPath *) path))
		path = ((JoinPath *) path)->outerjoinpath;
	rel = path->parent;
	return IS_SIMPLE_REL(rel) && is_unique_by_restrictions(root, rel);
}

static Refusal
refuse_adapting(const JoinRequest *request, const Lookup *lookup)
{
	Path share = request->stock->path;

	if (!accel_settings.enable_adaptive_join)
		return "join_accel.enable_adaptive_join" IS_OFF;
	if (request->demand.stop == STOP_LIKELY)
		return JOIN_STOP_REFUSAL;

	/* Each partition gets one more node, even if it is never run. */
	share.total_cost /= list_length(lookup->scans);
	if (request->demand.is_repeated ||
		has_one_row(request->root, request->sides[OUTER_SIDE]) ||
		!is_worth_a_node(request->level, &share, request->demand))
		return COST_REFUSAL;

	/* The two ways would each have a copy of the subquery, with its own memory. */
	if (contain_subplans(
			(Node *) list_make3(extract_actual_clauses(request->hash_clauses, false),
								request->filter, request->qual)) ||
		contain_subplans((Node *) request->null_safe) ||
		!returns_input_columns(request, output_columns(&request->stock->path)))
		return LOOKUP_REFUSAL;
	return refuse_new_files(request->root);
}

/* What "scan" would be if it read all its rows once, perhaps shared by workers. */
static Path
unparameterized(PlannerInfo *root, const Lookup *lookup, const Path *scan, int workers)
{
	RelOptInfo *rel = scan->parent;
	List *columns =
		pull_var_clause((Node *) extract_actual_clauses(lookup->deferred, false),
						PVC_INCLUDE_PLACEHOLDERS);
	Path whole = *scan;

	whole.param_info = NULL;
	whole.pathkeys = NIL;
	whole.parallel_workers = workers;
	whole.parallel_aware = workers > 0;
	whole.rows =
		clamp_row_est((lookup->deferred ? Max(rel->tuples, rel->rows) : rel->rows) /
					  parallel_divisor(workers));
	whole.startup_cost = 0;
	whole.total_cost = seq_page_cost * rel->pages + cpu_tuple_cost * rel->tuples;

	/* The columns of all partitions must line up, also if one is there already. */
	whole.pathtarget = copy_pathtarget(scan->pathtarget);
	columns =
		list_difference(list_union(NIL, columns), lookup->table->reltarget->exprs);
	columns = as_read_in(root, columns, rel, lookup->table);
	whole.pathtarget->exprs = list_concat(whole.pathtarget->exprs, columns);
	return whole;
}

static Path *
whole_scan(PlannerInfo *root, const Lookup *lookup, const Path *scan, int workers)
{
	Path whole = unparameterized(root, lookup, scan, workers);

	return scan_with_safe_conditions(
		&whole, as_read_in(root, extract_actual_clauses(lookup->deferred, false),
						   scan->parent, lookup->table));
}

static Path *
scan_of_inner_table(const JoinRequest *request, const Lookup *lookup, int workers)
{
	Path *inner = request->sides[INNER_SIDE];
	AppendPath *append;
	ListCell *cell;

	if (!IsA(inner, AppendPath))
		return whole_scan(request->root, lookup, inner, workers);
	append = makeNode(AppendPath);
	append->path = unparameterized(request->root, lookup, inner, workers);
	append->limit_tuples = -1;
	foreach(cell, lookup->scans)
	{
		Path *scan = whole_scan(request->root, lookup, lfirst(cell), workers);

		append->subpaths = lappend(append->subpaths, scan);
		append->path.total_cost += scan->total_cost;
	}
	append->first_partial_path = workers > 0 ? 0 : list_length(append->subpaths);
	return &append->path;
}

/* The tables that the inner side would fill. */
static double
count_chunks(const JoinRequest *request)
{
	return size_as_table(request->sides[INNER_SIDE]) / (double) get_hash_memory_limit();
}

static double
price_of_hashing(const JoinRequest *request, const Lookup *lookup, int built)
{
	double time = 0;
	double nhashed = 0;
	ListCell *cell;

	foreach(cell, lookup->scans)
	{
		RelOptInfo *rel = ((Path *) lfirst(cell))->parent;
		double share = lookup->deferred ? 1 : rel->rows / Max(rel->tuples, rel->rows);

		time += scan_time(request->root, rel,
						  conditions_by_risk(rel->baserestrictinfo, false));
		nhashed += share * likely_rows(rel->tuples, rel->pages);
	}
	if (built == INNER_SIDE && count_chunks(request) > 1)
		time += SPILL_PASSES * nhashed *
				spill_time(request->sides[INNER_SIDE]->pathtarget->width);
	return time +
		   search_time(nhashed, lookup->most_arms > 1 ? lookup->most_arms : 0,
					   lookup->most_ranges > 0 && !has_keys(request)) +
		   join_time(nhashed, keys_of_side(request, INNER_SIDE), built == INNER_SIDE);
}

/*
 * If the hash join runs at all there are many outer rows, whatever their estimate.  So
 * a small inner side is built even if the outer side is expected to be smaller.
 */
static int
side_to_build(const JoinRequest *request, const Lookup *lookup)
{
	double inner_size = size_as_table(request->sides[INNER_SIDE]);

	if (inner_size <= size_as_table(request->sides[OUTER_SIDE]) ||
		!filter_allows_building(request, OUTER_SIDE))
		return INNER_SIDE;

	/* Searching the rows that the index has finds just what the index would. */
	if (lookup->ranges != NIL ||
		(lookup->most_arms > 1 && request->stock->path.parallel_workers > 0))
		return INNER_SIDE;
	if (!keeps_stock_way())
		return request->demand.stop > STOP_NEVER && side_can_raise(request, OUTER_SIDE)
				   ? INNER_SIDE
				   : OUTER_SIDE;
	return inner_size <= (double) get_hash_memory_limit() &&
				   price_of_hashing(request, lookup, INNER_SIDE) <= SMALL_PRICE_NS
			   ? INNER_SIDE
			   : OUTER_SIDE;
}

static Plan *
plan_outer_rows(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
				List *clauses, List *children)
{
	CustomScan *plan = make_plan(make_spec(NODE_OUTER_ROWS), tlist, NIL,
								 get_tlist_exprs(tlist, true), NIL);

	plan->flags = path->flags;
	return &plan->scan.plan;
}

/* The join projects the rows of either method, so its loop returns just columns. */
static Path *
loop_over_outer_rows(const JoinRequest *request)
{
	JoinPath *loop = (JoinPath *) copy_path_node(&request->stock->path);
	CustomPath *outer_rows =
		make_path(sizeof(AccelPath), plan_outer_rows, request->sides[OUTER_SIDE], NIL);

	outer_rows->flags = 0;
	outer_rows->path.parallel_aware = false;
	loop->outerjoinpath = &outer_rows->path;
	loop->path.pathtarget = create_empty_pathtarget();
	loop->path.pathtarget->width = request->stock->path.pathtarget->width;
	add_new_columns_to_pathtarget(loop->path.pathtarget,
								  output_columns(&request->stock->path));
	return &loop->path;
}

static void
add_loop(const JoinRequest *request, const Lookup *lookup, int built,
		 HashJoinPath *path)
{
	HashJoinSpec *spec = hash_join_spec(path->accel.spec);
	double price = price_of_hashing(request, lookup, built);

	/* The first lookups through a cache all miss it, and say little of later ones. */
	bool is_cached = IsA(request->stock->innerjoinpath, MemoizePath);

	path->accel.custom.custom_paths =
		lappend(path->accel.custom.custom_paths, loop_over_outer_rows(request));
	spec->outer_side = built == OUTER_SIDE ? BUILD_SIDE : PROBE_SIDE;
	spec->node.batch_price = microseconds(price);
	spec->expected_rent =
		(int) Min(lookup_time(list_length(lookup->scans) * Max(1, lookup->most_arms),
							  lookup->nfetched),
				  PG_INT32_MAX);
	spec->row_price = (int) spill_time(request->sides[OUTER_SIDE]->pathtarget->width);

	/* With few keys or none, each outer row is read again for every chunk. */
	if (spec->search.certain != NIL && count_chunks(request) > 1)
		spec->row_price +=
			(int) Min(count_chunks(request) * spec->row_price, PG_INT32_MAX / 2);
	spec->trial_rent = microseconds(is_cached ? price : TRIAL_SHARE * price);
}

Path *
rewrite_lookup_join(JoinRequest *request, Refusal *refusal)
{
	Demand on_outer = demand_for_all_batches(request->demand);
	int workers = request->stock->path.parallel_workers;
	Lookup lookup;
	Path *inputs[2];
	HashJoinPath *path;
	int built;

	if ((*refusal = refuse_lookup_join(request, &lookup)) != NULL ||
		(keeps_stock_way() && (*refusal = refuse_adapting(request, &lookup)) != NULL))
		return NULL;
	built = side_to_build(request, &lookup);
	if (built == INNER_SIDE || keeps_stock_way())
		on_outer.stop = request->demand.stop;
	inputs[OUTER_SIDE] =
		rewrite_path(request->level, request->sides[OUTER_SIDE], on_outer);

	/* Its plan would have more columns than the loop gets to see. */
	if (semi_unique_by(inputs[OUTER_SIDE], UNIQUE_PATH_SORT) && keeps_stock_way())
	{
		*refusal = LOOKUP_REFUSAL;
		return NULL;
	}
	inputs[INNER_SIDE] = scan_of_inner_table(
		request, &lookup, built == OUTER_SIDE && enable_parallel_hash ? workers : 0);
	path = hash_join_path(request, inputs, built);
	if (keeps_stock_way())
	{
		add_loop(request, &lookup, built, path);
		return (Path *) path;
	}
	if (built == INNER_SIDE && side_can_raise(request, INNER_SIDE))
		hash_join_spec(path->accel.spec)->peeks = PEEK_PROBE_ROW;
	note_refusal(request->level, (Path *) path, distribute_join(request, &path->accel));
	return restore_order(request->level, (Path *) path, request->demand);
}
