/*
 * cost.c
 *	  What our nodes' own work costs, in the planner's units.
 *
 * The constants are measured times in nanoseconds.  They are converted at the
 * rate at which stock nodes spend cpu_operator_cost, so that our paths compare
 * fairly with stock's and follow the user's cost settings.  Pages cost what
 * they cost stock, as we read no fewer; but workers share that cost, since for
 * us it is most of the work on a cached table.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/spccache.h"

#include "pg/expr/expr.h"
#include "pg/settings.h"
#include "plan/cost.h"

#define NS_PER_OPERATOR 16.0

/* Setting a node up; it keeps small queries on their stock plans. */
#define NODE_STARTUP_NS 64000.0

/* The scans of partitions share their buffers. */
#define PARTITION_STARTUP_NS 16000.0

/* Shared memory is set up, and workers wait for each other. */
#define EXCHANGE_STARTUP_NS 2000000.0

#define SCAN_ROW_NS 4.0
#define SCAN_COLUMN_NS 1.0
#define FILTER_COLUMN_NS 3.0
#define HANDOVER_ROW_NS 10.0
#define HANDOVER_COLUMN_NS 1.0
#define GATHER_ROW_NS 4.0
#define GATHER_COLUMN_NS 2.0

#define STORE_COLUMN_NS 2.0
#define STORE_BYTE_NS 0.2
#define INDEX_ROW_NS 6.0
#define DIRECT_LOOKUP_NS 2.0
#define HASH_KEY_NS 3.0
#define PAIR_NS 1.0
#define FOLD_NS 1.5
#define SHARED_BYTE_NS 1.0
#define SPILL_ROW_NS 12.0
#define SPILL_BYTE_NS 0.9

/* A random access costs this much more each time that a table doubles beyond cache. */
#define CACHE_SIZE (512.0 * 1024)
#define CACHE_MISS_NS 1.2

/* Beside our scan, starting workers takes this many times its charge again. */
#define WORKER_STARTUP_FACTOR 2.0

/* Workers that each run a whole subquery or join get in each other's way. */
#define REPEATED_BUILD_SHARE 0.5

/* Stock charges half of what computing a join key costs, and so must we. */
#define KEY_CHARGE 0.5

/* Descending a cached index, and fetching a row, in pages that we scan meanwhile. */
#define LOOKUP_PAGES 3.0
#define FETCH_PAGES 1.0

/* Beside the row: see TABLE_BYTES_PER_ROW, and a group's totals and slots. */
#define JOIN_ROW_OVERHEAD 24
#define GROUP_OVERHEAD 8
#define AGGREGATE_SIZE 24

static Cost
nanoseconds(double ns)
{
	return ns * cpu_operator_cost / NS_PER_OPERATOR;
}

static double
access_ns(double table_size)
{
	return table_size > CACHE_SIZE ? CACHE_MISS_NS * log2(table_size / CACHE_SIZE) : 0;
}

static double
spill_ns(double nrows, int width)
{
	return nrows * (SPILL_ROW_NS + SPILL_BYTE_NS * width);
}

Cost
least_node_cost(void)
{
	return nanoseconds(NODE_STARTUP_NS);
}

Cost
cost_of_starting_workers(void)
{
	return WORKER_STARTUP_FACTOR * parallel_setup_cost;
}

QualCost
cost_of_conjuncts(PlannerInfo *root, List *conjuncts)
{
	QualCost total = {0};
	ListCell *cell;

	foreach(cell, group_row_lists(conjuncts, AND_EXPR))
	{
		Node *clause = lfirst(cell);
		QualCost cost = expr_batch_cost(
			root, IsA(clause, RestrictInfo) ? (Node *) ((RestrictInfo *) clause)->clause
											: clause);

		total.startup += cost.startup;
		total.per_tuple += cost.per_tuple;
	}
	return total;
}

QualCost
cost_of_target(PlannerInfo *root, PathTarget *target)
{
	if (target->cost.per_tuple == 0)
		return target->cost;
	return expr_batch_cost(root, (Node *) target->exprs);
}

Cost
cost_of_handover(PathTarget *target, double nrows)
{
	return nanoseconds(
		nrows * (HANDOVER_ROW_NS + HANDOVER_COLUMN_NS * list_length(target->exprs)));
}

Cost
cost_of_gathering(Path *path)
{
	return nanoseconds(
		path->rows *
		(GATHER_ROW_NS + GATHER_COLUMN_NS * list_length(path->pathtarget->exprs)));
}

