/*
 * traits.c
 *	  What we know of each kind of plan node, stock's and our own.
 *
 * A batch reads ahead of its consumer, and a hash table reads all of its input.  Both
 * are invisible only if the rows would have been read anyway, or if reading them cannot
 * raise an error.  So the planner, the placing of subquery joins and the executor all
 * ask how far a node reads its children, and whether it can raise.  They get their
 * answers here, so that they cannot disagree.
 *
 * A kind of node without a row gets zeros.  Those are the careful answers: it promises
 * nothing, may raise anywhere, and passes nothing on.
 */
#include "postgres.h"

#include "tree/spec.h"
#include "tree/traits.h"

#define NO_CHILD READS_UNSURELY

static const NodeTraits stock_traits[] = {
	[T_Agg] = {READS_AS_ASKED, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_Append] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS,
				  PASSES_BATCHES | PASSES_POSITION},
	[T_BitmapHeapScan] = {READS_ALL, RISK_IN_SEARCH, CAN_BE_SPLIT | HAS_POSITION},
	[T_CteScan] = {READS_AS_ASKED, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_CustomScan] = {READS_UNSURELY, RISK_ANYWHERE, HAS_POSITION}, /* not ours */
	[T_ForeignScan] = {READS_UNSURELY, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_FunctionScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_Gather] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
	[T_GatherMerge] = {READS_AS_ASKED, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_Group] = {READS_AS_ASKED, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_Hash] = {READS_ALL, RISK_IN_EXPRESSIONS},
	[T_HashJoin] = {READS_UNSURELY, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
	[T_IncrementalSort] = {READS_AS_ASKED, RISK_ANYWHERE},
	[T_IndexOnlyScan] = {NO_CHILD, RISK_IN_SEARCH, CAN_BE_SPLIT | HAS_POSITION},
	[T_IndexScan] = {NO_CHILD, RISK_IN_SEARCH, CAN_BE_SPLIT | HAS_POSITION},
	[T_Limit] = {READS_PART, RISK_ANYWHERE, PASSES_POSITION},
	[T_LockRows] = {READS_AS_ASKED, RISK_ANYWHERE},
	[T_Material] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS},
	[T_Memoize] = {READS_UNSURELY, RISK_IN_EXPRESSIONS},
	[T_MergeAppend] = {READS_AS_ASKED, RISK_ANYWHERE},
	[T_MergeJoin] = {READS_PART, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
	[T_ModifyTable] = {READS_ALL, RISK_ANYWHERE},
	[T_NamedTuplestoreScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_NestLoop] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
	[T_ProjectSet] = {READS_AS_ASKED, RISK_ANYWHERE},
	[T_RecursiveUnion] = {READS_AS_ASKED, RISK_ANYWHERE},
	[T_Result] = {READS_AS_ASKED, RISK_ANYWHERE, CAN_BE_SPLIT | PASSES_POSITION},
	[T_SampleScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT | HAS_POSITION},
	[T_SeqScan] = {NO_CHILD, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT | HAS_POSITION},
	[T_SetOp] = {READS_UNSURELY, RISK_ANYWHERE},
	[T_Sort] = {READS_ALL, RISK_IN_EXPRESSIONS},
	[T_SubqueryScan] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS,
						CAN_BE_SPLIT | PASSES_POSITION},
	[T_TableFuncScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_TidRangeScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT | HAS_POSITION},
	[T_TidScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT | HAS_POSITION},
	[T_Unique] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS},
	[T_ValuesScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT},
	[T_WindowAgg] = {READS_AS_ASKED, RISK_ANYWHERE},
	[T_WorkTableScan] = {NO_CHILD, RISK_ANYWHERE, CAN_BE_SPLIT},
};

