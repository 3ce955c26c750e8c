/*
 * place.c
 *	  Which SubPlans of a finished plan become joins.
 *
 * By now each condition sits where PostgreSQL evaluates it, whatever clause, view or
 * inlined function it came from.  An uncorrelated ANY or ALL SubPlan in a qual, a
 * target list or an aggregate's argument becomes a join at that very place, if admit.c
 * lets it.  In a second pass the correlated ones that are left get applies in the same
 * way; see apply.c.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/force.h"
#include "plan/subquery/subquery.h"
#include "tree/traits.h"
#include "tree/walk.h"

/* The planner expects a SubPlan to keep half of the rows. */
#define SUBPLAN_SELECTIVITY 0.5

/* Each join passes all rows on, and tests whether they got past those before it. */
#define MAX_JOINS_AT_NODE 16

#define BUCKETS_REFUSAL "it is between nodes that go bucket by bucket"

static bool
is_stock_join(Plan *plan)
{
	return IsA(plan, NestLoop) || IsA(plan, MergeJoin) || IsA(plan, HashJoin);
}

/* The filter of an inner join, stock's or ours; else NIL. */
static List *
inner_join_filter(Plan *plan)
{
	HashJoinSpec *spec;

	if (is_stock_join(plan))
		return ((Join *) plan)->jointype == JOIN_INNER ? ((Join *) plan)->joinqual
													   : NIL;
	if (!plan_is_of_kind(plan, NODE_HASH_JOIN))
		return NIL;
	spec = hash_join_spec(plan_spec(plan));
	return spec->side_rows[0] == SIDE_NO_ROWS && spec->side_rows[1] == SIDE_NO_ROWS
			   ? spec->on.filter
			   : NIL;
}

/*
 * Each turn of a loop may stop at its first match.  But a Material keeps its rows, so
 * the plan below is read as far as any turn needs, and to its end by one without a
 * match.
 */
static bool
is_read_in_many_turns(Plan *plan, int child)
{
	return IsA(plan, NestLoop) && child > 0 && IsA(innerPlan(plan), Material) &&
		   ((NestLoop *) plan)->nestParams == NIL &&
		   plan_reading(plan, child) == READS_PART;
}

static Surroundings
surroundings_below(Plan *plan, int child, Surroundings around)
{
	if (IsA(plan, MergeJoin) && child > 0)
		around.pinned = "a merge join reads its input more than once";
	else if (IsA(plan, CustomScan) && !plan_is_accelerated(plan))
		around.pinned = "it is below another extension's node";
	else if (!plan_has_trait(plan, PASSES_POSITION) && !IsA(plan, LockRows))
		around.pinned = NULL;

	around.in_buckets = plan_is_accelerated(plan) && !is_mark_join(plan) &&
						(around.in_buckets || plan_spec(plan)->bucket_groups > 0);
	around.in_parallel |= IsA(plan, Gather) || IsA(plan, GatherMerge);
	around.stop = early_stop_below(
		is_read_in_many_turns(plan, child) ? READS_UNSURELY : plan_reading(plan, child),
		around.stop);
	return around;
}

static bool
can_be_split(Plan *plan)
{
	if (IsA(plan, ForeignScan) &&
		(plan->async_capable || ((ForeignScan *) plan)->operation != CMD_SELECT))
		return false;
	return plan_has_trait(plan, CAN_BE_SPLIT);
}

static bool
prepare_splice(Placement *placement, const Site *site, Surroundings around,
			   Splice *splice)
{
	return (placement->places_applies ? prepare_apply : prepare_mark_join)(
		placement, site, around, splice);
}

static bool
has_worthwhile_subplan(Placement *placement, Node *expr, double outer_rows)
{
	ListCell *cell;

	foreach(cell, subplans_outside_aggregates(expr))
	{
		if ((placement->places_applies ? is_worth_applying : is_worth_joining)(
				placement, lfirst(cell), outer_rows))
			return true;
	}
	return false;
}

