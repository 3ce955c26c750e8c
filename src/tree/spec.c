/*
 * spec.c
 *	  A node's description as lists of Nodes, which can be copied and serialized.
 */
#include "postgres.h"

#include "tree/spec.h"

#define FIELD(name) offsetof(NodeSpec, name)

static const Size number_fields[] = {
	FIELD(kind),
	FIELD(bucket_groups),
	FIELD(claims_groups),
	FIELD(batch_price),
	FIELD(outer_side),
	FIELD(trial_rent),
	FIELD(peeks),
	FIELD(row_price),
	FIELD(replaces_hash_table),
	FIELD(expected_rent),
	FIELD(replaces_index),
	FIELD(max_search_cost),
	FIELD(max_pages_found),
	FIELD(distribution),
	FIELD(returns_pairs),
	FIELD(side_rows[0]),
	FIELD(side_rows[1]),
	FIELD(shares_build),
	FIELD(is_partial),
	FIELD(shares_groups),
	FIELD(expected_groups),
	FIELD(subplan_id),
	FIELD(ncompared),
	FIELD(builds_outer),
	FIELD(subquery_can_raise),
	FIELD(reads_sparingly),
	FIELD(rent_limit),
	FIELD(call_uses_index),
	FIELD(streams_first),
};

static const Size list_fields[] = {
	FIELD(key_operators),		 FIELD(key_collations), FIELD(partition_buckets[0]),
	FIELD(partition_buckets[1]), FIELD(agg_kinds),		FIELD(indexes),
	FIELD(stock_columns),
};

static const Size expression_fields[] = {
	FIELD(keys[0]),	   FIELD(keys[1]), FIELD(join_filter), FIELD(agg_values),
	FIELD(agg_counts), FIELD(guard),   FIELD(stock_call),
};

void
spec_encode(const NodeSpec *spec, List **private, List **exprs)
{
	const char *base = (const char *) spec;
	List *numbers = NIL;

	*private = *exprs = NIL;
	for (Size i = 0; i < lengthof(number_fields); i++)
		numbers = lappend_int(numbers, *(const int *) (base + number_fields[i]));
	for (Size i = 0; i < lengthof(list_fields); i++)
		*private = lappend(*private, *(List *const *) (base + list_fields[i]));
	*private = lappend(*private, numbers);
	for (Size i = 0; i < lengthof(expression_fields); i++)
		*exprs = lappend(*exprs, *(List *const *) (base + expression_fields[i]));
}

NodeSpec
spec_decode(List *private, List *exprs)
{
	NodeSpec spec;
	char *base = (char *) &spec;

	for (int i = 0; i < (int) lengthof(number_fields); i++)
		*(int *) (base + number_fields[i]) = list_nth_int(llast(private), i);
	for (int i = 0; i < (int) lengthof(list_fields); i++)
		*(List **) (base + list_fields[i]) = list_nth(private, i);
	for (int i = 0; i < (int) lengthof(expression_fields); i++)
		*(List **) (base + expression_fields[i]) = list_nth(exprs, i);
	return spec;
}
