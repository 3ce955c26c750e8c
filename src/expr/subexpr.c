/*
 * subexpr.c
 *	  Replacing parts of expressions by columns that hold their values.
 *
 * We look only inside nodes whose arguments are ordinary expressions.  Others,
 * such as a SubPlan or a domain coercion, set values that their parts read.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "expr/subexpr.h"

typedef struct Replacement
{
	Replacer replace;
	void *context;
} Replacement;

/* Whether it reads the operand of a CASE that lies outside it. */
static bool
reads_case_operand(Node *node, void *context)
{
	if (node != NULL && IsA(node, CaseTestExpr))
		return true;
	if (node != NULL && IsA(node, CaseExpr) && ((CaseExpr *) node)->arg != NULL)
		return reads_case_operand((Node *) ((CaseExpr *) node)->arg, context);
	return expression_tree_walker(node, reads_case_operand, context);
}

static Node *
replace_within(Node *node, Replacement *replacement)
{
	Expr *substitute = NULL;

	if (node == NULL || IsA(node, Var) || IsA(node, Const) || IsA(node, Param))
		return node;
	if (IsA(node, List) || IsA(node, CaseWhen) ||
		(IsA(node, RelabelType) && IsA(((RelabelType *) node)->arg, Var)))
		return expression_tree_mutator(node, replace_within, replacement);

	if (!reads_case_operand(node, NULL))
		substitute = replacement->replace((Expr *) node, replacement->context);
	if (substitute != NULL)
		return (Node *) substitute;

	switch (nodeTag(node))
	{
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_CoerceViaIO:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_ScalarArrayOpExpr:
		case T_SubscriptingRef:
			return expression_tree_mutator(node, replace_within, replacement);
		default:
			return node;
	}
}

List *
replace_subexpressions(List *exprs, Replacer replace, void *context)
{
	return (List *) replace_within((Node *) exprs, &(Replacement){replace, context});
}