WorkCost
cost_of_scan(PlannerInfo *root, RelOptInfo *rel, double divisor)
{
	QualCost filter = cost_of_conjuncts(root, rel->baserestrictinfo);
	double deform_ns = SCAN_COLUMN_NS * Min(list_length(rel->reltarget->exprs), 8);
	double page_cost;

	get_tablespace_page_costs(rel->reltablespace, NULL, &page_cost);
	return (WorkCost){nanoseconds(rel->reloptkind == RELOPT_BASEREL
									  ? NODE_STARTUP_NS
									  : PARTITION_STARTUP_NS) +
						  filter.startup,
					  (page_cost * rel->pages +
					   rel->tuples * (nanoseconds(SCAN_ROW_NS) + filter.per_tuple) +
					   rel->rows * nanoseconds(deform_ns)) /
						  divisor};
}

Cost
cost_of_fetching(int ncolumns)
{
	return nanoseconds(FILTER_COLUMN_NS * ncolumns);
}

WorkCost
cost_of_cached_lookup(const IndexPath *path, double nfetched)
{
	const RelOptInfo *rel = path->path.parent;
	double page_cost;

	get_tablespace_page_costs(rel->reltablespace, NULL, &page_cost);
	if (path->path.pathtype == T_IndexOnlyScan)
		nfetched *= 1 - rel->allvisfrac;
	return (WorkCost){LOOKUP_PAGES * page_cost, FETCH_PAGES * page_cost * nfetched};
}

double
join_table_size(Path *build, double nrows)
{
	return nrows * (build->pathtarget->width + JOIN_ROW_OVERHEAD);
}

WorkCost
cost_of_join(const JoinWork *work)
{
	PathTarget *stored = work->build->pathtarget;
	double nbuilt = work->build->rows;
	double nprobed = work->probe->rows;
	double nholding = work->nsharing > 1 ? work->probe->parallel_workers + 1 : 1;
	double limit = (double) get_hash_memory_limit();
	double size = join_table_size(work->build, nbuilt);
	bool spills = size * work->nsharing / nholding > limit;
	double access = access_ns(spills ? limit / 2 : size * work->nsharing);
	double lookup = access + (work->integer_key ? DIRECT_LOOKUP_NS
												: HASH_KEY_NS * (work->nkeys + 1));
	double store =
		STORE_COLUMN_NS * list_length(stored->exprs) + STORE_BYTE_NS * stored->width;
	double build_ns = nbuilt * (store + INDEX_ROW_NS + lookup);
	Cost repeated = 0;

	if (spills)
		build_ns += spill_ns(nbuilt, stored->width) +
					spill_ns(nprobed, work->probe->pathtarget->width);
	else if (work->nsharing > 1 && !accel_settings.force)
		build_ns += nbuilt * (store + (work->nsharing - 1) * (INDEX_ROW_NS + lookup)) +
					size * work->nsharing * SHARED_BYTE_NS;

	if (work->probe->parallel_workers > 0 && work->build->parallel_workers == 0 &&
		work->build->parent->rtekind != RTE_RELATION && !accel_settings.force)
		repeated = REPEATED_BUILD_SHARE * work->build->total_cost;

	return (WorkCost){
		nanoseconds(NODE_STARTUP_NS + build_ns) + repeated +
			nbuilt * KEY_CHARGE * work->key_cost[1] + work->filter.startup,
		nanoseconds(nprobed * lookup + work->npairs * (PAIR_NS + access)) +
			nprobed * KEY_CHARGE * work->key_cost[0] +
			work->npairs * work->filter.per_tuple,
		spills};
}

WorkCost
cost_of_aggregate(const AggregateWork *work)
{
	double limit = (double) get_hash_memory_limit();
	double size = work->ngroups * (work->group_width + GROUP_OVERHEAD +
								   AGGREGATE_SIZE * work->naggregates);
	double access = access_ns(Min(size, limit));
	int width = work->group_width + (int) sizeof(Datum) * work->naggregates;
	double row_ns = FOLD_NS * work->naggregates;
	double ns = NODE_STARTUP_NS;

	if (work->nkeys > 0)
	{
		row_ns += HASH_KEY_NS * (work->nkeys + 1) + 2 * access;
		ns += work->ngroups *
			  (INDEX_ROW_NS + STORE_COLUMN_NS * (work->nkeys + work->naggregates));
	}
	if (work->shares_groups)
		ns += accel_settings.force ? 0
								   : EXCHANGE_STARTUP_NS + spill_ns(work->nrows, width);
	else if (size > limit && !work->is_partial)
		ns += spill_ns(work->nrows * (1 - limit / size), width);

	return (WorkCost){nanoseconds(ns + work->nrows * row_ns) + work->arguments.startup +
						  work->nrows * work->arguments.per_tuple,
					  nanoseconds(work->ngroups * FOLD_NS * work->naggregates)};
}
