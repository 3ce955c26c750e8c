/*
 * scans.c
 *	  Letting batches through the scans of subqueries and CTEs.
 *
 * Between two nodes of ours, stock's SubqueryScan or CteScan would have each batch
 * taken apart into rows and gathered again.  Whether a SubqueryScan stays, and who
 * reads a CTE, shows only in the finished plan, so they are replaced there.  The scans
 * of one CTE share its rows, so either all of them become ours or none.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "expr/make_expr.h"
#include "plan/core/path.h"
#include "plan/force.h"
#include "plan/subquery/scans.h"
#include "plan/subquery/subquery.h"
#include "tree/risk.h"
#include "tree/traits.h"
#include "tree/walk.h"

/* What the nodes above make of a plan's rows. */
typedef struct Reader
{
	bool takes_batches;
	bool tracks_position;
	bool moves_backward; /* perhaps, as a cursor's */
	bool is_repeated;
} Reader;

/* What is known of all scans of one CTE. */
typedef struct CteUse
{
	List *places;
	Bitmapset *columns;
	bool any_takes_batches;
	bool is_repeated;
	bool is_refused;
} CteUse;

typedef struct ScanSearch
{
	PlannedStmt *statement;
	Bitmapset *effectful; /* the ids of the subplans that have effects */
	CteUse *uses;		  /* for each subplan */
} ScanSearch;

/* True if one cannot be had.  For a record, see refuse_anonymous_records. */
static bool
find_columns(Node *node, Bitmapset **columns)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, find_columns, columns);
	if (((Var *) node)->varattno <= 0 || ((Var *) node)->vartype == RECORDOID)
		return true;
	*columns = bms_add_member(*columns, ((Var *) node)->varattno - 1);
	return false;
}

/* Adds the columns that it reads. */
static bool
can_run_in_batches(const ScanSearch *search, Plan *scan, Bitmapset **columns)
{
	return !expr_has_effects(search->effectful, (Node *) scan->qual) &&
		   !find_columns((Node *) plan_expressions(scan), columns);
}

static Node *
read_scan_tuple(Node *node, List *columns)
{
	int place = 0;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, read_scan_tuple, columns);
	while (list_nth_int(columns, place) != ((Var *) node)->varattno - 1)
		place++;
	return (Node *) column_var(place, (Expr *) node);
}

/* Its scan tuple has these columns of the subquery. */
static Plan *
scan_in_place_of(Scan *stock, const NodeSpec *spec, Plan *subquery, List *columns,
				 List *children)
{
	List *vars = vars_like((int) stock->scanrelid, output_of(subquery));
	List *scan_tuple = NIL;
	CustomScan *scan;
	ListCell *cell;

	foreach(cell, columns)
		scan_tuple = lappend(scan_tuple, list_nth(vars, lfirst_int(cell)));
	scan = make_plan(spec,
					 (List *) read_scan_tuple((Node *) stock->plan.targetlist, columns),
					 (List *) read_scan_tuple((Node *) stock->plan.qual, columns),
					 scan_tuple, children);
	take_place_of(&scan->scan.plan, &stock->plan);
	scan->scan.plan.plan_node_id = stock->plan.plan_node_id;
	scan->scan.plan.initPlan = stock->plan.initPlan;
	scan->custom_relids = bms_make_singleton((int) stock->scanrelid);
	return &scan->scan.plan;
}

static bool
has_batches(Plan *plan)
{
	return plan_is_accelerated(plan) ||
		   (plan_has_trait(plan, PASSES_BATCHES) && child_places(plan) != NIL &&
			has_batches(first_child(plan)));
}

static void
replace_subquery_scan(const ScanSearch *search, Plan **place, Reader reader)
{
	SubqueryScan *stock = castNode(SubqueryScan, *place);
	int nnamed = list_length(
		rt_fetch(stock->scan.scanrelid, search->statement->rtable)->eref->colnames);
	Bitmapset *read = NULL;
	List *columns = NIL;

	if (!reader.takes_batches || !has_batches(stock->subplan) ||
		(reader.tracks_position && !plan_is_of_kind(stock->subplan, NODE_AGGREGATE)) ||
		!can_run_in_batches(search, *place, &read) ||
		bms_next_member(read, nnamed - 1) >= 0)
		return;
	for (int i = 0; i <= bms_prev_member(read, -1); i++)
		columns = lappend_int(columns, i);
	*place = scan_in_place_of(&stock->scan, make_spec(NODE_SUBQUERY_SCAN),
							  stock->subplan, columns, list_make1(stock->subplan));
}

