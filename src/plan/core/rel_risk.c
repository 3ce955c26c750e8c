/*
 * rel_risk.c
 *	  Whether reading a relation to its end can fail where reading a part would not.
 *
 * tree/risk.c asks this of a plan.  Here there is none yet, so we look at all
 * that any plan must compute, in subqueries too.  Aggregates' arguments are left
 * out: hashed, they are all computed before the first row; else see streams_groups.
 *
 * A SubPlan usually counts as able to raise, which also keeps it from rows for which it
 * would only take time.  A caller that bounds that time itself can have us look inside.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/expr.h"
#include "expr/magnitude.h"
#include "plan/core/eligibility.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "vector/value.h"

typedef struct RiskSearch
{
	PlannerGlobal *global; /* NULL unless it looks into SubPlans */
	List *seen;			   /* the query levels */

	/* Within a SubPlan. */
	bool is_in_subplan;
	List *set_params; /* that run no initplan when they are read */
} RiskSearch;

static bool query_can_raise(PlannerInfo *root, RiskSearch *search);

static bool
is_extreme(const Aggref *aggregate)
{
	char *name = get_func_name(aggregate->aggfnoid);

	return aggregate->aggfnoid < FirstGenbkiObjectId &&
		   (strcmp(name, "min") == 0 || strcmp(name, "max") == 0);
}

/* Leaving its arguments aside. */
static bool
aggregate_can_raise(Aggref *aggregate)
{
	Oid function = aggregate->aggfnoid;

	if (aggregate->aggdistinct != NIL || aggregate->aggorder != NIL)
		return true;
	return !(function == F_COUNT_ || function == F_COUNT_ANY ||
			 function == F_SUM_INT2 || function == F_SUM_INT4 ||
			 numeric_is_bounded((Node *) aggregate) ||
			 (type_orders_as_integer(aggregate->aggtype) && is_extreme(aggregate)));
}

/* So that nothing but its expressions can raise, even before its first row. */
static bool
is_plain_query(const PlannerInfo *root)
{
	const Query *query = root->parse;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL && (rel->rtekind != RTE_RELATION || rel->fdwroutine != NULL ||
							root->simple_rte_array[i]->tablesample != NULL))
			return false;
	}
	return query->groupClause == NIL && query->groupingSets == NIL &&
		   query->distinctClause == NIL && query->sortClause == NIL &&
		   query->limitCount == NULL && query->limitOffset == NULL &&
		   query->setOperations == NULL && query->rowMarks == NIL;
}

static bool can_raise(Node *node, RiskSearch *search);

/* A scalar subquery raises on a second row, which an aggregate never has. */
static bool
subplan_can_raise(SubPlan *subplan, RiskSearch *search)
{
	PlannerInfo *root = list_nth(search->global->subroots, subplan->plan_id - 1);
	RiskSearch inner = {search->global, NIL, true,
						list_concat_copy(search->set_params, subplan->parParam)};
	RiskSearch of_test = *search;
	SubLinkType type = subplan->subLinkType;

	if (!(type == EXPR_SUBLINK
			  ? root->parse->hasAggs
			  : type == EXISTS_SUBLINK || type == ANY_SUBLINK || type == ALL_SUBLINK))
		return true;
	of_test.set_params = list_concat_copy(search->set_params, subplan->paramIds);
	return !is_plain_query(root) || refuse_volatile(root, (Node *) subplan) != NULL ||
		   query_can_raise(root, &inner) || can_raise((Node *) subplan->args, search) ||
		   can_raise(subplan->testexpr, &of_test);
}