static const NodeTraits own_traits[NODE_KINDS] = {
	[NODE_SCAN] = {READS_UNSURELY, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT | HAS_POSITION},
	[NODE_HASH_JOIN] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
	[NODE_AGGREGATE] = {READS_ALL, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
	[NODE_MARK_JOIN] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS,
						CAN_BE_SPLIT | HAS_POSITION},
	[NODE_NULL_AWARE_ANTI] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS,
							  CAN_BE_SPLIT | HAS_POSITION},
	[NODE_APPLY] = {READS_AS_ASKED, RISK_ANYWHERE, CAN_BE_SPLIT | HAS_POSITION},
	[NODE_SUBQUERY_SCAN] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS},
	[NODE_CTE_SCAN] = {NO_CHILD, RISK_ANYWHERE},
	[NODE_SORT] = {READS_ALL, RISK_IN_EXPRESSIONS},
	[NODE_WINDOW] = {READS_AS_ASKED, RISK_IN_EXPRESSIONS},
	[NODE_SET_OP] = {READS_ALL, RISK_IN_EXPRESSIONS},
	[NODE_OUTER_ROWS] = {NO_CHILD, RISK_IN_EXPRESSIONS, CAN_BE_SPLIT},
};

static NodeTraits
traits_of_tag(NodeTag tag)
{
	return (Size) tag < lengthof(stock_traits) ? stock_traits[tag] : (NodeTraits){0};
}

NodeTraits
plan_traits(const Plan *plan)
{
	return plan_is_accelerated(plan) ? own_traits[plan_kind(plan)]
									 : traits_of_tag(nodeTag(plan));
}

Reading
reading_of(NodeFacts node, int child)
{
	JoinType type = node.join_type;

	switch (node.tag)
	{
		case T_Agg:
		case T_SetOp:
			/* AGG_MIXED returns its sorted groups as it goes. */
			if (node.strategy == AGG_PLAIN || node.strategy == AGG_HASHED)
				return READS_ALL;
			break;
		case T_HashJoin:
			if (child > 0)
				return READS_ALL;

			/* Any other join ends if its table turns out empty. */
			if (type == JOIN_LEFT || type == JOIN_FULL || type == JOIN_ANTI)
				return READS_AS_ASKED;
			break;
		case T_NestLoop:
			if (child > 0 &&
				(node.inner_unique || type == JOIN_SEMI || type == JOIN_ANTI))
				return READS_PART;
			break;
		case T_WindowAgg:
			if (node.may_end_early)
				return READS_UNSURELY;
			break;
		default:
			break;
	}
	return traits_of_tag(node.tag).reads;
}

/* A join that peeks at a side reads no more of it if the other turns out empty. */
static Reading
hash_join_reading(const HashJoinSpec *spec, int child)
{
	if (child == PROBE_SIDE && spec->ends_when_matched)
		return READS_UNSURELY;
	if (child == PROBE_SIDE)
		return spec->peeks == PEEK_NEITHER ||
					   spec->side_rows[PROBE_SIDE] == SIDE_UNMATCHED_ROWS
				   ? READS_AS_ASKED
				   : READS_UNSURELY;
	if (child > BUILD_SIDE || spec->peeks == PEEK_BOTH_SIDES)
		return READS_UNSURELY;

	/* The outer rows of an adaptive join go through its loop at first. */
	return spec->node.batch_price > 0 && spec->outer_side == BUILD_SIDE ? READS_AS_ASKED
																		: READS_ALL;
}

Reading
plan_reading(const Plan *plan, int child)
{
	NodeFacts facts = {nodeTag(plan)};

	if (plan_is_of_kind(plan, NODE_HASH_JOIN))
		return hash_join_reading(hash_join_spec(plan_spec(plan)), child);
	if (plan_is_of_kind(plan, NODE_APPLY) && child > 0)
		return READS_ALL;
	if (plan_is_accelerated(plan))
		return plan_traits(plan).reads;

	if (IsA(plan, Agg))
		facts.strategy = ((const Agg *) plan)->aggstrategy;
	else if (IsA(plan, SetOp))
		facts.strategy =
			((const SetOp *) plan)->strategy == SETOP_HASHED ? AGG_HASHED : AGG_SORTED;
	else if (IsA(plan, WindowAgg))
		facts.may_end_early = ((const WindowAgg *) plan)->runCondition != NIL &&
							  ((const WindowAgg *) plan)->partNumCols == 0;
	else if (IsA(plan, HashJoin) || IsA(plan, NestLoop))
	{
		facts.join_type = ((const Join *) plan)->jointype;
		facts.inner_unique = ((const Join *) plan)->inner_unique;
	}
	return reading_of(facts, child);
}
