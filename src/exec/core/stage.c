/*
 * stage.c
 *	  A filter and a projection over batches.
 *
 * Every node has a stage for its qual and target list, and each of its inputs has one
 * for what the node wants of a child's rows.  A stage is fed a batch, its source, and
 * returns batches that are views of it: a list of the rows that passed, and a way to
 * fetch each output.  Outputs that are expressions are computed at once.  Plain columns
 * stay in the source until someone fetches them, and are read only for the rows asked
 * for.
 *
 * The source is worked through in slices, which stay small while expressions produce
 * large values.  Each conjunct sees only the rows that passed the ones before.
 *
 * Unless the stage is drained, its consumer may stop at any row, and the rows after
 * that one must not raise an error.  A slice is then evaluated speculatively: kernels
 * run, as they never raise, but an expression gives up where it would call a function
 * that might.  The rows that had come that far are deferred.  They go on one at a time,
 * each only when the consumer asks for more, which is just when PostgreSQL would
 * evaluate them.  Rows whose values turn out too large to be held together are deferred
 * too.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "exec/core/stage.h"
#include "vector/memory.h"

/* What the values computed for one slice should take at most. */
#define SLICE_MEMORY ((Size) 512 * 1024)

typedef struct ColumnUses
{
	Bitmapset *once;
	Bitmapset *again;
} ColumnUses;

static bool
find_column_uses(Node *node, ColumnUses *uses)
{
	if (node != NULL && IsA(node, Var))
	{
		int column = ((Var *) node)->varattno - 1;

		if (bms_is_member(column, uses->once))
			uses->again = bms_add_member(uses->again, column);
		uses->once = bms_add_member(uses->once, column);
		return false;
	}
	return expression_tree_walker(node, find_column_uses, uses);
}

Bitmapset *
columns_read(Node *exprs)
{
	ColumnUses uses = {0};

	find_column_uses(exprs, &uses);
	return uses.once;
}

int
adapt_slice(int size, const VecContext *context)
{
	Size used = MemoryContextMemAllocated(context->values, false);

	if (used > SLICE_MEMORY)
		return (int) Max(1, size * SLICE_MEMORY / used);
	return Min(used > SLICE_MEMORY / 2 ? size : size * 2, context->pool->batch_size);
}

static Vector
fetch_column(Stage *stage, StageColumn *column, Rows rows, VectorBuffer *out)
{
	BufferPool *pool = stage->context.pool;
	VectorBuffer *list = NULL;
	Vector vector;

	if (column->slice == stage->slice)
		return vector_gather(column->vector, rows, out);

	if (column->reused && rows.ids == NULL && rows.count == stage->selected.count)
	{
		column->vector = batch_fetch(stage->source, column->source, stage->selected,
									 buffer_hold(pool, &column->buffer));
		column->slice = stage->slice;
		return column->vector;
	}

	rows = rows_within(stage->selected, rows, buffer_hold(pool, &list)->ids);
	vector = batch_fetch(stage->source, column->source, rows, out);
	buffer_let_go(pool, &list);
	return vector;
}

static Vector
fetch_output(Batch *batch, int output, Rows rows, VectorBuffer *out)
{
	Stage *stage = (Stage *) batch;

	return fetch_column(stage, &stage->columns[stage->outputs[output]], rows, out);
}

static Vector
fetch_view(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	Stage *stage = (Stage *) ((char *) batch - offsetof(Stage, view));

	return fetch_column(stage, &stage->columns[column - stage->first_column], rows,
						out);
}

static Codes
fetch_column_codes(Stage *stage, const StageColumn *column, Rows rows,
				   VectorBuffer *out)
{
	int coded = column->expr ? vexpr_coded_column(column->expr, &stage->view) -
								   stage->first_column
							 : column->source;
	Codes codes = {0};

	if (coded >= 0)
		codes = batch_forward_codes(stage->context.pool, stage->source, coded,
									stage->selected, rows, out);
	codes.are_short &= column->expr == NULL;
	return codes;
}

static Codes
fetch_output_codes(Batch *batch, int output, Rows rows, VectorBuffer *out)
{
	Stage *stage = (Stage *) batch;

	return fetch_column_codes(stage, &stage->columns[stage->outputs[output]], rows,
							  out);
}

static Codes
fetch_view_codes(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	Stage *stage = (Stage *) ((char *) batch - offsetof(Stage, view));

	return fetch_column_codes(stage, &stage->columns[column - stage->first_column],
							  rows, out);
}

static void
add_output(Stage *stage, int number, Expr *expr)
{
	if (IsA(expr, RelabelType) && IsA(((RelabelType *) expr)->arg, Var) &&
		value_type(exprType((Node *) expr)).form ==
			value_type(((Var *) ((RelabelType *) expr)->arg)->vartype).form)
		expr = ((RelabelType *) expr)->arg;

	if (IsA(expr, Var))
		stage->outputs[number] = ((Var *) expr)->varattno - 1 - stage->first_column;
	else
	{
		stage->outputs[number] = stage->ncolumns;
		stage->columns[stage->ncolumns++].expr = vexpr_compile(expr, &stage->context);
	}
}

