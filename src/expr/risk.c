/*
 * risk.c
 *	  Whether an expression can raise an error, or go wrong when repeated.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/functions.h"
#include "expr/magnitude.h"
#include "expr/step.h"

/* Whether the node itself can raise an error.  An unknown kind of node can. */
static bool
node_can_raise(Node *node)
{
	CallSite site;

	switch (nodeTag(node))
	{
		case T_Var:
		case T_Const:
		case T_List:
		case T_TargetEntry:
		case T_PlaceHolderVar:
		case T_RelabelType:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseWhen:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_RowExpr:
		case T_FieldSelect:
		case T_SQLValueFunction:
			return false;
		case T_Param:
			/* Reading another kind may run an initplan. */
			return ((Param *) node)->paramkind != PARAM_EXTERN;
		case T_MinMaxExpr:
			return !accepts_extreme((Expr *) node);
		case T_ArrayExpr:
			return ((ArrayExpr *) node)->multidims;
		case T_SubscriptingRef:
			return ((SubscriptingRef *) node)->refassgnexpr != NULL ||
				   get_typsubscript(((SubscriptingRef *) node)->refcontainertype,
									NULL) != F_ARRAY_SUBSCRIPT_HANDLER;
		default:
			return !call_site_of(node, &site) ||
				   (choose_kernel(&site).can_raise && !numeric_is_bounded(node));
	}
}

bool
call_can_raise(Node *call)
{
	return node_can_raise(call);
}

static bool
find_risk(Node *node, void *unused)
{
	if (node == NULL || IsA(node, Aggref))
		return false;
	if (IsA(node, RestrictInfo))
		return find_risk((Node *) ((RestrictInfo *) node)->clause, unused);
	return node_can_raise(node) || expression_tree_walker(node, find_risk, unused);
}

bool
expr_can_raise(Node *expr)
{
	return find_risk(expr, NULL);
}

static bool
find_hashed_subplan(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
		return find_hashed_subplan((Node *) ((RestrictInfo *) node)->clause, unused);
	return (IsA(node, SubPlan) && ((SubPlan *) node)->useHashTable) ||
		   expression_tree_walker(node, find_hashed_subplan, unused);
}

bool
expr_can_be_repeated(Node *expr)
{
	return !find_hashed_subplan(expr, NULL);
}
