/*
 * lifted.c
 *	  The lazy join filter: its parts that read one side are computed once for each row.
 *
 * A row may be in many pairs.  So the largest subexpressions of the filter that
 * read one side are lifted out and become columns of the
 * pairs.  Like any column, such a one is computed only when it is fetched, for
 * the pairs that reach it under all CASE and OR guards; so no row raises an
 * error unless a pair really brought it there.
 *
 * What is computed is remembered by row: for the probe side until the next
 * batch, and for the build side once the pairs seen outnumber its rows.  Unique
 * keys therefore pay nothing for the cache.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "exec/join/join.h"
#include "expr/make_expr.h"
#include "expr/subexpr.h"
#include "settings.h"
#include "vector/memory.h"

/* A cache may have this much even if the table left nothing. */
#define MIN_CACHE_SIZE ((Size) 512 * 1024)

typedef struct Lifted
{
	VecExpr *expr;
	ValueType type;

	/* For each row of its side; NULL until the cache is started. */
	Cell *cells;
	bool *nulls;
	bool *known;
	bool any_null;
} Lifted;

/* The side that all Vars of an expression belong to, or -1. */
static int
only_side(HashJoinNode *join, Node *expr)
{
	Bitmapset *read = columns_read(expr);
	int side;

	if (bms_is_empty(read))
		return -1;
	side = join->columns[bms_next_member(read, -1)].side;
	return side == join->columns[bms_prev_member(read, -1)].side ? side : -1;
}

static Expr *
lift(Expr *expr, void *context)
{
	HashJoinNode *join = context;
	VecContext *lifts = &join->filter->context;

	/* The evaluator compiles a lifted column again, see inline_risky_columns. */
	if (!expr_can_be_repeated((Node *) expr))
		return NULL;

	/* One lookup in a list of rows beats lifting each of its comparisons. */
	if (only_side(join, (Node *) expr) < 0)
		return expr_is_row_list(expr) ? expr : NULL;
	return column_var(
		lifts->first_lazy_column + input_column_for(&lifts->lazy_columns, expr), expr);
}

static void
add_lifted_columns(HashJoinNode *join)
{
	PairFilter *filter = join->filter;
	ListCell *cell;

	join->columns =
		repalloc(join->columns,
				 sizeof(PairColumn) *
					 (join->ncolumns + list_length(filter->context.lazy_columns)));
	foreach(cell, filter->context.lazy_columns)
	{
		Lifted *lifted = palloc0(sizeof(Lifted));

		lifted->expr = vexpr_compile(lfirst(cell), &filter->context);
		lifted->type = value_type(exprType(lfirst(cell)));
		join->columns[join->ncolumns++] =
			(PairColumn){.side = only_side(join, lfirst(cell)), .lifted = lifted};
	}
}

void
filter_init(HashJoinNode *join)
{
	List *conjuncts = join->spec->on.filter;

	if (conjuncts == NIL)
		return;
	join->filter = pair_filter_create(&join->node);
	join->filter->context.first_lazy_column = join->ncolumns;
	for (int side = 0; side < 2; side++)
		join->lifted_values[side] = create_context("join_accel cache");

	if (accel_settings.enable_lazy_filter)
		conjuncts = replace_subexpressions(conjuncts, lift, join);
	add_lifted_columns(join);
	pair_filter_compile(join->filter, conjuncts);
}

static bool
cache_has_room(HashJoinNode *join, int side, Size size)
{
	Size used = store_size(join->table->index.store) + join->table->shape.size;
	Size room =
		Max(MIN_CACHE_SIZE, (join->memory_limit - Min(used, join->memory_limit)) / 2);

	return MemoryContextMemAllocated(join->lifted_values[side], false) + size <= room;
}

