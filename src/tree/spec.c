/*
 * spec.c
 *	  A node's description as lists of Nodes, which can be copied and serialized.
 *
 * Plans are copied into the plan cache and sent to parallel workers, so a CustomScan
 * may hold only Nodes.  custom_private is the list of a spec's numbers, followed by
 * its other lists.  Expressions go into custom_exprs, where the planner finds them and
 * resolves their Vars.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "tree/spec.h"

typedef enum FieldType
{
	END_OF_FIELDS,
	NUMBER_FIELD, /* an int, an enum or a bool */
	LIST_FIELD,
	EXPRESSIONS_FIELD,
} FieldType;

typedef struct SpecField
{
	FieldType type;
	Size offset;
	Size size;
} SpecField;

/* clang-format off */
#define NUMBER(spec, name) \
	{NUMBER_FIELD, offsetof(spec, name), sizeof(((spec *) 0)->name)}
#define LIST(spec, name) {LIST_FIELD, offsetof(spec, name)}
#define EXPRESSIONS(spec, name) {EXPRESSIONS_FIELD, offsetof(spec, name)}

#define COMMON_FIELDS \
	NUMBER(NodeSpec, kind), \
	NUMBER(NodeSpec, bucket_groups), \
	NUMBER(NodeSpec, claims_buckets), \
	NUMBER(NodeSpec, batch_price), \
	LIST(NodeSpec, partition_buckets[0]), \
	LIST(NodeSpec, partition_buckets[1]), \
	LIST(NodeSpec, stock_columns)

#define CONDITION_FIELDS(spec) \
	LIST(spec, on.operators), \
	LIST(spec, on.collations), \
	LIST(spec, on.null_safe), \
	EXPRESSIONS(spec, on.keys[0]), \
	EXPRESSIONS(spec, on.keys[1]), \
	EXPRESSIONS(spec, on.filter)

static const SpecField common_fields[] = {
	COMMON_FIELDS,
	{END_OF_FIELDS},
};

static const SpecField cte_scan_fields[] = {
	COMMON_FIELDS,
	NUMBER(CteScanSpec, subplan_id),
	NUMBER(CteScanSpec, store_param),
	LIST(CteScanSpec, columns),
	{END_OF_FIELDS},
};

static const SpecField outer_rows_fields[] = {
	COMMON_FIELDS,
	NUMBER(OuterRowsSpec, lender),
	{END_OF_FIELDS},
};

static const SpecField scan_fields[] = {
	COMMON_FIELDS,
	NUMBER(ScanSpec, replaces_index),
	NUMBER(ScanSpec, always_asks_index),
	NUMBER(ScanSpec, max_search_cost),
	NUMBER(ScanSpec, max_pages_found),
	LIST(ScanSpec, indexes),
	{END_OF_FIELDS},
};

static const SpecField hash_join_fields[] = {
	COMMON_FIELDS,
	CONDITION_FIELDS(HashJoinSpec),
	EXPRESSIONS(HashJoinSpec, search.arms),
	EXPRESSIONS(HashJoinSpec, search.bounds),
	LIST(HashJoinSpec, search.certain),
	NUMBER(HashJoinSpec, search.nearest),
	NUMBER(HashJoinSpec, search.is_optional),
	NUMBER(HashJoinSpec, search.is_eager),
	NUMBER(HashJoinSpec, returns_pairs),
	NUMBER(HashJoinSpec, returns_match),
	NUMBER(HashJoinSpec, side_rows[0]),
	NUMBER(HashJoinSpec, side_rows[1]),
	NUMBER(HashJoinSpec, peeks),
	NUMBER(HashJoinSpec, ends_when_matched),
	NUMBER(HashJoinSpec, distribution),
	NUMBER(HashJoinSpec, shares_build),
	NUMBER(HashJoinSpec, outer_side),
	NUMBER(HashJoinSpec, expected_rent),
	NUMBER(HashJoinSpec, row_price),
	NUMBER(HashJoinSpec, trial_rent),
	{END_OF_FIELDS},
};

static const SpecField mark_join_fields[] = {
	COMMON_FIELDS,
	CONDITION_FIELDS(MarkJoinSpec),
	NUMBER(MarkJoinSpec, subplan_id),
	NUMBER(MarkJoinSpec, ncompared),
	NUMBER(MarkJoinSpec, builds_outer),
	NUMBER(MarkJoinSpec, subquery_can_raise),
	NUMBER(MarkJoinSpec, reads_sparingly),
	NUMBER(MarkJoinSpec, replaces_hash_table),
	NUMBER(MarkJoinSpec, rent_limit),
	NUMBER(MarkJoinSpec, call_uses_index),
	NUMBER(MarkJoinSpec, streams_first),
	EXPRESSIONS(MarkJoinSpec, guard),
	EXPRESSIONS(MarkJoinSpec, stock_call),
	{END_OF_FIELDS},
};