/* An inner join's filter may as well be its qual, from the first SubPlan on. */
static List *
filter_before_subplans(Placement *placement, Plan *plan, List *filter)
{
	ListCell *cell;

	foreach(cell, filter)
	{
		int position = foreach_current_index(cell);

		if (has_worthwhile_subplan(placement, lfirst(cell),
								   plan->plan_rows / SUBPLAN_SELECTIVITY))
		{
			plan->qual = list_concat(list_copy_tail(filter, position), plan->qual);
			return list_truncate(list_copy(filter), position);
		}
	}
	return filter;
}

static Plan *
flat_copy(Plan *join)
{
	Size size = IsA(join, NestLoop)	   ? sizeof(NestLoop)
				: IsA(join, MergeJoin) ? sizeof(MergeJoin)
				: IsA(join, HashJoin)  ? sizeof(HashJoin)
									   : sizeof(CustomScan);

	return memcpy(palloc(size), join, size);
}

/* The node itself stays as it is, in case no join is put above it. */
static Plan *
with_filter_exposed(Placement *placement, Plan *plan)
{
	List *whole = inner_join_filter(plan);
	List *filter;

	if (whole == NIL)
		return plan;
	plan = flat_copy(plan);
	filter = filter_before_subplans(placement, plan, whole);
	if (is_stock_join(plan))
	{
		/* A moved condition may be the one that made the match unique. */
		((Join *) plan)->inner_unique &= filter == whole;
		((Join *) plan)->joinqual = filter;
	}
	else
	{
		HashJoinSpec *spec = hash_join_spec(plan_spec(plan));

		spec->on.filter = filter;
		store_spec(plan, &spec->node);
	}
	return plan;
}

/* The join for the first SubPlan, in the order of evaluation, that can have one. */
static Plan *
join_above(Placement *placement, Plan *plan, Surroundings around)
{
	int nconjuncts = list_length(plan->qual);
	Splice splice;
	ListCell *cell;

	for (int i = 0; i <= nconjuncts; i++)
	{
		Site site = {plan, NULL, (Node *) plan->targetlist, plan->plan_rows, i};

		if (i < nconjuncts)
		{
			site.expr = list_nth(plan->qual, i);
			site.outer_rows /= SUBPLAN_SELECTIVITY;
		}
		foreach(cell, subplans_outside_aggregates(site.expr))
		{
			site.subplan = lfirst(cell);
			if (prepare_splice(placement, &site, around, &splice))
				return splice_above(plan, i, &splice);
		}
	}
	return NULL;
}

static List *
subplans_of_arguments(Plan *aggregate)
{
	if (IsA(aggregate, CustomScan))
		return subplans_outside_aggregates(
			(Node *) ((CustomScan *) aggregate)->custom_exprs);
	return subplans_in_aggregates(aggregates_of(aggregate));
}

/* An aggregate sees every row, whatever CASE or AND surrounds its result. */
static bool
join_below(Placement *placement, Plan *plan, Surroundings around)
{
	bool is_ours = IsA(plan, CustomScan);
	Plan *child = first_child(plan);
	Site site = {plan, NULL,
				 is_ours ? (Node *) ((CustomScan *) plan)->custom_exprs
						 : (Node *) aggregates_of(plan),
				 child->plan_rows, -1};
	Splice splice;
	ListCell *cell;

	around = surroundings_below(plan, 0, around);
	if (around.in_buckets)
		around.pinned = BUCKETS_REFUSAL;
	foreach(cell, subplans_of_arguments(plan))
	{
		site.subplan = lfirst(cell);
		if (prepare_splice(placement, &site, around, &splice))
		{
			splice_below(plan, 0, &splice);
			return true;
		}
	}
	return false;
}

