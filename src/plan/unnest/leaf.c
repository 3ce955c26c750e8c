/*
 * leaf.c
 *	  The inputs of an unnested subquery, and plans that read them whole.
 *
 * A scan of a table loses its index, and keeps its conditions.  Those include what the
 * index stood for: its search, and the predicate of a partial index.  The partitions of
 * a table become one leaf, whose columns go by the Vars of the first.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "expr/expr.h"
#include "expr/make_expr.h"
#include "plan/core/cost.h"
#include "plan/core/path.h"
#include "plan/scan/scan.h"
#include "plan/subquery/plan_tree.h"
#include "plan/unnest/block.h"
#include "settings.h"
#include "tree/walk.h"

static bool
find_varnos(Node *node, List **varnos)
{
	if (node != NULL && IsA(node, Var))
		*varnos = list_append_unique_int(*varnos, ((Var *) node)->varno);
	return expression_tree_walker(node, find_varnos, varnos);
}

List *
varnos_of(Node *expr)
{
	List *varnos = NIL;

	find_varnos(expr, &varnos);
	return varnos;
}

static Oid
table_of(Unnesting *unnesting, const Scan *scan)
{
	return rt_fetch(scan->scanrelid, unnesting->statement->rtable)->relid;
}

static bool
is_table_scan(Plan *plan)
{
	if (IsA(plan, IndexScan))
		return ((IndexScan *) plan)->indexorderby == NIL;
	if (IsA(plan, IndexOnlyScan))
		return ((IndexOnlyScan *) plan)->indexorderby == NIL;
	return IsA(plan, SeqScan) || IsA(plan, BitmapHeapScan) ||
		   plan_is_of_kind(plan, NODE_SCAN);
}

static Oid
index_of(Plan *plan)
{
	if (IsA(plan, BitmapHeapScan) && IsA(outerPlan(plan), BitmapIndexScan))
		return ((BitmapIndexScan *) outerPlan(plan))->indexid;
	if (IsA(plan, IndexOnlyScan))
		return ((IndexOnlyScan *) plan)->indexid;
	return IsA(plan, IndexScan) ? ((IndexScan *) plan)->indexid : InvalidOid;
}

/* Returns the predicate, which the plan's conditions leave out. */
static List *
describe_index(Leaf *leaf, TableScan *table)
{
	Oid oid = index_of(&table->scan->plan);
	Relation index;
	List *predicate;

	leaf->uses_index |= OidIsValid(oid) || IsA(table->scan, BitmapHeapScan);
	if (!OidIsValid(oid))
	{
		leaf->has_partial_index |= IsA(table->scan, BitmapHeapScan);
		return NIL;
	}
	index = index_open(oid, NoLock);
	predicate = RelationGetIndexPredicate(index);
	if (predicate == NIL && index->rd_rel->relam == BTREE_AM_OID)
		table->index = oid;
	index_close(index, NoLock);

	leaf->has_partial_index |= predicate != NIL;
	ChangeVarNodes((Node *) predicate, 1, (int) table->scan->scanrelid, 0);
	return predicate;
}

typedef struct Translation
{
	Unnesting *unnesting;
	const Scan *from;
	const Scan *to;
} Translation;

/* Partitions have the same columns, but perhaps in another order. */
static Node *
translate(Node *node, Translation *translation)
{
	Unnesting *unnesting = translation->unnesting;
	Var *var = (Var *) node;
	AttrNumber column;

	if (node == NULL || !IsA(node, Var) ||
		(Index) var->varno != translation->from->scanrelid)
		return expression_tree_mutator(node, translate, translation);
	column = var->varattno;
	if (column > 0 && translation->to != translation->from)
		column = get_attnum(
			table_of(unnesting, translation->to),
			get_attname(table_of(unnesting, translation->from), column, false));
	if (column <= 0 || var->vartype == RECORDOID)
		refuse_unnesting(unnesting, "it reads a system column or a whole row");
	return (Node *) makeVar((int) translation->to->scanrelid, column, var->vartype,
							var->vartypmod, var->varcollid, 0);
}

static List *
translated(Unnesting *unnesting, List *exprs, const Scan *from, const Scan *to)
{
	return (List *) translate((Node *) exprs, &(Translation){unnesting, from, to});
}

