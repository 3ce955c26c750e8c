/*
 * splice.c
 *	  Putting a mark join, null-aware anti join or apply into a finished plan.
 *
 * Usually the join goes above the node that held the SubPlan.  That node keeps
 * the conjuncts before the SubPlan's, and now returns just the columns and
 * aggregates that the rest reads.  The join takes over the other conjuncts and
 * the target list, with its mark or value in place of the SubPlan.  So everything is
 * evaluated in the order that it was, which security levels rely on.
 *
 * References are already resolved here: the join's expressions read its scan
 * tuple as INDEX_VAR, and custom_scan_tlist only gives types and names.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "expr/make_expr.h"
#include "plan/core/path.h"
#include "plan/subquery/subquery.h"
#include "tree/walk.h"

#define OUTER_BUILD_RATIO 4

/* Makes the expressions of the node that held the SubPlan read a scan tuple. */
typedef struct Rewrite
{
	SubPlan *subplan;
	Expr *mark;
	List *leaves;	 /* what it called the outer columns */
	int first_moved; /* of its own columns, to make room for the mark */
} Rewrite;

static Expr *
mark_label(const Splice *splice)
{
	return column_label(psprintf(splice->subquery ? "mark %d" : "subquery %d",
								 splice->subplan->plan_id),
						(Node *) splice->subplan);
}

static int
count_subquery_columns(const Splice *splice)
{
	return splice->subquery ? list_length(splice->subquery->targetlist) : 0;
}

static List *
scan_columns(Plan *outer, const Splice *splice)
{
	List *columns = vars_like(OUTER_VAR, output_of(outer));

	for (int i = 1; i <= count_subquery_columns(splice); i++)
		columns = lappend(columns, column_name(splice->subquery, (AttrNumber) i));
	return lappend(columns, mark_label(splice));
}

/* The SubPlan's value, given the column that holds the mark. */
static Expr *
result_of(const Splice *splice, int varno, int column)
{
	SubPlan *subplan = splice->subplan;
	Expr *mark = var_like(varno, column, (Node *) subplan);

	return subplan->subLinkType == ALL_SUBLINK && splice->subquery != NULL
			   ? make_notclause(mark)
			   : mark;
}

static bool
is_leaf(Node *node)
{
	return (IsA(node, Var) && ((Var *) node)->varno != SUBQUERY_VAR) ||
		   IsA(node, Aggref) || IsA(node, GroupingFunc);
}

static int
leaf_number(List *leaves, Node *node)
{
	ListCell *cell;

	foreach(cell, leaves)
	{
		Var *leaf = lfirst(cell);

		if (IsA(node, Var) && IsA(leaf, Var)
				? leaf->varno == ((Var *) node)->varno &&
					  leaf->varattno == ((Var *) node)->varattno &&
					  (leaf->varattno != 0 || leaf->vartype == ((Var *) node)->vartype)
				: equal(leaf, node))
			return foreach_current_index(cell);
	}
	return -1;
}

static bool
collect_leaves(Node *node, List **leaves)
{
	if (node == NULL || !is_leaf(node))
		return expression_tree_walker(node, collect_leaves, leaves);
	if (leaf_number(*leaves, node) < 0)
		*leaves = lappend(*leaves, node);
	return false;
}

static Node *
read_scan_tuple(Node *node, Rewrite *rewrite)
{
	if (node == (Node *) rewrite->subplan)
		return (Node *) rewrite->mark;
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varno == SUBQUERY_VAR)
		return (Node *) var_like(
			INDEX_VAR, list_length(rewrite->leaves) + ((Var *) node)->varattno - 1,
			node);
	if (node == NULL || !is_leaf(node))
		return expression_tree_mutator(node, read_scan_tuple, rewrite);
	return (Node *) var_like(INDEX_VAR, leaf_number(rewrite->leaves, node), node);
}

static List *
rewritten(List *exprs, Rewrite *rewrite)
{
	return (List *) read_scan_tuple((Node *) exprs, rewrite);
}

bool
outer_is_smaller(const MarkJoinSpec *spec, double outer_rows, Plan *subquery)
{
	return spec->on.filter == NIL &&
		   outer_rows * OUTER_BUILD_RATIO < subquery->plan_rows;
}

void
take_place_of(Plan *join, const Plan *model)
{
	join->startup_cost = model->startup_cost;
	join->total_cost = model->total_cost;
	join->plan_rows = model->plan_rows;
	join->plan_width = model->plan_width;
	join->parallel_safe = model->parallel_safe;
	join->extParam = bms_copy(model->extParam);
	join->allParam = bms_copy(model->allParam);
}

