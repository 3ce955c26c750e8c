/*
 * input.c
 *	  A child of one of our nodes, as a source of batches.
 *
 * Children are always run through ExecProcNode, so that instrumentation and
 * deferred rescans work as usual.  A child of ours returns a token in place of
 * a row, which stands for its current batch.  Append hands slots up without
 * looking into them, so tokens pass through it, and its pruning, parallel and
 * asynchronous modes stay PostgreSQL's.
 *
 * Real rows, from a stock child or from an adaptive node that still runs stock's way,
 * are gathered: we copy the columns that are needed until they fill a batch.  Gathering
 * reads ahead, so unless the input is drained its batches start small, and they stay at
 * one row if a later row of the child could raise an error.
 *
 * Either kind of batch then goes through the input's stage, which computes what the
 * owner wants of the rows: a join's keys, say, or an aggregate's arguments.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "exec/core/demand.h"
#include "exec/core/input.h"
#include "expr/make_expr.h"
#include "tree/risk.h"
#include "tree/traits.h"
#include "vector/memory.h"

/* A gathered batch ends once its values take this much. */
#define GATHERED_VALUES_LIMIT ((Size) 256 * 1024)

static void
find_producers(Input *input, PlanState *state, List *relays)
{
	AccelNode *node = as_accel_node(state);

	if (node != NULL && !row_output_projects(node->rows))
	{
		node->hands_batches = true;
		node->relays = relays;
		input->producers = lappend(input->producers, node);
	}
	else if (plan_has_trait(state->plan, PASSES_BATCHES))
	{
		AppendState *append = castNode(AppendState, state);

		relays = lappend(list_copy(relays), state);
		for (int i = 0; i < append->as_nplans; i++)
			find_producers(input, append->appendplans[i], relays);
	}
}

static Vector
fetch_gathered(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	return vector_gather(((RowGatherer *) batch)->columns.vectors[column], rows, out);
}

static void
init_gatherer(Input *input, List *exprs)
{
	RowGatherer *gatherer = &input->gatherer;
	TupleDesc descriptor = ExecGetResultType(input->child);
	Bitmapset *read = columns_read((Node *) exprs);

	gatherer->batch.fetch = fetch_gathered;
	gatherer->ncolumns = input->stage.nsources;
	gatherer->types = palloc0(sizeof(ValueType) * gatherer->ncolumns);
	gatherer->columns = columns_create(input->stage.context.pool, gatherer->ncolumns);
	gatherer->values = create_context("join_accel gathered values");
	for (int i = 0; i < gatherer->ncolumns; i++)
	{
		if (bms_is_member(input->stage.first_column + i, read))
			gatherer->types[i] = value_type(TupleDescAttr(descriptor, i)->atttypid);
	}
}

void
input_gather_columns(Input *input, RowType type)
{
	RowGatherer *gatherer = &input->gatherer;

	Assert(type.ncolumns >= gatherer->ncolumns);
	gatherer->ncolumns = type.ncolumns;
	gatherer->types = type.types;
	gatherer->columns = columns_create(gatherer->columns.pool, type.ncolumns);
}

int
input_column_for(List **exprs, Expr *expr)
{
	ListCell *cell;

	foreach(cell, *exprs)
	{
		Expr *other = lfirst(cell);

		if (IsA(expr, Var) && IsA(other, Var)
				? ((Var *) expr)->varattno == ((Var *) other)->varattno
				: equal(expr, other))
			return foreach_current_index(cell);
	}
	*exprs = lappend(*exprs, expr);
	return list_length(*exprs) - 1;
}

Expr *
scan_tuple_var(AccelNode *owner, int column)
{
	return column_var(
		column,
		list_nth_node(TargetEntry, node_plan(owner)->custom_scan_tlist, column)->expr);
}

/* Returns their places. */
int *
input_columns_read(AccelNode *owner, int ncolumns, List **exprs)
{
	Plan *plan = owner->css.ss.ps.plan;
	Bitmapset *read = columns_read((Node *) list_make2(plan->targetlist, plan->qual));
	int *places = palloc0(sizeof(int) * ncolumns);

	for (int i = -1; (i = bms_next_member(read, i)) >= 0 && i < ncolumns;)
		places[i] = input_column_for(exprs, scan_tuple_var(owner, i));
	return places;
}

