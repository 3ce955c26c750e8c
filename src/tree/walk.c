/*
 * walk.c
 *	  The children and the expressions of each kind of plan node.
 *
 * PostgreSQL has a walker for PlanStates but none for Plans.  All of our walks
 * over a finished plan learn its parts here, so that none has gaps of its own.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "tree/spec.h"
#include "tree/walk.h"

static List *
list_places(List *places, List *plans)
{
	ListCell *cell;

	foreach(cell, plans)
		places = lappend(places, &lfirst(cell));
	return places;
}

List *
child_places(Plan *plan)
{
	List *places = NIL;

	if (plan->lefttree != NULL)
		places = lappend(places, &plan->lefttree);
	if (plan->righttree != NULL)
		places = lappend(places, &plan->righttree);

	switch (nodeTag(plan))
	{
		case T_Append:
			return list_places(places, ((Append *) plan)->appendplans);
		case T_MergeAppend:
			return list_places(places, ((MergeAppend *) plan)->mergeplans);
		case T_BitmapAnd:
			return list_places(places, ((BitmapAnd *) plan)->bitmapplans);
		case T_BitmapOr:
			return list_places(places, ((BitmapOr *) plan)->bitmapplans);
		case T_CustomScan:
			return list_places(places, ((CustomScan *) plan)->custom_plans);
		case T_SubqueryScan:
			return lappend(places, &((SubqueryScan *) plan)->subplan);
		default:
			return places;
	}
}

List *
expressions_of_kind(Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_BitmapHeapScan:
			return ((BitmapHeapScan *) plan)->bitmapqualorig;
		case T_CustomScan:
			return ((CustomScan *) plan)->custom_exprs;
		case T_ForeignScan:
			return ((ForeignScan *) plan)->fdw_exprs;
		case T_FunctionScan:
			return ((FunctionScan *) plan)->functions;
		case T_HashJoin:
			return list_make2(((Join *) plan)->joinqual,
							  ((HashJoin *) plan)->hashclauses);
		case T_IndexOnlyScan:
			return list_concat_copy(((IndexOnlyScan *) plan)->indexqual,
									((IndexOnlyScan *) plan)->indexorderby);
		case T_IndexScan:
			return list_concat_copy(((IndexScan *) plan)->indexqual,
									((IndexScan *) plan)->indexorderby);
		case T_Limit:
			return list_make2(((Limit *) plan)->limitOffset,
							  ((Limit *) plan)->limitCount);
		case T_MergeJoin:
			return list_make2(((Join *) plan)->joinqual,
							  ((MergeJoin *) plan)->mergeclauses);
		case T_ModifyTable:
			return list_make5(((ModifyTable *) plan)->returningLists,
							  ((ModifyTable *) plan)->withCheckOptionLists,
							  ((ModifyTable *) plan)->onConflictSet,
							  ((ModifyTable *) plan)->onConflictWhere,
							  ((ModifyTable *) plan)->mergeActionLists);
		case T_NestLoop:
			return ((Join *) plan)->joinqual;
		case T_Result:
			return list_make1(((Result *) plan)->resconstantqual);
		case T_SampleScan:
			return list_make1(((SampleScan *) plan)->tablesample);
		case T_TableFuncScan:
			return list_make1(((TableFuncScan *) plan)->tablefunc);
		case T_TidRangeScan:
			return ((TidRangeScan *) plan)->tidrangequals;
		case T_TidScan:
			return ((TidScan *) plan)->tidquals;
		case T_ValuesScan:
			return ((ValuesScan *) plan)->values_lists;
		case T_WindowAgg:
			return list_make3(((WindowAgg *) plan)->startOffset,
							  ((WindowAgg *) plan)->endOffset,
							  ((WindowAgg *) plan)->runCondition);
		default:
			return NIL;
	}
}

List *
plan_expressions(Plan *plan)
{
	return list_make3(plan->targetlist, plan->qual, expressions_of_kind(plan));
}

static bool
has_node_of_ours(Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	if (plan == NULL || plan_is_accelerated(plan))
		return plan != NULL;
	foreach(cell, child_places(plan))
	{
		if (has_node_of_ours(*(Plan **) lfirst(cell)))
			return true;
	}
	return false;
}

bool
statement_is_accelerated(const PlannedStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->subplans)
	{
		if (has_node_of_ours(lfirst(cell)))
			return true;
	}
	return has_node_of_ours(statement->planTree);
}

int64
constant_count(const Node *expr)
{
	const Const *count = (const Const *) expr;

	if (count == NULL || !IsA(count, Const) || count->constisnull)
		return -1;
	return DatumGetInt64(count->constvalue);
}

int64
constant_limit(const Limit *limit)
{
	if (limit->limitOffset != NULL || limit->limitOption == LIMIT_OPTION_WITH_TIES)
		return -1;
	return constant_count(limit->limitCount);
}
