/*
 * grouping.c
 *	  Paths for AccelAggregate.
 *
 * Grouping takes one node, or a stack of phases.  DISTINCT aggregates get a phase below
 * that groups by their argument as well.  In a parallel plan the lowest phase runs
 * partial in the workers, and is combined above the Gather or, with many groups, by the
 * workers together.  If the keys include a partition key, the lowest phase goes bucket
 * by bucket instead, and workers that take whole buckets leave nothing to combine.
 * Grouping sets are the top phase, over one that groups by all keys.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "plan/aggregate/call.h"
#include "plan/aggregate/grouping.h"
#include "plan/aggregate/sets.h"
#include "plan/core/conjunct_order.h"
#include "plan/core/path.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/partition/bucketing.h"
#include "settings.h"

/* With fewer groups, sending them all to the leader is quicker than an exchange. */
#define MIN_EXCHANGED_GROUPS 5000

typedef struct AggregatePath
{
	AccelPath accel;
	Grouping grouping;
} AggregatePath;

static List *
labels_of(const Grouping *grouping)
{
	List *labels = list_copy(grouping->groupings);
	ListCell *cell;

	foreach(cell, grouping->calls)
		labels = lappend(labels, ((AggCall *) lfirst(cell))->label);
	return labels;
}

static Plan *
plan_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom, List *tlist,
			   List *clauses, List *children)
{
	AggregatePath *path = (AggregatePath *) custom;
	List *inputs = get_tlist_exprs(((Plan *) linitial(children))->targetlist, true);
	NodeSpec *spec = copy_spec(path->accel.spec);

	plan_buckets(root, &path->accel, children, spec);
	return (Plan *) make_plan(spec, tlist, ordered_clauses(root, path->grouping.having),
							  list_concat(with_nullable_keys(&path->grouping, inputs),
										  labels_of(&path->grouping)),
							  children);
}

static NodeSpec *
spec_of(const Grouping *grouping, double ngroups)
{
	AggregateSpec *spec = make_spec(NODE_AGGREGATE);
	ListCell *cell;

	spec->node.bucket_groups = grouping->bucketing ? grouping->bucketing->nbuckets : 0;
	spec->keys = grouping->keys;
	spec->operators = grouping->operators;
	spec->is_partial = grouping->is_partial;
	spec->shares_groups = grouping->shares_groups;
	spec->expected_groups = (int) Min(ngroups, PG_INT32_MAX);
	foreach(cell, grouping->keys)
		spec->collations = lappend_oid(spec->collations, exprCollation(lfirst(cell)));
	foreach(cell, grouping->calls)
	{
		const AggCall *call = lfirst(cell);

		spec->kinds = lappend_int(spec->kinds, call->kind);
		spec->arguments = lappend(spec->arguments, call->args);
	}
	if (grouping->sets != NIL)
		add_sets_to_spec(grouping, spec);
	return &spec->node;
}

PathTarget *
grouping_results(const Grouping *grouping)
{
	PathTarget *target = create_empty_pathtarget();

	add_new_columns_to_pathtarget(
		target, list_concat_copy(with_nullable_keys(grouping, grouping->keys),
								 grouping->dependents));
	target->exprs = list_concat(target->exprs, labels_of(grouping));
	return set_pathtarget_cost_width(grouping->root, target);
}

static double
groups_per_process(const Grouping *grouping, Path *input, double nrows)
{
	double nsharing =
		grouping->shares_groups ? parallel_divisor(input->parallel_workers) : 1;

	if (grouping->keys == NIL)
		return 1;
	if (grouping->sets != NIL)
		return grouping->stock->rows;
	return clamp_row_est(
		Min(input->rows,
			estimate_num_groups(grouping->root, grouping->keys, nrows, NULL, NULL) /
				nsharing));
}

/* "nrows" is the number of rows that its groups stand for. */
static Path *
phase_path(const Grouping *grouping, Path *input, double nrows)
{
	double ngroups = groups_per_process(grouping, input, nrows);
	double spread = grouping->bucketing ? Max(1, grouping->bucketing->spread) : 1;
	Path model = *grouping->stock;
	AggregatePath *path;

	model.pathtarget = grouping->target;
	model.parallel_workers = input->parallel_workers;
	model.parallel_safe = input->parallel_safe;
	model.rows = grouping->having ? Min(ngroups, model.rows) : ngroups;
	path = make_path(sizeof(AggregatePath), plan_aggregate, &model, list_make1(input));
	path->accel.spec = spec_of(grouping, ngroups / spread);
	path->grouping = *grouping;
	return (Path *) path;
}

/* Returns a phase for below "upper", which then combines that one's results. */
static Grouping
split_phase(Grouping *upper, AggSplit mark)
{
	const AggCall *distinct = distinct_call(upper->calls);
	Grouping lower = *upper;

	if (distinct != NULL)
	{
		lower.keys = lappend(list_copy(lower.keys), linitial(distinct->args));
		lower.operators =
			lappend_oid(list_copy(lower.operators), distinct->distinct->eqop);
	}
	lower.calls = split_agg_calls(&upper->calls, mark);
	lower.having = lower.sets = lower.groupings = NIL;
	lower.shares_groups = false;
	upper->bucketing = NULL;
	lower.target = grouping_results(&lower);
	return lower;
}

