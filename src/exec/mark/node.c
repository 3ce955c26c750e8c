/*
 * node.c
 *	  The outer rows on their way through a mark join, and the node's methods.
 *
 * Nothing is evaluated that PostgreSQL would not evaluate: the subquery not
 * before a row reaches it, and the outer keys not for an empty subquery.  Until
 * both are settled, rows pass without keys.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "exec/demand.h"
#include "exec/explain.h"
#include "exec/mark/mark.h"
#include "exec/subexpr.h"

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
		Var *var = (Var *) column_var(
			to->offset + input_column_for(to->columns, (Expr *) node), (Expr *) node);

		var->varno = OUTER_VAR; /* done; the batch's reader ignores it */
		return (Node *) var;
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
	Bitmapset *read = columns_read((Node *) list_make2(plan->targetlist, plan->qual));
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

	join->reach_column = -1;
	if (node->spec.reached_if != NIL)
	{
		reached = make_ands_explicit(node->spec.reached_if);
		join->reach_column = list_length(inputs);
		inputs = lappend(inputs, reached);
		reached = column_var(join->reach_column, reached);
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
	side->pile = pile_create(node, side->type, join->memory_limit / 8);
	join->block.rows = pile_create(node, row_type_of(passed), join->memory_limit / 4);
}

static void
begin_mark(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;
	const NodeSpec *spec = &node->spec;
	List *read[2] = {NIL, NIL};
	Node *filter = (Node *) spec->join_filter;

	join->memory_limit = get_hash_memory_limit();
	join->keys = (MarkKeys){
		keys_create(spec->key_operators, spec->key_collations, spec->keys[PROBE_SIDE],
					spec->keys[BUILD_SIDE], node->pool),
		list_length(spec->key_operators) - spec->ncompared, spec->ncompared};

	filter = renumber(filter, &(Renumbering){0, outer_width(join), &read[PROBE_SIDE]});
	filter =
		renumber(filter, &(Renumbering){outer_width(join), INT_MAX, &read[BUILD_SIDE],
										list_length(read[PROBE_SIDE])});
	for (int side = 0; side < 2; side++)
		join->filter.ncolumns[side] = list_length(read[side]);
	mark_filter_init(join, (List *) filter);

	outer_init(join, list_concat_copy(spec->keys[PROBE_SIDE], read[PROBE_SIDE]));
	subquery_init(join, list_concat_copy(spec->keys[BUILD_SIDE], read[BUILD_SIDE]));
	join->output.fetch = fetch_output;
	join->marks = palloc(node->pool->batch_size);
	join->row_ids = palloc(sizeof(RowId) * (node->pool->batch_size + KERNEL_PADDING));
}

void
note_memory(MarkNode *join, const PatternTable *table)
{
	node_note_memory(&join->node, MemoryContextMemAllocated(table->memory, true) +
									  join->block.marks_size +
									  pile_memory(&join->block.rows) +
									  pile_memory(&outer_side(join)->pile) +
									  pile_memory(&subquery_side(join)->pile));
}

/* Whether matching a row that the consumer never asks for could raise an error. */
static bool
matches_one_by_one(MarkNode *join)
{
	return !join->node.stage.drained &&
		   (join->filter.can_raise ||
			(join->node.spec.reads_sparingly && join->state == SUBQUERY_STREAMED));
}

bool
may_hold_rows(MarkNode *join)
{
	const NodeSpec *spec = &join->node.spec;

	return join->node.stage.drained ||
		   (!matches_one_by_one(join) &&
			!expr_can_raise(
				(Node *) list_make2(spec->keys[PROBE_SIDE], spec->reached_if)) &&
			plan_allows_read_ahead(outerPlan(node_plan(&join->node))));
}

static Window
whole_batch(Batch *batch)
{
	return (Window){batch, 0, batch ? batch->nrows : 0};
}

static Window
take_rows(Window *rest, int count)
{
	Window taken = {rest->batch, rest->first, count};

	rest->first += count;
	rest->count -= count;
	return taken;
}

static Vector
fetch_window(MarkNode *join, Window window, int column, VectorBuffer *out)
{
	return batch_fetch(window.batch, column,
					   consecutive_rows(window.first, window.count, join->row_ids),
					   out);
}

static bool
has_unkeyed_rows(MarkNode *join)
{
	if (join->unkeyed.count == 0)
		join->unkeyed = whole_batch(input_next(&outer_side(join)->input));
	return join->unkeyed.count > 0;
}

/* How many of the next rows have no need of the subquery. */
static int
count_unreached(MarkNode *join)
{
	VectorBuffer *buffer;
	Vector reached;
	int count = 0;

	if (join->reach_column < 0)
		return 0;
	buffer = buffer_borrow(join->node.pool);
	reached = fetch_window(join, join->unkeyed, join->reach_column, buffer);
	while (count < join->unkeyed.count && !reached.cells[count])
		count++;
	buffer_return(join->node.pool, buffer);
	return count;
}

bool
next_keyed_rows(MarkNode *join, Window *window)
{
	while (join->keyed.count == 0)
	{
		join->keyed = whole_batch(stage_next(&join->keying));
		if (join->keyed.count > 0)
			break;
		if (!has_unkeyed_rows(join))
			return false;
		stage_feed(&join->keying, join->unkeyed.batch);
		join->keying.position = join->unkeyed.first;
		join->unkeyed.count = 0;
	}
	*window = take_rows(&join->keyed, matches_one_by_one(join) ? 1 : join->keyed.count);
	return true;
}