/* Leading conjuncts that cannot raise are compiled as one, and so can fuse. */
static List *
merge_safe_conjuncts(List *conjuncts)
{
	int nsafe = 0;

	while (nsafe < list_length(conjuncts) &&
		   !expr_can_raise(list_nth(conjuncts, nsafe)))
		nsafe++;
	if (nsafe < 2)
		return conjuncts;
	return lcons(make_andclause(list_truncate(list_copy(conjuncts), nsafe)),
				 list_copy_tail(conjuncts, nsafe));
}

void
stage_init(Stage *stage, PlanState *parent, BufferPool *pool, List *conjuncts,
		   List *outputs, int first_column)
{
	Bitmapset *read = columns_read((Node *) list_make2(conjuncts, outputs));
	ColumnUses uses = {0};
	ListCell *cell;

	conjuncts = merge_safe_conjuncts(conjuncts);
	*stage = (Stage){.output = {0, fetch_output, fetch_output_codes},
					 .view = {0, fetch_view, fetch_view_codes},
					 .context = {parent, pool, create_context("join_accel values")},
					 .nconjuncts = list_length(conjuncts),
					 .conjuncts = palloc(sizeof(VecExpr *) * list_length(conjuncts)),
					 .conjuncts_can_raise = expr_can_raise((Node *) conjuncts),
					 .first_column = first_column,
					 .nsources = bms_is_empty(read)
									 ? 0
									 : bms_prev_member(read, -1) + 1 - first_column,
					 .outputs = palloc(sizeof(int) * list_length(outputs)),
					 .slice_size = Min(FIRST_SLICE_SIZE, pool->batch_size)};

	stage->context.shown = &stage->view;
	stage->context.origins = &stage->selected;
	vexpr_find_repetitions(list_concat_copy(conjuncts, outputs), &stage->context);

	find_column_uses((Node *) outputs, &uses);
	stage->columns =
		palloc0(sizeof(StageColumn) * (stage->nsources + list_length(outputs)));
	for (; stage->ncolumns < stage->nsources; stage->ncolumns++)
		stage->columns[stage->ncolumns] = (StageColumn){
			.source = stage->ncolumns,
			.reused = bms_is_member(first_column + stage->ncolumns, uses.again)};

	foreach(cell, conjuncts)
	{
		stage->conjuncts[foreach_current_index(cell)] =
			vexpr_compile(lfirst(cell), &stage->context);
		if (stage->conjuncts_can_raise && expr_can_raise(lfirst(cell)))
			stage->risky_conjuncts =
				bms_add_member(stage->risky_conjuncts, foreach_current_index(cell));
	}
	foreach(cell, outputs)
		add_output(stage, foreach_current_index(cell), lfirst(cell));
}

void
stage_expect_copying(Stage *stage, RowType type)
{
	for (int i = 0; i < type.ncolumns; i++)
	{
		StageColumn *column = &stage->columns[stage->outputs[i]];

		if (type.types[i].length == -1 && type.types[i].form != FORM_DECIMAL)
		{
			column->copied = type.types[i];
			column->reused = true;
		}
	}
}

static void
select_source_rows(Stage *stage, Rows rows)
{
	stage->selected = rows;
	stage->view.nrows = stage->output.nrows = rows.count;
	stage->slice++;
}

/* A list of rows that is not the one in use. */
static RowId *
spare_selection(Stage *stage, Rows in_use)
{
	RowId *first = buffer_hold(stage->context.pool, &stage->selection[0])->ids;

	return in_use.ids != first
			   ? first
			   : buffer_hold(stage->context.pool, &stage->selection[1])->ids;
}

static bool
defer(Stage *stage, Rows rows, int conjunct)
{
	RowId *ids = buffer_hold(stage->context.pool, &stage->deferral)->ids;

	for (int i = 0; i < rows.count; i++)
		ids[i] = row_at(rows, i);
	stage->deferred = (Rows){ids, rows.count};
	stage->deferred_conjunct = conjunct;
	stage->context.gave_up = false;
	return false;
}

/* A join may repeat one large value in every row, which costs nothing until copied. */
static bool
too_large_to_copy(Stage *stage)
{
	Rows all = first_rows(stage->selected.count);
	Size size = 0;

	for (int i = 0; i < stage->nsources; i++)
	{
		StageColumn *column = &stage->columns[i];
		Vector vector;

		if (column->copied.length != -1 || batch_dictionary(stage->source, i).are_short)
			continue;
		vector = fetch_column(stage, column, all, NULL);
		for (int row = 0; row < all.count; row++)
		{
			if (!vector_is_null(vector, row) && !cell_is_inline(vector.cells[row]))
				size += value_size(column->copied, vector.cells[row]);
		}
	}
	return size > MAX_BATCH_VALUES;
}

