/*
 * subquery_scan.c
 *	  AccelSubqueryScan: a subquery's batches, on their way to another node of ours.
 *
 * Like stock's SubqueryScan it only filters and projects, which every node's stage
 * does.
 */
#include "postgres.h"

#include "optimizer/tlist.h"

#include "exec/core/explain.h"
#include "exec/core/input.h"
#include "expr/make_expr.h"

typedef struct SubqueryScanNode
{
	AccelNode node;
	Input input;
} SubqueryScanNode;

static Input *
input_of(AccelNode *node)
{
	return &((SubqueryScanNode *) node)->input;
}

static void
begin_subquery_scan(AccelNode *node)
{
	List *columns = get_tlist_exprs(node_plan(node)->custom_scan_tlist, true);

	input_init(input_of(node), node, 0,
			   vars_like(INDEX_VAR, list_truncate(columns, node->stage.nsources)));
}

static Batch *
next_subquery_batch(AccelNode *node)
{
	return input_next(input_of(node));
}

static void
rescan_subquery_scan(AccelNode *node)
{
	input_rescan(input_of(node));
}

static void
pass_subquery_demand(AccelNode *node)
{
	input_pass_demand(input_of(node), node->stage.drained);
}

const NodeMethods subquery_scan_methods = {
	.name = "AccelSubqueryScan",
	.holds_no_rows = true,
	.size = sizeof(SubqueryScanNode),
	.next = next_subquery_batch,
	.rescan = rescan_subquery_scan,
	.begin = begin_subquery_scan,
	.explain = explain_alias,
	.pass_demand = pass_subquery_demand,
};
