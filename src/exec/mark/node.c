/*
 * node.c
 *	  The methods of the mark and null-aware anti joins, and the columns of their rows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "exec/core/demand.h"
#include "exec/core/explain.h"
#include "exec/mark/mark.h"
#include "expr/make_expr.h"
#include "tree/risk.h"

/* Renumbers the Vars of the columns from "first" to before "end". */
typedef struct Renumbering
{
	int first;
	int end;
	List **columns; /* gets each column once, in its new place */
	int offset;
} Renumbering;

static Node *
renumber(Node *node, Renumbering *to)
{
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varno == INDEX_VAR &&
		((Var *) node)->varattno > to->first && ((Var *) node)->varattno <= to->end)
	{
		int column = to->offset + input_column_for(to->columns, (Expr *) node);

		/* Another varno, which a batch's reader ignores, keeps the next pass off it. */
		return (Node *) var_like(OUTER_VAR, column, node);
	}
	return expression_tree_mutator(node, renumber, to);
}

static int
outer_width(MarkNode *join)
{
	return list_length(outerPlan(node_plan(&join->node))->targetlist);
}

static Vector
fetch_marks(MarkNode *join, Rows rows, VectorBuffer *out)
{
	bool any_unknown = false;

	for (int i = 0; i < rows.count; i++)
	{
		Mark mark = join->marks[row_at(rows, i)];

		out->cells[i] = mark == MARK_TRUE;
		any_unknown |= out->nulls[i] = mark == MARK_UNKNOWN;
	}
	return (Vector){out->cells, any_unknown ? out->nulls : NULL};
}

static Vector
fetch_output(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	MarkNode *join = (MarkNode *) ((char *) batch - offsetof(MarkNode, output));
	VectorBuffer *list;
	Vector vector;

	if (column >= outer_width(join))
		return fetch_marks(join, rows, out);

	list = buffer_borrow(join->node.pool);
	vector = batch_fetch(join->source, join->first_passed + join->passed_places[column],
						 rows_within(join->rows, rows, list->ids), out);
	buffer_return(join->node.pool, list);
	return vector;
}

/* "matched" are the keys and the join filter's columns. */
static void
outer_init(MarkNode *join, List *matched)
{
	AccelNode *node = &join->node;
	Plan *plan = node->css.ss.ps.plan;
	MarkSide *side = outer_side(join);
	Bitmapset *read = columns_read(
		(Node *) list_make3(plan->targetlist, plan->qual, join->spec->stock_call));
	List *inputs = NIL;
	Renumbering as_input = {0, outer_width(join), &inputs};
	Expr *reached = NULL;
	List *passed;
	List *keyed;
	ListCell *cell;

	join->passed_places = palloc0(sizeof(int) * outer_width(join));
	for (int i = 0; i < outer_width(join); i++)
	{
		if (bms_is_member(i, read))
			join->passed_places[i] = input_column_for(&inputs, scan_tuple_var(node, i));
	}
	join->npassed = list_length(inputs);
	passed = (List *) renumber((Node *) list_copy(inputs), &as_input);
	keyed = (List *) renumber((Node *) matched, &as_input);

	join->guard_column = -1;
	if (join->spec->guard != NIL)
	{
		reached = make_ands_explicit(join->spec->guard);
		join->guard_column = list_length(inputs);
		inputs = lappend(inputs, reached);
		reached = column_var(join->guard_column, reached);
	}
	foreach(cell, keyed)
	{
		if (reached != NULL && expr_can_raise(lfirst(cell)))
			lfirst(cell) = expr_if(reached, lfirst(cell));
	}
	keyed = list_concat(keyed, passed);
	if (reached != NULL)
		keyed = lappend(keyed, reached);

	input_init_over(&side->input, node, outerPlanState(node), 0, inputs);
	input_expect_copying(&side->input);
	stage_init(&join->keying, &node->css.ss.ps, node->pool, NIL, keyed, 0);
	side->type = row_type_of(lappend(matched, makeNullConst(INT4OID, -1, InvalidOid)));
	side->columns = columns_create(node->pool, side->type.ncolumns + join->npassed);
	side->spool = node_create_spool(node, side->type, join->memory_limit / 8);
	join->held.rows =
		node_create_spool(node, row_type_of(passed), join->memory_limit / 4);
}