static bool
can_raise(Node *node, RiskSearch *search)
{
	if (node == NULL || search->global == NULL)
		return expr_can_raise(node);
	if (IsA(node, RestrictInfo))
		return can_raise((Node *) ((RestrictInfo *) node)->clause, search);
	if (IsA(node, SubPlan))
		return subplan_can_raise((SubPlan *) node, search);
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		return !list_member_int(search->set_params, ((Param *) node)->paramid);
	if (IsA(node, Aggref) && !search->is_in_subplan)
		return false;
	return (IsA(node, Aggref) ? aggregate_can_raise((Aggref *) node)
							  : call_can_raise(node)) ||
		   expression_tree_walker(node, can_raise, search);
}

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
source_can_raise(PlannerInfo *root, RelOptInfo *source, RiskSearch *search)
{
	RangeTblEntry *entry = root->simple_rte_array[source->relid];
	PlannerInfo *subroot =
		entry->rtekind == RTE_CTE ? root_of_cte(root, entry) : source->subroot;
	ListCell *cell;

	check_stack_depth();
	if (can_raise((Node *) source->baserestrictinfo, search) ||
		can_raise((Node *) source->reltarget->exprs, search) ||
		(subroot != NULL && query_can_raise(subroot, search)))
		return true;

	/* Unlike partitions, the branches of a UNION ALL have expressions of their own. */
	foreach(cell, entry->rtekind == RTE_SUBQUERY ? root->append_rel_list : NIL)
	{
		AppendRelInfo *branch = lfirst(cell);

		if (branch->parent_relid == source->relid &&
			root->simple_rel_array[branch->child_relid] != NULL &&
			source_can_raise(root, root->simple_rel_array[branch->child_relid], search))
			return true;
	}
	return false;
}

/* An equality is in no list of join clauses, but in a class of equal values. */
static bool
equalities_can_raise(const EquivalenceClass *class, Relids relids, RiskSearch *search)
{
	bool any_can = false;
	int nmembers = 0;
	ListCell *cell;

	foreach(cell, class->ec_members)
	{
		EquivalenceMember *member = lfirst(cell);

		if (member->em_is_child || !bms_is_subset(member->em_relids, relids))
			continue;
		nmembers++;
		any_can |= can_raise((Node *) member->em_expr, search);
	}
	return any_can && nmembers > 1;
}

/* The relations of these numbers, and the joins among them. */
static bool
sources_can_raise(PlannerInfo *root, Relids relids, RiskSearch *search)
{
	ListCell *cell;

	for (int i = -1; (i = bms_next_member(relids, i)) >= 0;)
	{
		RelOptInfo *source = root->simple_rel_array[i];

		/* An outer join has a number too. */
		if (source == NULL)
			continue;
		if (source_can_raise(root, source, search))
			return true;
		foreach(cell, source->joininfo)
		{
			RestrictInfo *info = lfirst(cell);

			if (bms_is_subset(info->required_relids, relids) &&
				can_raise((Node *) info->clause, search))
				return true;
		}
	}
	foreach(cell, bms_membership(relids) == BMS_MULTIPLE ? root->eq_classes : NIL)
	{
		if (equalities_can_raise(lfirst(cell), relids, search))
			return true;
	}
	return false;
}

/* A CTE is spared a second look, which a chain of them would make exponential. */
static bool
query_can_raise(PlannerInfo *root, RiskSearch *search)
{
	if (list_member_ptr(search->seen, root))
		return false;
	search->seen = lappend(search->seen, root);

	/* A recursion may rely on its consumer to end it. */
	return root->hasRecursion || can_raise((Node *) root->parse->targetList, search) ||
		   can_raise(root->parse->havingQual, search) ||
		   sources_can_raise(
			   root, bms_add_range(NULL, 1, root->simple_rel_array_size - 1), search);
}

static bool
search_rel(PlannerInfo *root, RelOptInfo *rel, RiskSearch search)
{
	/* A join of partitions computes what that of their tables does. */
	return can_raise((Node *) rel->reltarget->exprs, &search) ||
		   sources_can_raise(
			   root, IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids, &search);
}

bool
rel_can_raise(PlannerInfo *root, RelOptInfo *rel)
{
	return search_rel(root, rel, (RiskSearch){0});
}

bool
rel_with_subplans_can_raise(PlannerInfo *root, RelOptInfo *rel)
{
	return search_rel(root, rel, (RiskSearch){root->glob});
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
