/*
 * grouping.c
 *	  Paths for AccelAggregate.
 *
 * Grouping takes one node, or a stack of steps.  DISTINCT aggregates get a step
 * below that groups by their argument as well.  In a parallel plan the lowest
 * step runs partial in the workers, and is combined above the Gather or, with many
 * groups, by the workers together.  If the keys include a partition key, the lowest
 * step goes bucket by bucket instead, and workers that take whole buckets leave
 * nothing to combine.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "plan/aggregate/call.h"
#include "plan/aggregate/grouping.h"
#include "plan/core/conjunct_order.h"
#include "plan/core/path.h"
#include "plan/core/workers.h"
#include "plan/partition/bucketing.h"
#include "settings.h"

/* With fewer groups, sending them all to the leader is quicker than an exchange. */
#define MIN_EXCHANGED_GROUPS 5000

typedef struct AggregatePath
{
	AccelPath accel;
	List *labels;
	List *having;
} AggregatePath;

static Plan *
plan_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom, List *tlist,
			   List *clauses, List *children)
{
	AggregatePath *path = (AggregatePath *) custom;
	List *inputs = get_tlist_exprs(((Plan *) linitial(children))->targetlist, true);
	NodeSpec spec = path->accel.spec;

	plan_buckets(root, &path->accel, children, &spec);
	return (Plan *) make_plan(&spec, tlist, ordered_clauses(root, path->having),
							  list_concat(inputs, path->labels), children);
}

static NodeSpec
spec_of(const Step *step, double ngroups)
{
	NodeSpec spec = {.kind = NODE_AGGREGATE,
					 .keys = {step->keys},
					 .key_operators = step->operators,
					 .bucket_groups = step->bucketing ? step->bucketing->nbuckets : 0,
					 .is_partial = step->is_partial,
					 .shares_groups = step->shares_groups,
					 .expected_groups = (int) Min(ngroups, PG_INT32_MAX)};
	ListCell *cell;

	foreach(cell, step->keys)
		spec.key_collations =
			lappend_oid(spec.key_collations, exprCollation(lfirst(cell)));
	foreach(cell, step->calls)
	{
		const AggCall *call = lfirst(cell);

		spec.agg_kinds = lappend_int(spec.agg_kinds, call->kind);
		spec.agg_values = lappend(spec.agg_values, call->value);
		spec.agg_counts = lappend(spec.agg_counts, call->count);
	}
	return spec;
}

static List *
labels_of(List *calls)
{
	List *labels = NIL;
	ListCell *cell;

	foreach(cell, calls)
		labels = lappend(labels, ((AggCall *) lfirst(cell))->label);
	return labels;
}

PathTarget *
step_results(const Step *step)
{
	PathTarget *target = create_empty_pathtarget();

	add_new_columns_to_pathtarget(target,
								  list_concat_copy(step->keys, step->dependents));
	target->exprs = list_concat(target->exprs, labels_of(step->calls));
	return set_pathtarget_cost_width(step->root, target);
}

static double
groups_per_process(const Step *step, Path *input, double nrows)
{
	double nsharing =
		step->shares_groups ? parallel_divisor(input->parallel_workers) : 1;

	if (step->keys == NIL)
		return 1;
	return clamp_row_est(
		Min(input->rows,
			estimate_num_groups(step->root, step->keys, nrows, NULL, NULL) / nsharing));
}

/* "nrows" is the number of rows that its groups stand for. */
static Path *
step_path(const Step *step, Path *input, double nrows)
{
	double ngroups = groups_per_process(step, input, nrows);
	double spread = step->bucketing ? Max(1, step->bucketing->spread) : 1;
	Path model = *step->stock;
	AggregatePath *path;

	model.pathtarget = step->target;
	model.parallel_workers = input->parallel_workers;
	model.parallel_safe = input->parallel_safe;
	model.rows = step->having ? Min(ngroups, model.rows) : ngroups;
	path = make_path(sizeof(AggregatePath), plan_aggregate, &model, list_make1(input));
	path->accel.spec = spec_of(step, ngroups / spread);
	path->labels = labels_of(step->calls);
	path->having = step->having;
	return (Path *) path;
}

