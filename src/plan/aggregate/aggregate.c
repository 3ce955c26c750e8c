/*
 * aggregate.c
 *	  AccelAggregate in place of stock's grouping, DISTINCT or unique semi-join side.
 *
 * Stock may spread one grouping over several nodes: partial aggregates, Sorts and
 * a Gather.  We describe it as a single phase over the input below all of those,
 * and grouping.c divides that anew.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "expr/equality.h"
#include "expr/expr.h"
#include "plan/aggregate/aggregate.h"
#include "plan/aggregate/call.h"
#include "plan/aggregate/eager.h"
#include "plan/aggregate/grouping.h"
#include "plan/aggregate/sets.h"
#include "plan/core/cost.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "rows/catalog_call.h"
#include "settings.h"

/* Hashing and spilling more keys than this takes longer than sorting by them. */
#define MAX_SPILLED_KEYS 24

/* Sorting a group, or sending it to the leader, takes what we save on so many rows. */
#define ROWS_PER_SORTED_WORD 4
#define ROWS_PER_SORTED_VALUE 25
#define ROWS_PER_GATHERED 4

#define UNHASHABLE_REFUSAL "a grouping key cannot be hashed"
#define EARLY_STOP_REFUSAL MAY_STOP_BEFORE "it has read all groups"

/* A row takes about so long from a worker to the leader. */
#define GATHERED_ROW_NS 80.0

/* Our nodes are at least so much faster, and so can do without so many workers. */
#define MAX_SPARED_WORKERS 3

/* The rows that stock groups. */
typedef struct GroupedInput
{
	Path *path;		/* partial, if we aggregate in the workers */
	bool streams;	/* it comes in the order of the groups, without a Sort */
	bool is_sorted; /* stock finishes each group only when it is asked for */
	bool has_partial_phase;
	bool sorts_runs; /* it streams through an Incremental Sort */
	bool was_eager;	 /* stock would join partial groups in its place */
} GroupedInput;

static Refusal
add_key(Grouping *grouping, Expr *key, Oid equality)
{
	if (!OidIsValid(equality) || !key_can_be_hashed(equality, exprType((Node *) key),
													exprCollation((Node *) key)))
		return UNHASHABLE_REFUSAL;
	grouping->keys = lappend(grouping->keys, key);
	grouping->operators = lappend_oid(grouping->operators, equality);
	return NULL;
}

static Refusal
add_clauses(Grouping *grouping, List *clauses, Path *stock)
{
	List *tlist = make_tlist_from_pathtarget(first_subpath(stock)->pathtarget);
	Refusal refusal = NULL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		SortGroupClause *clause = lfirst(cell);

		if (refusal == NULL)
			refusal =
				add_key(grouping, (Expr *) get_sortgroupclause_expr(clause, tlist),
						clause->hashable ? clause->eqop : InvalidOid);
	}
	return refusal;
}

/* The operators compare the side of a semi join with the other; we need its own. */
static Refusal
add_unique_keys(Grouping *grouping, const Path *stock)
{
	List *operators;
	List *keys = unique_side_keys(grouping->root, stock, &operators);
	Refusal refusal = keys == NIL ? UNHASHABLE_REFUSAL : NULL;
	ListCell *key;
	ListCell *operator;

	forboth(key, keys, operator, operators)
	{
		Oid equality = InvalidOid;

		get_compatible_hash_operators(lfirst_oid(operator), NULL, &equality);
		if (refusal == NULL)
			refusal = add_key(grouping, lfirst(key), equality);
	}
	return refusal;
}

/* Where the plan sorts for an aggregate, it leaves out a key that reads no column. */
static bool
has_unreached_sort_key(const Aggref *aggref)
{
	ListCell *cell;

	foreach(cell, is_presorted(aggref) ? aggref->args : NIL)
	{
		const TargetEntry *key = lfirst(cell);

		if (key->resjunk && !contain_var_clause((Node *) key->expr) &&
			expr_can_raise((Node *) key->expr))
			return true;
	}
	return false;
}

