/*
 * flatten.c
 *	  Reading the finished plan of a correlated subquery into Blocks.
 *
 * A node that depends on the arguments is taken apart.  The conditions of its scans and
 * inner joins go into one list, and its outputs are substituted into the expressions
 * above.  What only serves stock's method, such as a Hash or the Sort below a merge
 * join, is left out.  A part of the plan that depends on no argument stays as it is, as
 * a leaf.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "expr/equality.h"
#include "plan/aggregate/call.h"
#include "plan/subquery/plan_tree.h"
#include "plan/unnest/block.h"
#include "tree/traits.h"
#include "tree/walk.h"

typedef struct Inputs
{
	Unnesting *unnesting;
	List *outer;
	List *inner;
	List *index;
	int scanned; /* the varno under which a SubqueryScan reads "outer" */
} Inputs;

static Node *
flatten_var(Var *var, const Inputs *inputs)
{
	List *columns = var->varno == INNER_VAR	  ? inputs->inner
					: var->varno == INDEX_VAR ? inputs->index
											  : inputs->outer;

	if (!IS_SPECIAL_VARNO(var->varno) && (int) var->varno != inputs->scanned)
		return (Node *) var;
	if (var->varattno >= 1 && var->varattno <= list_length(columns))
		return list_nth(columns, var->varattno - 1);
	refuse_unnesting(inputs->unnesting, SHAPE_REFUSAL);
	return (Node *) var;
}

static Node *
flatten_expr(Node *node, Inputs *inputs)
{
	Unnesting *unnesting = inputs->unnesting;
	Node *argument = over_domain(unnesting, node);
	ListCell *cell;

	if (node == NULL || argument != NULL)
		return argument;
	if (IsA(node, Var))
		return flatten_var((Var *) node, inputs);
	if (IsA(node, SubPlan))
		refuse_unnesting(unnesting, "it has a subquery of its own");
	foreach(cell, IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC
					  ? unnesting->loop_params
					  : NIL)
	{
		if (lfirst_node(NestLoopParam, cell)->paramno == ((Param *) node)->paramid)
			return (Node *) lfirst_node(NestLoopParam, cell)->paramval;
	}
	return expression_tree_mutator(node, flatten_expr, inputs);
}

Node *
flat_expr(Unnesting *unnesting, Node *expr, List *outer, List *inner, List *index)
{
	return flatten_expr(expr, &(Inputs){unnesting, outer, inner, index});
}

static void
add_conjuncts(QueryBlock *block, List *conjuncts, Inputs *inputs)
{
	block->conjuncts = list_concat(block->conjuncts,
								   (List *) flatten_expr((Node *) conjuncts, inputs));
}

static List *
filter_and_project(QueryBlock *block, Plan *plan, Inputs inputs)
{
	add_conjuncts(block, plan->qual, &inputs);
	return (List *) flatten_expr((Node *) output_of(plan), &inputs);
}

static void
note_loop_params(NestLoop *loop, Inputs *inputs)
{
	Unnesting *unnesting = inputs->unnesting;
	ListCell *cell;

	foreach(cell, loop->nestParams)
	{
		NestLoopParam *flat = makeNode(NestLoopParam);

		flat->paramno = lfirst_node(NestLoopParam, cell)->paramno;
		flat->paramval = (Var *) flatten_expr(
			(Node *) lfirst_node(NestLoopParam, cell)->paramval, inputs);
		unnesting->loop_params = lcons(flat, unnesting->loop_params);
		unnesting->params = bms_add_member(unnesting->params, flat->paramno);
	}
}

static List *
flatten_stock_join(Unnesting *unnesting, QueryBlock *block, Join *join)
{
	Inputs inputs = {unnesting, flatten(unnesting, block, outerPlan(join))};

	if (join->jointype != JOIN_INNER)
		refuse_unnesting(unnesting,
						 "it has an outer or semi join that reads the outer row");
	if (IsA(join, NestLoop))
		note_loop_params((NestLoop *) join, &inputs);
	inputs.inner = flatten(unnesting, block, innerPlan(join));
	if (!IsA(join, NestLoop))
		add_conjuncts(block,
					  IsA(join, HashJoin) ? ((HashJoin *) join)->hashclauses
										  : ((MergeJoin *) join)->mergeclauses,
					  &inputs);
	add_conjuncts(block, join->joinqual, &inputs);
	return filter_and_project(block, &join->plan, inputs);
}