static const SpecField apply_fields[] = {
	COMMON_FIELDS,
	NUMBER(ApplySpec, max_rows),
	NUMBER(ApplySpec, keeps_unmatched),
	NUMBER(ApplySpec, is_test),
	NUMBER(ApplySpec, is_true_if_empty),
	NUMBER(ApplySpec, price),
	NUMBER(ApplySpec, spill_price),
	NUMBER(ApplySpec, ahead_price),
	NUMBER(ApplySpec, entry_price),
	NUMBER(ApplySpec, least_rent),
	NUMBER(ApplySpec, expected_rent),
	NUMBER(ApplySpec, row_price),
	NUMBER(ApplySpec, call_uses_index),
	NUMBER(ApplySpec, rescan_param),
	NUMBER(ApplySpec, rule),
	NUMBER(ApplySpec, skips_calls),
	LIST(ApplySpec, sort_operators),
	LIST(ApplySpec, sort_collations),
	LIST(ApplySpec, nulls_first),
	EXPRESSIONS(ApplySpec, arguments),
	EXPRESSIONS(ApplySpec, guard),
	EXPRESSIONS(ApplySpec, stock_call),
	EXPRESSIONS(ApplySpec, loop_arguments),
	{END_OF_FIELDS},
};

static const SpecField aggregate_fields[] = {
	COMMON_FIELDS,
	NUMBER(AggregateSpec, is_partial),
	NUMBER(AggregateSpec, shares_groups),
	NUMBER(AggregateSpec, expected_groups),
	LIST(AggregateSpec, operators),
	LIST(AggregateSpec, collations),
	LIST(AggregateSpec, sets),
	LIST(AggregateSpec, groupings),
	LIST(AggregateSpec, kinds),
	EXPRESSIONS(AggregateSpec, keys),
	EXPRESSIONS(AggregateSpec, arguments),
	{END_OF_FIELDS},
};

static const SpecField sort_fields[] = {
	COMMON_FIELDS,
	NUMBER(SortSpec, quota),
	NUMBER(SortSpec, quota_unit),
	NUMBER(SortSpec, ngroup_keys),
	LIST(SortSpec, operators),
	LIST(SortSpec, collations),
	LIST(SortSpec, nulls_first),
	EXPRESSIONS(SortSpec, keys),
	{END_OF_FIELDS},
};

static const SpecField set_op_fields[] = {
	COMMON_FIELDS,
	NUMBER(SetOpSpec, intersects),
	NUMBER(SetOpSpec, keeps_duplicates),
	NUMBER(SetOpSpec, expected_groups),
	LIST(SetOpSpec, operators),
	LIST(SetOpSpec, collations),
	EXPRESSIONS(SetOpSpec, keys),
	{END_OF_FIELDS},
};

static const SpecField window_fields[] = {
	COMMON_FIELDS,
	NUMBER(WindowSpec, npartition_keys),
	NUMBER(WindowSpec, start.kind),
	NUMBER(WindowSpec, start.offset),
	NUMBER(WindowSpec, end.kind),
	NUMBER(WindowSpec, end.offset),
	LIST(WindowSpec, operators),
	LIST(WindowSpec, collations),
	LIST(WindowSpec, kinds),
	LIST(WindowSpec, numbers),
	EXPRESSIONS(WindowSpec, keys),
	EXPRESSIONS(WindowSpec, arguments),
	{END_OF_FIELDS},
};
/* clang-format on */

typedef struct SpecLayout
{
	Size size;
	const SpecField *fields;
} SpecLayout;

static const SpecLayout layouts[NODE_KINDS] = {
	[NODE_SCAN] = {sizeof(ScanSpec), scan_fields},
	[NODE_HASH_JOIN] = {sizeof(HashJoinSpec), hash_join_fields},
	[NODE_AGGREGATE] = {sizeof(AggregateSpec), aggregate_fields},
	[NODE_MARK_JOIN] = {sizeof(MarkJoinSpec), mark_join_fields},
	[NODE_NULL_AWARE_ANTI] = {sizeof(MarkJoinSpec), mark_join_fields},
	[NODE_OUTER_ROWS] = {sizeof(OuterRowsSpec), outer_rows_fields},
	[NODE_SUBQUERY_SCAN] = {sizeof(NodeSpec), common_fields},
	[NODE_CTE_SCAN] = {sizeof(CteScanSpec), cte_scan_fields},
	[NODE_APPLY] = {sizeof(ApplySpec), apply_fields},
	[NODE_SORT] = {sizeof(SortSpec), sort_fields},
	[NODE_WINDOW] = {sizeof(WindowSpec), window_fields},
	[NODE_SET_OP] = {sizeof(SetOpSpec), set_op_fields},
};

