/*
 * call.c
 *	  Functions and operators, IS DISTINCT FROM and NULLIF.
 *
 * A call is evaluated in three passes over its rows.
 *
 * First every argument is evaluated for all rows, as PostgreSQL does.  A scalar
 * argument stays a single cell.
 *
 * Then, if the function is strict and some argument has NULLs, the rows without
 * any are packed together.  The function sees only those, and its results are
 * scattered back to their positions afterwards.
 *
 * Last, the kernel, if there is one, computes what it can, and PostgreSQL's
 * function is called for each row that is left.  Only that function can raise an
 * error, so a speculative evaluation gives up only if some row really needs it.
 * Its memory is reset after each call, once the result has been copied.
 *
 * IS DISTINCT FROM and NULLIF call their equality operator in the same way, as if
 * it were strict, and then look at the arguments again to finish the result.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "utils/lsyscache.h"

#include "expr/functions.h"
#include "expr/make_expr.h"
#include "expr/step.h"
#include "kernel/compare.h"
#include "kernel/flags.h"
#include "kernel/gather.h"
#include "kernel/select.h"

typedef struct Argument
{
	VecExpr *step;
	Vector values;		  /* of a scalar, just one */
	Operand operand;	  /* the same, for the rows that the function sees */
	VectorBuffer *buffer; /* holds the values */
	VectorBuffer *packed; /* holds the operand, if that differs */
	DatumSpace space;
} Argument;

typedef struct CallStep
{
	VecExpr base;
	KernelChoice choice;
	FmgrInfo function;
	FunctionCallInfo fcinfo;
	bool skips_nulls;
	int width; /* of a result: a flag or a cell */
	int nargs;
	Argument args[FLEXIBLE_ARRAY_MEMBER];
} CallStep;

static inline bool
argument_is_null(const Argument *arg, int i)
{
	return vector_is_null(arg->values, arg->operand.is_scalar ? 0 : i);
}

/* Returns false if evaluation gave up.  Release the arguments in either case. */
static bool
evaluate_arguments(CallStep *step, Batch *batch, Rows rows)
{
	VecContext *context = step->base.context;

	for (int n = 0; n < step->nargs && !context->gave_up; n++)
	{
		Argument *arg = &step->args[n];

		if (arg->step->is_scalar)
		{
			const Scalar *scalar = scalar_value(arg->step);

			arg->values =
				(Vector){&scalar->cell, scalar->is_null ? &scalar->is_null : NULL};
		}
		else
		{
			arg->buffer = buffer_borrow(context->pool);
			arg->values = vexpr_eval(arg->step, batch, rows, arg->buffer);
		}
		arg->operand = (Operand){arg->values.cells, arg->step->is_scalar};
	}
	return !context->gave_up;
}

static void
release_arguments(CallStep *step)
{
	for (int n = step->nargs - 1; n >= 0; n--)
	{
		Argument *arg = &step->args[n];

		if (arg->packed != NULL)
			buffer_return(step->base.context->pool, arg->packed);
		if (arg->buffer != NULL)
			buffer_return(step->base.context->pool, arg->buffer);
		arg->buffer = arg->packed = NULL;
	}
}

/* Flag the rows that have a null argument; returns false if there are none. */
static bool
merge_nulls(CallStep *step, int count, bool *merged)
{
	bool any = false;

	for (int n = 0; n < step->nargs; n++)
	{
		const Argument *arg = &step->args[n];

		if (arg->values.nulls == NULL)
			continue;
		if (arg->operand.is_scalar)
			memset(merged, true, count);
		else if (!any)
			memcpy(merged, arg->values.nulls, count);
		else
			merge_flags(arg->values.nulls, count, merged);
		any = true;
	}
	return any;
}

static void
pass_argument(CallStep *step, int n, int i)
{
	Argument *arg = &step->args[n];
	NullableDatum *passed = &step->fcinfo->args[n];

	passed->isnull = !step->skips_nulls && argument_is_null(arg, i);
	passed->value = passed->isnull
						? (Datum) 0
						: argument_from_cell(arg->step->type,
											 *operand_at(arg->operand, i), &arg->space);
}

static Datum
invoke(FunctionCallInfo fcinfo)
{
	PgStat_FunctionCallUsage usage;
	Datum result;

	fcinfo->isnull = false;
	if (pgstat_track_functions <= fcinfo->flinfo->fn_stats)
		return FunctionCallInvoke(fcinfo);

	pgstat_init_function_usage(fcinfo, &usage);
	result = FunctionCallInvoke(fcinfo);
	pgstat_end_function_usage(&usage, true);
	return result;
}

/*
 * Have PostgreSQL compute some of "count" results.  Returns whether any is null;
 * only then is out->nulls filled.
 */
