/*
 * estimate.c
 *	  What can be said of an expression without running it: its risk and its cost.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/expr/functions.h"
#include "pg/expr/step.h"

typedef struct CostWalk
{
	PlannerInfo *root;
	QualCost total;
	int depth;
} CostWalk;

/* Leaving its children aside.  A node that is not known here can raise. */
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
		case T_ArrayExpr:
			return ((ArrayExpr *) node)->multidims;
		case T_SubscriptingRef:
			return ((SubscriptingRef *) node)->refassgnexpr != NULL ||
				   get_typsubscript(((SubscriptingRef *) node)->refcontainertype,
									NULL) != F_ARRAY_SUBSCRIPT_HANDLER;
		default:
			return !call_site_of(node, &site) || choose_kernel(&site).can_raise;
	}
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

static void
add_step_cost(Node *node, const StepKind *kind, CostWalk *walk)
{
	double cost = kind->cost;
	CallSite site;

	if (kind->compile == compile_call && call_site_of(node, &site))
	{
		KernelChoice choice = choose_kernel(&site);

		if (choice.kernel == NULL)
			add_function_cost(walk->root, site.function, node, &walk->total);
		cost = choice.cost;
	}
	walk->total.per_tuple += cost * cpu_operator_cost;
}

/* The steps treat the subject of a CASE as a column. */
static bool
reads_case_subject(Node *node, void *unused)
{
	return node != NULL && (IsA(node, CaseTestExpr) ||
							expression_tree_walker(node, reads_case_subject, unused));
}

/* Follows the decisions of vexpr_compile. */
static bool
add_cost(Node *node, void *context)
{
	CostWalk *walk = context;
	const StepKind *kind = NULL;
	bool is_scalar;
	QualCost stock;

	if (node == NULL || IsA(node, Var) || IsA(node, Const) || IsA(node, CaseTestExpr) ||
		IsA(node, PlaceHolderVar) || IsA(node, Aggref))
		return false;
	if (IsA(node, RestrictInfo))
		return add_cost((Node *) ((RestrictInfo *) node)->clause, walk);
	if (IsA(node, List) || IsA(node, TargetEntry))
		return expression_tree_walker(node, add_cost, walk);

	is_scalar = expr_is_scalar(node) && !reads_case_subject(node, NULL);
	if (!is_scalar && walk->depth < MAX_STEP_DEPTH)
		kind = step_kind((Expr *) node);
	if (kind != NULL)
	{
		add_step_cost(node, kind, walk);
		walk->depth++;
		expression_tree_walker(step_children(node), add_cost, walk);
		walk->depth--;
		return false;
	}

	cost_qual_eval_node(&stock, node, walk->root);
	walk->total.startup += stock.startup + (is_scalar ? stock.per_tuple : 0);
	walk->total.per_tuple += is_scalar ? 0 : stock.per_tuple;
	return false;
}

QualCost
expr_batch_cost(PlannerInfo *root, Node *expr)
{
	CostWalk walk = {.root = root};

	add_cost(expr, &walk);
	return walk.total;
}
