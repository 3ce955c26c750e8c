/*
 * sets.c
 *	  GROUPING SETS, ROLLUP and CUBE.
 *
 * From 18, a key that some set leaves out is marked as nullable above the grouping, and
 * setrefs wants to find it marked in the same way.  To us a key is only the name of a
 * column, so the phase that has the sets uses the marked name for its input too.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "plan/aggregate/sets.h"
#include "settings.h"

Refusal
describe_sets(Grouping *grouping)
{
	PlannerInfo *root = grouping->root;
	ListCell *cell;

	if (!accel_settings.enable_grouping_sets)
		return "join_accel.enable_grouping_sets" IS_OFF;

	/* A column is found by its expression, which must tell it from all others. */
	foreach(cell, grouping->keys)
	{
		if (!contain_var_clause(lfirst(cell)) ||
			list_member(list_copy_tail(grouping->keys, foreach_current_index(cell) + 1),
						lfirst(cell)))
			return "a key of its grouping sets is constant, or the same as another";
	}
	foreach(cell, root->parse->groupClause)
		grouping->nullable_keys =
			lappend(grouping->nullable_keys,
					get_sortgroupclause_expr(lfirst(cell), root->processed_tlist));
	grouping->sets = root->parse->groupingSets;
	return NULL;
}

static Node *
mark_keys(Node *node, const Grouping *grouping)
{
	ListCell *cell;

	foreach(cell, grouping->keys)
	{
		if (equal(node, lfirst(cell)))
			return list_nth(grouping->nullable_keys, foreach_current_index(cell));
	}
	if (node == NULL || IsA(node, Aggref) || IsA(node, GroupingFunc))
		return node;
	return expression_tree_mutator(node, mark_keys, (void *) grouping);
}

List *
with_nullable_keys(const Grouping *grouping, List *exprs)
{
	return grouping->sets ? (List *) mark_keys((Node *) exprs, grouping) : exprs;
}

/*
 * A set lists the references of its clauses, and the spec's first key is not among
 * them.
 */
static List *
key_numbers(const Query *query, List *set)
{
	List *numbers = NIL;
	ListCell *cell;

	foreach(cell, query->groupClause)
	{
		if (list_member_int(set,
							(int) lfirst_node(SortGroupClause, cell)->tleSortGroupRef))
			numbers = lappend_int(numbers, 1 + foreach_current_index(cell));
	}
	return numbers;
}

static List *
results_by_set(const GroupingFunc *call, List *sets)
{
	List *results = NIL;
	ListCell *set;
	ListCell *reference;

	foreach(set, sets)
	{
		int left_out = 0;

		foreach(reference, call->refs)
			left_out =
				left_out << 1 | !list_member_int(lfirst(set), lfirst_int(reference));
		results = lappend_int(results, left_out);
	}
	return results;
}

void
add_sets_to_spec(const Grouping *grouping, AggregateSpec *spec)
{
	ListCell *cell;

	spec->keys = lcons(makeNullConst(INT4OID, -1, InvalidOid),
					   list_copy(grouping->nullable_keys));
	spec->operators = lcons_oid(Int4EqualOperator, list_copy(spec->operators));
	spec->collations = lcons_oid(InvalidOid, spec->collations);
	spec->arguments = with_nullable_keys(grouping, spec->arguments);
	foreach(cell, grouping->sets)
		spec->sets =
			lappend(spec->sets, key_numbers(grouping->root->parse, lfirst(cell)));
	foreach(cell, grouping->groupings)
		spec->groupings =
			lappend(spec->groupings, results_by_set(lfirst(cell), grouping->sets));
}