static bool
call_function(CallStep *step, Rows positions, int count, VectorBuffer *out)
{
	MemoryContext scratch = step->base.context->econtext->ecxt_per_tuple_memory;
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	bool any_null = false;

	for (int k = 0; k < positions.count && !step->base.context->gave_up; k++)
	{
		int i = (int) row_at(positions, k);
		Datum result;

		CHECK_FOR_INTERRUPTS();
		for (int n = 0; n < step->nargs; n++)
		{
			if (k == 0 || !step->args[n].operand.is_scalar)
				pass_argument(step, n, i);
		}
		result = invoke(step->fcinfo);

		if (step->fcinfo->isnull)
		{
			if (!any_null)
				memset(out->nulls, false, count);
			out->nulls[i] = any_null = true;
		}
		if (step->width == sizeof(bool))
			buffer_flags(out)[i] = !step->fcinfo->isnull && DatumGetBool(result);
		else if (!step->fcinfo->isnull)
			out->cells[i] = step_keep_datum(&step->base, result);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	return any_null;
}

/* Apply the function to the operands.  Returns whether any result is null. */
static bool
apply_to_operands(CallStep *step, int count, VectorBuffer *out)
{
	VecContext *context = step->base.context;
	VectorBuffer *buffer = buffer_borrow(context->pool);
	Rows undone = first_rows(count);
	bool any_null = false;

	if (step->choice.kernel != NULL)
	{
		KernelCall call = {.variant = step->choice.variant,
						   .count = count,
						   .results = out->cells,
						   .undone = buffer->ids};

		Assert(count > 0 && step->nargs <= KERNEL_MAX_ARGS);
		for (int n = 0; n < step->nargs; n++)
			call.args[n] = step->args[n].operand;
		undone = (Rows){buffer->ids, step->choice.kernel(&call)};
		Assert(undone.count <= count && rows_are_below(undone, count));
	}
	if (undone.count > 0 && (!step->choice.can_raise || may_raise_now(context)))
		any_null = call_function(step, undone, count, out);
	buffer_return(context->pool, buffer);
	return any_null;
}

static void
pack_operands(CallStep *step, Rows positions)
{
	for (int n = 0; n < step->nargs; n++)
	{
		Argument *arg = &step->args[n];

		if (arg->operand.is_scalar)
			continue;
		arg->packed = buffer_borrow(step->base.context->pool);
		gather_cells(arg->values.cells, sizeof(Cell), positions, arg->packed->cells);
		arg->operand.cells = arg->packed->cells;
	}
}

/* Apply the function to the arguments.  Returns out->nulls, or NULL. */
static bool *
apply_to_arguments(CallStep *step, int count, VectorBuffer *out)
{
	BufferPool *pool = step->base.context->pool;
	VectorBuffer *packed;
	Rows present;

	if (!step->skips_nulls || !merge_nulls(step, count, out->nulls))
		return apply_to_operands(step, count, out) ? out->nulls : NULL;

	packed = buffer_borrow(pool);
	present.ids = packed->ids;
	present.count = select_rows(out->nulls, false, first_rows(count), packed->ids);
	if (step->width == sizeof(bool))
		memset(buffer_flags(out), false, count);
	if (present.count > 0)
	{
		pack_operands(step, present);
		if (apply_to_operands(step, present.count, packed))
			scatter_flags(packed->nulls, present, out->nulls);
		if (step->width != sizeof(bool))
			scatter_cells(packed->cells, present, out->cells, sizeof(Cell));
		else if (!step->base.context->gave_up)
			scatter_flags(buffer_flags(packed), present, buffer_flags(out));
	}
	buffer_return(pool, packed);
	return out->nulls;
}

static bool *
run_call(CallStep *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	bool *nulls = NULL;

	if (evaluate_arguments(step, batch, rows))
		nulls = apply_to_arguments(step, rows.count, out);
	release_arguments(step);
	return nulls;
}

static Vector
eval_call(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	return (Vector){out->cells, run_call((CallStep *) step, batch, rows, out)};
}

static Truth
test_call(VecExpr *step, Batch *batch, Rows rows, VectorBuffer *out)
{
	return (Truth){buffer_flags(out), run_call((CallStep *) step, batch, rows, out)};
}

static Truth
test_distinct(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	CallStep *step = (CallStep *) base;
	Truth result = {buffer_flags(out), NULL};
	bool *nulls = NULL;

	if (evaluate_arguments(step, batch, rows))
		nulls = apply_to_arguments(step, rows.count, out);
	if (!base->context->gave_up)
		negate_flags(result.flags, rows.count);
	for (int i = 0; nulls != NULL && !base->context->gave_up && i < rows.count; i++)
	{
		bool a_is_null = argument_is_null(&step->args[0], i);
		bool b_is_null = argument_is_null(&step->args[1], i);

		if (!nulls[i])
			continue;
		result.flags[i] = a_is_null != b_is_null;
		if (a_is_null || b_is_null)
			nulls[i] = false;
		else
			result.nulls = nulls; /* the operator itself said NULL */
	}
	release_arguments(step);
	return result;
}

static Vector
eval_nullif(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	CallStep *step = (CallStep *) base;
	VectorBuffer *equal = buffer_borrow(base->context->pool);
	const Argument *first = &step->args[0];
	bool any_null = false;

	if (evaluate_arguments(step, batch, rows))
		apply_to_arguments(step, rows.count, equal);
	for (int i = 0; !base->context->gave_up && i < rows.count; i++)
	{
		out->cells[i] = first->values.cells[first->operand.is_scalar ? 0 : i];
		out->nulls[i] = buffer_flags(equal)[i] || argument_is_null(first, i);
		any_null |= out->nulls[i];
	}
	release_arguments(step);
	buffer_return(base->context->pool, equal);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

/* A comparison is monotonic, so its outcomes for the two bounds enclose all others. */
static RangeVerdict
judge_comparison(VecExpr *base, Batch *batch)
{
	CallStep *step = (CallStep *) base;
	int side = step->args[0].step->is_scalar; /* of the column */
	const Scalar *scalar = known_scalar_value(step->args[1 - side].step);
	bool less[2 + KERNEL_PADDING];
	bool greater[2 + KERNEL_PADDING];
	RowId undone[2 + KERNEL_PADDING];
	KernelCall call = {CMP_LT, 2, .flags = less, .undone = undone};
	CellRange range;
	Cell bounds[2];
	int outcomes;

	if (scalar == NULL || step_column(step->args[side].step) < 0)
		return RANGE_UNKNOWN;
	if (scalar->is_null || !step_find_range(step->args[side].step, batch, &range))
		return RANGE_MAY_PASS;
	if (range.min > range.max)
		return RANGE_RULED_OUT;
	if (range.min < 0 && step->choice.order != ORDER_OF_CELLS)
		return RANGE_MAY_PASS;

	bounds[0] = range.min;
	bounds[1] = range.max;
	call.args[side] = (Operand){bounds};
	call.args[1 - side] = (Operand){&scalar->cell, true};
	if (step->choice.kernel(&call) > 0)
		return RANGE_MAY_PASS;
	call.variant = CMP_GT;
	call.flags = greater;
	step->choice.kernel(&call);

	outcomes = (less[0] || less[1] ? CMP_LT : 0) |
			   (greater[0] || greater[1] ? CMP_GT : 0) |
			   ((less[0] && less[1]) || (greater[0] && greater[1]) ? 0 : CMP_EQ);
	return outcomes & step->choice.variant ? RANGE_MAY_PASS : RANGE_RULED_OUT;
}

/* Does PostgreSQL have to build this value, at whatever size it may have? */
static bool
builds_varlena(Node *node)
{
	CallSite site;
	ValueType type;

	node = (Node *) without_relabeling((Expr *) node);
	if (!IsA(node, CoerceViaIO) && !call_site_of(node, &site))
		return false;
	type = value_type(exprType(node));
	return type.length == -1 && type.form != FORM_DECIMAL && !expr_is_scalar(node) &&
		   (IsA(node, CoerceViaIO) || choose_kernel(&site).kernel == NULL);
}

/*
 * An expression such as length(upper(document)) is better left to PostgreSQL's
 * evaluator.  That frees the inner value after each row, whereas we would copy and
 * keep a whole batch of them.
 */
bool
accepts_call(Expr *expr)
{
	CallSite site;
	ListCell *lc;

	call_site_of((Node *) expr, &site);
	foreach(lc, site.args)
	{
		if (builds_varlena(lfirst(lc)))
			return false;
	}
	return list_length(site.args) <= FUNC_MAX_ARGS &&
		   !(IsA(expr, FuncExpr) ? ((FuncExpr *) expr)->funcretset
								 : ((OpExpr *) expr)->opretset);
}

VecExpr *
compile_call(Expr *expr, VecContext *context)
{
	CallSite site;
	CallStep *step;
	int nargs;

	call_site_of((Node *) expr, &site);
	check_function_permission(site.function);
	nargs = list_length(site.args);

	step =
		step_create(offsetof(CallStep, args) + nargs * sizeof(Argument), expr, context);
	step->choice = choose_kernel(&site);
	step->nargs = nargs;
	for (int n = 0; n < nargs; n++)
		step->args[n].step = vexpr_compile(list_nth(site.args, n), context);

	fmgr_info(site.function, &step->function);
	fmgr_info_set_expr((Node *) expr, &step->function);
	step->fcinfo = palloc0(SizeForFunctionCallInfo(nargs));
	InitFunctionCallInfoData(*step->fcinfo, &step->function, nargs, site.collation,
							 NULL, NULL);

	/* A kernel sees no NULLs, so it can stand in only for a strict function. */
	Assert(step->choice.kernel == NULL || step->function.fn_strict);
	step->skips_nulls =
		step->function.fn_strict || IsA(expr, DistinctExpr) || IsA(expr, NullIfExpr);
	step->width = sizeof(bool);
	if (IsA(expr, DistinctExpr))
		step->base.test = test_distinct;
	else if (IsA(expr, NullIfExpr))
		step->base.eval = eval_nullif;
	else if (exprType((Node *) expr) == BOOLOID)
	{
		step->base.test = test_call;
		if (step->choice.order != ORDER_UNKNOWN)
			step->base.judge_ranges = judge_comparison;
	}
	else
	{
		step->base.eval = eval_call;
		step->width = sizeof(Cell);
	}
	return &step->base;
}