static Refusal
add_call(Grouping *grouping, Aggref *aggref)
{
	AggCall *call = palloc(sizeof(AggCall));
	Node *direct_args = (Node *) aggref->aggdirectargs;

	if (contain_var_clause(direct_args) || contain_subplans(direct_args))
		return "a direct argument of an ordered-set aggregate reads a column";
	if (has_unreached_sort_key(aggref))
		return "an aggregate is ordered by a constant that may raise an error";
	*call = describe_agg_call(aggref);
	if (aggref->aggfilter != NULL && list_length(call->args) > 1 &&
		!expr_can_be_repeated((Node *) aggref->aggfilter))
		return "an aggregate's FILTER has a hashed subquery";
	grouping->calls = lappend(grouping->calls, call);
	return refuse_volatile(grouping->root, (Node *) aggref);
}

typedef struct OutputSearch
{
	List *inputs;
	List *found;
	Bitmapset *aggregates; /* their numbers, which equal calls share */
	bool has_json_aggregate;
} OutputSearch;

/* Find the aggregates, and the input columns that are read outside them. */
static bool
find_outputs(Node *node, OutputSearch *search)
{
	if (node == NULL || IsA(node, Const) ||
		(IsA(node, Aggref) ? bms_is_member(((Aggref *) node)->aggno, search->aggregates)
						   : list_member(search->found, node)))
		return false;
	if (IsA(node, Aggref))
		search->aggregates =
			bms_add_member(search->aggregates, ((Aggref *) node)->aggno);
	if (IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, Var) ||
		IsA(node, PlaceHolderVar) || list_member(search->inputs, node))
	{
		search->found = lappend(search->found, node);
		return false;
	}
	search->has_json_aggregate |= is_json_aggregate(node);
	return expression_tree_walker(node, find_outputs, search);
}

/*
 * One phase below can serve the DISTINCT calls if they agree, and the others allow it.
 * Setrefs reads any equal expression from that phase's column.  One without a Var may
 * stand outside the aggregates too, and must have its value without a row.
 */
static void
settle_distinct_calls(Grouping *grouping)
{
	const AggCall *first = distinct_call(grouping->calls);
	bool has_phase = first != NULL && enable_hashagg && grouping->sets == NIL &&
					 contain_var_clause((Node *) first->args) &&
					 can_split_exactly(grouping);
	ListCell *cell;

	foreach(cell, has_phase ? grouping->calls : NIL)
	{
		const AggCall *call = lfirst(cell);

		has_phase &= call->distinct == NULL || equal(call->args, first->args);
	}
	foreach(cell, has_phase ? NIL : grouping->calls)
	{
		AggCall *call = lfirst(cell);

		if (call->distinct != NULL)
			*call = describe_catalog_call(call->label);
	}
}

static Refusal
add_outputs(Grouping *grouping, const Path *input)
{
	List *inputs = input->pathtarget->exprs;
	OutputSearch search = {inputs,
						   list_copy(with_nullable_keys(grouping, grouping->keys))};
	Refusal refusal;
	ListCell *cell;

	find_outputs((Node *) list_make2(grouping->target->exprs, grouping->having),
				 &search);
	if (search.has_json_aggregate)
		return "EXPLAIN could not print its JSON_ARRAYAGG or JSON_OBJECTAGG";
	for_each_from(cell, search.found, list_length(grouping->keys))
	{
		if (IsA(lfirst(cell), Aggref))
		{
			if ((refusal = add_call(grouping, lfirst(cell))) != NULL)
				return refusal;
		}
		else if (grouping->sets == NIL && IsA(lfirst(cell), GroupingFunc))
			return "it calls GROUPING without grouping sets";
		else if (IsA(lfirst(cell), GroupingFunc))
			grouping->groupings = lappend(grouping->groupings, lfirst(cell));
		else if (grouping->sets != NIL && (!list_member(inputs, lfirst(cell)) ||
										   list_member(grouping->keys, lfirst(cell))))
			return "the query reads a part of a key of its grouping sets";
		else
			grouping->dependents = lappend(grouping->dependents, lfirst(cell));
	}
	settle_distinct_calls(grouping);
	return refuse_volatile(grouping->root,
						   (Node *) list_make2(grouping->keys, grouping->having));
}

