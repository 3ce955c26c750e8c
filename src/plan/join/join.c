/*
 * join.c
 *	  A hash join of ours in place of a stock join, over the same inputs.
 *
 * Stock's hash join always qualifies.  A merge join or a nested loop may leave
 * part of an input unread, which a hash join cannot.  It qualifies if the work that
 * stock is certain to do pays for reading that input to its end.
 *
 * When one side turns out empty, stock does not run the other.  We must skip the
 * same work, both for its time and for the errors that it may raise, and so we
 * look for a first row of the sides in the order in which stock does.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "expr/expr.h"
#include "plan/core/cost.h"
#include "plan/core/declined.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/join/join.h"
#include "plan/join/request.h"
#include "plan/partition/distribution.h"
#include "plan/scan/index_scan.h"
#include "plan/scan/scan.h"

/* We leave the side that stock builds only for one that is so many times smaller. */
#define SWAP_RATIO 2

/* The share of stock's time that we save on the work that both of us do. */
#define SAVED_SHARE 0.75

/* Scanning a table this quickly in every worker beats sharing the work. */
#define PRIVATE_SCAN_NS 4e6
#define MAX_PRIVATE_BUILDS 3

/* What we may spend on a table that is not needed, of the cost of the other side. */
#define WASTED_SHARE 0.25

/* Beyond this, spilling rows column by column takes longer than copying tuples. */
#define MAX_SPILLED_COLUMNS 128

/* No statement that we accelerate is noticeably slower for this. */
#define NEGLIGIBLE_NS 20000.0

/* Whether stock reads all of a side, provided that the other has a row. */
static bool
is_read_whole(const JoinRequest *request, int side)
{
	JoinPath *stock = request->stock;

	return request->is_sorted[side] || returns_one_row(request->sides[side]) ||
		   request->side_rows[side] == SIDE_UNMATCHED_ROWS ||
		   (IsA(stock, NestPath) &&
			(side == OUTER_SIDE || !stops_at_first_match(stock)));
}

static double
time_to_read_whole(PlannerInfo *root, Path *side)
{
	double time = 0;
	ListCell *cell;

	if (IsA(side, MergeAppendPath) || IsA(side, AppendPath))
	{
		foreach(cell, subpath_places(side))
			time += time_to_read_whole(root, *(Path **) lfirst(cell));
		return time;
	}
	if (reads_whole_table(side) && has_bulky_condition(root, side->parent))
		return HUGE_VAL;

	if (reads_whole_table(side) && refuse_scan(root, side) == NULL)
		return scan_time(root, side->parent, side->parent->baserestrictinfo) /
			   parallel_divisor(side->parallel_workers);

	/*
	 * An index may find all rows of its table, whatever the estimate.  Unless we can
	 * count them, no batch scan takes over.
	 */
	if (index_paths_of(side) != NIL)
		time = rows_in_tables(side) *
			   (side->pathtype == T_IndexScan && !entries_are_cheap_to_count(side)
					? SCATTERED_ROW_NS
					: INDEX_ROW_NS);
	return Max(time, time_of_cost(side->total_cost));
}

/* A merge join ends with either side, so it reads at least the smaller. */
static Refusal
refuse_reading_whole(const JoinRequest *request)
{
	Cost costs[2];
	Cost certain = 0;
	double added_time = 0;

	for (int side = 0; side < 2; side++)
	{
		Refusal refusal;

		costs[side] = certain_cost(request->sides[side]);
		if (is_read_whole(request, side) &&
			(request->is_sorted[side] || request->demand.stop < STOP_POSSIBLE))
		{
			certain += costs[side];
			continue;
		}
		if (risks_time(request->demand.stop >= STOP_POSSIBLE))
			return JOIN_STOP_REFUSAL;
		if (side_can_raise(request, side) &&
			(side == INNER_SIDE || IsA(request->stock, MergePath)))
			return MAY_STOP_BEFORE "a row of the inner side that raises an error";
		if (IsA(request->stock, MergePath) &&
			(refusal = refuse_leaving_index()) != NULL)
			return refusal;
		added_time += time_to_read_whole(request->root, request->sides[side]);
	}
	if (IsA(request->stock, MergePath))
		certain = Max(certain, Min(costs[OUTER_SIDE], costs[INNER_SIDE]));
	if (risks_time(added_time > SAVED_SHARE * time_of_cost(certain)))
		return PARTIAL_READ_REFUSAL;
	return NULL;
}

/* A table that overflows makes us read the whole probe side before the first row. */
static bool
is_sure_to_fit(Path *build)
{
	return join_table_size(build, rows_in_tables(build)) <=
		   (double) get_hash_memory_limit();
}

static bool
shares_build(const JoinRequest *request)
{
	return request->sides[INNER_SIDE]->parallel_workers > 0;
}