/* A join computes a row's keys in their order, and stops at a NULL. */
static bool
apply_below_join(Placement *placement, Plan *join, int side, Surroundings around)
{
	const HashJoinSpec *spec = hash_join_spec(plan_spec(join));
	Plan *child = *(Plan **) list_nth(child_places(join), side);
	List *guards = NIL;
	Splice splice;
	ListCell *key;
	ListCell *cell;

	if (spec->node.partition_buckets[side] != NIL || spec->node.bucket_groups > 0 ||
		around.in_buckets || spec->on.null_safe != NIL)
		return false;

	/* The join reads all of a side for which it computes any key. */
	around.pinned = NULL;
	if (side == BUILD_SIDE)
		around.stop = STOP_NEVER;
	foreach(key, spec->on.keys[side])
	{
		Site site = {join, NULL,
					 (Node *) (guards ? expr_if(make_ands_explicit(guards), lfirst(key))
									  : lfirst(key)),
					 child->plan_rows, -1};

		foreach(cell, subplans_outside_aggregates(lfirst(key)))
		{
			site.subplan = lfirst(cell);
			if (prepare_apply(placement, &site, around, &splice))
			{
				splice_below(join, side, &splice);
				return true;
			}
		}
		guards = lappend(list_copy(guards), is_not_null(lfirst(key)));
	}
	return false;
}

/* The correlated SubPlans that are evaluated where a join could be put. */
static void
note_correlated_calls(Placement *placement, Plan *plan, List *subplans, double rows)
{
	ListCell *cell;

	foreach(cell, subplans)
	{
		SubPlan *subplan = lfirst(cell);

		if (subplan->parParam != NIL && !placement->places_applies)
			note_calls(&placement->fates[subplan->plan_id - 1], plan, rows);
	}
}

static List *
subplans_of_rows(Plan *plan)
{
	return subplans_outside_aggregates(
		(Node *) list_make3(inner_join_filter(plan), plan->qual, plan->targetlist));
}

static bool
has_too_many_tests(Placement *placement, Plan *plan)
{
	List *tests = NIL;
	ListCell *cell;

	foreach(cell, subplans_outside_aggregates((Node *) plan_expressions(plan)))
	{
		SubPlan *subplan = lfirst(cell);

		if (placement->places_applies || subplan->testexpr != NULL ||
			subplan->subLinkType == EXISTS_SUBLINK)
			tests = lappend(tests, subplan);
	}
	if (IsA(plan, Agg))
		tests = list_concat(tests, subplans_of_arguments(plan));
	if (list_length(tests) <= MAX_JOINS_AT_NODE)
		return false;

	foreach(cell, placement->places_applies ? NIL : tests)
		placement->fates[lfirst_node(SubPlan, cell)->plan_id - 1].refusal =
			"it is one of over " CppAsString2(MAX_JOINS_AT_NODE) " in one place";
	return true;
}

static void
place_in_node(Placement *placement, Plan **place, Surroundings around)
{
	Plan *plan = *place;
	bool aggregates = IsA(plan, Agg) || plan_is_of_kind(plan, NODE_AGGREGATE);
	Plan *join;

	if (has_too_many_tests(placement, plan))
		return;

	/* A SubPlan is told by its address, which setrefs may have left in two places. */
	plan->qual = copyObject(plan->qual);
	plan->targetlist = copyObject(plan->targetlist);

	if (aggregates)
		note_correlated_calls(placement, first_child(plan), subplans_of_arguments(plan),
							  first_child(plan)->plan_rows);
	while (aggregates && join_below(placement, plan, around))
		;

	for (int side = 0;
		 placement->places_applies && plan_is_of_kind(plan, NODE_HASH_JOIN) && side < 2;
		 side++)
	{
		while (apply_below_join(placement, plan, side, around))
			;
	}

	/* No cursor moves backward over these. */
	if (aggregates || is_stock_join(plan) || plan_is_of_kind(plan, NODE_HASH_JOIN))
		around.pinned = around.in_buckets ? BUCKETS_REFUSAL : NULL;
	if (around.pinned == NULL)
		note_correlated_calls(placement, plan, subplans_of_rows(plan),
							  plan->plan_rows / SUBPLAN_SELECTIVITY);

	for (plan = with_filter_exposed(placement, plan);
		 (join = join_above(placement, plan, around)) != NULL; plan = join)
		*place = join;
}

