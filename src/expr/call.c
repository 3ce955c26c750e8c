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
 * Its results may be remembered (row_by_row.c).
 *
 * A cast from text is a call of the input function of its type.
 *
 * IS DISTINCT FROM and NULLIF call their equality operator in the same way, as if
 * it were strict, and then look at the arguments again to finish the result.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "expr/functions.h"
#include "expr/make_expr.h"
#include "expr/step.h"
#include "kernel/arena.h"
#include "kernel/compare.h"
#include "kernel/flags.h"
#include "kernel/gather.h"
#include "kernel/select.h"

/*
 * What is left of a stretch counts as used when a stage sizes its slices, so a call for
 * few rows takes a short one.
 */
#define MAX_ARENA_STRETCH ((Size) 8 * 1024)
#define ARENA_STRETCH_PER_ROW ((Size) 16)

/* A kernel that left nearly all of so many rows undone rests for a multiple of them. */
#define MIN_ROWS_JUDGED 64
#define KERNEL_REST_FACTOR 16

typedef struct ValuesArena
{
	Arena arena;
	MemoryContext memory;
	Size stretch;
} ValuesArena;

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
	RowByRow loop;
	int64 kernel_rest; /* in rows */
	bool is_input_cast;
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
	if (step->is_input_cast)
		passed->value = CStringGetDatum(TextDatumGetCString(passed->value));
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

static Datum
call_function(VecExpr *base, int i, bool *is_null)
{
	CallStep *step = (CallStep *) base;
	Datum result;

	for (int n = 0; n < step->nargs; n++)
		pass_argument(step, n, i);
	result = invoke(step->fcinfo);
	*is_null = step->fcinfo->isnull;
	return result;
}

static bool
call_for_undone(CallStep *step, Rows undone, VectorBuffer *out)
{
	Vector inputs[FUNC_MAX_ARGS];
	int ninputs = 0;

	for (int n = 0; n < step->nargs; n++)
	{
		const Argument *arg = &step->args[n];

		if (!arg->operand.is_scalar)
			inputs[ninputs++] = (Vector){arg->operand.cells,
										 step->skips_nulls ? NULL : arg->values.nulls};
	}
	return compute_row_by_row(&step->loop, inputs, undone, out);
}

static void
refill_arena(Arena *arena, size_t size)
{
	ValuesArena *room = (ValuesArena *) arena;

	size = Max(size, room->stretch);
	arena->next = MemoryContextAlloc(room->memory, size);
	arena->end = arena->next + size;
}

/* Returns the positions that it left undone, listed in "ids". */
static Rows
run_kernel(CallStep *step, int count, VectorBuffer *out, RowId *ids)
{
	ValuesArena room = {
		{.refill = refill_arena},
		step->base.context->values,
		Min(pg_nextpower2_32(count) * ARENA_STRETCH_PER_ROW, MAX_ARENA_STRETCH)};
	KernelCall call = {.variant = step->choice.variant,
					   .count = count,
					   .results = out->cells,
					   .undone = ids,
					   .arena = &room.arena,
					   .nulls = out->nulls};
	Rows undone;

	Assert(count > 0 && step->nargs <= KERNEL_MAX_ARGS);
	for (int n = 0; n < step->nargs; n++)
		call.args[n] = step->args[n].operand;
	if (step->choice.returns_nulls)
		memset(out->nulls, false, count);
	if (step->kernel_rest > 0 && !step->base.context->speculative)
	{
		step->kernel_rest -= count;
		return first_rows(count);
	}
	undone = (Rows){ids, step->choice.kernel(&call)};
	Assert(undone.count <= count && rows_are_below(undone, count));
	if (count >= MIN_ROWS_JUDGED && undone.count > count - count / 16)
		step->kernel_rest = (int64) KERNEL_REST_FACTOR * count;
	if (room.arena.next != NULL)
		limit_kept_values(step->base.context);
	return undone;
}

/*
 * Apply the function to the operands.  Returns whether any result is null; only then is
 * out->nulls filled.
 */
