/*
 * rows.c
 *	  (a, b) IN ((1, 2), (3, 4), ...) and NOT IN, as lookups in sets.
 *
 * Each row of the list is an "arm" (see match.c).  An arm is true for a row that
 * equals it in every field, false for one that differs in a field where neither is
 * NULL, and otherwise NULL.  IN is the OR of its arms, and NOT IN the negation.
 *
 * A set holds no NULLs, so the arms are divided into sublists, each with its own
 * set.  The arms of a sublist have values for the same operands, and either all or
 * none of them have a NULL besides.  A match in a sublist with a NULL makes the
 * row NULL rather than true.
 *
 * A row without NULLs costs one lookup in each sublist.  A row with a NULL cannot
 * be looked up, and is compared with the sublist's arms one by one.  It can never
 * be true, so that is done only if the caller must tell NULL from false.
 *
 * Items may be parameters that turn out NULL, so the sublists are made at run
 * time, and again after a rescan unless all items are constants.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "expr/in_list/match.h"
#include "kernel/select.h"

typedef struct Sublist
{
	uint32 shape;  /* a bit for each operand compared; the set's columns */
	bool has_null; /* so a match gives NULL */
	List *arms;
	ItemSet set;
} Sublist;

typedef struct RowListStep
{
	VecExpr base;
	RowList list;
	ListOperand *operands[MAX_ROW_OPERANDS];
	bool is_constant;

	MemoryContext memory; /* holds the sublists */
	List *sublists;		  /* NIL until they are built */
	uint64 generation;
} RowListStep;

static Sublist *
find_sublist(RowListStep *step, uint32 shape, bool has_null)
{
	Sublist *sublist;
	ListCell *lc;

	foreach(lc, step->sublists)
	{
		sublist = lfirst(lc);
		if (sublist->shape == shape && sublist->has_null == has_null)
			return sublist;
	}
	sublist = palloc(sizeof(Sublist));
	*sublist = (Sublist){.shape = shape, .has_null = has_null};
	step->sublists = lappend(step->sublists, sublist);
	return sublist;
}

static void
assign_arm(RowListStep *step, RowArm *arm)
{
	bool has_null = arm->has_null;
	uint32 shape = 0;
	Sublist *sublist;
	ListCell *lc;

	foreach(lc, arm->fields)
	{
		RowField *field = lfirst(lc);

		if (scalar_value(field->item_step)->is_null)
			has_null = true;
		else
			shape |= 1U << field->operand;
	}
	sublist = find_sublist(step, shape, has_null);
	sublist->arms = lappend(sublist->arms, arm);
}

static void
add_item(ItemSet *set, ItemColumn **column_of_operand, RowArm *arm)
{
	ListCell *lc;

	foreach(lc, arm->fields)
	{
		RowField *field = lfirst(lc);
		ItemColumn *column = column_of_operand[field->operand];
		Cell cell = scalar_value(field->item_step)->cell;

		if (column == NULL)
			continue;
		column->cells[set->nitems] = cell;
		column->keys[set->nitems] =
			operand_item_key(column->operand, field->equality.item_kind, cell);
	}
	set->nitems++;
}

static void
build_sublist(RowListStep *step, Sublist *sublist)
{
	ItemColumn *column_of_operand[MAX_ROW_OPERANDS] = {0};
	Size column_size = sizeof(Cell) * list_length(sublist->arms);
	ItemSet *set = &sublist->set;
	ListCell *lc;

	set->columns = palloc(sizeof(ItemColumn) * step->list.noperands);
	for (int n = 0; n < step->list.noperands; n++)
	{
		if (!(sublist->shape >> n & 1))
			continue;
		column_of_operand[n] = &set->columns[set->ncolumns++];
		*column_of_operand[n] =
			(ItemColumn){step->operands[n], palloc(column_size), palloc(column_size)};
	}
	foreach(lc, sublist->arms)
	{
		CHECK_FOR_INTERRUPTS();
		add_item(set, column_of_operand, lfirst(lc));
	}
	if (set->ncolumns > 0)
		item_set_build(set);
}

static void
refresh_sublists(RowListStep *step)
{
	uint64 generation = step->base.context->generation;
	MemoryContext caller;
	ListCell *lc;

	if (step->sublists != NIL && (step->is_constant || step->generation == generation))
		return;

	caller = MemoryContextSwitchTo(step->memory);
	MemoryContextReset(step->memory);
	step->sublists = NIL;
	foreach(lc, step->list.arms)
		assign_arm(step, lfirst(lc));
	foreach(lc, step->sublists)
		build_sublist(step, lfirst(lc));
	step->generation = generation;
	MemoryContextSwitchTo(caller);
}

