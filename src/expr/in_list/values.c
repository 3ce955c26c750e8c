/*
 * values.c
 *	  x = ANY (array) and x <> ALL (array), for an array that all rows share.
 *
 * The array becomes a set when the first row needs it, and again only when a
 * rescan has changed its contents.  The result is NULL if the array is; else
 * false if it is empty; else true on a match; else NULL if x or an item is.
 * <> ALL is the negation of that.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/functions.h"
#include "expr/in_list/in_list.h"
#include "kernel/direct_index.h"
#include "settings.h"

/* A longer list is judged by its least and greatest item alone. */
#define MAX_ITEMS_JUDGED 1024

typedef struct InListStep
{
	VecExpr base;
	bool negated;
	bool can_raise; /* the operator class's functions */
	KeyKind item_kind;
	VecExpr *array_step;

	MemoryContext memory; /* holds what follows */
	ArrayType *array;	  /* the items point into it; NULL until the set is built */
	uint64 generation;	  /* in which it was last seen to be current */
	bool has_null_item;
	ItemColumn column;
	ItemSet set;
	Cell least_item;
	Cell greatest_item;
} InListStep;

static bool
find_array_equality(ScalarArrayOpExpr *expr, Equality *equality)
{
	return find_equality(
		expr->opno, expr->inputcollid, !expr->useOr, exprType(linitial(expr->args)),
		get_base_element_type(exprType(lsecond(expr->args))), equality);
}

/* The cells of the elements that are not NULL. */
static Cell *
array_items(ArrayType *array, int *nitems, bool *has_null)
{
	ValueType type = value_type(ARR_ELEMTYPE(array));
	int16 length;
	bool by_value;
	char alignment;
	Datum *datums;
	bool *nulls;
	int nelements;
	Cell *cells;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &datums,
					  &nulls, &nelements);

	cells = palloc(sizeof(Cell) * nelements);
	*nitems = 0;
	for (int i = 0; i < nelements; i++)
	{
		if (!nulls[i])
			cells[(*nitems)++] = cell_from_datum(type, datums[i]);
	}
	*has_null = *nitems < nelements;
	pfree(datums);
	pfree(nulls);
	return cells;
}

static void
build_set(InListStep *step, const char *value)
{
	MemoryContext caller = MemoryContextSwitchTo(step->memory);
	ItemColumn *column = &step->column;
	ArrayType *array;

	step->array = NULL;
	MemoryContextReset(step->memory);
	array = DatumGetArrayTypePCopy(PointerGetDatum(value));

	column->cells = array_items(array, &step->set.nitems, &step->has_null_item);
	column->keys = column->cells;
	if (step->item_kind != KEY_WORD)
	{
		column->keys = palloc(sizeof(Cell) * step->set.nitems);
		for (int i = 0; i < step->set.nitems; i++)
		{
			CHECK_FOR_INTERRUPTS();
			column->keys[i] =
				operand_item_key(column->operand, step->item_kind, column->cells[i]);
		}
	}
	step->least_item = PG_INT64_MAX;
	step->greatest_item = PG_INT64_MIN;
	widen_range(column->cells, step->set.nitems, &step->least_item,
				&step->greatest_item);
	item_set_build(&step->set);

	step->array = array;
	MemoryContextSwitchTo(caller);
}

static void
refresh_set(InListStep *step, const char *varlena)
{
	uint64 generation = step->base.context->generation;

	if (step->array == NULL ||
		(step->generation != generation &&
		 !text_equal(varlena_text(varlena), varlena_text((char *) step->array))))
		build_set(step, varlena);
	step->generation = generation;
}

static Truth
search_set(InListStep *step, int count, VectorBuffer *out)
{
	const bool *operand_nulls = step->column.operand->values.nulls;
	Truth result = {buffer_flags(out), NULL};

	item_set_test(&step->set, count, result.flags);
	if (step->has_null_item)
	{
		result.nulls = memcpy(out->nulls, result.flags, count);
		negate_flags(result.nulls, count);
	}
	else if (operand_nulls != NULL && step->set.nitems > 0)
		result.nulls = memcpy(out->nulls, operand_nulls, count);
	return step->negated ? truth_negate(result, count) : result;
}

static Truth
test_in_list(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	InListStep *step = (InListStep *) base;
	VecContext *context = base->context;
	Truth result = {buffer_flags(out), NULL};
	const Scalar *array;

	if (step->can_raise && !may_raise_now(context))
		return result;
	array = scalar_value(step->array_step);
	if (context->gave_up)
		return result;
	if (!array->is_null)
		refresh_set(step, cell_pointer(array->cell));

	/* Even a NULL array does not spare the operand, which may raise. */
	operand_evaluate(step->column.operand, batch, rows);
	if (array->is_null)
		result = (Truth){memset(result.flags, false, rows.count),
						 memset(out->nulls, true, rows.count)};
	else if (!context->gave_up)
		result = search_set(step, rows.count, out);
	operand_release(step->column.operand);
	return result;
}

