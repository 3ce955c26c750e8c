/*
 * index_scan.c
 *	  When a scan through an index may give way to a batch scan.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "expr/expr.h"
#include "plan/core/cost.h"
#include "plan/core/path_tree.h"
#include "plan/scan/index_scan.h"

/* A descent takes as long as counting about so many entries. */
#define ENTRIES_PER_DESCENT 100

/* The index scan computes its search values beforehand, so they raise nothing new. */
static Node *
with_known_search_values(Node *node, void *unused)
{
	Param *value;

	if (!is_expression(node) || IsA(node, Const) || contain_var_clause(node))
		return expression_tree_mutator(node, with_known_search_values, unused);
	value = makeNode(Param);
	value->paramkind = PARAM_EXTERN;
	value->paramtype = exprType(node);
	value->paramtypmod = exprTypmod(node);
	value->paramcollid = exprCollation(node);
	return (Node *) value;
}

bool
can_bypass_index(PlannerInfo *root, Path *scan, List **first)
{
	List *indexes = index_paths_of(scan);
	IndexPath *index = linitial(indexes);
	ListCell *cell;

	*first = NIL;
	if (!expr_can_raise((Node *) scan->parent->baserestrictinfo) &&
		!has_bulky_condition(root, scan->parent))
		return true;
	if (list_length(indexes) > 1 || index->indexinfo->indpred != NIL)
		return false;
	foreach(cell, index->indexclauses)
	{
		RestrictInfo *info = lfirst_node(IndexClause, cell)->rinfo;

		/* The planner derives some index conditions, such as from the arms of an OR. */
		if (!list_member_ptr(scan->parent->baserestrictinfo, info) ||
			expr_can_raise(with_known_search_values((Node *) info->clause, NULL)))
			return false;
		*first = list_append_unique_ptr(*first, info);
	}
	return true;
}

static bool
is_equality(Expr *condition, Oid family)
{
	if (IsA(condition, NullTest))
		return ((NullTest *) condition)->nulltesttype == IS_NULL;
	if (!IsA(condition, OpExpr) && !IsA(condition, ScalarArrayOpExpr))
		return false;
	return get_op_opfamily_strategy(IsA(condition, OpExpr)
										? ((OpExpr *) condition)->opno
										: ((ScalarArrayOpExpr *) condition)->opno,
									family) == BTEqualStrategyNumber;
}

static double
count_descents(Expr *condition)
{
	Const *list;
	ArrayType *array;

	if (!IsA(condition, ScalarArrayOpExpr))
		return 1;
	list = lsecond(((ScalarArrayOpExpr *) condition)->args);
	if (!IsA(list, Const) || list->constisnull)
		return MaxArraySize;
	array = DatumGetArrayTypeP(list->constvalue);
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

/* A B-tree passes over no entry if equalities hold all columns before the last. */
static bool
finds_entries_in_long_runs(const IndexPath *path)
{
	const IndexOptInfo *index = path->indexinfo;
	double ndescents = 1;
	int nfixed = 0;
	ListCell *cell;

	if (index->relam != BTREE_AM_OID)
		return false;
	foreach(cell, path->indexclauses)
	{
		IndexClause *clause = lfirst(cell);
		Expr *condition = linitial_node(RestrictInfo, clause->indexquals)->clause;

		if (clause->indexcol > nfixed)
			return false;
		if (is_equality(condition, index->opfamily[clause->indexcol]))
			nfixed = clause->indexcol + 1;
		ndescents *= count_descents(condition);
	}
	if (index->unique && nfixed == index->nkeycolumns)
		return false;
	return ndescents == 1 || path->indexselectivity * index->rel->tuples >=
								 ENTRIES_PER_DESCENT * ndescents;
}

static bool
search_is_cheap(Path *search)
{
	ListCell *cell;

	if (IsA(search, IndexPath))
		return finds_entries_in_long_runs((IndexPath *) search);
	if (!IsA(search, BitmapOrPath))
		return false;
	foreach(cell, ((BitmapOrPath *) search)->bitmapquals)
	{
		if (!search_is_cheap(lfirst(cell)))
			return false;
	}
	return true;
}

/*
 * An index-only scan does little more than the counting, which must be likely to pay.
 */
bool
entries_are_cheap_to_count(Path *scan)
{
	if (IsA(scan, BitmapHeapPath))
		return search_is_cheap(((BitmapHeapPath *) scan)->bitmapqual);
	return (scan->pathtype == T_IndexScan || expects_most_of_table(scan)) &&
		   search_is_cheap(scan);
}