/* Stock streams its outer side, and may never come to a row of it that raises. */
static bool
can_build_outer(const JoinRequest *request)
{
	Demand demand = request->demand;

	if (risks_time(
			demand.stop == STOP_LIKELY || demand.is_repeated ||
			(demand.stop >= STOP_POSSIBLE && !request->is_sorted[OUTER_SIDE]) ||
			(IsA(request->stock, HashPath) && refuse_new_files(request->root) != NULL)))
		return false;
	if (!request->is_sorted[OUTER_SIDE] &&
		(demand.stop > STOP_NEVER || shares_build(request)) &&
		side_can_raise(request, OUTER_SIDE))
		return false;
	return filter_allows_building(request, OUTER_SIDE);
}

/*
 * A loop that stops at each first match may read little of its inner side.  If we build
 * the outer side, and end once all of its rows have a match, we read no further than
 * that.  So even the subqueries of that side are called about as often as in stock.
 */
static bool
can_stream_to_matches(const JoinRequest *request)
{
	return IsA(request->stock, NestPath) && stops_at_first_match(request->stock) &&
		   has_keys(request) && request->demand.stop < STOP_POSSIBLE &&
		   !shares_build(request) && !expr_can_raise((Node *) request->filter) &&
		   !streams_groups(request->sides[INNER_SIDE], false) &&
		   can_build_outer(request) &&
		   !expr_can_raise((Node *) keys_of_side(request, INNER_SIDE)) &&
		   !rel_with_subplans_can_raise(request->root,
										request->sides[INNER_SIDE]->parent);
}

static bool
scans_cte(Path *path)
{
	ListCell *cell;

	foreach(cell, subpaths_of(path))
	{
		if (scans_cte(lfirst(cell)))
			return true;
	}
	return path->pathtype == T_CteScan;
}

/* Its cost rests on the CTE's estimate alone.  Making the CTE pays for a node. */
static bool
loops_over_cte(const JoinRequest *request)
{
	return !request->level->is_cheap && !request->demand.is_repeated &&
		   IsA(request->stock, NestPath) && has_keys(request) &&
		   scans_cte(request->sides[INNER_SIDE]);
}

static Refusal
refuse_same_inputs(JoinRequest *request)
{
	JoinPath *stock = request->stock;
	Demand demand = request->demand;
	Refusal refusal;

	/* Stock returns a built row at its first match, and we after the last probe row. */
	bool returns_late =
		demand.stop >= STOP_POSSIBLE && stock->jointype == JOIN_RIGHT_SEMI;

	if (!is_worth_a_node(request->level, &stock->path, demand) &&
		!loops_over_cte(request))
		return COST_REFUSAL;
	if (!can_leave_order(request->level, &stock->path, demand))
		return "the query needs the order in which it returns its rows";
	if (!IsA(stock, HashPath) && (refusal = refuse_reading_whole(request)) != NULL &&
		!(request->streams_to_matches = can_stream_to_matches(request)))
		return refusal;

	if (returns_late && side_can_raise(request, OUTER_SIDE))
		return JOIN_STOP_REFUSAL;
	if (risks_time(returns_late || (demand.stop == STOP_LIKELY &&
									!(IsA(stock, HashPath) &&
									  is_sure_to_fit(request->sides[INNER_SIDE])))))
		return JOIN_STOP_REFUSAL;

	/* Between runs stock keeps any unchanged side; we keep only the built one. */
	return risks_time(demand.is_repeated && !IsA(stock, HashPath)) ? COST_REFUSAL
																   : NULL;
}

static int
search_quality(const JoinRequest *request, int built)
{
	JoinSearch search = search_for(request, built);

	return count_certain_comparisons(&search);
}

static int
side_to_build(const JoinRequest *request)
{
	double ratio = IsA(request->stock, HashPath) ? SWAP_RATIO : 1;
	bool outer_is_better = ratio * size_as_table(request->sides[OUTER_SIDE]) <
						   size_as_table(request->sides[INNER_SIDE]);

	/* Without keys, all depends on the search, which may be surer one way round. */
	if (!has_keys(request))
	{
		int with_outer = search_quality(request, OUTER_SIDE);
		int with_inner = search_quality(request, INNER_SIDE);

		outer_is_better =
			with_outer == with_inner ? outer_is_better : with_outer > with_inner;
	}
	outer_is_better |= !filter_allows_building(request, INNER_SIDE);
	return outer_is_better && can_build_outer(request) ? OUTER_SIDE : INNER_SIDE;
}