static bool
is_of_stage(PlannerInfo *root, const Path *path, UpperRelationKind stage)
{
	return list_member_ptr(root->upper_rels[stage], path->parent);
}

/* Whether the path is the last node of a grouping that we can describe. */
static bool
ends_grouping(PlannerInfo *root, const Path *path)
{
	const Query *query = root->parse;

	if (makes_side_unique(path))
		return path->param_info == NULL;
	if (is_of_stage(root, path, UPPERREL_GROUP_AGG))
		return !IsA(path, AggPath) ||
			   !DO_AGGSPLIT_SKIPFINAL(((const AggPath *) path)->aggsplit);

	/* Above aggregates and windows, setrefs could not tell inputs from labels. */
	return is_of_stage(root, path, UPPERREL_DISTINCT) && !query->hasDistinctOn &&
		   !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
		   query->groupingSets == NIL;
}

static Refusal
add_sets(Grouping *grouping, GroupingSetsPath *stock)
{
	List *clauses = grouping->root->parse->groupClause;
	Refusal refusal = add_clauses(grouping, clauses, &stock->path);

	grouping->having = stock->qual;
	if (clauses == NIL)
		return "none of its grouping sets has a key";
	return refusal ? refusal : describe_sets(grouping);
}

static Refusal
describe_keys(Grouping *grouping, Path *stock)
{
	List *clauses;

	if (makes_side_unique(stock))
		return add_unique_keys(grouping, stock);
	if (IsA(stock, GroupingSetsPath))
		return add_sets(grouping, (GroupingSetsPath *) stock);
	if (IsA(stock, UpperUniquePath))
		return add_clauses(grouping, planned_distinct_clause(grouping->root), stock);
	clauses = IsA(stock, AggPath) ? ((AggPath *) stock)->groupClause
								  : ((GroupPath *) stock)->groupClause;
	grouping->having =
		IsA(stock, AggPath) ? ((AggPath *) stock)->qual : ((GroupPath *) stock)->qual;
	if (clauses == NIL && grouping->root->parse->groupClause != NIL)
		return "all of its grouping keys are constant";
	return add_clauses(grouping, clauses, stock);
}

/* Whether a node below the last one still does the work of the same grouping. */
static bool
is_earlier_phase(PlannerInfo *root, const Path *path, const Path *last)
{
	if (IsA(path, SortPath) || IsA(path, IncrementalSortPath))
		return true;
	if (IsA(path, GatherPath) || IsA(path, GatherMergePath))
		return last->parent->consider_parallel && !makes_side_unique(last) &&
			   ((const GatherPath *) path)->subpath->parallel_workers > 0 &&
			   is_parallel_safe(root, (Node *) last->pathtarget->exprs);
	return (IsA(path, AggPath) || IsA(path, GroupPath) || IsA(path, UpperUniquePath)) &&
		   is_of_stage(root, path,
					   is_of_stage(root, last, UPPERREL_DISTINCT)
						   ? UPPERREL_PARTIAL_DISTINCT
						   : UPPERREL_PARTIAL_GROUP_AGG);
}

static bool
groups_in_order(const Path *path)
{
	if (IsA(path, GroupingSetsPath))
		return ((const GroupingSetsPath *) path)->aggstrategy != AGG_HASHED;
	return IsA(path, GroupPath) || IsA(path, UpperUniquePath) ||
		   (IsA(path, AggPath) && ((const AggPath *) path)->aggstrategy == AGG_SORTED);
}