/* A scan that returns only columns computes nothing for the rows that it keeps. */
static Plan *
with_subqueries_lifted(Placement *placement, NestLoop *loop)
{
	Plan *inner = innerPlan(loop);
	ListCell *cell;

	if (loop->join.jointype != JOIN_INNER ||
		!(IsA(inner, IndexScan) || IsA(inner, BitmapHeapScan)) ||
		inner->initPlan != NIL || expr_can_raise((Node *) inner->targetlist) ||
		expr_has_effects(placement->effectful, (Node *) plan_expressions(inner)))
		return &loop->join.plan;
	foreach(cell, inner->qual)
	{
		if (has_worthwhile_subplan(placement, lfirst(cell),
								   outerPlan(loop)->plan_rows * inner->plan_rows))
		{
			loop = (NestLoop *) flat_copy(&loop->join.plan);
			innerPlan(loop) = copyObject(inner);
			lift_conditions(loop, foreach_current_index(cell));
			break;
		}
	}
	return &loop->join.plan;
}

static void
place_in_tree(Placement *placement, Plan **place, Surroundings around)
{
	Plan *stock = *place;
	Plan *plan = stock;
	Plan *apply;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (placement->places_applies && IsA(plan, NestLoop))
		*place = plan = with_subqueries_lifted(placement, (NestLoop *) plan);
	foreach(cell, child_places(plan))
		place_in_tree(placement, lfirst(cell),
					  surroundings_below(plan, foreach_current_index(cell), around));

	if ((IsA(plan, Append) || IsA(plan, Limit)) && !around.in_buckets)
	{
		Plan *join;

		for (; (join = hoist_join(plan, placement->statement, placement->effectful)) !=
			   NULL;
			 place = &join->lefttree)
			*place = join;
	}
	else if (placement->places_applies && IsA(plan, NestLoop) &&
			 (apply = apply_for_loop(placement, (NestLoop *) plan, around)) != NULL)
		*place = plan = apply;
	if (can_be_split(plan) && all_subplans((Node *) plan_expressions(plan)) != NIL)
		place_in_node(placement, place, around);

	/* If no apply came of it, the conditions stay where they were. */
	if (*place == plan && plan != stock && IsA(plan, NestLoop))
	{
		outerPlan(stock) = outerPlan(plan);
		*place = stock;
	}
}

/* Without NO SCROLL a cursor may move backward, and DECLARE's serve CURRENT OF. */
static Surroundings
surroundings_of_top(int cursor_options)
{
	Surroundings around = {
		.stop = cursor_options & CURSOR_OPT_PARALLEL_OK ? STOP_NEVER : STOP_LIKELY};

	if ((cursor_options & (CURSOR_OPT_SCROLL | CURSOR_OPT_FAST_PLAN)) ||
		!(cursor_options & (CURSOR_OPT_NO_SCROLL | CURSOR_OPT_PARALLEL_OK)))
		around.pinned = "a cursor may need its scan's position";
	return around;
}

static void
place_in_statement(Placement placement, int cursor_options)
{
	PlannedStmt *statement = placement.statement;
	ListCell *cell;

	placement.last_node_id = -1;
	placement.effectful = subplans_with_effects(statement);
	foreach(cell, statement->subplans)
	{
		if (lfirst(cell) != NULL)
			place_in_tree(&placement, (Plan **) &lfirst(cell),
						  (Surroundings){.stop = STOP_LIKELY});
	}
	place_in_tree(&placement, &statement->planTree,
				  surroundings_of_top(cursor_options));
}

void
place_mark_joins(PlannedStmt *statement, int cursor_options, SubplanFate *fates)
{
	place_in_statement((Placement){statement, fates}, cursor_options);
}

void
place_applies(PlannedStmt *statement, int cursor_options)
{
	place_in_statement((Placement){statement, .places_applies = true}, cursor_options);
}