/* A stock parent gains only if it is spared the rows that a condition drops. */
static void
note_cte_scan(const ScanSearch *search, Plan **place, Reader reader)
{
	CteUse *use = &search->uses[castNode(CteScan, *place)->ctePlanId - 1];

	use->places = lappend(use->places, place);
	use->any_takes_batches |= reader.takes_batches;
	use->is_repeated |= reader.is_repeated;
	use->is_refused |= !can_run_in_batches(search, *place, &use->columns) ||
					   reader.moves_backward ||
					   risks_time(!reader.takes_batches && reader.is_repeated &&
								  (*place)->qual == NIL);
}

static Reader
reader_below(Plan *plan, int child, Reader above)
{
	bool is_second_way = plan_is_accelerated(plan) && child > 0 &&
						 (plan_is_of_kind(plan, NODE_APPLY) || child > BUILD_SIDE);

	if (!plan_has_trait(plan, PASSES_BATCHES))
	{
		above.takes_batches = plan_is_accelerated(plan);
		above.tracks_position = is_subquery_join(plan);
	}
	above.moves_backward &=
		plan_has_trait(plan, PASSES_POSITION) || IsA(plan, LockRows);
	above.is_repeated |=
		is_second_way ||
		(child > 0 && (IsA(plan, NestLoop) || IsA(plan, RecursiveUnion)));
	return above;
}

static void
find_scans(const ScanSearch *search, Plan **place, Reader reader)
{
	Plan *plan = *place;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, child_places(plan))
		find_scans(search, lfirst(cell),
				   reader_below(plan, foreach_current_index(cell), reader));
	if (IsA(plan, SubqueryScan))
		replace_subquery_scan(search, place, reader);
	else if (IsA(plan, CteScan))
		note_cte_scan(search, place, reader);
}

static bool
is_stored(const CteUse *use)
{
	return list_length(use->places) > 1 || use->is_repeated;
}

static bool
can_replace_scans(const CteUse *use, Plan *cte)
{
	if (!use->any_takes_batches || use->is_refused || !bms_is_empty(cte->extParam) ||
		IsA(cte, ModifyTable))
		return false;

	/* Rows that come singly are stored faster as tuples, and may take less room. */
	return !is_stored(use) ||
		   (!files_are_limited() &&
			pays_off(plan_is_accelerated(cte) || plan_allows_read_ahead(cte)));
}

static void
replace_cte_scans(const CteUse *use, Plan *cte)
{
	List *columns = NIL;
	ListCell *cell;

	for (int i = -1; (i = bms_next_member(use->columns, i)) >= 0;)
		columns = lappend_int(columns, i);
	foreach(cell, use->places)
	{
		Plan **place = lfirst(cell);
		CteScan *stock = castNode(CteScan, *place);
		CteScanSpec *spec = make_spec(NODE_CTE_SCAN);

		spec->subplan_id = stock->ctePlanId;
		spec->columns = columns;
		spec->store_param = is_stored(use) ? stock->cteParam : -1;
		*place = scan_in_place_of(&stock->scan, &spec->node, cte, columns, NIL);
	}
}

Bitmapset *
scan_subqueries_in_batches(PlannedStmt *statement)
{
	ScanSearch search = {statement, subplans_with_effects(statement),
						 palloc0(sizeof(CteUse) * list_length(statement->subplans))};
	Bitmapset *replaced = NULL;

	find_scans(&search, &statement->planTree, (Reader){.moves_backward = true});
	for (int i = list_length(statement->subplans) - 1; i >= 0; i--)
	{
		Plan **place = (Plan **) &lfirst(list_nth_cell(statement->subplans, i));
		const CteUse *use = &search.uses[i];
		Reader reader = {0};

		/* A subplan comes before those that read it, which we have therefore seen. */
		if (*place == NULL)
			continue;
		reader.is_repeated = !bms_is_empty((*place)->extParam) ||
							 bms_is_member(i + 1, statement->rewindPlanIDs);
		if (!bms_is_member(i + 1, search.effectful) && can_replace_scans(use, *place))
		{
			replace_cte_scans(use, *place);
			replaced = bms_add_member(replaced, i + 1);
			reader.takes_batches = true;
		}
		find_scans(&search, place, reader);
	}
	return replaced;
}