static CustomScanMethods plan_methods[NODE_KINDS];

CustomScanMethods *
plan_methods_of(NodeKind kind)
{
	return &plan_methods[kind];
}

bool
plan_is_accelerated(const Plan *plan)
{
	return IsA(plan, CustomScan) &&
		   ((const CustomScan *) plan)->methods->CreateCustomScanState ==
			   plan_methods[0].CreateCustomScanState;
}

/* The methods do not tell: a worker finds those by a name, which kinds may share. */
NodeKind
plan_kind(const Plan *plan)
{
	Assert(plan_is_accelerated(plan));
	return linitial_int(linitial(((const CustomScan *) plan)->custom_private));
}

bool
plan_is_of_kind(const Plan *plan, NodeKind kind)
{
	return plan_is_accelerated(plan) && plan_kind(plan) == kind;
}

bool
is_stock_way(Plan *parent, Plan *child)
{
	return plan_is_accelerated(parent) && plan_spec(parent)->batch_price > 0 &&
		   child == llast(((CustomScan *) parent)->custom_plans);
}

void *
make_spec(NodeKind kind)
{
	NodeSpec *spec = palloc0(layouts[kind].size);

	spec->kind = kind;
	return spec;
}

void *
copy_spec(const NodeSpec *spec)
{
	return memcpy(make_spec(spec->kind), spec, layouts[spec->kind].size);
}

NodeSpec *
plan_spec(const Plan *plan)
{
	const CustomScan *node = (const CustomScan *) plan;
	NodeSpec *spec = make_spec(plan_kind(plan));
	int nnumbers = 0;
	int nlists = 1;
	int nexprs = 0;

	for (const SpecField *field = layouts[spec->kind].fields;
		 field->type != END_OF_FIELDS; field++)
	{
		void *place = (char *) spec + field->offset;

		if (field->type == LIST_FIELD)
			*(List **) place = list_nth(node->custom_private, nlists++);
		else if (field->type == EXPRESSIONS_FIELD)
			*(List **) place = list_nth(node->custom_exprs, nexprs++);
		else if (field->size == sizeof(bool))
			*(bool *) place = list_nth_int(linitial(node->custom_private), nnumbers++);
		else
			*(int *) place = list_nth_int(linitial(node->custom_private), nnumbers++);
	}
	return spec;
}

void
store_spec(Plan *plan, const NodeSpec *spec)
{
	CustomScan *node = castNode(CustomScan, plan);
	List *numbers = NIL;
	List *lists = NIL;
	List *exprs = NIL;

	for (const SpecField *field = layouts[spec->kind].fields;
		 field->type != END_OF_FIELDS; field++)
	{
		const void *place = (const char *) spec + field->offset;

		if (field->type == LIST_FIELD)
			lists = lappend(lists, *(List *const *) place);
		else if (field->type == EXPRESSIONS_FIELD)
			exprs = lappend(exprs, *(List *const *) place);
		else
			numbers = lappend_int(numbers, field->size == sizeof(bool)
											   ? *(const bool *) place
											   : *(const int *) place);
	}
	node->methods = plan_methods_of(spec->kind);
	node->custom_private = lcons(numbers, lists);
	node->custom_exprs = exprs;

	/* This fails if a field is missing from its table. make_spec zeroes the padding. */
	Assert(memcmp(plan_spec(plan), spec, layouts[spec->kind].size) == 0);
}

List *
spec_expressions(const NodeSpec *spec)
{
	CustomScan *holder = makeNode(CustomScan);

	store_spec(&holder->scan.plan, spec);
	return holder->custom_exprs;
}

const JoinCondition *
spec_join_condition(const NodeSpec *spec)
{
	if (layouts[spec->kind].fields == hash_join_fields)
		return &((const HashJoinSpec *) spec)->on;
	return layouts[spec->kind].fields == mark_join_fields
			   ? &((const MarkJoinSpec *) spec)->on
			   : NULL;
}

static Expr *
key_condition(const JoinCondition *on, int number)
{
	Expr *equality = make_opclause(list_nth_oid(on->operators, number), BOOLOID, false,
								   list_nth(on->keys[PROBE_SIDE], number),
								   list_nth(on->keys[BUILD_SIDE], number), InvalidOid,
								   list_nth_oid(on->collations, number));

	set_opfuncid((OpExpr *) equality);
	if (!list_member_int(on->null_safe, number))
		return equality;
	NodeSetTag(equality, T_DistinctExpr);
	return make_notclause(equality);
}

List *
key_conditions(const JoinCondition *on)
{
	List *conditions = NIL;

	for (int i = 0; i < list_length(on->operators); i++)
		conditions = lappend(conditions, key_condition(on, i));
	return conditions;
}