static void
begin_mark(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;
	const MarkJoinSpec *spec = join->spec = mark_join_spec(node->spec);
	List *read[2] = {NIL, NIL};
	Node *filter = (Node *) spec->on.filter;

	join->memory_limit = get_hash_memory_limit();
	join->keys = (MarkKeys){
		keys_create(spec->on.operators, spec->on.collations, spec->on.keys[PROBE_SIDE],
					spec->on.keys[BUILD_SIDE], node->pool),
		list_length(spec->on.operators) - spec->ncompared, spec->ncompared};

	filter = renumber(filter, &(Renumbering){0, outer_width(join), &read[PROBE_SIDE]});
	filter =
		renumber(filter, &(Renumbering){outer_width(join), INT_MAX, &read[BUILD_SIDE],
										list_length(read[PROBE_SIDE])});
	for (int side = 0; side < 2; side++)
		join->filter.ncolumns[side] = list_length(read[side]);
	mark_filter_init(join, (List *) filter);

	outer_init(join, list_concat_copy(spec->on.keys[PROBE_SIDE], read[PROBE_SIDE]));
	subquery_init(join, list_concat_copy(spec->on.keys[BUILD_SIDE], read[BUILD_SIDE]));
	rent_init(join);
	join->keys_can_raise = expr_can_raise((Node *) spec->on.keys[PROBE_SIDE]);
	join->reads_ahead = !join->keys_can_raise &&
						!expr_can_raise((Node *) spec->guard) &&
						plan_allows_read_ahead(outerPlan(node_plan(node)));
	join->output.fetch = fetch_output;
	join->marks = palloc(node->pool->batch_size);
	join->row_ids = palloc(sizeof(RowId) * (node->pool->batch_size + KERNEL_PADDING));
}

static void
rescan_mark(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;

	/* Another reader of the subplan may have cleared its own chgParam by now. */
	if (bms_overlap(node->css.ss.ps.chgParam,
					subquery_side(join)->input.child->plan->extParam))
		forget_subquery(join);
	else if (calls_beat_passes(join))
	{
		forget_subquery(join);
		join->rent.is_for_good = true;
	}
	clear_held_rows(join);
	if (join->filter.conditions != NULL)
		join->filter.conditions->context.generation++;
	join->rent.context.generation++;
	spool_clear(&join->rent.counted);

	/* Nobody knows how many runs will follow. */
	join->rent.outlook = OUTLOOK_MANY_CALLS;
	join->unkeyed.count = join->keyed.count = 0;
	reset_position(&join->position);
	stage_reset(&join->keying);
	input_rescan(&outer_side(join)->input);
}

static void
end_mark(AccelNode *node)
{
	clear_held_rows((MarkNode *) node);
	subquery_end((MarkNode *) node);
	spool_clear(&((MarkNode *) node)->rent.counted);
}

static void
pass_mark_demand(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;

	join->keying.drained = node->stage.drained;
	input_pass_demand(&outer_side(join)->input, node->stage.drained);
	pass_demand(subquery_side(join)->input.child, !join->spec->reads_sparingly);
	if (subquery_is_divided(join))
		input_pass_demand(&join->divided.input, true);
	track_position(&join->position, node, &outer_side(join)->input);
}

static void
publish_current_row(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;

	publish_position(&join->position, node, join->rows, join->first_output);
}

static bool
push_filter_to_outer(AccelNode *node, int column, const RuntimeFilter *filter)
{
	MarkNode *join = (MarkNode *) node;

	return column < outer_width(join) &&
		   input_push_filter(&outer_side(join)->input, join->passed_places[column],
							 filter);
}

static void
explain_mark(AccelNode *node, List *deparse_context, ExplainState *es)
{
	MarkNode *join = (MarkNode *) node;

	ExplainPropertyText("Join Type",
						node->spec->kind == NODE_MARK_JOIN ? "Mark" : "Null-Aware Anti",
						es);
	explain_join_condition(&join->spec->on, deparse_context, es);
	ExplainPropertyText(
		"Build Side",
		join->spec->builds_outer || join->spec->reads_sparingly ? "Outer" : "Subquery",
		es);
	if (es->analyze && join->spec->stock_call != NIL)
		ExplainPropertyInteger("SubPlan Calls", NULL, join->rent.ncalls, es);
	if (es->analyze && node->css.ss.ps.instrument != NULL &&
		join->spec->on.filter != NIL)
		explain_row_count(node, "Rows Removed by Join Filter", COUNT_PAIRS_REMOVED, es);
}

#define MARK_METHODS                                                                   \
	.size = sizeof(MarkNode), .next = next_mark_batch, .rescan = rescan_mark,          \
	.begin = begin_mark, .end = end_mark, .explain = explain_mark,                     \
	.pass_demand = pass_mark_demand, .push_filter = push_filter_to_outer,              \
	.pause = publish_current_row, .shared_size = shared_subquery_size,                 \
	.shared_start = shared_subquery_start

const NodeMethods mark_join_methods = {.name = "AccelMarkJoin", MARK_METHODS};
const NodeMethods null_aware_anti_methods = {
	.name = "AccelHashJoin", .shares_name = true, MARK_METHODS};