static bool
reads_parameters(Node *node, void *context)
{
	if (node != NULL && (IsA(node, Param) || IsA(node, SubPlan)))
		return true;
	return expression_tree_walker(node, reads_parameters, context);
}

void
input_init(Input *input, AccelNode *owner, int child_number, List *exprs)
{
	int first_column = 0;

	if (outerPlanState(owner) != NULL)
	{
		Assert(child_number == 0);
		input_init_over(input, owner, outerPlanState(owner), 0, exprs);
		return;
	}
	for (int i = 0; i < child_number; i++)
		first_column += list_length(node_child(owner, i)->plan->targetlist);
	input_init_over(input, owner, node_child(owner, child_number), first_column, exprs);
	input->partition_buckets = owner->spec->partition_buckets[child_number];
}

void
input_init_over(Input *input, AccelNode *owner, PlanState *child, int first_column,
				List *exprs)
{
	*input = (Input){.child = child, .type = row_type_of(exprs)};
	input->expected_rows = child->plan->plan_rows;
	input->reads_parameters = reads_parameters((Node *) exprs, NULL);
	stage_init(&input->stage, &owner->css.ss.ps, owner->pool, NIL, exprs, first_column);
	init_gatherer(input, exprs);
	find_producers(input, input->child, NIL);
}

/* Gathered rows and a scan's pages are few enough already. */
void
input_expect_copying(Input *input)
{
	ListCell *cell;

	foreach(cell, input->producers)
	{
		if (((AccelNode *) lfirst(cell))->spec->kind != NODE_SCAN)
			stage_expect_copying(&input->stage, input->type);
	}
}

/* Returns the size of the values that it copied. */
static Size
gather_row(RowGatherer *gatherer, TupleTableSlot *slot)
{
	int row = gatherer->batch.nrows++;
	Size size = 0;

	slot_getsomeattrs(slot, gatherer->ncolumns);
	for (int i = 0; i < gatherer->ncolumns; i++)
	{
		ValueType type = gatherer->types[i];
		Vector *vector = &gatherer->columns.vectors[i];
		VectorBuffer *buffer;
		Cell cell;

		if (type.length == 0)
			continue;
		buffer = buffer_hold(gatherer->columns.pool, &gatherer->columns.buffers[i]);
		if (row == 0)
			*vector = (Vector){buffer->cells, NULL};
		buffer->nulls[row] = slot->tts_isnull[i];
		if (slot->tts_isnull[i])
		{
			vector->nulls = buffer->nulls;
			continue;
		}

		cell = cell_from_datum(type, slot->tts_values[i]);
		if (cell_is_reference(type, cell))
		{
			Size length = value_size(type, cell);
			char *copy = MemoryContextAlloc(gatherer->values, length);

			value_write(type, cell, length, copy);
			cell = cell_from_pointer(copy);
			size += length;
		}
		buffer->cells[row] = cell;
	}
	return size;
}

/* A consumer that may stop early gets small batches first. */
static int
next_limit(Input *input)
{
	RowGatherer *gatherer = &input->gatherer;
	int batch_size = gatherer->columns.pool->batch_size;

	if (input->stage.drained)
		return batch_size;
	if (gatherer->max_limit == 0)
		gatherer->max_limit =
			plan_allows_read_ahead(input->child->plan) ? batch_size : 1;
	gatherer->limit = Min(Max(1, gatherer->limit * 2), gatherer->max_limit);
	return gatherer->limit;
}

static Batch *
next_from_child(Input *input)
{
	RowGatherer *gatherer = &input->gatherer;
	Batch *batch = input->waiting;
	Size values_size = 0;
	int limit = 1;

	input->waiting = NULL;
	if (batch != NULL)
		return batch;

	MemoryContextReset(gatherer->values);
	gatherer->batch.nrows = 0;
	while (!input->exhausted && batch == NULL && gatherer->batch.nrows < limit &&
		   values_size < GATHERED_VALUES_LIMIT)
	{
		TupleTableSlot *slot = input->partitions
								   ? partition_reader_next(input->partitions)
								   : ExecProcNode(input->child);

		if (TupIsNull(slot))
			input->exhausted = true;
		else if ((batch = redeem_token(slot)) == NULL)
		{
			if (gatherer->batch.nrows == 0)
				limit = next_limit(input);
			values_size += gather_row(gatherer, slot);
			if (input->on_row != NULL)
				input->on_row(input->on_row_context);
		}
	}
	if (gatherer->batch.nrows == 0)
		return batch;
	input->waiting = batch;
	return &gatherer->batch;
}