static double
rows_of_all_processes(const Path *path)
{
	return path->rows * parallel_divisor(path->parallel_workers);
}

/* The workers sort their own rows, if there is an order to keep. */
static Path *
gather_of(const Grouping *grouping, Path *partial, List *order)
{
	double nrows = rows_of_all_processes(partial);
	RelOptInfo *rel = grouping->stock->parent;
	Path *gather;

	if (order == NIL)
		gather = (Path *) create_gather_path(grouping->root, rel, partial,
											 partial->pathtarget, NULL, &nrows);
	else
		gather = (Path *) create_gather_merge_path(
			grouping->root, rel,
			(Path *) create_sort_path(grouping->root, rel, partial, order, -1),
			partial->pathtarget, order, NULL, &nrows);
	gather->startup_cost = grouping->stock->startup_cost;
	gather->total_cost = grouping->stock->total_cost;
	return gather;
}

static Path *
stack_phases(Grouping grouping, Path *input)
{
	double nrows = rows_of_all_processes(input);

	if (input->parallel_workers > 0 && !can_split(&grouping))
		input = gather_of(&grouping, input, NIL);
	else if (distinct_call(grouping.calls) != NULL ||
			 (grouping.sets != NIL &&
			  (input->parallel_workers > 0 || can_split_exactly(&grouping))))
		input = stack_phases(split_phase(&grouping, (AggSplit) AGGSPLITOP_SKIPFINAL),
							 input);
	else if (input->parallel_workers > 0)
	{
		Grouping partial = split_phase(&grouping, AGGSPLIT_INITIAL_SERIAL);

		partial.is_partial = true;
		input = phase_path(&partial, input, input->rows);
		if (!grouping.shares_groups)
			input = gather_of(&grouping, input, NIL);
	}
	return phase_path(&grouping, input, nrows);
}

bool
any_call(const Grouping *grouping, bool (*test)(const AggCall *))
{
	ListCell *cell;

	foreach(cell, grouping->calls)
	{
		if (test(lfirst(cell)))
			return true;
	}
	return false;
}

bool
can_split(const Grouping *grouping)
{
	int ncolumns = list_length(grouping->keys) + list_length(grouping->dependents);
	ListCell *cell;

	foreach(cell, grouping->calls)
	{
		const AggCall *call = lfirst(cell);

		if (!call_can_be_split(grouping->root, call))
			return false;

		/* An average or a variance has a sum for each argument, and a count. */
		ncolumns += call->kind == AGG_AVG || !has_one_total(call->kind)
						? list_length(call->args) + 1
						: 1;
	}
	return ncolumns < MaxTupleAttributeNumber;
}

bool
can_split_exactly(const Grouping *grouping)
{
	return !any_call(grouping, call_depends_on_order) && can_split(grouping);
}

bool
can_share_groups(const Grouping *grouping)
{
	return grouping->keys != NIL && grouping->sets == NIL &&
		   distinct_call(grouping->calls) == NULL && can_split(grouping) &&
		   enable_parallel_hash;
}

static bool
should_share_groups(const Grouping *grouping, Path *partial)
{
	/* Above the Gather, the last phase keeps its groups for the next run. */
	return can_share_groups(grouping) &&
		   pays_off(grouping->stock->parallel_workers > 0 ||
					(!grouping->is_repeated &&
					 groups_per_process(grouping, partial, partial->rows) >=
						 MIN_EXCHANGED_GROUPS));
}

/* Notes the buckets in "grouping", if no group crosses them. */
static bool
use_buckets(Grouping *grouping, Path *input)
{
	const Bucketing *bucketing = bucketing_of(input);

	if (!accel_settings.enable_colocation || grouping->keys == NIL ||
		grouping->sets != NIL || bucketing == NULL || bucketing->nbuckets == 1 ||
		!groups_within_buckets(bucketing, grouping->keys, grouping->operators))
		return false;
	grouping->bucketing = bucketing;
	return true;
}

Path *
claim_buckets(Grouping grouping, Path *serial, int workers, List *order)
{
	Path *path;

	if (distinct_call(grouping.calls) != NULL || !use_buckets(&grouping, serial) ||
		!buckets_occupy_workers(grouping.bucketing, workers))
		return NULL;
	path = phase_path(&grouping, serial, serial->rows);
	((AccelPath *) path)->spec->claims_buckets = true;
	path->parallel_aware = true;
	path->parallel_workers = workers;
	path->rows = clamp_row_est(path->rows / parallel_divisor(workers));
	return gather_of(&grouping, path, order);
}

Path *
aggregate_path(Grouping grouping, Path *input, List *order)
{
	Path *path;

	use_buckets(&grouping, input);
	grouping.shares_groups =
		input->parallel_workers > 0 && should_share_groups(&grouping, input);
	path = stack_phases(grouping, input);
	if (grouping.shares_groups && grouping.stock->parallel_workers == 0)
		return gather_of(&grouping, path, order);
	return order
			   ? (Path *) create_sort_path(grouping.root, path->parent, path, order, -1)
			   : path;
}