const Vector *
fetch_keyed_rows(MarkNode *join, Window window, int ncolumns)
{
	MarkSide *side = outer_side(join);

	columns_fetch(&side->columns, window.batch, ncolumns,
				  consecutive_rows(window.first, window.count, join->row_ids));
	side->nullable |= nullable_columns(&join->keys, side->columns.vectors);
	return side->columns.vectors;
}

/* Nothing reads the mark of a row that does not reach it; true spares the search. */
void
start_marks(MarkNode *join, Window window)
{
	int column = outer_side(join)->type.ncolumns - 1 + join->npassed;
	VectorBuffer *buffer;
	Vector reached;

	memset(join->marks, MARK_FALSE, window.count);
	if (join->reach_column < 0)
		return;
	buffer = buffer_borrow(join->node.pool);
	reached = fetch_window(join, window, column, buffer);
	for (int i = 0; i < window.count; i++)
		join->marks[i] = reached.cells[i] ? MARK_FALSE : MARK_TRUE;
	buffer_return(join->node.pool, buffer);
}

/* False if the rows' NULLs need more indexes than fit. */
static bool
mark_from_table(MarkNode *join, Window window)
{
	MarkSide *side = outer_side(join);
	const Vector *columns = fetch_keyed_rows(join, window, side->type.ncolumns - 1);

	if (!patterns_fit(join->table, side->nullable))
	{
		pile_subquery(join);
		return false;
	}
	start_marks(join, window);
	match_outer_rows(join, join->table, columns, window.count);
	note_memory(join, join->table);
	return true;
}

/* The next outer rows, with join->marks and join->first_passed. */
static bool
next_marked_rows(MarkNode *join, Window *window)
{
	join->first_passed = 0;
	while (!replay_block(join, window))
	{
		if (join->state == SUBQUERY_UNREACHED || join->state == SUBQUERY_EMPTY)
		{
			if (!has_unkeyed_rows(join))
				return false;
			*window = take_rows(&join->unkeyed, join->state == SUBQUERY_EMPTY
													? join->unkeyed.count
													: count_unreached(join));
			memset(join->marks, MARK_FALSE, window->count);
			if (window->count > 0)
				return true;
			reach_subquery(join);
			continue;
		}

		if (!next_keyed_rows(join, window))
			return false;
		if (join->state == SUBQUERY_WANTED)
			read_subquery(join);
		if (join->state == SUBQUERY_INDEXED && mark_from_table(join, *window))
		{
			join->first_passed = outer_side(join)->type.ncolumns - 1;
			return true;
		}
		mark_block(join, *window);
	}
	return true;
}

static Rows
unmatched_rows(MarkNode *join, Window window)
{
	const Mark *marks = join->marks;
	RowId *ids = join->row_ids;
	int count = 0;

	for (int i = 0; i < window.count; i++)
	{
		ids[count] = window.first + i;
		count += marks[i] == MARK_FALSE;
	}
	return (Rows){ids, count};
}

static Batch *
next_mark_batch(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;
	Window window;

	while (next_marked_rows(join, &window))
	{
		join->source = window.batch;
		join->rows = node->spec.kind == NODE_NULL_AWARE_ANTI
						 ? unmatched_rows(join, window)
						 : consecutive_rows(window.first, window.count, join->row_ids);
		join->output.nrows = join->rows.count;
		if (join->rows.count > 0)
			return &join->output;
		CHECK_FOR_INTERRUPTS();
	}
	columns_release(&outer_side(join)->columns);
	return NULL;
}

static void
rescan_mark(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;

	/* Another reader of the subplan may have cleared its own chgParam by now. */
	if (bms_overlap(node->css.ss.ps.chgParam,
					subquery_side(join)->input.child->plan->extParam))
		forget_subquery(join);
	clear_block(join);
	join->filter.context.generation++;
	join->unkeyed.count = join->keyed.count = 0;
	stage_reset(&join->keying);
	input_rescan(&outer_side(join)->input);
}

static void
end_mark(AccelNode *node)
{
	clear_block((MarkNode *) node);
	forget_subquery((MarkNode *) node);

	/* The executor ends the subplans. */
	node->css.custom_ps = NIL;
}

static void
pass_mark_demand(AccelNode *node)
{
	MarkNode *join = (MarkNode *) node;

	join->keying.drained = node->stage.drained;
	input_pass_demand(&outer_side(join)->input, node->stage.drained);
	pass_demand(subquery_side(join)->input.child, !node->spec.reads_sparingly);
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
	ExplainPropertyText("Join Type",
						node->spec.kind == NODE_MARK_JOIN ? "Mark" : "Null-Aware Anti",
						es);
	explain_hash_conditions(&node->spec, deparse_context, es);
	explain_conjuncts("Join Filter", node->spec.join_filter, deparse_context, es);
	ExplainPropertyText(
		"Build Side",
		node->spec.builds_outer || node->spec.reads_sparingly ? "Outer" : "Subquery",
		es);
	if (es->analyze && node->css.ss.ps.instrument != NULL &&
		node->spec.join_filter != NIL)
		explain_row_count(node, "Rows Removed by Join Filter", COUNT_PAIRS_REMOVED, es);
}

#define MARK_METHODS                                                                   \
	.size = sizeof(MarkNode), .next = next_mark_batch, .rescan = rescan_mark,          \
	.begin = begin_mark, .end = end_mark, .explain = explain_mark,                     \
	.pass_demand = pass_mark_demand, .push_filter = push_filter_to_outer

const NodeMethods mark_join_methods = {.name = "AccelMarkJoin", MARK_METHODS};
const NodeMethods null_aware_anti_methods = {
	.name = "AccelHashJoin", .shares_name = true, MARK_METHODS};
