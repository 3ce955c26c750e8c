/*
 * logic.c
 *	  AND, OR, NOT, and the tests for NULL and for truth.
 *
 * PostgreSQL evaluates the operands of AND and OR in order, and stops at the first
 * that decides the row; queries rely on that to guard against errors.  We do the
 * same for many rows at once: each operand sees only the rows that those before it
 * left undecided.
 *
 * When the truth value is wanted, false decides an AND and true decides an OR.
 * NULL decides nothing, but is remembered, and a row that is still undecided after
 * the last operand is NULL if it met one.  When only the rows that pass an AND are
 * wanted, as for a qual, NULL is as good as false, and each operand just narrows
 * the list of rows.
 *
 * Two adjacent comparisons of one column with constants, as from BETWEEN, become a
 * single step that fetches the column once.  Neither can raise an error, so it is
 * safe to run both for all rows.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "expr/functions.h"
#include "expr/step.h"
#include "kernel/flags.h"

typedef struct JunctionStep
{
	VecExpr base;
	bool is_and;
	List *operands;
} JunctionStep;

/* Two comparisons of one column with constants, such as BETWEEN makes. */
typedef struct RangeStep
{
	VecExpr base;
	int column;
	VecExpr *first;
	VecExpr *second;
} RangeStep;

/* NOT, or a test that looks at one value. */
typedef struct UnaryStep
{
	VecExpr base;
	VecExpr *operand;
	BoolTestType test;
} UnaryStep;

static Truth
test_junction(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	JunctionStep *step = (JunctionStep *) base;
	VecContext *context = base->context;
	Subset undecided = subset_begin(context->pool, rows);
	VectorBuffer *buffer = buffer_borrow(context->pool);
	bool *met_null = NULL;
	Truth result = {buffer_flags(out), NULL};
	ListCell *lc;

	foreach(lc, step->operands)
	{
		Truth truth = vexpr_test(lfirst(lc), batch, undecided.rows, buffer);

		if (context->gave_up)
			break;
		if (truth.nulls != NULL)
		{
			if (met_null == NULL)
				met_null = memset(undecided.buffer->nulls, false, rows.count);
			for (int i = 0; i < undecided.rows.count; i++)
				met_null[row_at(undecided.positions, i)] |= truth.nulls[i];
			if (step->is_and)
				merge_flags(truth.nulls, undecided.rows.count, truth.flags);
		}
		subset_select(&undecided, truth.flags, step->is_and, &undecided);
		if (undecided.rows.count == 0)
			break;
	}

	memset(result.flags, !step->is_and, rows.count);
	for (int i = 0; i < undecided.rows.count; i++)
		result.flags[row_at(undecided.positions, i)] = step->is_and;
	if (met_null != NULL && undecided.rows.count > 0)
	{
		result.nulls = memset(out->nulls, false, rows.count);
		for (int i = 0; i < undecided.rows.count; i++)
		{
			RowId position = row_at(undecided.positions, i);

			result.nulls[position] = met_null[position];
			result.flags[position] &= !met_null[position];
		}
	}
	buffer_return(context->pool, buffer);
	buffer_return(context->pool, undecided.buffer);
	return result;
}

static int
select_conjuncts(VecExpr *base, Batch *batch, Rows rows, RowId *kept)
{
	ListCell *lc;

	foreach(lc, ((JunctionStep *) base)->operands)
	{
		int nkept = vexpr_select(lfirst(lc), batch, rows, kept);

		if (nkept == 0)
			return 0;
		if (nkept < rows.count)
			rows = (Rows){kept, nkept};
	}
	return rows.count;
}

/* For a junction that cannot raise. */
static RangeVerdict
judge_junction(VecExpr *base, Batch *batch)
{
	JunctionStep *step = (JunctionStep *) base;
	ListCell *lc;

	foreach(lc, step->operands)
	{
		if ((vexpr_judge_ranges(lfirst(lc), batch) == RANGE_RULED_OUT) == step->is_and)
			return step->is_and ? RANGE_RULED_OUT : RANGE_MAY_PASS;
	}
	return step->is_and ? RANGE_MAY_PASS : RANGE_RULED_OUT;
}

static RangeVerdict
judge_range(VecExpr *base, Batch *batch)
{
	RangeStep *step = (RangeStep *) base;

	return vexpr_judge_ranges(step->first, batch) == RANGE_RULED_OUT
			   ? RANGE_RULED_OUT
			   : vexpr_judge_ranges(step->second, batch);
}

/* Both comparisons are null for the same rows: those where the column is. */
static Truth
test_range(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	RangeStep *step = (RangeStep *) base;
	BufferPool *pool = base->context->pool;
	VectorBuffer *values = buffer_borrow(pool);
	VectorBuffer *buffer = buffer_borrow(pool);
	BoundBatch bound = bind_column(pool, batch, rows, step->column,
								   batch_fetch(batch, step->column, rows, values));
	Truth result = vexpr_test(step->first, &bound.batch, first_rows(rows.count), out);
	Truth second =
		vexpr_test(step->second, &bound.batch, first_rows(rows.count), buffer);

	intersect_flags(second.flags, rows.count, result.flags);
	buffer_return(pool, buffer);
	buffer_return(pool, values);
	return result;
}

/*
 * If a kernel compares a column with a constant here, and the comparison cannot
 * raise an error, return the column; else NULL.
 */
