/*
 * by_code.c
 *	  Computing an expression once for each code of its columns.
 *
 * A batch may offer codes for a column (vector/batch.h): places in a dictionary of the
 * column cache, or the numbers of a join's build rows.  If all columns of an expression
 * have the same codes, so has its result.  This step keeps the results in an array by
 * code, and asks the step that it wraps only about the first row that brings each code.
 * A value that no row brings is never evaluated, so the errors are PostgreSQL's.
 *
 * For a batch without codes it merely passes the question on.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "expr/make_expr.h"
#include "expr/step.h"
#include "vector/memory.h"

/* Clearing the states of a large dictionary must not outweigh the rows that come. */
#define CODES_CLEARED_PER_ROW 64

typedef enum CodeState
{
	CODE_UNKNOWN,
	CODE_KNOWN, /* and if it is boolean, false */
	CODE_TRUE,
	CODE_NULL,
} CodeState;

typedef struct ByCodeStep
{
	VecExpr base;
	VecExpr *inner;
	Bitmapset *columns;
	bool is_boolean;
	bool reads_parameters;

	uint64 dictionary;
	int64 nrows; /* that came with it */
	Remembered remembered;
	uint8 *states;
	Cell *cells; /* unless it is boolean */
	bool any_null;
} ByCodeStep;

static Codes
shared_dictionary(const ByCodeStep *step, Batch *batch)
{
	int column = bms_next_member(step->columns, -1);
	Codes codes = batch_dictionary(batch, column);

	while (codes.dictionary != 0 &&
		   (column = bms_next_member(step->columns, column)) >= 0)
	{
		if (batch_dictionary(batch, column).dictionary != codes.dictionary)
			return (Codes){0};
	}
	return codes;
}

/* Whether these rows go by their codes. */
static bool
prepare_codes(ByCodeStep *step, Batch *batch, int count)
{
	VecContext *context = step->base.context;
	Remembered *remembered = &step->remembered;
	Codes codes =
		context->is_within_codes ? (Codes){0} : shared_dictionary(step, batch);
	Size size = (Size) codes.limit * (step->is_boolean ? 1 : 1 + sizeof(Cell));

	if (codes.dictionary == 0)
		return false;
	if (codes.dictionary != step->dictionary ||
		(remembered->memory != NULL && remembered->generation != context->generation))
	{
		remembered_forget(remembered, context);
		step->dictionary = codes.dictionary;
		step->nrows = 0;
	}
	step->nrows += count;
	if (remembered->memory != NULL)
		return step->is_boolean || step->base.type.form == FORM_WORD ||
			   remembered_has_room(remembered, context, 0);
	if (step->nrows * CODES_CLEARED_PER_ROW < codes.limit ||
		!remembered_has_room(remembered, context, size))
		return false;

	remembered_start(remembered, context);
	step->states = array_of_zeros(remembered->memory, codes.limit);
	if (!step->is_boolean)
		step->cells =
			array_resize(remembered->memory, NULL, sizeof(Cell) * codes.limit);
	step->any_null = false;
	remembered_has_room(remembered, context, 0);
	return true;
}

static void
keep_results(ByCodeStep *step, const Cell *codes, Vector results, int count)
{
	MemoryContext previous = MemoryContextSwitchTo(step->remembered.memory);

	for (int i = 0; i < count; i++)
	{
		bool is_null = vector_is_null(results, i);

		step->any_null |= is_null;
		step->states[codes[i]] = is_null ? CODE_NULL
								 : step->is_boolean && results.cells[i] != 0
									 ? CODE_TRUE
									 : CODE_KNOWN;
		if (!step->is_boolean)
			step->cells[codes[i]] =
				is_null ? NULL_CELL : cell_copy(step->base.type, results.cells[i]);
	}
	MemoryContextSwitchTo(previous);
}

static void
compute_unknown(ByCodeStep *step, Batch *batch, Rows rows, const Cell *codes)
{
	VecContext *context = step->base.context;
	VectorBuffer *firsts = buffer_borrow(context->pool);
	VectorBuffer *buffer = buffer_borrow(context->pool);
	Vector results;
	int count = 0;

	for (int i = 0; i < rows.count; i++)
	{
		uint8 *state = &step->states[codes[i]];

		firsts->ids[count] = row_at(rows, i);
		firsts->cells[count] = codes[i];
		count += *state == CODE_UNKNOWN;
		*state = Max(*state, CODE_KNOWN);
	}
	for (int i = 0; i < count; i++)
		step->states[firsts->cells[i]] = CODE_UNKNOWN;

	context->is_within_codes = true;
	results = vexpr_eval(step->inner, batch, (Rows){firsts->ids, count}, buffer);
	context->is_within_codes = false;
	if (!context->gave_up)
		keep_results(step, firsts->cells, results, count);
	buffer_return(context->pool, buffer);
	buffer_return(context->pool, firsts);
}

static bool
gather_states(const uint8 *restrict by_code, const Cell *restrict codes, int count,
			  uint8 *restrict states)
{
	if (count <= 0)
		pg_unreachable();
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		states[i] = by_code[codes[i]];
	return memchr(states, CODE_UNKNOWN, count) == NULL;
}

