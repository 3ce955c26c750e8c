/*
 * recheck.c
 *	  A scan's rows while PostgreSQL checks a concurrently changed row again.
 *
 * When a row to be changed or locked turns out to have a newer version, EvalPlanQual
 * runs a second copy of the plan.  In that, the scan of the row's table returns just
 * the new version, and every other scan of the query level just the row that it was
 * joined with.
 *
 * All that happens within stock's scans.  So ours takes its rows from a sequential scan
 * then, and applies its own conditions to them.  No other node of ours need know.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
#include "utils/rel.h"

#include "exec/scan/recheck.h"
#include "expr/make_expr.h"

static List *
columns_of_scan_tuple(AccelNode *node)
{
	const CustomScan *plan = node_plan(node);
	List *columns = get_tlist_exprs(plan->custom_scan_tlist, true);

	for (int i = list_length(columns); i < node->stage.nsources; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(node->css.ss.ss_currentRelation), i);

		columns = lappend(
			columns, column->attisdropped
						 ? (Expr *) makeBoolConst(false, true)
						 : (Expr *) makeVar((int) plan->scan.scanrelid, column->attnum,
											column->atttypid, column->atttypmod,
											column->attcollation, 0));
	}
	return columns;
}

Input *
recheck_input_create(AccelNode *scan)
{
	List *columns = columns_of_scan_tuple(scan);
	SeqScan *plan = makeNode(SeqScan);
	Input *input = palloc(sizeof(Input));
	PlanState *child;

	plan->scan.scanrelid = node_plan(scan)->scan.scanrelid;
	plan->scan.plan.targetlist = tlist_of(columns);
	child = node_start_child(scan, &plan->scan.plan);
	input_init_over(input, scan, child, 0, vars_like(INDEX_VAR, columns));
	return input;
}