/* With the leaf's operand on the left, as an index has it. */
static Node *
in_normal_form(Node *conjunct, int varno)
{
	OpExpr *op = (OpExpr *) conjunct;

	if (!is_opclause(conjunct) || list_length(op->args) != 2 ||
		list_member_int(varnos_of(linitial(op->args)), varno) ||
		!OidIsValid(get_commutator(op->opno)))
		return conjunct;
	op = (OpExpr *) make_opclause(get_commutator(op->opno), op->opresulttype, false,
								  lsecond(op->args), linitial(op->args), op->opcollid,
								  op->inputcollid);
	set_opfuncid(op);
	return (Node *) op;
}

static bool
is_own_conjunct(Node *conjunct, int varno)
{
	return list_delete_int(varnos_of(conjunct), varno) == NIL &&
		   !expr_can_raise(conjunct);
}

/* Returns the scan's outputs, with the Vars of the leaf's first scan. */
static List *
add_table_scan(Unnesting *unnesting, Leaf *leaf, Plan *plan)
{
	TableScan *table = palloc0(sizeof(TableScan));
	const Scan *first =
		leaf->scans ? ((TableScan *) linitial(leaf->scans))->scan : (Scan *) plan;
	List *columns = IsA(plan, IndexOnlyScan)
						? get_tlist_exprs(((IndexOnlyScan *) plan)->indextlist, true)
						: NIL;
	List *searched;
	List *conjuncts = NIL;
	List *indexed = NIL;
	ListCell *cell;

	table->scan = (Scan *) plan;
	searched = (List *) flat_expr(
		unnesting,
		(Node *) list_concat(describe_index(leaf, table), index_conditions(plan)), NIL,
		NIL, columns);
	foreach(cell, list_concat_copy(searched,
								   (List *) flat_expr(unnesting, (Node *) plan->qual,
													  NIL, NIL, columns)))
	{
		Node *conjunct =
			in_normal_form(linitial(translated(unnesting, list_make1(lfirst(cell)),
											   table->scan, first)),
						   leaf->varno);

		if (is_own_conjunct(conjunct, leaf->varno))
			table->conjuncts = list_append_unique(table->conjuncts, lfirst(cell));
		else
			conjuncts = list_append_unique(conjuncts, conjunct);
		if (foreach_current_index(cell) < list_length(searched) &&
			list_member(conjuncts, conjunct))
			indexed = list_append_unique(indexed, conjunct);
	}
	leaf->searched = list_concat_unique(leaf->searched, indexed);
	leaf->always_searched =
		leaf->scans ? list_intersection(leaf->always_searched, indexed) : indexed;

	if (leaf->scans == NIL)
		leaf->conjuncts = conjuncts;
	else if (list_difference(conjuncts, leaf->conjuncts) != NIL ||
			 list_difference(leaf->conjuncts, conjuncts) != NIL)
		refuse_unnesting(unnesting, "its partitions have different conditions");
	leaf->scans = lappend(leaf->scans, table);
	if (leaf->is_dependent && leaf->uses_index)
		unnesting->expected_rent += lookup_time(1, plan->plan_rows);
	return translated(
		unnesting,
		(List *) flat_expr(unnesting, (Node *) output_of(plan), NIL, NIL, columns),
		table->scan, first);
}

static Oid
partition_root(Oid partition)
{
	return llast_oid(get_partition_ancestors(partition));
}

/* The scans of a table or of all its partitions, or NIL. */
static List *
table_scans_of(Unnesting *unnesting, Plan *plan)
{
	List *scans = NIL;
	ListCell *cell;

	if (!IsA(plan, Append) && !IsA(plan, MergeAppend))
		return is_table_scan(plan) ? list_make1(plan) : NIL;
	foreach(cell, child_places(plan))
	{
		Plan *child = *(Plan **) lfirst(cell);

		if (IsA(child, Sort))
			child = outerPlan(child);
		if (!is_table_scan(child) ||
			!get_rel_relispartition(table_of(unnesting, (Scan *) child)))
			return NIL;
		scans = lappend(scans, child);
	}

	/* A UNION ALL of partitions is an Append too. */
	foreach(cell, scans)
	{
		if (partition_root(table_of(unnesting, lfirst(cell))) !=
			partition_root(table_of(unnesting, linitial(scans))))
			return NIL;
	}
	return scans;
}

