/*
 * sublinks.c
 *	  Finding sublinks, and moving their correlation into their test.
 *
 *		x IN (SELECT y FROM s WHERE s.k = t.k)
 *
 * has the same three-valued result as an ANY sublink over "SELECT y, k FROM s"
 * with the test "(k = t.k) IS TRUE AND x = y".  That is uncorrelated, and still a
 * sublink that PostgreSQL can plan.  EXISTS is the case without a comparison.
 *
 * The subquery then sees rows that the correlation used to hide.  So a condition
 * that can raise an error moves too, and is evaluated only for matching pairs.
 *
 * The sublink as it was may ride along, as a term "(...) IS NOT UNKNOWN" of the
 * test.  That gets it planned for the join to call; the term is never evaluated.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/core/conjunct_order.h"
#include "plan/subquery/subquery.h"

typedef struct SublinkSearch
{
	List *found;
	List *pulled_up; /* those that become semi and anti joins anyway */
	List *exposed;	 /* the places of those that would, once decorrelated */
	bool above_grouping_sets;
} SublinkSearch;

/* A quick test, for the many statements without any. */
static bool
has_sublinks(Query *query)
{
	ListCell *cell;

	check_stack_depth();
	if (query->hasSubLinks)
		return true;
	foreach(cell, query->rtable)
	{
		Query *subquery = lfirst_node(RangeTblEntry, cell)->subquery;

		if (subquery != NULL && has_sublinks(subquery))
			return true;
	}
	foreach(cell, query->cteList)
	{
		if (has_sublinks((Query *) lfirst_node(CommonTableExpr, cell)->ctequery))
			return true;
	}
	return false;
}

/* The parser nests ANDs, and leaves a WHERE without conditions NULL. */
static List *
add_conjuncts(List *conjuncts, Node *condition)
{
	ListCell *cell;

	check_stack_depth();
	if (!is_andclause(condition))
		return condition ? lappend(conjuncts, condition) : conjuncts;
	foreach(cell, ((BoolExpr *) condition)->args)
		conjuncts = add_conjuncts(conjuncts, lfirst(cell));
	return conjuncts;
}

static void
note_pulled_up(Node **condition, SublinkSearch *search)
{
	bool negated = is_notclause(*condition);
	SubLink *sublink =
		negated ? (void *) get_notclausearg(*condition) : (void *) *condition;
	ListCell *cell;

	check_stack_depth();
	if (is_andclause(*condition))
	{
		foreach(cell, ((BoolExpr *) *condition)->args)
			note_pulled_up((Node **) &lfirst(cell), search);
	}
	if (sublink == NULL || !IsA(sublink, SubLink) ||
		(sublink->subLinkType != EXISTS_SUBLINK &&
		 (sublink->subLinkType != ANY_SUBLINK || negated)))
		return;

	if (!PULLS_UP_CORRELATED_IN && sublink->subLinkType == ANY_SUBLINK &&
		sublink_is_correlated(sublink))
		search->exposed = lappend(search->exposed, condition);
	else
		search->pulled_up = lappend(search->pulled_up, sublink);
}

/*
 * Above grouping sets, part of a moved condition could be taken for a grouping
 * expression, which is null in other rows than its columns are.
 */
static bool
can_become_join(SubLink *sublink, const SublinkSearch *search)
{
	if (search->above_grouping_sets && sublink_is_correlated(sublink))
		return false;
	return sublink->subLinkType == ANY_SUBLINK || sublink->subLinkType == ALL_SUBLINK ||
		   (sublink->subLinkType == EXISTS_SUBLINK && sublink_is_correlated(sublink));
}

static bool
collect_sublinks(Node *node, SublinkSearch *search)
{
	bool above_grouping_sets = search->above_grouping_sets;

	if (node == NULL)
		return false;
	CHECK_FOR_INTERRUPTS();
	if (IsA(node, FromExpr))
		note_pulled_up(&((FromExpr *) node)->quals, search);
	else if (IsA(node, JoinExpr))
		note_pulled_up(&((JoinExpr *) node)->quals, search);

	if (IsA(node, Query))
	{
		search->above_grouping_sets = ((Query *) node)->groupingSets != NIL;
		query_tree_walker((Query *) node, collect_sublinks, search,
						  QTW_IGNORE_JOINALIASES);
	}
	else
	{
		search->above_grouping_sets &= !IsA(node, FromExpr);
		expression_tree_walker(node, collect_sublinks, search);
	}
	search->above_grouping_sets = above_grouping_sets;

	if (IsA(node, SubLink) && can_become_join((SubLink *) node, search) &&
		!list_member_ptr(search->pulled_up, node))
		search->found = lappend(search->found, node);
	return false;
}