/* A sort writes its rows to files too, and so does stock's hash join. */
static Refusal
refuse_spilling_side(const JoinRequest *request, int built)
{
	Path *build = request->sides[built];
	Refusal refusal;

	if (is_sure_to_fit(build))
		return NULL;
	if (list_length(request->stock->path.pathtarget->exprs) > MAX_SPILLED_COLUMNS &&
		size_as_table(build) > (double) get_hash_memory_limit())
		return "its many columns exceed work_mem, and PostgreSQL spills whole tuples";
	if (IsA(request->stock, HashPath))
		return NULL;
	for (int side = 0; side < 2; side++)
	{
		if (request->is_sorted[side])
			continue;
		if ((refusal = refuse_new_files(request->root)) != NULL)
			return refusal;
		if (size_as_table(build) > (double) get_hash_memory_limit() &&
			is_too_wide_to_spill(request->sides[side]->pathtarget->width))
			return "it would spill wide rows that PostgreSQL streams";
	}
	return NULL;
}

/* For a hash join, the rule of ExecHashJoinImpl. */
static bool
starts_with_outer_row(const JoinRequest *request)
{
	JoinPath *stock = request->stock;

	if (request->side_rows[INNER_SIDE] == SIDE_UNMATCHED_ROWS || shares_build(request))
		return false;
	return !IsA(stock, HashPath) ||
		   request->side_rows[OUTER_SIDE] == SIDE_UNMATCHED_ROWS ||
		   stock->outerjoinpath->startup_cost < stock->innerjoinpath->total_cost;
}

/* Nanoseconds to scan all the tables of a side, whichever way stock reads them. */
static double
time_to_scan_tables(PlannerInfo *root, Path *side)
{
	List *children = subpaths_of(side);
	double time = 0;
	ListCell *cell;

	if (children == NIL)
		return has_bulky_condition(root, side->parent)
				   ? HUGE_VAL
				   : scan_time(root, side->parent, side->parent->baserestrictinfo);
	foreach(cell, children)
		time += time_to_scan_tables(root, lfirst(cell));
	return time;
}

/* It rests on the sizes of tables alone, and on no estimate of a condition. */
static double
most_time_to_build(const JoinRequest *request, int side)
{
	Path *build = request->sides[side];
	double nrows = rows_in_tables(build);

	if (isinf(nrows))
		return HUGE_VAL;
	return (time_to_scan_tables(request->root, build) +
			join_time(nrows, keys_of_side(request, side), true)) /
		   parallel_divisor(build->parallel_workers);
}

/*
 * We do without a peek where we can.  It reads the first rows without our filters, and
 * for stock's first group it would compute all of ours.
 */
static bool
building_in_vain_is_harmless(const JoinRequest *request, int built)
{
	Path *probe = request->sides[1 - built];

	return !side_can_raise(request, built) &&
		   pays_off(streams_groups(probe, false) ||
					most_time_to_build(request, built) <=
						NEGLIGIBLE_NS +
							WASTED_SHARE * time_of_cost(certain_cost(probe)));
}

/*
 * Stock's first row may come from a merge of two indexes, at once.  If we build a table
 * for that row and the inner side then turns out empty, we have built it in vain.
 */
static bool
peek_may_build_in_vain(const JoinRequest *request)
{
	Path *path = request->sides[OUTER_SIDE];

	while (IsA(path, HashPath) || IsA(path, NestPath))
		path = ((JoinPath *) path)->outerjoinpath;
	return request->side_rows[OUTER_SIDE] != SIDE_UNMATCHED_ROWS &&
		   IsA(path, MergePath) &&
		   !(merge_join_sorts((MergePath *) path, false) &&
			 merge_join_sorts((MergePath *) path, true));
}

static Peeks
peeks_for(const JoinRequest *request, int built)
{
	bool outer_first = starts_with_outer_row(request);

	if (building_in_vain_is_harmless(request, built))
		return PEEK_NEITHER;
	if (built == INNER_SIDE && !outer_first)
		return PEEK_NEITHER;

	/* Only a merge join computes its outer keys before it reads the inner side. */
	if (built == INNER_SIDE)
		return IsA(request->stock, MergePath) ? PEEK_PROBE_KEYS : PEEK_PROBE_ROW;
	if (!IsA(request->stock, HashPath) || shares_build(request) ||
		request->side_rows[OUTER_SIDE] == SIDE_UNMATCHED_ROWS)
		return PEEK_NEITHER;
	return outer_first ? PEEK_BOTH_SIDES : PEEK_PROBE_KEYS;
}

/*
 * A table in shared memory is slower to fill and to probe than a private one, so
 * each worker builds its own if reading the side again costs little.  That is so
 * for a small table, or for one that is nearly all stored anyway.
 */
