/*
 * node.c
 *	  AccelSort: all rows in order, or the first of them, or the first of each group.
 *
 * The work is a sorter's (rows/sorter.c).  It gets the keys and those other columns
 * that someone reads.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/tlist.h"

#include "exec/core/explain.h"
#include "exec/core/input.h"
#include "rows/sorter.h"

typedef struct SortNode
{
	AccelNode node;
	Batch output;
	Input input;
	int *places; /* of the scan tuple's columns in the input */
	SortOrder order;
	Sorter *sorter; /* NULL until it has the rows */
	Batch *sorted;
} SortNode;

static Vector
fetch_sorted_column(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	SortNode *sort = (SortNode *) ((char *) batch - offsetof(SortNode, output));

	return batch_fetch(sort->sorted, sort->places[column], rows, out);
}

static void
begin_sort(AccelNode *node)
{
	SortNode *sort = (SortNode *) node;
	List *inputs = list_copy(sort_spec(node->spec)->keys);

	sort->places = input_columns_read(node, node->stage.nsources, &inputs);
	input_init(&sort->input, node, 0, inputs);
	input_expect_copying(&sort->input);
	sort->output.fetch = fetch_sorted_column;
}

static void
sort_input(SortNode *sort)
{
	AccelNode *node = &sort->node;
	const SortSpec *spec = sort_spec(node->spec);
	Batch *batch;

	/* Like stock, a sort that never runs does not look up its collations. */
	if (sort->order.keys == NULL)
		sort->order = sort_order_create(spec->operators, spec->collations,
										spec->nulls_first, sort->input.type.types);
	sort->sorter = sorter_create(
		&(SortRequest){node->pool, sort->input.type, sort->order,
					   (Quota){spec->quota, spec->quota_unit, spec->ngroup_keys},
					   (Size) work_mem * 1024, &node->counters[COUNT_SPILLED]});
	while ((batch = input_next(&sort->input)) != NULL)
		sorter_add(sort->sorter, batch, first_rows(batch->nrows));
	sorter_rewind(sort->sorter);
	node_note_memory(node, sorter_peak_memory(sort->sorter));
}

static Batch *
next_sorted(AccelNode *node)
{
	SortNode *sort = (SortNode *) node;

	if (sort->sorter == NULL)
		sort_input(sort);
	if ((sort->sorted = sorter_next(sort->sorter)) == NULL)
		return NULL;
	sort->output.nrows = sort->sorted->nrows;
	return &sort->output;
}

static void
end_sort(AccelNode *node)
{
	SortNode *sort = (SortNode *) node;

	if (sort->sorter != NULL)
		sorter_free(sort->sorter);
	sort->sorter = NULL;
}

/* Stock, too, keeps its rows only if it was told to expect a rewind. */
static void
rescan_sort(AccelNode *node)
{
	SortNode *sort = (SortNode *) node;

	if (sort->sorter == NULL)
		return;
	if ((node->child_flags & EXEC_FLAG_REWIND) && !input_changed(&sort->input))
	{
		sorter_rewind(sort->sorter);
		return;
	}
	end_sort(node);
	input_rescan(&sort->input);
}

static void
drain_sorted_input(AccelNode *node)
{
	input_pass_demand(&((SortNode *) node)->input, true);
}

static void
explain_sort(AccelNode *node, List *deparse_context, ExplainState *es)
{
	static const char *const units[] = {[QUOTA_ROWS] = "Rows Kept",
										[QUOTA_ROWS_WITH_TIES] = "Ranks Kept",
										[QUOTA_PEER_GROUPS] = "Dense Ranks Kept"};
	const SortSpec *spec = sort_spec(node->spec);
	List *keys = NIL;

	for (int i = 0; i < list_length(spec->keys); i++)
		keys = lappend(keys, explain_sort_key(list_nth(spec->keys, i),
											  list_nth_oid(spec->operators, i),
											  list_nth_oid(spec->collations, i),
											  list_nth_int(spec->nulls_first, i),
											  deparse_context, es));
	ExplainPropertyList("Sort Key", keys, es);
	if (spec->quota > 0)
		ExplainPropertyInteger(units[spec->quota_unit], NULL, spec->quota, es);
	explain_keys("For Each", list_truncate(list_copy(spec->keys), spec->ngroup_keys),
				 deparse_context, es);
}

const NodeMethods sort_methods = {
	.name = "AccelSort",
	.size = sizeof(SortNode),
	.begin = begin_sort,
	.next = next_sorted,
	.rescan = rescan_sort,
	.end = end_sort,
	.explain = explain_sort,
	.pass_demand = drain_sorted_input,
};
