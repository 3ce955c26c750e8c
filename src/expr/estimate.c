/*
 * estimate.c
 *	  What an expression costs to evaluate in batches.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"

#include "expr/functions.h"
#include "expr/step.h"

typedef struct CostWalk
{
	PlannerInfo *root;
	QualCost total;
	int depth;
} CostWalk;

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

static bool
has_kernel(Node *node)
{
	const StepKind *kind = step_kind((Expr *) node);
	CallSite site;

	if (kind != NULL && kind->compile == compile_input_cast)
		return choose_input_kernel(exprType(node)).kernel != NULL;
	if (kind != NULL && kind->compile == compile_call && call_site_of(node, &site))
		return choose_kernel(&site).kernel != NULL;
	return kind != NULL;
}

/* Without a list to fill, this ends with true at the first. */
static bool
find_parts_without_kernel(Node *node, List **parts)
{
	if (node == NULL || IsA(node, CaseTestExpr))
		return false;
	if (IsA(node, List) || IsA(node, CaseWhen) || IsA(node, TargetEntry) ||
		IsA(node, Aggref))
		return expression_tree_walker(node, find_parts_without_kernel, parts);
	if (expr_is_scalar(node) && !reads_case_subject(node, NULL))
		return false;
	if (has_kernel(node))
		return expression_tree_walker(step_children(node), find_parts_without_kernel,
									  parts);
	if (parts != NULL)
		*parts = list_append_unique(*parts, node);
	return parts == NULL;
}

bool
expr_lacks_kernel(Node *expr)
{
	return find_parts_without_kernel(expr, NULL);
}

List *
expr_parts_without_kernel(Node *expr)
{
	List *parts = NIL;

	find_parts_without_kernel(expr, &parts);
	return parts;
}