static GroupedInput
grouped_input(PlannerInfo *root, Path *stock, Demand demand)
{
	GroupedInput input = {stock};
	Path *join;

	do
	{
		if (groups_in_order(input.path))
			input.streams = input.is_sorted = true;
		else if (IsA(input.path, AggPath))
			input.streams = input.is_sorted = false;
		else if (IsA(input.path, SortPath))
			input.streams = false;
		input.has_partial_phase |= input.path != stock && IsA(input.path, AggPath);
		input.sorts_runs |= IsA(input.path, IncrementalSortPath);
		input.path = first_subpath(input.path);
	} while (is_earlier_phase(root, input.path, stock));

	if (!is_grouped_eagerly(input.path) ||
		(join = ungrouped_join(root, stock, input.path)) == NULL ||
		(demand.in_workers && !join->parallel_safe))
		return input;
	while (is_earlier_phase(root, join, stock))
		join = first_subpath(join);
	return (GroupedInput){join, .is_sorted = input.is_sorted,
						  .has_partial_phase = join->parallel_workers > 0,
						  .was_eager = true};
}

static Refusal
refuse_grouping(Grouping *grouping, Path *stock, const GroupedInput *input)
{
	PlannerInfo *root = grouping->root;
	Refusal refusal;

	if (!accel_settings.enable_aggregate)
		return "join_accel.enable_aggregate" IS_OFF;
	if ((refusal = refuse_query_level(root)) != NULL ||
		(refusal = describe_keys(grouping, stock)) != NULL)
		return refusal;
	if (is_grouped_eagerly(input->path))
		return EAGER_REFUSAL;
	if (grouping->keys != NIL && !enable_hashagg)
		return "enable_hashagg" IS_OFF;
	if ((refusal = refuse_anonymous_records(list_make2(
			 grouping->target->exprs, input->path->pathtarget->exprs))) != NULL ||
		(refusal = add_outputs(grouping, input->path)) != NULL)
		return refusal;
	if (is_of_stage(root, input->path, UPPERREL_PARTIAL_GROUP_AGG) ||
		is_of_stage(root, input->path, UPPERREL_PARTIAL_DISTINCT))
		return "it combines groups that other nodes have begun";
	if (stock->parallel_workers > 0 && !can_share_groups(grouping))
		return "its groups cannot be shared among workers";
	if (input->has_partial_phase && !can_split(grouping))
		return "its partial results would have more columns than a row may have";
	return NULL;
}

static bool
call_can_fail(const AggCall *call)
{
	return !has_kernel(call->kind) || expr_can_raise((Node *) call->label->args) ||
		   expr_can_raise((Node *) call->label->aggfilter);
}

/*
 * We finish a batch of groups where stock finishes one.  Only then does it notice that
 * intervals have both infinities.
 */
static bool
finishing_can_fail(const AggCall *call)
{
	return call->label->aggfnoid >= FirstGenbkiObjectId ||
		   (call->label->aggtype == INTERVALOID && call->kind != AGG_MIN &&
			call->kind != AGG_MAX);
}

static bool
collects_rows(const AggCall *call)
{
	return !has_kernel(call->kind) && aggregate_collects_rows(call->label, true);
}

/* We sort for each, which pays for two only if it saves sorting by the groups' keys. */
static bool
shares_stock_sort(const Grouping *grouping)
{
	Bitmapset *states = NULL;
	ListCell *cell;

	foreach(cell, grouping->calls)
	{
		const AggCall *call = lfirst(cell);

		if (collects_rows(call) && call->label->aggorder != NIL &&
			is_presorted(call->label))
			states = bms_add_member(states, call->label->aggtransno);
	}
	return bms_num_members(states) > (grouping->keys ? 2 : 1);
}

/* The entries of the largest table: a DISTINCT aggregate has one for each value. */
static double
count_entries(const Grouping *grouping, double nrows)
{
	const AggCall *distinct = distinct_call(grouping->calls);
	List *keys = distinct ? lappend(list_copy(grouping->keys), linitial(distinct->args))
						  : grouping->keys;

	return keys ? estimate_num_groups(grouping->root, keys, nrows, NULL, NULL) : 1;
}