static void
release_buffers(Input *input)
{
	stage_reset(&input->stage);
	columns_release(&input->gatherer.columns);
}

Batch *
input_next_unevaluated(Input *input)
{
	Batch *batch = input->peeked;

	input->peeked = NULL;
	if (batch == NULL && input->held != NULL &&
		(batch = spool_next(input->held)) == NULL)
	{
		spool_clear(unconstify(Spool *, input->held->spool));
		input->held = NULL;
	}
	return batch ? batch : next_from_child(input);
}

Batch *
input_next(Input *input)
{
	Batch *batch = input->unread;

	input->unread = NULL;
	while (batch == NULL && (batch = stage_next(&input->stage)) == NULL)
	{
		stage_feed(&input->stage, input_next_unevaluated(input));
		if (input->stage.source == NULL)
		{
			release_buffers(input);
			break;
		}
	}
	return batch;
}

bool
input_peek(Input *input)
{
	AccelNode *child = as_accel_node(input->child);
	Input *below =
		child && child->methods->same_rows ? child->methods->same_rows(child) : NULL;

	Assert(input->stage.source == NULL);
	if (below != NULL)
	{
		if (input->child->chgParam != NULL)
			ExecReScan(input->child);
		return input_peek(below);
	}
	input->peeked = input_next_unevaluated(input);
	return input->peeked != NULL;
}

TupleTableSlot *
input_next_row(Input *input)
{
	TupleTableSlot *slot;

	Assert(input->peeked == NULL && input->held == NULL);
	if (input->exhausted || input->waiting != NULL)
		return NULL;
	slot = ExecProcNode(input->child);
	if (TupIsNull(slot))
		input->exhausted = true;
	else if ((input->waiting = redeem_token(slot)) == NULL)
		return slot;
	return NULL;
}

void
input_read_first(Input *input, Batch *first, SpoolReader *rows)
{
	input->peeked = first;
	input->held = rows;
}

bool
input_changed(const Input *input)
{
	return input->child->chgParam != NULL ||
		   (input->reads_parameters && input->stage.context.parent->chgParam != NULL);
}

static void
restart_input(Input *input)
{
	release_buffers(input);
	input->waiting = input->peeked = input->unread = NULL;
	input->held = NULL;
	input->exhausted = false;
	input->gatherer.limit = 0;
}

void
input_select_buckets(Input *input, BucketGroup group)
{
	restart_input(input);
	if (input->partition_buckets == NIL)
	{
		node_select_buckets(as_accel_node(input->child), group);
		input->expected_rows = input->child->plan->plan_rows / group.modulus;
		return;
	}
	if (input->partitions == NULL)
		input->partitions =
			partition_reader_create(input->child, input->partition_buckets);
	input->expected_rows = partition_reader_select(input->partitions, group);
}

bool
input_is_pruned(Input *input)
{
	return input->partitions != NULL && partition_reader_is_done(input->partitions);
}

void
input_rescan(Input *input)
{
	restart_input(input);
	if (input->partitions != NULL)
		partition_reader_reset(input->partitions);

	/* A child whose parameters changed rescans itself when it is next run. */
	if (input->child->chgParam == NULL)
		ExecReScan(input->child);
}

void
input_pass_demand(Input *input, bool drained)
{
	input->stage.drained = drained;
	pass_demand(input->child, drained);
}

bool
input_push_filter(Input *input, int column, const RuntimeFilter *filter)
{
	int output = stage_source_column(&input->stage, column);
	bool taken = false;
	ListCell *cell;

	foreach(cell, input->producers)
	{
		AccelNode *node = lfirst(cell);
		int source = output >= 0 ? stage_source_column(&node->stage, output) : -1;

		if (source >= 0 && node->methods->push_filter != NULL)
			taken |= node->methods->push_filter(node, source, filter);
	}
	return taken;
}
