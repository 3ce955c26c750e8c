/*
 * rel_risk.c
 *	  Whether reading a relation to its end can fail where reading a part would not.
 *
 * tree/risk.c asks this of a plan.  Here there is none yet, so we look at all
 * that any plan must compute, in subqueries too.  Aggregates' arguments are left
 * out: hashed, they are all computed before the first row; else see streams_groups.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "expr/expr.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"

static bool query_can_raise(PlannerInfo *root, List **seen);

/* NULL for one that is not planned: the rows so far of a recursion, or unread. */
static PlannerInfo *
root_of_cte(PlannerInfo *root, const RangeTblEntry *entry)
{
	ListCell *cte;
	ListCell *plan_id;

	for (Index level = 0; level < entry->ctelevelsup; level++)
		root = root->parent_root;
	forboth(cte, root->parse->cteList, plan_id, root->cte_plan_ids)
	{
		if (lfirst_int(plan_id) > 0 &&
			strcmp(lfirst_node(CommonTableExpr, cte)->ctename, entry->ctename) == 0)
			return list_nth(root->glob->subroots, lfirst_int(plan_id) - 1);
	}
	return NULL;
}

static bool
source_can_raise(PlannerInfo *root, RelOptInfo *source, List **seen)
{
	RangeTblEntry *entry = root->simple_rte_array[source->relid];
	PlannerInfo *subroot =
		entry->rtekind == RTE_CTE ? root_of_cte(root, entry) : source->subroot;
	ListCell *cell;

	check_stack_depth();
	if (expr_can_raise((Node *) source->baserestrictinfo) ||
		expr_can_raise((Node *) source->reltarget->exprs) ||
		(subroot != NULL && query_can_raise(subroot, seen)))
		return true;

	/* Unlike partitions, the branches of a UNION ALL have expressions of their own. */
	foreach(cell, entry->rtekind == RTE_SUBQUERY ? root->append_rel_list : NIL)
	{
		AppendRelInfo *branch = lfirst(cell);

		if (branch->parent_relid == source->relid &&
			root->simple_rel_array[branch->child_relid] != NULL &&
			source_can_raise(root, root->simple_rel_array[branch->child_relid], seen))
			return true;
	}
	return false;
}

/* An equality is in no list of join clauses, but in a class of equal values. */
static bool
equalities_can_raise(const EquivalenceClass *class, Relids relids)
{
	bool can_raise = false;
	int nmembers = 0;
	ListCell *cell;

	foreach(cell, class->ec_members)
	{
		EquivalenceMember *member = lfirst(cell);

		if (member->em_is_child || !bms_is_subset(member->em_relids, relids))
			continue;
		nmembers++;
		can_raise |= expr_can_raise((Node *) member->em_expr);
	}
	return can_raise && nmembers > 1;
}

/* The relations of these numbers, and the joins among them. */
static bool
sources_can_raise(PlannerInfo *root, Relids relids, List **seen)
{
	ListCell *cell;

	for (int i = -1; (i = bms_next_member(relids, i)) >= 0;)
	{
		RelOptInfo *source = root->simple_rel_array[i];

		/* An outer join has a number too. */
		if (source == NULL)
			continue;
		if (source_can_raise(root, source, seen))
			return true;
		foreach(cell, source->joininfo)
		{
			RestrictInfo *info = lfirst(cell);

			if (bms_is_subset(info->required_relids, relids) &&
				expr_can_raise((Node *) info->clause))
				return true;
		}
	}
	foreach(cell, bms_membership(relids) == BMS_MULTIPLE ? root->eq_classes : NIL)
	{
		if (equalities_can_raise(lfirst(cell), relids))
			return true;
	}
	return false;
}

/* "seen" spares a CTE a second look, which a chain of them would make exponential. */
static bool
query_can_raise(PlannerInfo *root, List **seen)
{
	if (list_member_ptr(*seen, root))
		return false;
	*seen = lappend(*seen, root);

	/* A recursion may rely on its consumer to end it. */
	return root->hasRecursion || expr_can_raise((Node *) root->parse->targetList) ||
		   expr_can_raise(root->parse->havingQual) ||
		   sources_can_raise(
			   root, bms_add_range(NULL, 1, root->simple_rel_array_size - 1), seen);
}

bool
rel_can_raise(PlannerInfo *root, RelOptInfo *rel)
{
	List *seen = NIL;

	/* A join of partitions computes what that of their tables does. */
	return expr_can_raise((Node *) rel->reltarget->exprs) ||
		   sources_can_raise(
			   root, IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids, &seen);
}

static bool
arguments_can_raise(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, arguments_can_raise, unused);
	return expr_can_raise(
		(Node *) list_make2(((Aggref *) node)->args, ((Aggref *) node)->aggfilter));
}

bool
streams_groups(Path *path, bool riskily)
{
	AggPath *agg = (AggPath *) path;
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, AggPath) && agg->aggstrategy == AGG_SORTED &&
		(!riskily ||
		 arguments_can_raise((Node *) list_make2(path->pathtarget->exprs, agg->qual),
							 NULL)))
		return true;
	foreach(cell, IsA(path, SortPath) ? NIL : subpaths_of(path))
	{
		if (streams_groups(lfirst(cell), riskily))
			return true;
	}
	return false;
}