/* For words.  The set is taken only once a row of this generation has refreshed it. */
static RangeVerdict
judge_in_list(VecExpr *base, Batch *batch)
{
	InListStep *step = (InListStep *) base;
	const Scalar *array = known_scalar_value(step->array_step);
	const Cell *items = step->column.cells;
	CellRange range;
	bool is_hit = false;

	if (array == NULL || array->is_null || step->array == NULL ||
		step->generation != base->context->generation ||
		!step_find_range(step->column.operand->step, batch, &range))
		return RANGE_UNKNOWN;
	if (range.max < step->least_item || range.min > step->greatest_item)
		return RANGE_RULED_OUT;
	if (step->set.nitems > MAX_ITEMS_JUDGED)
		return RANGE_MAY_PASS;
	for (int i = 0; i < step->set.nitems && !is_hit; i++)
		is_hit = items[i] >= range.min && items[i] <= range.max;
	return is_hit ? RANGE_MAY_PASS : RANGE_RULED_OUT;
}

static bool
is_in_list(Expr *expr, Equality *equality)
{
	ScalarArrayOpExpr *list = castNode(ScalarArrayOpExpr, expr);

	return accel_settings.enable_in_list && expr_is_scalar(lsecond(list->args)) &&
		   find_array_equality(list, equality);
}

bool
accepts_in_list(Expr *expr)
{
	Equality equality;

	return is_in_list(expr, &equality) && equality.kind != KEY_OTHER;
}

bool
accepts_opclass_in_list(Expr *expr)
{
	Equality equality;

	return is_in_list(expr, &equality);
}

VecExpr *
compile_in_list(Expr *expr, VecContext *context)
{
	ScalarArrayOpExpr *list = castNode(ScalarArrayOpExpr, expr);
	InListStep *step = step_create(sizeof(InListStep), expr, context);
	Equality equality;
	CallSite site;

	find_array_equality(list, &equality);
	call_site_of((Node *) list, &site);
	check_function_permission(OidIsValid(list->negfuncid) ? list->negfuncid
														  : list->opfuncid);

	step->base.test = test_in_list;
	step->negated = !list->useOr;
	if (!step->negated && equality.kind == KEY_WORD)
		step->base.judge_ranges = judge_in_list;
	step->can_raise = equality.kind == KEY_OTHER && choose_kernel(&site).can_raise;
	step->item_kind = equality.item_kind;
	step->column.operand = operand_compile(linitial(list->args), &equality, context);
	step->array_step = vexpr_compile(lsecond(list->args), context);
	step->set = (ItemSet){.columns = &step->column, .ncolumns = 1};
	step->memory =
		AllocSetContextCreate(CurrentMemoryContext, "IN list", ALLOCSET_SMALL_SIZES);
	return &step->base;
}

/* An array that is unknown until run time counts as "Hash". */
static InStrategy
in_list_strategy(ScalarArrayOpExpr *list)
{
	Const *array = lsecond(list->args);
	Equality equality;
	Cell *cells;
	int nitems;
	bool has_null;

	if (!IsA(array, Const) || array->constisnull)
		return IN_HASH;
	find_array_equality(list, &equality);
	cells = array_items(DatumGetArrayTypeP(array->constvalue), &nitems, &has_null);
	return strategy_for_items(equality.item_kind, cells, nitems);
}

static void
add_strategy(List **names, InStrategy strategy)
{
	*names = lappend(*names, pstrdup(in_strategy_name(strategy)));
}

/* Follows the decisions of vexpr_compile. */
static bool
find_strategies(Node *node, void *names)
{
	const StepKind *kind;

	if (node == NULL)
		return false;
	if (IsA(node, List) || IsA(node, TargetEntry) || IsA(node, Aggref))
		return expression_tree_walker(node, find_strategies, names);
	if (expr_is_scalar(node) || (kind = step_kind((Expr *) node)) == NULL)
		return false;

	if (kind->compile == compile_in_list)
		add_strategy(names, in_list_strategy((ScalarArrayOpExpr *) node));
	else if (kind->compile == compile_row_list)
		add_strategy(names, row_list_strategy((Expr *) node));
	return expression_tree_walker(step_children(node), find_strategies, names);
}

List *
expr_in_strategies(Node *expr)
{
	List *names = NIL;

	find_strategies(expr, &names);
	return names;
}