/* An undecided row with a NULL becomes NULL if its other operands match an arm. */
static void
search_null_rows(ItemSet *set, int count, Truth result)
{
	for (int n = 0; n < set->ncolumns; n++)
	{
		const bool *nulls = set->columns[n].operand->values.nulls;

		for (int row = 0; nulls != NULL && row < count; row++)
		{
			if (nulls[row] && !result.flags[row] && !result.nulls[row])
				result.nulls[row] = item_set_might_match(set, row);
		}
	}
}

/* If result.nulls is not given, a row that is NULL is reported as false. */
static void
search_sublists(RowListStep *step, int count, Truth result)
{
	VectorBuffer *buffer = buffer_borrow(step->base.context->pool);
	bool *found = buffer_flags(buffer);
	ListCell *lc;

	memset(result.flags, false, count);
	foreach(lc, step->sublists)
	{
		Sublist *sublist = lfirst(lc);

		if (sublist->has_null && result.nulls == NULL)
			continue;
		if (sublist->shape == 0)
			memset(found, true, count);
		else
			item_set_test(&sublist->set, count, found);
		merge_flags(found, count, sublist->has_null ? result.nulls : result.flags);
		if (result.nulls != NULL)
			search_null_rows(&sublist->set, count, result);
	}
	if (result.nulls != NULL)
		subtract_flags(result.flags, count, result.nulls);
	buffer_return(step->base.context->pool, buffer);
}

/* The truth of IN, even if the list is negated. */
static Truth
search_rows(RowListStep *step, Batch *batch, Rows rows, bool needs_nulls,
			VectorBuffer *out)
{
	Truth result = {buffer_flags(out),
					needs_nulls ? memset(out->nulls, false, rows.count) : NULL};

	refresh_sublists(step);
	for (int n = 0; n < step->list.noperands; n++)
		operand_evaluate(step->operands[n], batch, rows);
	if (!step->base.context->gave_up)
		search_sublists(step, rows.count, result);
	for (int n = step->list.noperands - 1; n >= 0; n--)
		operand_release(step->operands[n]);
	return result;
}

static Truth
test_row_list(VecExpr *base, Batch *batch, Rows rows, VectorBuffer *out)
{
	RowListStep *step = (RowListStep *) base;
	Truth result = search_rows(step, batch, rows, true, out);

	if (base->context->gave_up)
		return result;
	if (memchr(result.nulls, true, rows.count) == NULL)
		result.nulls = NULL;
	return step->list.negated ? truth_negate(result, rows.count) : result;
}

static int
select_listed_rows(VecExpr *base, Batch *batch, Rows rows, RowId *kept)
{
	VectorBuffer *buffer = buffer_borrow(base->context->pool);
	Truth truth = search_rows((RowListStep *) base, batch, rows, false, buffer);
	int nkept = base->context->gave_up ? 0 : select_rows(truth.flags, true, rows, kept);

	buffer_return(base->context->pool, buffer);
	return nkept;
}

static void
compile_items(RowListStep *step, RowArm *arm)
{
	ListCell *lc;

	foreach(lc, arm->fields)
	{
		RowField *field = lfirst(lc);

		check_function_permission(field->function);
		field->item_step = vexpr_compile(field->item, step->base.context);
		step->is_constant &= IsA(field->item, Const);
	}
}

VecExpr *
compile_row_list(Expr *expr, VecContext *context)
{
	RowListStep *step;
	RowList *list;
	ListCell *lc;

	if (reads_risky_column((Node *) expr, context))
		return compile_for_evaluator(expr, context);

	step = step_create(sizeof(RowListStep), expr, context);
	list = &step->list;
	match_row_list(castNode(BoolExpr, expr), list);
	step->base.test = test_row_list;
	if (!list->negated)
		step->base.select = select_listed_rows;
	for (int n = 0; n < list->noperands; n++)
		step->operands[n] =
			operand_compile(list->operands[n], &list->equalities[n], context);

	step->is_constant = true;
	foreach(lc, list->arms)
		compile_items(step, lfirst(lc));
	step->memory =
		AllocSetContextCreate(CurrentMemoryContext, "IN list", ALLOCSET_SMALL_SIZES);
	return &step->base;
}

/* Only a list with one operand, a = 1 OR a = 2 OR ..., can do without hashing. */
InStrategy
row_list_strategy(Expr *expr)
{
	RowList list;
	Cell *cells;
	int nitems = 0;
	ListCell *lc;

	match_row_list(castNode(BoolExpr, expr), &list);
	if (list.noperands > 1)
		return IN_HASH;

	cells = palloc(sizeof(Cell) * list_length(list.arms));
	foreach(lc, list.arms)
	{
		RowField *field = linitial(((RowArm *) lfirst(lc))->fields);
		Const *item = (Const *) field->item;

		if (!IsA(item, Const) || item->constisnull ||
			field->equality.item_kind != field->equality.kind)
			return IN_HASH;
		cells[nitems++] =
			cell_from_datum(value_type(item->consttype), item->constvalue);
	}
	return strategy_for_items(list.equalities[0].kind, cells, nitems);
}