static bool
apply_to_operands(CallStep *step, int count, VectorBuffer *out)
{
	VecContext *context = step->base.context;
	VectorBuffer *buffer = buffer_borrow(context->pool);
	Rows undone = step->choice.kernel ? run_kernel(step, count, out, buffer->ids)
									  : first_rows(count);
	bool any_null =
		step->choice.returns_nulls && memchr(out->nulls, true, count) != NULL;

	if (undone.count > 0 && (!step->choice.can_raise || may_raise_now(context)))
	{
		if (!any_null)
			memset(out->nulls, false, count);
		any_null |= call_for_undone(step, undone, out);
	}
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
	bool less[2 + KERNEL_PADDING] = {0};
	bool greater[2 + KERNEL_PADDING] = {0};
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

/* A large value is made of another, or to a given length. */
static bool
may_set_size(Node *node, void *unused)
{
	Oid type;

	if (node == NULL || IsA(node, List))
		return expression_tree_walker(node, may_set_size, unused);
	type = exprType(node);
	return type == INT4OID ||
		   (get_typlen(type) == -1 && !IsA(node, Const) && type != NUMERICOID);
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
		   (IsA(node, CoerceViaIO) || choose_kernel(&site).kernel == NULL) &&
		   expression_tree_walker(node, may_set_size, NULL);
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

/* Looking up costs more than a built-in function of words does. */
static Memo *
memo_for(const CallStep *step)
{
	ValueType types[FUNC_MAX_ARGS];
	bool is_cheap = step->loop.type.form == FORM_WORD &&
					step->function.fn_oid < FirstGenbkiObjectId;
	int ninputs = 0;

	for (int n = 0; n < step->nargs; n++)
	{
		const VecExpr *arg = step->args[n].step;

		is_cheap &= arg->type.form == FORM_WORD;
		if (!arg->is_scalar)
			types[ninputs++] = arg->type;
	}
	return is_cheap ? NULL : memo_create(ninputs, types);
}

/* The function may take further arguments, which the caller sets once. */
static CallStep *
create_call(Expr *expr, const CallSite *site, KernelChoice choice, int nparameters,
			VecContext *context)
{
	int nargs = list_length(site->args);
	CallStep *step =
		step_create(offsetof(CallStep, args) + nargs * sizeof(Argument), expr, context);

	step->choice = choice;
	step->nargs = nargs;
	for (int n = 0; n < nargs; n++)
	{
		Expr *arg = list_nth(site->args, n);

		/* Other functions may ask how a value is stored. */
		if (choice.kernel != NULL && IsA(arg, Var))
			step->args[n].step = compile_shared(arg, context);
		if (step->args[n].step == NULL)
			step->args[n].step = vexpr_compile(arg, context);
	}

	if (nargs > 0 && step->args[0].step->eval == eval_call)
		narrow_argument_kernel(site, choice,
							   &((CallStep *) step->args[0].step)->choice);

	fmgr_info(site->function, &step->function);
	fmgr_info_set_expr((Node *) expr, &step->function);
	step->fcinfo = palloc0(SizeForFunctionCallInfo(nparameters));
	InitFunctionCallInfoData(*step->fcinfo, &step->function, nparameters,
							 site->collation, NULL, NULL);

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

	step->loop =
		(RowByRow){&step->base, call_function,
				   step->width == sizeof(bool) ? value_type(BOOLOID) : step->base.type,
				   step->width == sizeof(bool)};
	if (expr_can_be_remembered((Node *) expr))
		step->loop.memo = memo_for(step);
	return step;
}

VecExpr *
compile_implied_call(Expr *expr, VecContext *context)
{
	CallSite site;

	call_site_of((Node *) expr, &site);
	return &create_call(expr, &site, choose_kernel(&site), list_length(site.args),
						context)
				->base;
}

VecExpr *
compile_call(Expr *expr, VecContext *context)
{
	CallSite site;

	call_site_of((Node *) expr, &site);
	check_function_permission(site.function);
	return compile_implied_call(expr, context);
}

bool
accepts_input_cast(Expr *expr)
{
	CoerceViaIO *cast = castNode(CoerceViaIO, expr);
	Oid from = exprType((Node *) cast->arg);
	Oid function;
	Oid parameter;

	getTypeInputInfo(cast->resulttype, &function, &parameter);
	return (from == TEXTOID || from == VARCHAROID) && func_strict(function) &&
		   !builds_varlena((Node *) cast->arg);
}

VecExpr *
compile_input_cast(Expr *expr, VecContext *context)
{
	CoerceViaIO *cast = castNode(CoerceViaIO, expr);
	CallSite site = {.args = list_make1(cast->arg)};
	CallStep *step;
	Oid parameter;

	getTypeInputInfo(cast->resulttype, &site.function, &parameter);
	step = create_call(expr, &site, choose_input_kernel(cast->resulttype), 3, context);
	step->is_input_cast = true;
	step->fcinfo->args[1].value = ObjectIdGetDatum(parameter);
	step->fcinfo->args[2].value = Int32GetDatum(-1);
	return &step->base;
}