/* Stock needs no memory for rows that come in order, and no sort to keep them so. */
static Refusal
refuse_hashing_stream(const Grouping *grouping, const GroupedInput *stream,
					  Demand demand)
{
	const Path *input = stream->path;
	double nrows = input->rows * parallel_divisor(input->parallel_workers);
	double nentries = count_entries(grouping, nrows);
	double rows_per_sorted = ROWS_PER_SORTED_WORD;
	ListCell *cell;

	foreach(cell, grouping->keys)
	{
		if (!get_typbyval(exprType(lfirst(cell))))
			rows_per_sorted = ROWS_PER_SORTED_VALUE;
	}
	if (demand.order != NIL && nentries * rows_per_sorted > nrows)
		return "its many groups would have to be sorted again";
	if (join_table_size(input, nentries) > (double) get_hash_memory_limit() &&
		is_too_wide_to_spill(input->pathtarget->width) && !stream->sorts_runs)
		return "it would spill wide rows that PostgreSQL streams";
	return refuse_new_files(grouping->root);
}

/* From 16, the planner may have found the values of a DISTINCT aggregate in order. */
static bool
streams_distinct_values(const Grouping *grouping, Path *stock,
						const GroupedInput *input)
{
	return grouping->keys == NIL && distinct_call(grouping->calls) != NULL &&
		   input->path->pathkeys != NIL && first_subpath(stock) == input->path;
}

static Refusal
refuse_hashing(const Level *level, const Grouping *grouping, Path *stock,
			   const GroupedInput *input, Demand demand)
{
	if (!is_worth_a_node(level, stock, (Demand){.is_repeated = demand.is_repeated}))
		return COST_REFUSAL;
	if (!can_restore_order(stock, demand))
		return "the query needs the order in which it returns its rows";
	if (risks_time(input->is_sorted && list_length(grouping->keys) > MAX_SPILLED_KEYS &&
				   join_table_size(stock, stock->rows) >
					   (double) get_hash_memory_limit()))
		return "its many keys exceed work_mem, and a sort compares only the first few";
	if (demand.stop >= STOP_POSSIBLE && input->is_sorted &&
		(any_call(grouping, call_can_fail) ||
		 expr_can_raise((Node *) grouping->having) || risks_time(input->streams) ||
		 (input->streams && rel_can_raise(level->root, input->path->parent))))
		return EARLY_STOP_REFUSAL;
	if (demand.stop >= STOP_POSSIBLE && grouping->keys != NIL &&
		any_call(grouping, finishing_can_fail))
		return EARLY_STOP_REFUSAL;
	if (input->streams && first_subpath(stock) != input->path &&
		any_call(grouping, call_shows_order))
		return "an aggregate shows the order in which its rows come";
	if (risks_time(shares_stock_sort(grouping)))
		return "several of its aggregates share one sort";
	if (files_are_limited() && any_call(grouping, collects_rows))
		return FILE_LIMIT_REFUSAL;
	return risks_time(input->streams || streams_distinct_values(grouping, stock, input))
			   ? refuse_hashing_stream(grouping, input, demand)
			   : NULL;
}

/* Over rows that come in order anyway, stock's grouping is as fast as hashing them. */
static bool
input_gains_by_batches(Path *input)
{
	AccelPath *ours = as_accel_path(input);

	return yields_batches(input) &&
		   !(ours != NULL && ours->spec->kind == NODE_HASH_JOIN &&
			 ours->spec->batch_price > 0);
}

static Path *
by_buckets_in_workers(const Level *level, const Grouping *grouping, Path *partial,
					  Demand demand)
{
	Path *serial;

	demand.in_workers = true;
	if (partial->parallel_workers == 0 || demand.is_repeated ||
		grouping->stock->parallel_workers > 0 || grouping->keys == NIL ||
		!has_partitioned_table(level->root, partial->parent) ||
		(serial = serial_version(partial)) == NULL)
		return NULL;
	return claim_buckets(*grouping,
						 rewrite_path(level, serial, demand_for_all_batches(demand)),
						 partial->parallel_workers, demand.order);
}

static bool
gathers_few_rows(const Grouping *grouping, const Path *input)
{
	double ngathered = distinct_call(grouping->calls)
						   ? count_entries(grouping, input->rows)
						   : grouping->stock->rows;

	return pays_off(ngathered <= Max(1, input->rows / ROWS_PER_GATHERED));
}

