/*
 * explain.c
 *	  What EXPLAIN shows of AccelHashJoin.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "exec/core/explain.h"
#include "exec/join/join.h"

static const char *
join_type_name(const HashJoinSpec *spec)
{
	SideRows probe = spec->side_rows[PROBE_SIDE];
	SideRows build = spec->side_rows[BUILD_SIDE];

	if (spec->returns_pairs && probe == SIDE_NO_ROWS)
		return build == SIDE_NO_ROWS ? "Inner" : "Right";
	if (spec->returns_pairs)
		return build == SIDE_NO_ROWS ? "Left" : "Full";
	if (probe != SIDE_NO_ROWS)
		return probe == SIDE_MATCHED_ROWS ? "Semi" : "Anti";
	return build == SIDE_MATCHED_ROWS ? "Right Semi" : "Right Anti";
}

static void
explain_join_run(AccelNode *node, ExplainState *es)
{
	bool direct = node->counters[COUNT_DIRECT_TABLES] > 0;
	bool hashed = node->counters[COUNT_HASH_TABLES] > 0;
	List *npairs = NIL;

	for (int i = COUNT_PAIRS; i < node->ncounters; i++)
		npairs = lappend(npairs, psprintf(INT64_FORMAT, node->counters[i]));
	if (npairs != NIL)
	{
		explain_row_count(node, "Rows Removed by Join Filter", COUNT_PAIRS_REMOVED, es);
		ExplainPropertyList("Pairs per Conjunct", npairs, es);
	}
	if (hash_join_spec(node->spec)->search.certain != NIL)
		explain_row_count(node, "Rows Searched", COUNT_SEARCHED, es);
	if (direct || hashed)
		ExplainPropertyText("Table Kind",
							!direct	 ? "Hash"
							: hashed ? "Mixed"
									 : "Direct",
							es);
	if (node->counters[COUNT_SWAPPED] > 0)
		ExplainPropertyInteger("Swapped Partitions", NULL,
							   node->counters[COUNT_SWAPPED], es);
}

static void
explain_search(const HashJoinSpec *spec, List *deparse_context, ExplainState *es)
{
	List *arms = NIL;
	ListCell *cell;

	foreach(cell, spec->search.arms)
		arms = lappend(arms, make_ands_explicit(lfirst(cell)));
	if (arms != NIL)
		explain_conjuncts("Hashed Arms", list_make1(make_orclause(arms)),
						  deparse_context, es);
	explain_conjuncts("Range Cond", spec->search.bounds, deparse_context, es);
	if (spec->search.nearest > 0)
		ExplainPropertyInteger("Nearest Rows", NULL, spec->search.nearest, es);
	if (spec->on.operators == NIL && spec->search.certain == NIL)
		ExplainPropertyText("Pairs", "All", es);
}

void
explain_join(AccelNode *node, List *deparse_context, ExplainState *es)
{
	const HashJoinSpec *spec = hash_join_spec(node->spec);

	ExplainPropertyText("Join Type", join_type_name(spec), es);
	explain_join_condition(&spec->on, deparse_context, es);
	explain_search(spec, deparse_context, es);
	if (node->spec->batch_price > 0)
		explain_adaptive(node, "Nested Loop", "Hash Join", es);
	if (spec->distribution != DISTRIBUTION_NONE)
		ExplainPropertyText("Distribution",
							spec->distribution == DISTRIBUTION_COLOCATED ? "Colocated"
																		 : "Broadcast",
							es);
	explain_bucket_groups(node, es);
	if (node->css.ss.ps.plan->parallel_aware)
		ExplainPropertyText("Build", spec->shares_build ? "Shared" : "Private", es);
	if (es->analyze && node->css.ss.ps.instrument != NULL)
		explain_join_run(node, es);
}