List *
find_sublinks(Query *query)
{
	SublinkSearch search = {0};

	if (has_sublinks(query))
		collect_sublinks((Node *) query, &search);
	return search.found;
}

/*
 * Where PostgreSQL makes no join of a correlated IN, it would of the decorrelated
 * one, and a poor one.  An OR of one operand prevents that, and is then folded away.
 */
void
prevent_pull_up(Query *query, List *sublinks)
{
	SublinkSearch search = {0};
	ListCell *cell;

	collect_sublinks((Node *) query, &search);
	foreach(cell, search.exposed)
	{
		Node **place = lfirst(cell);

		if (list_member_ptr(sublinks, *place))
			*place = (Node *) make_orclause(list_make1(*place));
	}
}

bool
sublink_is_correlated(SubLink *sublink)
{
	return contain_vars_of_level(sublink->subselect, 1);
}

static bool
limit_matters(SubLink *sublink, Query *subquery)
{
	Const *count = (Const *) subquery->limitCount;

	if (subquery->limitOffset != NULL)
		return true;
	if (count == NULL)
		return false;
	if (IsA(count, FuncExpr) && ((FuncExpr *) count)->funcid == F_INT8_INT4)
		count = linitial(((FuncExpr *) count)->args);
	return sublink->subLinkType != EXISTS_SUBLINK || !IsA(count, Const) ||
		   count->consttype != INT4OID || count->constisnull ||
		   DatumGetInt32(count->constvalue) <= 0;
}

static bool
must_move(Node *conjunct)
{
	return !checkExprHasSubLink(conjunct) &&
		   (contain_vars_of_level(conjunct, 1) || expr_can_raise(conjunct));
}

/* A flat copy of the subquery, less all that the test takes over or needs not. */
static Query *
remainder_of(SubLink *sublink, List **moved)
{
	Query *subquery = castNode(Query, sublink->subselect);
	Query *remainder = memcpy(makeNode(Query), subquery, sizeof(Query));
	List *staying = NIL;
	ListCell *cell;

	*moved = NIL;
	foreach(cell, add_conjuncts(NIL, subquery->jointree->quals))
	{
		List **list = must_move(lfirst(cell)) ? moved : &staying;

		*list = lappend(*list, lfirst(cell));
	}
	remainder->jointree =
		makeFromExpr(subquery->jointree->fromlist,
					 staying ? (Node *) make_ands_explicit(staying) : NULL);

	remainder->targetList = remainder->sortClause = remainder->distinctClause = NIL;
	remainder->limitCount = NULL;
	foreach(cell, subquery->targetList)
	{
		if (sublink->subLinkType != EXISTS_SUBLINK &&
			!lfirst_node(TargetEntry, cell)->resjunk)
			remainder->targetList = lappend(remainder->targetList, lfirst(cell));
	}
	return remainder;
}

/* Some can only be planned once a condition above has made a one-sided join of them. */
static bool
has_full_join(Node *node, void *context)
{
	if (node != NULL && IsA(node, Query))
		return query_tree_walker((Query *) node, has_full_join, context, 0);
	if (node != NULL && IsA(node, JoinExpr) &&
		((JoinExpr *) node)->jointype == JOIN_FULL)
		return true;
	return expression_tree_walker(node, has_full_join, context);
}

Refusal
refuse_decorrelation(SubLink *sublink)
{
	Query *subquery = castNode(Query, sublink->subselect);
	List *moved;

	if (subquery->setOperations != NULL || subquery->hasAggs ||
		subquery->groupClause != NIL || subquery->groupingSets != NIL ||
		subquery->havingQual != NULL || subquery->hasWindowFuncs ||
		subquery->hasTargetSRFs || subquery->hasDistinctOn ||
		limit_matters(sublink, subquery))
		return "it is correlated, and groups, limits or combines its rows";
	if (subquery->rowMarks != NIL)
		return "it locks rows";
	if (has_full_join((Node *) subquery, NULL))
		return "it is correlated, and has a FULL JOIN";
	if (contain_volatile_functions((Node *) sublink))
		return VOLATILE_REFUSAL;

	subquery = remainder_of(sublink, &moved);
	if (contain_vars_of_level((Node *) subquery, 1))
		return "it is correlated by more than plain conditions in its WHERE clause";
	if (expr_can_raise((Node *) subquery->targetList))
		return "its select list could fail on rows that PostgreSQL does not reach";
	return NULL;
}