/* False if no row is left. */
static bool
apply_runtime_filters(Stage *stage, Rows *rows)
{
	int before = rows->count;
	ListCell *cell;

	runtime_filters_reorder(stage->runtime_filters);
	foreach(cell, stage->runtime_filters)
	{
		if (rows->count > 0)
			*rows = runtime_filter_apply(lfirst(cell), stage->source, *rows,
										 spare_selection(stage, *rows));
	}
	stage->ndropped += before - rows->count;
	return rows->count > 0;
}

/* Take some rows through the conjuncts from this one on, and compute the outputs. */
static bool
run_from(Stage *stage, Rows rows, int conjunct)
{
	bool filters_go_first = !stage->conjuncts_can_raise &&
							runtime_filters_are_cheap(stage->runtime_filters);

	select_source_rows(stage, first_rows(stage->source->nrows));
	if (filters_go_first && !apply_runtime_filters(stage, &rows))
		return false;
	for (; conjunct < stage->nconjuncts; conjunct++)
	{
		RowId *kept = spare_selection(stage, rows);
		int nkept = vexpr_select(stage->conjuncts[conjunct], &stage->view, rows, kept);

		if (stage->context.gave_up)
			return defer(stage, rows, conjunct);
		stage->nfiltered += rows.count - nkept;
		if (nkept == 0)
			return false;
		if (nkept < rows.count)
			rows = (Rows){kept, nkept};
	}

	if (!filters_go_first && !apply_runtime_filters(stage, &rows))
		return false;

	select_source_rows(stage, rows);
	for (int i = stage->nsources; i < stage->ncolumns; i++)
	{
		StageColumn *column = &stage->columns[i];

		column->vector = vexpr_eval(column->expr, &stage->view, first_rows(rows.count),
									buffer_hold(stage->context.pool, &column->buffer));
		column->slice = stage->slice;
		if (stage->context.gave_up)
			return defer(stage, rows, conjunct);
	}
	if (rows.count > 1 && too_large_to_copy(stage))
		return defer(stage, rows, conjunct);
	return true;
}

static bool
run_slice(Stage *stage)
{
	bool evaluates = stage->nconjuncts > 0 || stage->ncolumns > stage->nsources;
	int count = stage->source->nrows - stage->position;
	bool any;

	if (evaluates)
		count = Min(count, stage->slice_size);
	stage->context.divisible = count > 1;
	stage->context.speculative = !stage->drained && count > 1;
	any = run_from(stage,
				   stage->position == 0
					   ? first_rows(count)
					   : consecutive_rows(stage->position, count,
										  spare_selection(stage, first_rows(0))),
				   0);
	stage->position += count;
	if (evaluates)
		stage->slice_size =
			adapt_slice(Min(stage->slice_size, 2 * count), &stage->context);
	return any;
}

static bool
run_deferred_row(Stage *stage)
{
	Rows row = {stage->deferred.ids++, 1};

	stage->deferred.count--;
	stage->context.speculative = stage->context.divisible = false;
	return run_from(stage, row, stage->deferred_conjunct);
}

/* Rows that a conjunct might raise an error for must reach it. */
bool
stage_rules_out(Stage *stage, Batch *source)
{
	Assert(stage->first_column == 0);
	for (int i = 0; i < stage->nconjuncts; i++)
	{
		RangeVerdict verdict = vexpr_judge_ranges(stage->conjuncts[i], source);

		if (verdict == RANGE_RULED_OUT)
		{
			stage->nfiltered += source->nrows;
			return true;
		}
		if (verdict == RANGE_UNKNOWN && bms_is_member(i, stage->risky_conjuncts))
			return false;
	}
	if (!runtime_filters_rule_out(stage->runtime_filters, source))
		return false;
	stage->ndropped += source->nrows;
	return true;
}

void
stage_feed(Stage *stage, Batch *source)
{
	stage->source = source;
	stage->position = 0;
}

Batch *
stage_next(Stage *stage)
{
	while (!stage_needs_source(stage))
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(stage->context.values);
		stage->context.round++;
		if (stage->deferred.count > 0 ? run_deferred_row(stage) : run_slice(stage))
			return &stage->output;
	}
	stage->source = NULL;
	return NULL;
}

void
stage_reset(Stage *stage)
{
	BufferPool *pool = stage->context.pool;

	stage->source = NULL;
	stage->deferred.count = 0;
	stage->context.generation++;
	MemoryContextReset(stage->context.values);

	buffer_let_go(pool, &stage->selection[0]);
	buffer_let_go(pool, &stage->selection[1]);
	buffer_let_go(pool, &stage->deferral);
	for (int i = 0; i < stage->ncolumns; i++)
		buffer_let_go(pool, &stage->columns[i].buffer);
}

int
stage_source_column(const Stage *stage, int output)
{
	return stage->outputs[output] < stage->nsources ? stage->outputs[output] : -1;
}