/* Returns a step for below "upper", which then combines that one's results. */
static Step
split_step(Step *upper, AggSplit mark)
{
	const AggCall *distinct = distinct_call(upper->calls);
	Step lower = *upper;

	if (distinct != NULL)
	{
		lower.keys = lappend(list_copy(lower.keys), distinct->value);
		lower.operators =
			lappend_oid(list_copy(lower.operators), distinct->distinct->eqop);
	}
	lower.calls = split_agg_calls(&upper->calls, mark);
	lower.having = NIL;
	lower.shares_groups = false;
	upper->bucketing = NULL;
	lower.target = step_results(&lower);
	return lower;
}

static double
rows_of_all_processes(const Path *path)
{
	return path->rows * parallel_divisor(path->parallel_workers);
}

/* The workers sort their own rows, if there is an order to keep. */
static Path *
gather_of(const Step *step, Path *partial, List *order)
{
	double nrows = rows_of_all_processes(partial);
	RelOptInfo *rel = step->stock->parent;
	Path *gather;

	if (order == NIL)
		gather = (Path *) create_gather_path(step->root, rel, partial,
											 partial->pathtarget, NULL, &nrows);
	else
		gather = (Path *) create_gather_merge_path(
			step->root, rel,
			(Path *) create_sort_path(step->root, rel, partial, order, -1),
			partial->pathtarget, order, NULL, &nrows);
	gather->startup_cost = step->stock->startup_cost;
	gather->total_cost = step->stock->total_cost;
	return gather;
}

static Path *
stack_steps(Step step, Path *input)
{
	double nrows = rows_of_all_processes(input);

	if (distinct_call(step.calls) != NULL)
		input = stack_steps(split_step(&step, (AggSplit) AGGSPLITOP_SKIPFINAL), input);
	else if (input->parallel_workers > 0)
	{
		Step partial = split_step(&step, AGGSPLIT_INITIAL_SERIAL);

		partial.is_partial = true;
		input = step_path(&partial, input, input->rows);
		if (!step.shares_groups)
			input = gather_of(&step, input, NIL);
	}
	return step_path(&step, input, nrows);
}

bool
can_share_groups(const Step *step)
{
	return step->keys != NIL && distinct_call(step->calls) == NULL &&
		   enable_parallel_hash;
}

static bool
should_share_groups(const Step *step, Path *partial)
{
	/* Above the Gather, the last step keeps its groups for the next run. */
	return can_share_groups(step) &&
		   (accel_settings.force || step->stock->parallel_workers > 0 ||
			(!step->is_repeated &&
			 groups_per_process(step, partial, partial->rows) >= MIN_EXCHANGED_GROUPS));
}

/* Notes the buckets in "step", if no group crosses them. */
static bool
use_buckets(Step *step, Path *input)
{
	const Bucketing *bucketing = bucketing_of(input);

	if (!accel_settings.enable_colocation || step->keys == NIL || bucketing == NULL ||
		bucketing->nbuckets == 1 ||
		!groups_within_buckets(bucketing, step->keys, step->operators))
		return false;
	step->bucketing = bucketing;
	return true;
}

Path *
claim_buckets(Step step, Path *serial, int workers, List *order)
{
	Path *path;

	if (distinct_call(step.calls) != NULL || !use_buckets(&step, serial) ||
		!buckets_occupy_workers(step.bucketing, workers))
		return NULL;
	path = step_path(&step, serial, serial->rows);
	((AccelPath *) path)->spec.claims_groups = true;
	path->parallel_aware = true;
	path->parallel_workers = workers;
	path->rows = clamp_row_est(path->rows / parallel_divisor(workers));
	return gather_of(&step, path, order);
}

Path *
aggregate_path(Step step, Path *input, List *order)
{
	Path *path;

	use_buckets(&step, input);
	step.shares_groups =
		input->parallel_workers > 0 && should_share_groups(&step, input);
	path = stack_steps(step, input);
	if (step.shares_groups && step.stock->parallel_workers == 0)
		return gather_of(&step, path, order);
	return order ? (Path *) create_sort_path(step.root, path->parent, path, order, -1)
				 : path;
}