static Plan *
make_join(Plan *outer, Splice *splice, Rewrite *rewrite, List *tlist, List *qual)
{
	CustomScan *node = make_plan(splice->spec, tlist, qual, scan_columns(outer, splice),
								 splice->children);
	Plan *join = &node->scan.plan;

	node->custom_exprs = rewritten(node->custom_exprs, rewrite);
	take_place_of(join, outer);
	join->lefttree = outer;
	join->plan_node_id = splice->plan_node_id;

	/* Only to have the workers' figures reported. */
	join->parallel_aware = splice->in_parallel;
	return join;
}

static Cost
cost_of_calls(const Splice *splice)
{
	return splice->subplan->startup_cost +
		   splice->subplan->per_call_cost * splice->outer_rows;
}

static bool
is_anti_join(Node *conjunct, SubPlan *subplan)
{
	if (subplan->subLinkType == ALL_SUBLINK)
		return conjunct == (Node *) subplan;
	return is_notclause(conjunct) && get_notclausearg(conjunct) == (Expr *) subplan;
}

Plan *
splice_above(Plan *plan, int conjunct, Splice *splice)
{
	List *qual = list_copy_tail(plan->qual, conjunct);
	List *tlist = plan->targetlist;
	Rewrite rewrite = {splice->subplan};
	Plan *join;

	if (splice->subquery != NULL && qual != NIL &&
		is_anti_join(linitial(qual), splice->subplan))
	{
		splice->spec->kind = NODE_NULL_AWARE_ANTI;
		qual = list_delete_first(qual);
	}

	collect_leaves((Node *) list_make3(spec_expressions(splice->spec), qual, tlist),
				   &rewrite.leaves);
	rewrite.mark =
		result_of(splice, INDEX_VAR,
				  list_length(rewrite.leaves) + count_subquery_columns(splice));
	plan->qual = list_truncate(plan->qual, conjunct);
	plan->targetlist = tlist_of(rewrite.leaves);

	join = make_join(plan, splice, &rewrite, rewritten(tlist, &rewrite),
					 rewritten(qual, &rewrite));
	join->initPlan = plan->initPlan;
	plan->initPlan = NIL;
	plan->plan_rows = splice->outer_rows;
	plan->startup_cost = Max(0, plan->startup_cost - splice->subplan->startup_cost);
	plan->total_cost =
		Max(plan->startup_cost, plan->total_cost - cost_of_calls(splice));
	return join;
}

static Node *
read_new_column(Node *node, Rewrite *rewrite)
{
	if (node == (Node *) rewrite->subplan)
		return (Node *) rewrite->mark;
	node = expression_tree_mutator(node, read_new_column, rewrite);
	if (node != NULL && IsA(node, Var) &&
		((Var *) node)->varattno >= rewrite->first_moved)
		((Var *) node)->varattno++;
	return node;
}

/* The child's columns pass through the join, and the mark follows them. */
void
splice_below(Plan *parent, int child, Splice *splice)
{
	CustomScan *ours = IsA(parent, CustomScan) ? (CustomScan *) parent : NULL;
	Plan **place = list_nth(child_places(parent), child);
	List *outputs = vars_like(INDEX_VAR, output_of(*place));
	int nbefore = child > 0 ? list_length(first_child(parent)->targetlist) : 0;
	int column = nbefore + list_length(outputs);
	int varno = ours ? INDEX_VAR : OUTER_VAR;
	Rewrite rewrite = {splice->subplan, result_of(splice, varno, column)};
	ListCell *cell;

	foreach(cell, outputs)
		rewrite.leaves = lappend(
			rewrite.leaves,
			var_like(varno, nbefore + foreach_current_index(cell), lfirst(cell)));
	outputs =
		lappend(outputs, var_like(INDEX_VAR,
								  list_length(outputs) + count_subquery_columns(splice),
								  (Node *) splice->subplan));
	*place = make_join(*place, splice, &rewrite, tlist_of(outputs), NIL);
	(*place)->extParam = (*place)->allParam = bms_copy(parent->allParam);
	(*place)->startup_cost += splice->subplan->startup_cost;
	(*place)->total_cost += cost_of_calls(splice);

	rewrite.first_moved = ours ? column + 1 : PG_INT16_MAX;
	parent->targetlist =
		(List *) read_new_column((Node *) parent->targetlist, &rewrite);
	parent->qual = (List *) read_new_column((Node *) parent->qual, &rewrite);
	if (ours == NULL)
		return;
	ours->custom_exprs =
		(List *) read_new_column((Node *) ours->custom_exprs, &rewrite);
	ours->custom_scan_tlist = tlist_of(list_insert_nth(
		get_tlist_exprs(ours->custom_scan_tlist, true), column, mark_label(splice)));
}