static List *
flatten_our_join(Unnesting *unnesting, QueryBlock *block, CustomScan *join)
{
	const HashJoinSpec *spec = hash_join_spec(plan_spec(&join->scan.plan));
	Inputs inputs = {unnesting};

	if (spec->side_rows[0] != SIDE_NO_ROWS || spec->side_rows[1] != SIDE_NO_ROWS ||
		spec->node.batch_price > 0 || spec->node.partition_buckets[0] != NIL ||
		spec->node.bucket_groups > 0)
		refuse_unnesting(unnesting,
						 "it has an outer or semi join that reads the outer row");
	for (int side = 0; side < 2; side++)
		inputs.index =
			list_concat(inputs.index,
						flatten(unnesting, block, list_nth(join->custom_plans, side)));
	add_conjuncts(block, key_conditions(&spec->on), &inputs);
	add_conjuncts(block, spec->on.filter, &inputs);
	return filter_and_project(block, &join->scan.plan, inputs);
}

/* Its functions might raise an error for a group that stock would not finish. */
#define NO_KERNEL_REFUSAL "it has an aggregate that runs through its own functions"

static void
add_group_key(Unnesting *unnesting, QueryBlock *block, Expr *key, Oid equality)
{
	if (!key_can_be_hashed(equality, exprType((Node *) key),
						   exprCollation((Node *) key)))
		refuse_unnesting(unnesting, "a grouping key cannot be hashed");
	block->keys = lappend(block->keys, key);
	block->operators = lappend_oid(block->operators, equality);
}

static void
add_call(Unnesting *unnesting, QueryBlock *block, Aggref *aggref)
{
	AggCall *call = palloc(sizeof(AggCall));
	const AggCall *distinct = distinct_call(block->calls);

	*call = describe_agg_call(aggref);
	if (aggref->aggsplit != AGGSPLIT_SIMPLE)
		refuse_unnesting(unnesting, SHAPE_REFUSAL);
	if (!has_kernel(call->kind))
		refuse_unnesting(unnesting, NO_KERNEL_REFUSAL);
	if (unnesting->refusal != NULL)
		return;
	if (call->distinct != NULL && distinct != NULL &&
		!equal(call->args, distinct->args))
		refuse_unnesting(unnesting, "its DISTINCT aggregates have different arguments");
	block->calls = lappend(block->calls, call);
}

/* Returns the outputs of the aggregate's input. */
static List *
start_grouping(Unnesting *unnesting, QueryBlock *block, Plan *plan)
{
	if (block->grouped != NULL)
		refuse_unnesting(unnesting, SHAPE_REFUSAL);
	block->grouped = palloc0(sizeof(QueryBlock));
	block->grouped->is_gated = block->is_gated;
	block->grouped->stops_early =
		block->is_gated ||
		!is_drained_below(plan_reading(plan, 0), !block->stops_early);
	return flatten(unnesting, block->grouped, first_child(plan));
}

static List *
flatten_stock_aggregate(Unnesting *unnesting, QueryBlock *block, Agg *agg)
{
	Inputs inputs = {unnesting, start_grouping(unnesting, block, &agg->plan)};
	ListCell *cell;

	if (agg->groupingSets != NIL)
		refuse_unnesting(unnesting, SHAPE_REFUSAL);
	block->has_group_by = agg->aggstrategy != AGG_PLAIN;
	for (int i = 0; i < agg->numCols && unnesting->refusal == NULL; i++)
		add_group_key(unnesting, block, list_nth(inputs.outer, agg->grpColIdx[i] - 1),
					  agg->grpOperators[i]);
	foreach(cell,
			list_concat_unique(NIL, (List *) flatten_expr(
										(Node *) aggregates_of(&agg->plan), &inputs)))
		add_call(unnesting, block, lfirst(cell));
	return filter_and_project(block, &agg->plan, inputs);
}