static Path *
build_input_for_workers(const JoinRequest *request, int built)
{
	Path *side = request->sides[built];
	const RelOptInfo *table = side->parent;
	Path *whole;

	if (!shares_build(request) || request->side_rows[built] != SIDE_NO_ROWS ||
		side->pathtype != T_SeqScan ||
		size_as_table(side) > (double) get_hash_memory_limit() ||
		(whole = serial_version(side)) == NULL)
		return side;
	if (risks_time(time_to_read_whole(request->root, whole) <= PRIVATE_SCAN_NS ||
				   (table->baserestrictinfo == NIL &&
					side->parallel_workers < MAX_PRIVATE_BUILDS &&
					request->sides[1 - built]->rows > side->rows)))
		return whole;
	return side;
}

/* Each worker can take whole bucket groups of the serial join, and share nothing. */
static Path *
colocated_for_workers(const JoinRequest *request)
{
	Path *partial = &request->stock->path;
	Refusal refusal;
	Path *serial;

	if (partial->parallel_workers == 0 || request->demand.order != NIL ||
		!both_are_partitioned(request) || (serial = serial_version(partial)) == NULL)
		return NULL;
	serial =
		rewrite_join(request->level, (JoinPath *) serial, request->demand, &refusal);
	return serial != NULL && share_bucket_groups(serial, partial) ? serial : NULL;
}

static Path *
join_same_inputs(const JoinRequest *request, int built)
{
	const Level *level = request->level;
	Peeks peeks = peeks_for(request, built);
	Demand on_probe = demand_on_probe_side(request);
	Path *inputs[2];
	HashJoinPath *path;

	/* Where a peek could compute much, the probe side is planned for its first row. */
	if (peeks != PEEK_NEITHER &&
		(streams_groups(request->sides[1 - built], true) ||
		 risks_time(built == INNER_SIDE && peek_may_build_in_vain(request))))
		on_probe.stop = STOP_LIKELY;
	if (request->streams_to_matches)
		on_probe.stop = Max(on_probe.stop, STOP_POSSIBLE);
	inputs[1 - built] = rewrite_path(level, request->sides[1 - built], on_probe);
	inputs[built] = rewrite_path(level, build_input_for_workers(request, built),
								 demand_for_all_batches(request->demand));
	path = hash_join_path(request, inputs, built);
	hash_join_spec(path->accel.spec)->peeks = peeks;
	hash_join_spec(path->accel.spec)->ends_when_matched = request->streams_to_matches;
	note_refusal(level, (Path *) path, distribute_join(request, &path->accel));
	return restore_order(level, (Path *) path, request->demand);
}

/* Stock has each worker compute all of an inner side that it cannot divide. */
static Path *
divided_inner_side(const JoinRequest *request)
{
	Path *inner = request->sides[INNER_SIDE];
	int workers = request->stock->path.parallel_workers;

	if (workers == 0 || shares_build(request) || !has_keys(request) ||
		!enable_parallel_hash || request->demand.stop >= STOP_POSSIBLE ||
		request->demand.is_repeated || inner->pathtype == T_SeqScan ||
		workers_for(inner) == 0 ||
		(starts_with_outer_row(request) && side_can_raise(request, INNER_SIDE)))
		return NULL;
	return rewrite_for_workers(request->level, inner, workers);
}

static Path *
join_with_divided_inner(const JoinRequest *request, Path *inner)
{
	Path *inputs[2] = {rewrite_path(request->level, request->sides[OUTER_SIDE],
									demand_on_probe_side(request)),
					   inner};

	return restore_order(request->level,
						 (Path *) hash_join_path(request, inputs, INNER_SIDE),
						 request->demand);
}

Path *
rewrite_join(const Level *level, JoinPath *stock, Demand demand, Refusal *refusal)
{
	JoinRequest request = describe_join(level, stock, demand);
	Path *path;
	int built;

	if ((path = forced_into_workers(level, &stock->path, demand)) != NULL)
		return path;
	if (IsA(stock, NestPath) && stock->innerjoinpath->param_info != NULL)
		return rewrite_lookup_join(&request, refusal);
	if ((*refusal = refuse_join(&request)) != NULL ||
		(*refusal = refuse_same_inputs(&request)) != NULL)
		return NULL;
	built = request.streams_to_matches ? OUTER_SIDE : side_to_build(&request);
	*refusal = filter_allows_building(&request, built)
				   ? unless_forced(refuse_spilling_side(&request, built))
				   : "its filter could fail on pairs that PostgreSQL does not reach";
	if (*refusal != NULL)
		return NULL;
	if (request.streams_to_matches)
		return join_same_inputs(&request, built);
	if ((path = colocated_for_workers(&request)) != NULL)
		return path;
	if (filter_allows_building(&request, INNER_SIDE) &&
		(path = divided_inner_side(&request)) != NULL)
		return join_with_divided_inner(&request, path);
	return join_same_inputs(&request, built);
}