/* Leaves the rows' codes and states in the buffer's cells and nulls. */
static const Cell *
recall(ByCodeStep *step, Batch *batch, Rows rows, VectorBuffer *buffer)
{
	Codes codes =
		batch->fetch_codes(batch, bms_next_member(step->columns, -1), rows, buffer);

	Assert(codes.dictionary == step->dictionary);
	if (!gather_states(step->states, codes.cells, rows.count, (uint8 *) buffer->nulls))
	{
		compute_unknown(step, batch, rows, codes.cells);
		gather_states(step->states, codes.cells, rows.count, (uint8 *) buffer->nulls);
	}
	return codes.cells;
}

/* Returns "flags" if any is set, else NULL. */
static bool *
flag_state(const VectorBuffer *recalled, int count, CodeState wanted,
		   bool *restrict flags)
{
	const uint8 *restrict states = (const uint8 *) recalled->nulls;

	for (int i = 0; i < count; i++)
		flags[i] = states[i] == wanted;
	return memchr(flags, true, count) ? flags : NULL;
}

static Vector
eval_by_code(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	ByCodeStep *step = (ByCodeStep *) base;
	Vector result = {out->cells};
	VectorBuffer *buffer;
	const Cell *codes;

	if (!prepare_codes(step, batch, rows.count))
		return vexpr_eval(step->inner, batch, rows, out);
	buffer = buffer_borrow(base->context->pool);
	codes = recall(step, batch, rows, buffer);
	for (int i = 0; i < rows.count; i++)
		out->cells[i] = step->cells[codes[i]];
	if (step->any_null)
		result.nulls = flag_state(buffer, rows.count, CODE_NULL, out->nulls);
	buffer_return(base->context->pool, buffer);
	return result;
}

static Truth
test_by_code(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	ByCodeStep *step = (ByCodeStep *) base;
	Truth result = {buffer_flags(out)};
	VectorBuffer *buffer;

	if (!prepare_codes(step, batch, rows.count))
		return vexpr_test(step->inner, batch, rows, out);
	buffer = buffer_borrow(base->context->pool);
	recall(step, batch, rows, buffer);
	flag_state(buffer, rows.count, CODE_TRUE, result.flags);
	if (step->any_null)
		result.nulls = flag_state(buffer, rows.count, CODE_NULL, out->nulls);
	buffer_return(base->context->pool, buffer);
	return result;
}

static int
select_by_code(VecExpr *base, Batch *batch, Rows rows, RowId *kept)
{
	ByCodeStep *step = (ByCodeStep *) base;

	return shared_dictionary(step, batch).dictionary == 0
			   ? vexpr_select(step->inner, batch, rows, kept)
			   : select_by_test(base, batch, rows, kept);
}

static RangeVerdict
judge_inner(VecExpr *base, Batch *batch)
{
	return vexpr_judge_ranges(((ByCodeStep *) base)->inner, batch);
}

int
vexpr_coded_column(VecExpr *expr, Batch *batch)
{
	ByCodeStep *step = (ByCodeStep *) step_behind_sharing(expr);

	return step->base.judge_ranges == judge_inner && !step->reads_parameters &&
				   shared_dictionary(step, batch).dictionary != 0
			   ? bms_next_member(step->columns, -1)
			   : -1;
}

typedef struct Operands
{
	Bitmapset *columns;
	bool any_long; /* of a type whose kernels look at more than a word */
	bool any_parameter;
} Operands;

/* Ends with true at anything that keeps the expression from being remembered. */
static bool
survey_operands(Node *node, Operands *operands)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
	{
		CellForm form = value_type(((Var *) node)->vartype).form;

		operands->any_long |= form == FORM_TEXT || form == FORM_POINTER;
		operands->columns =
			bms_add_member(operands->columns, ((Var *) node)->varattno - 1);
		return ((Var *) node)->varattno == SUBJECT_COLUMN + 1;
	}
	operands->any_parameter |= IsA(node, Param);
	return expression_tree_walker(node, survey_operands, operands);
}

VecExpr *
compile_by_code(Expr *expr, VecContext *context)
{
	Bitmapset *above = context->coded_columns;
	Operands operands = {0};
	ByCodeStep *step;

	if (IsA(without_relabeling(expr), Var) ||
		survey_operands((Node *) expr, &operands) ||
		bms_equal(operands.columns, above) ||
		!((operands.any_long && bms_num_members(operands.columns) == 1) ||
		  expr_lacks_kernel((Node *) expr)) ||
		!expr_can_be_remembered((Node *) expr))
		return NULL;

	step = step_create(sizeof(ByCodeStep), expr, context);
	step->columns = context->coded_columns = operands.columns;
	step->inner = compile_step(expr, context);
	context->coded_columns = above;
	step->is_boolean = exprType((Node *) expr) == BOOLOID;
	step->reads_parameters = operands.any_parameter;
	step->base.judge_ranges = judge_inner;
	if (step->is_boolean)
	{
		step->base.test = test_by_code;
		step->base.select = select_by_code;
	}
	else
		step->base.eval = eval_by_code;
	return &step->base;
}