static bool
start_cache(HashJoinNode *join, PairColumn *column)
{
	Lifted *lifted = column->lifted;
	bool is_build = column->side == join->build;
	Size nrows =
		is_build ? join->table->index.store->nrows : (Size) join->probe.batch->nrows;
	Size size = nrows * (sizeof(Cell) + 2 * sizeof(bool));

	if (is_build ? (Size) join->filter->npairs < nrows : join->table->starts == NULL)
		return false;
	if (!cache_has_room(join, column->side, size))
		return false;

	lifted->cells = array_resize(join->lifted_values[column->side], NULL, size);
	lifted->nulls = (bool *) (lifted->cells + nrows);
	lifted->known = lifted->nulls + nrows;
	lifted->any_null = false;
	array_clear(lifted->known, nrows);
	return true;
}

/* Compute the unknown rows, each for its first pair; false if they were not kept. */
static bool
fill_cache(HashJoinNode *join, PairColumn *column, Rows pairs, Rows rows,
		   VectorBuffer *buffer)
{
	Lifted *lifted = column->lifted;
	const RowId *row_of_pair =
		(column->side == join->build ? join->pairs.list.build : join->pairs.list.probe)
			.ids;
	Rows missing = {buffer->ids, 0};
	MemoryContext previous;
	Vector values;

	if (lifted->type.form != FORM_WORD && !cache_has_room(join, column->side, 0))
		return false;
	for (int i = 0; i < rows.count; i++)
	{
		if (lifted->known[rows.ids[i]])
			continue;
		lifted->known[rows.ids[i]] = true;
		buffer->ids[missing.count++] = row_at(pairs, i);
	}

	values = vexpr_eval(lifted->expr, &join->pairs.list.batch, missing, buffer);
	previous = MemoryContextSwitchTo(join->lifted_values[column->side]);
	for (int i = 0; i < missing.count; i++)
	{
		RowId row = row_of_pair[missing.ids[i]];

		lifted->known[row] = !join->filter->context.gave_up;
		if (!lifted->known[row])
			continue;
		lifted->nulls[row] = vector_is_null(values, i);
		lifted->any_null |= lifted->nulls[row];
		lifted->cells[row] =
			lifted->nulls[row] ? NULL_CELL : cell_copy(lifted->type, values.cells[i]);
	}
	MemoryContextSwitchTo(previous);
	return !join->filter->context.gave_up;
}

static bool
all_known(const Lifted *lifted, Rows rows)
{
	bool known = true;

	for (int i = 0; i < rows.count; i++)
		known &= lifted->known[rows.ids[i]];
	return known;
}

Vector
fetch_lifted(HashJoinNode *join, PairColumn *column, Rows pairs, VectorBuffer *out)
{
	Lifted *lifted = column->lifted;
	BufferPool *pool = join->node.pool;
	VectorBuffer *list;
	VectorBuffer *scratch;
	Vector vector;
	Rows rows;

	if (lifted->cells == NULL && !start_cache(join, column))
		return vexpr_eval(lifted->expr, &join->pairs.list.batch, pairs, out);

	list = buffer_borrow(pool);
	scratch = buffer_borrow(pool);
	rows = rows_within(column->side == join->build ? join->pairs.list.build
												   : join->pairs.list.probe,
					   pairs, list->ids);
	if (all_known(lifted, rows) || fill_cache(join, column, pairs, rows, scratch))
		vector = vector_gather(
			(Vector){lifted->cells, lifted->any_null ? lifted->nulls : NULL}, rows,
			out);
	else if (join->filter->context.gave_up)
		vector = vector_of_nulls(pairs.count, out);
	else
		vector = vexpr_eval(lifted->expr, &join->pairs.list.batch, pairs, out);
	buffer_return(pool, scratch);
	buffer_return(pool, list);
	return vector;
}

/* The side's rows are about to be replaced. */
void
filter_forget_side(HashJoinNode *join, int side)
{
	PairFilter *filter = join->filter;

	if (filter == NULL)
		return;
	for (int i = filter->context.first_lazy_column; i < join->ncolumns; i++)
	{
		if (join->columns[i].side == side)
			join->columns[i].lifted->cells = NULL;
	}
	MemoryContextReset(join->lifted_values[side]);
	if (side == join->build)
		filter->npairs = 0;
}

/* Parameters may have changed. */
void
filter_rescan(HashJoinNode *join)
{
	filter_forget_side(join, BUILD_SIDE);
	if (join->filter != NULL)
		join->filter->context.generation++;
}