/* Make the subquery return its Vars, and read them as the sublink's Params. */
static Node *
lift_condition(Node *node, Query *subquery)
{
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varlevelsup == 0)
	{
		TargetEntry *entry = tlist_member((Expr *) node, subquery->targetList);
		Param *param = makeNode(Param);

		if (entry == NULL)
		{
			entry = makeTargetEntry(
				(Expr *) node, (AttrNumber) (list_length(subquery->targetList) + 1),
				pstrdup("?column?"), false);
			subquery->targetList = lappend(subquery->targetList, entry);
		}
		param->paramkind = PARAM_SUBLINK;
		param->paramid = entry->resno;
		param->paramtype = exprType(node);
		param->paramtypmod = exprTypmod(node);
		param->paramcollid = exprCollation(node);
		param->location = -1;
		return (Node *) param;
	}

	/* These belong to the outer query, with all that is in them. */
	if (node != NULL && (IsA(node, Aggref) || IsA(node, GroupingFunc)))
		return copyObject(node);
	return expression_tree_mutator(node, lift_condition, subquery);
}

static bool
is_correlating_equality(Node *conjunct)
{
	OpExpr *op = (OpExpr *) conjunct;

	return is_opclause(conjunct) && list_length(op->args) == 2 &&
		   op_hashjoinable(op->opno, exprType(linitial(op->args))) &&
		   !expr_can_raise(conjunct) &&
		   contain_vars_of_level(linitial(op->args), 0) !=
			   contain_vars_of_level(lsecond(op->args), 0);
}

bool
is_correlated_by_equalities(SubLink *sublink)
{
	List *moved;
	ListCell *cell;

	remainder_of(sublink, &moved);
	foreach(cell, moved)
	{
		if (contain_vars_of_level(lfirst(cell), 0) &&
			!is_correlating_equality(lfirst(cell)))
			return false;
	}
	return true;
}

/* What guards a condition in PostgreSQL's order of evaluation comes before it here. */
static List *
in_safe_order(List *conjuncts)
{
	List *ranks[3] = {NIL, NIL, NIL};
	ListCell *cell;

	foreach(cell, ordered_clauses(NULL, conjuncts))
	{
		Node *conjunct = lfirst(cell);
		int rank =
			!expr_can_raise(conjunct) ? 0 : 1 + contain_vars_of_level(conjunct, 0);

		ranks[rank] = lappend(ranks[rank], conjunct);
	}
	return list_concat(list_concat(ranks[0], ranks[1]), ranks[2]);
}

void
decorrelate(SubLink *sublink, bool keeps_stock_call)
{
	bool is_all = sublink->subLinkType == ALL_SUBLINK;
	SubLink *stock = keeps_stock_call ? copyObject(sublink) : NULL;
	List *terms = NIL;
	List *moved;
	Query *subquery = remainder_of(sublink, &moved);
	ListCell *cell;

	foreach(cell, in_safe_order(moved))
	{
		Expr *term = truth_test((Expr *) lift_condition(lfirst(cell), subquery),
								is_all ? IS_NOT_TRUE : IS_TRUE);

		IncrementVarSublevelsUp((Node *) term, -1, 1);
		terms = lappend(terms, term);
	}
	if (sublink->testexpr != NULL)
		terms = lappend(terms, sublink->testexpr);
	if (stock != NULL)
	{
		/* It is not to be taken for the decorrelated one. */
		castNode(Query, stock->subselect)->queryId = 0;
		terms = lappend(
			terms, truth_test((Expr *) stock, is_all ? IS_UNKNOWN : IS_NOT_UNKNOWN));
	}

	sublink->subLinkType = is_all ? ALL_SUBLINK : ANY_SUBLINK;
	sublink->testexpr =
		(Node *) (is_all ? make_orclause(terms) : make_ands_explicit(terms));
	sublink->subselect = (Node *) subquery;
}