/* For an aggregate that must see all rows in one process. */
static bool
gathering_takes_longer(Path *partial)
{
	double own_time = time_of_cost(partial->total_cost) / (1 + MAX_SPARED_WORKERS);

	return partial->parallel_workers <= MAX_SPARED_WORKERS &&
		   risks_time(own_time < partial->rows * GATHERED_ROW_NS);
}

static Path *
rewrite_input(const Level *level, const Grouping *grouping, Path *input, Demand demand)
{
	Demand on_input = demand_for_all_batches(demand);
	Path *partial = NULL;
	int workers;

	if (any_call(grouping, call_shows_order) && input->parallel_workers == 0)
	{
		Path *stock = unconstify(Path *, grouping->stock);

		if (first_subpath(stock) == input)
			on_input.order =
				demand_on_child(level->root, stock, input, 0, demand).order;
		return rewrite_path(level, input, on_input);
	}
	if (!demand.in_workers &&
		(is_quicker_alone(level->root, input, grouping->stock) ||
		 (input->parallel_workers > 0 && !can_split(grouping) &&
		  gathering_takes_longer(input) && serial_version(input) != NULL)))
		return rewrite_path(level, serial_version(input), on_input);
	if (input->parallel_workers == 0 && !demand.in_workers && !demand.is_repeated &&
		(workers = workers_for(input)) > 0 && gathers_few_rows(grouping, input) &&
		node_can_run_in_workers(level->root, grouping->stock) &&
		!makes_side_unique(grouping->stock) && can_split(grouping))
		partial = rewrite_for_workers(level, input, workers);
	on_input.in_workers |= input->parallel_workers > 0;
	return partial ? partial : rewrite_path(level, input, on_input);
}

/*
 * Stock computes the target list of sorted groups in their order, and only for those
 * that are read.  If that could be noticed, we must compute it above our Sort.
 */
static bool
must_project_after_sort(const Grouping *grouping, Demand demand)
{
	Node *outputs = (Node *) list_difference(grouping->target->exprs, grouping->keys);

	return demand.order != NIL &&
		   (refuse_volatile(grouping->root, outputs) != NULL ||
			(demand.stop >= STOP_POSSIBLE && expr_can_raise(outputs)));
}

static Path *
hashed_grouping(const Level *level, Grouping grouping, const GroupedInput *input,
				Demand demand)
{
	PathTarget *target = grouping.target;
	Path *path;

	grouping.is_repeated = demand.is_repeated;
	if (must_project_after_sort(&grouping, demand))
		grouping.target = grouping_results(&grouping);
	path = by_buckets_in_workers(level, &grouping, input->path, demand);
	if (path == NULL)
	{
		path = rewrite_input(level, &grouping, input->path, demand);
		if ((input->streams || input->was_eager) &&
			!pays_off(demand.order == NIL ? yields_batches(path)
										  : input_gains_by_batches(path)))
			return NULL;
		path = aggregate_path(grouping, path, demand.order);
	}
	return grouping.target == target ? path
									 : (Path *) create_projection_path(
										   level->root, path->parent, path, target);
}

Path *
rewrite_aggregate(const Level *level, Path *stock, Demand demand, Refusal *refusal)
{
	Grouping grouping = {level->root, stock, .target = stock->pathtarget};
	GroupedInput input;
	Refusal reason;
	Path *path = NULL;

	if (!ends_grouping(level->root, stock))
		return NULL;
	input = grouped_input(level->root, stock, demand);
	if ((reason = refuse_grouping(&grouping, stock, &input)) == NULL &&
		(reason = refuse_hashing(level, &grouping, stock, &input, demand)) == NULL &&
		(path = hashed_grouping(level, grouping, &input, demand)) == NULL)
		reason = COST_REFUSAL;
	if (path != NULL)
	{
		bool is_parallel_safe = path->parallel_safe;

		take_estimates(path, stock);
		path->parallel_safe &= is_parallel_safe;
	}
	if (!makes_side_unique(stock))
		*refusal = reason;
	return path;
}
