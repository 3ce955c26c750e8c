/*
 * match.c
 *	  Recognizing (a, b) IN ((1, 2), (3, 4), ...).
 *
 * The parser keeps no trace of the list.  It arrives as an OR of "arms",
 * (a = 1 AND b = 2) OR (a = 3 AND b = 4) ..., and NOT IN as an AND of them,
 * (a <> 1 OR b <> 2) AND ...  The planner has also folded "b = NULL" to NULL and
 * "flag = true" to "flag", and flattened the arms into any OR or AND around them,
 * including the implicit AND of a qual.  This file undoes all that.
 *
 * A set evaluates every operand for every row, where PostgreSQL would stop at the
 * first comparison that decides.  So no operand or item may be able to raise an
 * error.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/in_list/match.h"
#include "settings.h"

/* A "shape" is the set of operands that an arm compares; each costs one lookup. */
#define MAX_SHAPES 16
#define MIN_ARMS_PER_SHAPE 3

/* Spell "flag" and "NOT flag" as comparisons again; leave anything else. */
static Expr *
as_comparison(Expr *expr, bool negated)
{
	bool wanted = !is_notclause(expr);
	Expr *flag = wanted ? expr : get_notclausearg(expr);

	if (!IsA(flag, Var) || exprType((Node *) flag) != BOOLOID)
		return expr;
	return make_opclause(
		negated ? BooleanNotEqualOperator : BooleanEqualOperator, BOOLOID, false, flag,
		(Expr *) makeBoolConst(wanted != negated, false), InvalidOid, InvalidOid);
}

/* Returns -1 if there is no room for another. */
static int
operand_number(RowList *list, Expr *operand, const Equality *equality)
{
	for (int n = 0; n < list->noperands; n++)
	{
		const Equality *known = &list->equalities[n];

		if (known->kind == equality->kind && known->collation == equality->collation &&
			equal(list->operands[n], operand))
			return n;
	}
	if (list->noperands == MAX_ROW_OPERANDS || expr_can_raise((Node *) operand))
		return -1;
	list->operands[list->noperands] = operand;
	list->equalities[list->noperands] = *equality;
	return list->noperands++;
}

static RowField *
match_field(Expr *expr, RowList *list)
{
	OpExpr *op = (OpExpr *) as_comparison(expr, list->negated);
	RowField field = {0};
	Node *operand;

	if (!IsA(op, OpExpr) || list_length(op->args) != 2)
		return NULL;
	operand = linitial(op->args);
	field.item = lsecond(op->args);
	field.function = get_opcode(op->opno);
	if (!expr_is_scalar((Node *) field.item) || expr_can_raise((Node *) field.item) ||
		!find_equality(op->opno, op->inputcollid, list->negated, exprType(operand),
					   exprType((Node *) field.item), &field.equality) ||
		(field.equality.kind == KEY_OTHER && expr_can_raise((Node *) op)))
		return NULL;

	field.operand = operand_number(list, (Expr *) operand, &field.equality);
	return field.operand < 0 ? NULL
							 : memcpy(palloc(sizeof(field)), &field, sizeof(field));
}

/* Add an arm to the list and return its shape; 0 if the expression is no arm. */
static uint32
match_arm(Expr *expr, RowList *list)
{
	RowArm *arm = palloc0(sizeof(RowArm));
	bool is_row = list->negated ? is_orclause(expr) : is_andclause(expr);
	uint32 shape = 0;
	ListCell *lc;

	foreach(lc, is_row ? ((BoolExpr *) expr)->args : list_make1(expr))
	{
		Expr *part = lfirst(lc);
		RowField *field;

		if (IsA(part, Const) && ((Const *) part)->constisnull)
		{
			arm->has_null = true;
			continue;
		}
		field = match_field(part, list);
		if (field == NULL || shape >> field->operand & 1)
			return 0;
		shape |= 1U << field->operand;
		arm->fields = lappend(arm->fields, field);
	}
	list->arms = lappend(list->arms, arm);
	return shape;
}

bool
match_row_list(BoolExpr *expr, RowList *list)
{
	List *shapes = NIL;
	ListCell *lc;

	if (list_length(expr->args) < MIN_ARMS_PER_SHAPE)
		return false;

	*list = (RowList){.negated = expr->boolop == AND_EXPR};
	foreach(lc, expr->args)
	{
		uint32 shape = match_arm(lfirst(lc), list);

		shapes = list_append_unique_int(shapes, (int) shape);
		if (shape == 0 || list_length(shapes) > MAX_SHAPES)
			return false;
	}
	return list_length(list->arms) >= MIN_ARMS_PER_SHAPE * list_length(shapes);
}

/* The planner asks often, and matching a long list allocates much to be freed. */
static MemoryContext
enter_scratch_memory(void)
{
	return MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "row list matching", ALLOCSET_DEFAULT_SIZES));
}

static void
leave_scratch_memory(MemoryContext caller)
{
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

bool
expr_is_row_list(Expr *expr)
{
	MemoryContext caller;
	RowList list;
	bool matches;

	if (!accel_settings.enable_in_list || !IsA(expr, BoolExpr))
		return false;
	caller = enter_scratch_memory();
	matches = match_row_list(castNode(BoolExpr, expr), &list);
	leave_scratch_memory(caller);
	return matches;
}

static Expr *
nth_clause(List *args, int n)
{
	Expr *arg = list_nth(args, n);

	return IsA(arg, RestrictInfo) ? ((RestrictInfo *) arg)->clause : arg;
}

/* How many of the operands of an AND or OR, from "start" on, are arms. */
static int
count_arms(List *args, int start, BoolExprType boolop)
{
	MemoryContext caller = enter_scratch_memory();
	RowList list = {.negated = boolop == AND_EXPR};
	int end = start;

	while (end < list_length(args) && match_arm(nth_clause(args, end), &list) != 0)
		end++;
	leave_scratch_memory(caller);
	return end - start;
}

List *
merge_row_lists(List *args, BoolExprType boolop)
{
	List *merged = NIL;

	if (!accel_settings.enable_in_list || list_length(args) < MIN_ARMS_PER_SHAPE)
		return args;

	for (int start = 0; start < list_length(args);)
	{
		int narms = count_arms(args, start, boolop);
		int end = start + Max(narms, 1);
		List *run = NIL;
		Expr *junction;

		while (start < end)
			run = lappend(run, nth_clause(args, start++));
		junction = makeBoolExpr(boolop, run, -1);
		merged = expr_is_row_list(junction) ? lappend(merged, junction)
											: list_concat(merged, run);
	}
	return merged;
}

Node *
step_children(Node *node)
{
	BoolExpr *junction = (BoolExpr *) node;
	List *operands = NIL;
	RowList list;

	if (!IsA(node, BoolExpr))
		return node;
	if (!expr_is_row_list(&junction->xpr))
		return (Node *) merge_row_lists(junction->args, junction->boolop);

	match_row_list(junction, &list);
	for (int n = 0; n < list.noperands; n++)
		operands = lappend(operands, list.operands[n]);
	return (Node *) operands;
}