static Var *
compared_column(Node *node)
{
	CallSite site;
	KernelChoice choice;

	if (!IsA(node, OpExpr) || !call_site_of(node, &site) ||
		list_length(site.args) != 2 || !IsA(linitial(site.args), Var) ||
		!IsA(lsecond(site.args), Const) || lsecond_node(Const, site.args)->constisnull)
		return NULL;
	choice = choose_kernel(&site);
	return choice.kernel != NULL && !choice.can_raise ? linitial(site.args) : NULL;
}

/* NULL unless the conjuncts make a range. */
static VecExpr *
compile_range(Expr *first, Expr *second, VecContext *context)
{
	Var *column = compared_column((Node *) first);
	RangeStep *step;

	if (column == NULL || !equal(column, compared_column((Node *) second)))
		return NULL;
	step = step_create(sizeof(RangeStep), first, context);
	step->base.test = test_range;
	step->base.judge_ranges = judge_range;
	step->column = column->varattno - 1;
	step->first = vexpr_compile(first, context);
	step->second = vexpr_compile(second, context);
	return &step->base;
}

static VecExpr *
compile_junction(BoolExpr *expr, VecContext *context)
{
	JunctionStep *step = step_create(sizeof(JunctionStep), &expr->xpr, context);
	List *args = merge_row_lists(expr->args, expr->boolop);
	int nargs = list_length(args);

	step->is_and = expr->boolop == AND_EXPR;
	step->base.test = test_junction;
	if (step->is_and)
		step->base.select = select_conjuncts;
	if (!expr_can_raise((Node *) expr))
		step->base.judge_ranges = judge_junction;

	for (int n = 0; n < nargs; n++)
	{
		Expr *arg = list_nth(args, n);
		VecExpr *operand = NULL;

		if (step->is_and && n + 1 < nargs)
			operand = compile_range(arg, list_nth(args, n + 1), context);
		if (operand != NULL)
			n++;
		else
			operand = vexpr_compile(arg, context);
		step->operands = lappend(step->operands, operand);
	}
	return list_length(step->operands) == 1 ? linitial(step->operands) : &step->base;
}

/* Flag the values that are false. */
static void
flag_false(Truth truth, int count)
{
	if (truth.nulls != NULL)
		merge_flags(truth.nulls, count, truth.flags);
	negate_flags(truth.flags, count);
}

static Truth
test_not(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	Truth truth = vexpr_test(((UnaryStep *) base)->operand, batch, rows, out);

	if (!base->context->gave_up)
		flag_false(truth, rows.count);
	return truth;
}

static Truth
test_truth(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	UnaryStep *step = (UnaryStep *) base;
	Truth truth = vexpr_test(step->operand, batch, rows, out);

	if (base->context->gave_up)
		return truth;
	if (step->test == IS_FALSE || step->test == IS_NOT_FALSE)
		flag_false(truth, rows.count);
	if (step->test == IS_NOT_TRUE || step->test == IS_NOT_FALSE)
		negate_flags(truth.flags, rows.count);
	return (Truth){truth.flags, NULL};
}

static Truth
test_null(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	UnaryStep *step = (UnaryStep *) base;
	const bool *nulls = vexpr_eval(step->operand, batch, rows, out).nulls;
	bool *flags = buffer_flags(out);

	if (nulls != NULL && !base->context->gave_up)
		memcpy(flags, nulls, rows.count);
	else
		memset(flags, false, rows.count);
	if (step->test == IS_NOT_UNKNOWN)
		negate_flags(flags, rows.count);
	return (Truth){flags, NULL};
}

static RangeVerdict
judge_null_test(VecExpr *base, Batch *batch)
{
	UnaryStep *step = (UnaryStep *) base;
	CellRange range;

	if (!step_find_range(step->operand, batch, &range))
		return RANGE_UNKNOWN;
	return (step->test == IS_UNKNOWN ? range.has_nulls : range.min <= range.max)
			   ? RANGE_MAY_PASS
			   : RANGE_RULED_OUT;
}

static UnaryStep *
create_unary(Expr *expr, Expr *operand, VecContext *context)
{
	UnaryStep *step = step_create(sizeof(UnaryStep), expr, context);

	step->operand = vexpr_compile(operand, context);
	return step;
}

VecExpr *
compile_bool_expr(Expr *expr, VecContext *context)
{
	UnaryStep *step;

	if (!is_notclause(expr))
		return compile_junction(castNode(BoolExpr, expr), context);
	step = create_unary(expr, get_notclausearg(expr), context);
	step->base.test = test_not;
	return &step->base;
}

/* IS NULL on a composite value tests each field, which is left to PostgreSQL. */
bool
accepts_null_test(Expr *expr)
{
	return !castNode(NullTest, expr)->argisrow;
}

VecExpr *
compile_null_test(Expr *expr, VecContext *context)
{
	NullTest *test = castNode(NullTest, expr);
	UnaryStep *step = create_unary(expr, test->arg, context);

	step->base.test = test_null;
	step->base.judge_ranges = judge_null_test;
	step->test = test->nulltesttype == IS_NULL ? IS_UNKNOWN : IS_NOT_UNKNOWN;
	return &step->base;
}

VecExpr *
compile_boolean_test(Expr *expr, VecContext *context)
{
	BooleanTest *test = castNode(BooleanTest, expr);
	UnaryStep *step = create_unary(expr, test->arg, context);

	step->test = test->booltesttype;
	step->base.test = step->test == IS_UNKNOWN || step->test == IS_NOT_UNKNOWN
						  ? test_null
						  : test_truth;
	return &step->base;
}