static List *
flatten_our_aggregate(Unnesting *unnesting, QueryBlock *block, CustomScan *agg)
{
	const AggregateSpec *spec = aggregate_spec(plan_spec(&agg->scan.plan));
	Inputs inputs = {unnesting,
					 .index = start_grouping(unnesting, block, &agg->scan.plan)};
	List *labels = NIL;

	if (spec->is_partial || spec->sets != NIL || spec->node.bucket_groups > 0)
		refuse_unnesting(unnesting, SHAPE_REFUSAL);
	block->has_group_by = spec->keys != NIL;
	for (int i = 0; i < list_length(spec->keys); i++)
		add_group_key(unnesting, block,
					  (Expr *) flatten_expr(list_nth(spec->keys, i), &inputs),
					  list_nth_oid(spec->operators, i));
	for (int i = 0; i < list_length(spec->kinds); i++)
	{
		AggCall *call = palloc(sizeof(AggCall));

		*call = (AggCall){list_nth_int(spec->kinds, i),
						  (List *) flatten_expr(list_nth(spec->arguments, i), &inputs),
						  (Aggref *) result_label(agg, list_length(spec->kinds), i)};
		if (!has_kernel(call->kind))
			refuse_unnesting(unnesting, NO_KERNEL_REFUSAL);
		block->calls = lappend(block->calls, call);
		labels = lappend(labels, call->label);
	}
	inputs.index = list_concat_copy(inputs.index, labels);
	return filter_and_project(block, &agg->scan.plan, inputs);
}

/* Whether it only holds or orders its child's rows, or filters and projects them. */
static bool
is_transparent(Plan *plan)
{
	if (IsA(plan, Result))
		return outerPlan(plan) != NULL;
	return IsA(plan, Hash) || IsA(plan, IncrementalSort) || IsA(plan, Material) ||
		   IsA(plan, Memoize) || IsA(plan, Sort) || IsA(plan, SubqueryScan);
}

static List *
flatten_transparent(Unnesting *unnesting, QueryBlock *block, Plan *plan)
{
	Inputs inputs = {unnesting, .scanned = IsA(plan, SubqueryScan)
											   ? (int) ((Scan *) plan)->scanrelid
											   : 0};

	if (IsA(plan, Result) && ((Result *) plan)->resconstantqual != NULL)
	{
		/* The rest of the plan does not run where this is false. */
		add_conjuncts(block, (List *) ((Result *) plan)->resconstantqual, &inputs);
		block->stops_early = block->is_gated = true;
	}
	inputs.outer = flatten(unnesting, block, first_child(plan));
	return filter_and_project(block, plan, inputs);
}

/* Only a call of the subquery would have it computed anew. */
static bool
has_correlated_initplan(Unnesting *unnesting, Plan *plan)
{
	ListCell *cell;

	foreach(cell, plan->initPlan)
	{
		if (!bms_is_empty(
				exec_subplan_get_plan(unnesting->statement, lfirst_node(SubPlan, cell))
					->extParam))
			return true;
	}
	return false;
}

List *
flatten(Unnesting *unnesting, QueryBlock *block, Plan *plan)
{
	bool is_dependent = bms_overlap(plan->extParam, unnesting->params);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (has_correlated_initplan(unnesting, plan))
		refuse_unnesting(unnesting, "it has a subquery of its own");
	if (unnesting->refusal != NULL)
		return output_of(plan);

	/* The Sort of a merge join, and a Hash, cannot stand alone. */
	if (is_transparent(plan) &&
		(is_dependent || (!IsA(plan, SubqueryScan) && !IsA(plan, Result))))
		return flatten_transparent(unnesting, block, plan);
	if (!is_dependent)
		return add_leaf(unnesting, block, plan);
	if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin))
		return flatten_stock_join(unnesting, block, (Join *) plan);
	if (plan_is_of_kind(plan, NODE_HASH_JOIN))
		return flatten_our_join(unnesting, block, (CustomScan *) plan);
	if (IsA(plan, Agg))
		return flatten_stock_aggregate(unnesting, block, (Agg *) plan);
	if (plan_is_of_kind(plan, NODE_AGGREGATE))
		return flatten_our_aggregate(unnesting, block, (CustomScan *) plan);
	return add_leaf(unnesting, block, plan);
}