static List *
add_table(Unnesting *unnesting, Leaf *leaf, List *scans)
{
	List *outputs = NIL;
	ListCell *cell;

	leaf->varno = (int) ((Scan *) linitial(scans))->scanrelid;
	foreach(cell, scans)
	{
		List *own = add_table_scan(unnesting, leaf, lfirst(cell));

		if (foreach_current_index(cell) > 0 && !equal(own, outputs))
			refuse_unnesting(unnesting, SHAPE_REFUSAL);
		outputs = own;
	}
	return outputs;
}

/* Whether it scans rows that are the same for all arguments. */
static bool
is_stored_scan(Unnesting *unnesting, Plan *plan)
{
	return IsA(plan, CteScan) &&
		   !bms_overlap(
			   subplan_plan(unnesting->statement, ((CteScan *) plan)->ctePlanId)
				   ->extParam,
			   unnesting->params);
}

List *
add_leaf(Unnesting *unnesting, QueryBlock *block, Plan *plan)
{
	Leaf *leaf = palloc0(sizeof(Leaf));
	List *scans = table_scans_of(unnesting, plan);
	List *outputs = output_of(plan);

	leaf->plan = plan;
	leaf->is_dependent = bms_overlap(plan->extParam, unnesting->params);
	if (scans != NIL)
		outputs = add_table(unnesting, leaf, scans);
	else if (is_stored_scan(unnesting, plan))
	{
		Scan *scan = (Scan *) plan;

		leaf->varno = (int) scan->scanrelid;
		leaf->conjuncts = translated(
			unnesting,
			(List *) flat_expr(unnesting, (Node *) plan->qual, NIL, NIL, NIL), scan,
			scan);
		outputs = translated(
			unnesting, (List *) flat_expr(unnesting, (Node *) outputs, NIL, NIL, NIL),
			scan, scan);
	}
	else if (leaf->is_dependent || runs_subplans(plan))
		refuse_unnesting(unnesting, SHAPE_REFUSAL);
	else
	{
		leaf->varno = DOMAIN_VAR - 1 - list_length(unnesting->leaves);
		outputs = vars_like(leaf->varno, outputs);
		refuse_unnesting(unnesting, refuse_anonymous_records(outputs));
	}
	block->leaves = lappend(block->leaves, leaf);
	block->conjuncts = list_concat(block->conjuncts, leaf->conjuncts);
	unnesting->leaves = lappend(unnesting->leaves, leaf);
	return outputs;
}

Node *
displayed(Node *expr, Unnesting *unnesting)
{
	Var *var = (Var *) expr;
	const Leaf *leaf;

	if (expr == NULL || !IsA(expr, Var) || (int) var->varno > DOMAIN_VAR)
		return expression_tree_mutator(expr, displayed, unnesting);
	if ((int) var->varno == DOMAIN_VAR)
		return var->varattno == 1 || var->varattno > list_length(unnesting->domain)
				   ? (Node *) column_label("entry", expr)
				   : list_nth(unnesting->request->labels, var->varattno - 2);
	leaf = list_nth(unnesting->leaves, DOMAIN_VAR - 1 - (int) var->varno);
	return (Node *) column_name(leaf->plan, var->varattno);
}

int
width_of(Unnesting *unnesting, Node *expr)
{
	const Var *var = (const Var *) expr;
	Oid table = IsA(expr, Var) && (int) var->varno > 0
					? rt_fetch(var->varno, unnesting->statement->rtable)->relid
					: InvalidOid;
	int width = OidIsValid(table) ? get_attavgwidth(table, var->varattno) : 0;

	return width > 0 ? width : get_typavgwidth(exprType(expr), exprTypmod(expr));
}

Plan *
finish_node(Unnesting *unnesting, Plan *plan, double nrows)
{
	ListCell *cell;

	plan->plan_rows = clamp_row_est(nrows);
	plan->plan_width = 0;
	foreach(cell, output_of(plan))
		plan->plan_width += width_of(unnesting, lfirst(cell));
	plan->plan_node_id = ++*unnesting->request->last_node_id;
	plan->extParam = plan->allParam = unnesting->plan_params;
	return plan;
}

