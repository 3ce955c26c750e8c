/*
 * agg_steps.c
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

#include "pg/expr/expr.h"
#include "pg/settings.h"
#include "plan/agg_call.h"
#include "plan/agg_steps.h"
#include "plan/conjunct_order.h"
#include "plan/cost.h"
#include "plan/partition/bucketing.h"
#include "plan/partition/foreign.h"
#include "plan/path.h"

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

static PathTarget *
target_of(PlannerInfo *root, List *exprs)
{
	PathTarget *target = create_empty_pathtarget();

	add_new_columns_to_pathtarget(target, exprs);
	return set_pathtarget_cost_width(root, target);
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
	PlannerInfo *root = step->root;
	double ngroups = groups_per_process(step, input, nrows);
	double spread = step->bucketing
						? Max(1, step->bucketing->spread /
									 parallel_divisor(input->parallel_workers))
						: 1;
	NodeSpec spec = spec_of(step, ngroups / spread);
	QualCost having = cost_of_conjuncts(root, step->having);
	WorkCost cost = cost_of_aggregate(&(AggregateWork){
		.nrows = input->rows / spread,
		.ngroups = ngroups / spread,
		.nkeys = list_length(step->keys),
		.naggregates = list_length(step->calls),
		.group_width =
			target_of(root, list_concat_copy(step->keys, step->dependents))->width,
		.arguments = expr_batch_cost(root, (Node *) spec.agg_values),
		.is_partial = step->is_partial,
		.shares_groups = step->shares_groups});
	AggregatePath *path = (AggregatePath *) make_path(
		root,
		&(PathRequest){.size = sizeof(AggregatePath),
					   .plan = plan_aggregate,
					   .rel = step->rel,
					   .target = step->target,
					   .children = list_make1(input),
					   .workers = input->parallel_workers,
					   .rows = clamp_row_est(
						   ngroups * clauselist_selectivity(root, step->having, 0,
															JOIN_INNER, NULL)),
					   .startup = cost.startup * spread -
								  least_node_cost() * (spread - 1) + having.startup,
					   .run = cost.run * spread + having.per_tuple * ngroups,
					   .blocks = true});

	path->accel.spec = spec;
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
	lower.target = target_of(lower.root,
							 list_concat(list_concat_copy(lower.keys, lower.dependents),
										 labels_of(lower.calls)));
	return lower;
}

static double
rows_of_all_processes(const Path *path)
{
	return path->rows * parallel_divisor(path->parallel_workers);
}

static Path *
gather_of(const Step *step, Path *partial)
{
	double nrows = rows_of_all_processes(partial);

	return (Path *) create_gather_path(step->root, step->rel, partial,
									   partial->pathtarget, NULL, &nrows);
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
			input = gather_of(&step, input);
	}
	return step_path(&step, input, nrows);
}

/* A worker's buckets cost what its share of the rows, "partial", would. */
static void
offer_parallel_buckets(const Step *step, Path *bucketed, Path *partial)
{
	AccelPath *path = (AccelPath *) step_path(step, partial, partial->rows);
	double ngathered =
		Min(rows_of_all_processes(&path->custom.path),
			estimate_num_groups(step->root, step->keys, bucketed->rows, NULL, NULL));

	path->custom.custom_paths = list_make1(bucketed);
	path->spec.claims_groups = true;
	add_path(step->rel,
			 (Path *) create_gather_path(step->root, step->rel, &path->custom.path,
										 step->target, NULL, &ngathered));
}

static bool
can_share_groups(const Step *step)
{
	return step->keys != NIL && distinct_call(step->calls) == NULL &&
		   enable_parallel_hash;
}

static void
offer_shared_groups(Step step, Path *partial)
{
	step.shares_groups = true;
	add_path(step.rel, gather_of(&step, stack_steps(step, partial)));

	/*
	 * A partial path lets the query above stay in the workers.  Entering one frees
	 * those that lose, which must not be under a Gather, as stock's here are.
	 */
	if (step.rel->partial_pathlist == NIL)
		offer_path((AccelPath *) stack_steps(step, partial));
}

/* An input in which no group crosses buckets, or NULL; notes the buckets in "step". */
static Path *
use_buckets(Step *step, RelOptInfo *rel, bool parallel_safe)
{
	BucketedPath input;

	if (!accel_settings.enable_colocation || step->keys == NIL)
		return NULL;
	input = bucketed_input(step->root, rel, parallel_safe);
	if (input.bucketing == NULL || input.bucketing->nbuckets == 1 ||
		!groups_within_buckets(input.bucketing, step->keys, step->operators))
		return NULL;
	step->bucketing = input.bucketing;
	return input.path;
}

void
offer_steps(const Step *step, RelOptInfo *input)
{
	Path *whole = cheapest_input(input->pathlist, false);
	Path *partial = cheapest_input(input->partial_pathlist, true);
	Step by_buckets = *step;
	Path *bucketed;

	if (whole == NULL || IS_DUMMY_REL(input) ||
		refuse_foreign_aggregate(step->root, input) != NULL)
		return;
	bucketed = use_buckets(&by_buckets, input, false);
	if (bucketed != NULL)
		offer_path((AccelPath *) stack_steps(by_buckets, bucketed));
	else
		offer_path((AccelPath *) stack_steps(*step, whole));
	if (partial == NULL || !step->rel->consider_parallel)
		return;

	bucketed = bucketed && !distinct_call(step->calls)
				   ? use_buckets(&by_buckets, input, true)
				   : NULL;
	if (bucketed != NULL &&
		by_buckets.bucketing->spread >= parallel_divisor(partial->parallel_workers))
		offer_parallel_buckets(&by_buckets, bucketed, partial);
	else
	{
		/* Forced, the last step too runs in the workers rather than above them. */
		if (!can_share_groups(step) || !accel_settings.force)
			offer_path((AccelPath *) stack_steps(*step, partial));
		if (can_share_groups(step))
			offer_shared_groups(*step, partial);
	}
}