static Plan *
whole_table_scan(Unnesting *unnesting, const Leaf *leaf, const TableScan *table,
				 List *conjuncts, List *columns)
{
	const Scan *first = ((TableScan *) linitial(leaf->scans))->scan;
	Relation relation = table_open(table_of(unnesting, table->scan), NoLock);
	List *tlist = tlist_of(translated(unnesting, columns, first, table->scan));
	List *qual = list_concat_copy(table->conjuncts,
								  translated(unnesting, conjuncts, first, table->scan));
	ScanSpec *spec = make_spec(NODE_SCAN);
	BlockNumber npages;
	double nrows;
	double all_visible;
	double time;
	double share;
	Scan *scan;

	estimate_rel_size(relation, NULL, &npages, &nrows, &all_visible);
	if (relation->rd_tableam != GetHeapamTableAmRoutine() ||
		!accel_settings.enable_scan)
		refuse_unnesting(unnesting, "its table cannot be scanned in batches");
	table_close(relation, NoLock);

	nrows = likely_rows(nrows, npages);
	time = plain_scan_time(npages, nrows, list_length(qual) + 1);
	share =
		share_left_by_cache(table_of(unnesting, table->scan), table->scan->scanrelid,
							(Node *) list_make2(tlist, qual));
	unnesting->price += share * time;
	if (leaf->is_dependent && !leaf->uses_index && list_length(leaf->scans) == 1)
		unnesting->least_rent += time;

	if (OidIsValid(table->index))
		allow_searches(spec, list_make1_oid(table->index), share * npages, 0);
	scan = &make_plan(&spec->node, tlist, qual, NIL, NIL)->scan;
	scan->scanrelid = table->scan->scanrelid;
	return finish_node(unnesting, &scan->plan,
					   leaf->is_dependent ? nrows : table->scan->plan.plan_rows);
}

/*
 * A partition that is pruned as the executor starts may not even be opened.  Pruning by
 * the arguments, on the other hand, we must do without.
 */
static PartitionPruneInfo *
initial_pruning(Unnesting *unnesting, const Plan *append)
{
	PartitionPruneInfo *pruning = pruning_of(unnesting->statement, append);
	bool at_start = false;
	bool later = false;
	ListCell *hierarchy;
	ListCell *cell;

	foreach(hierarchy, pruning ? pruning->prune_infos : NIL)
	{
		foreach(cell, (List *) lfirst(hierarchy))
		{
			at_start |=
				lfirst_node(PartitionedRelPruneInfo, cell)->initial_pruning_steps !=
				NIL;
			later |=
				lfirst_node(PartitionedRelPruneInfo, cell)->exec_pruning_steps != NIL;
		}
	}
	if (at_start && later)
		refuse_unnesting(
			unnesting, "its partitions are pruned both at the start and for each call");
	return at_start ? pruning : NULL;
}

static Plan *
whole_table(Unnesting *unnesting, const Leaf *leaf, List *conjuncts, List *columns)
{
	Append *append = makeNode(Append);
	double nrows = 0;
	ListCell *cell;

	foreach(cell, leaf->scans)
	{
		Plan *scan =
			whole_table_scan(unnesting, leaf, lfirst(cell), conjuncts, columns);

		append->appendplans = lappend(append->appendplans, scan);
		nrows += scan->plan_rows;
	}
	if (list_length(leaf->scans) == 1)
		return linitial(append->appendplans);
	append->plan.targetlist = tlist_of(vars_like(OUTER_VAR, columns));
	append->first_partial_plan = list_length(leaf->scans);
	set_pruning(unnesting->statement, append, initial_pruning(unnesting, leaf->plan));
	return finish_node(unnesting, &append->plan, nrows);
}

Plan *
whole_leaf(Unnesting *unnesting, const Leaf *leaf, List *conjuncts, List *columns)
{
	Plan *plan;
	double time;

	if (leaf->scans != NIL)
		return whole_table(unnesting, leaf, conjuncts, columns);

	plan = copyObject(leaf->plan);
	time = time_of_cost(plan->total_cost);
	unnesting->price += time;
	if (leaf->varno < DOMAIN_VAR)
	{
		Assert(conjuncts == NIL);
		return plan;
	}
	if (leaf->is_dependent)
		unnesting->least_rent += time;
	plan->targetlist = tlist_of(columns);
	plan->qual = conjuncts;
	plan->initPlan = NIL;
	return finish_node(
		unnesting, plan,
		subplan_plan(unnesting->statement, ((CteScan *) plan)->ctePlanId)->plan_rows);
}
