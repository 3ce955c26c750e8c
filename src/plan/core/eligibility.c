/*
 * eligibility.c
 *	  Reasons, common to all nodes, to leave work to PostgreSQL.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "plan/core/eligibility.h"
#include "plan/force.h"
#include "settings.h"

/* We copy each cell and each value that one points to, where stock copies a tuple. */
#define MAX_COPIES_FOR_SORT 12
#define MAX_COPIES 20
#define MAX_HELD_WIDTH 200

Refusal
refuse_query_level(PlannerInfo *root)
{
	for (; root != NULL && !accel_settings.enable_writes; root = root->parent_root)
	{
		if ((root->parse->commandType != CMD_SELECT &&
			 root->parse->commandType != CMD_INSERT) ||
			root->parse->rowMarks != NIL)
			return "it changes or locks rows, and join_accel.enable_writes" IS_OFF;
	}
	return NULL;
}

static bool query_is_volatile(PlannerInfo *root);

/* contain_volatile_functions does not look into a planned subquery. */
static bool
has_volatile_subplan(Node *node, PlannerInfo *root)
{
	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
		return has_volatile_subplan((Node *) ((RestrictInfo *) node)->clause, root);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_volatile_subplan, root, 0);
	if (IsA(node, SubPlan) &&
		query_is_volatile(
			list_nth(root->glob->subroots, ((SubPlan *) node)->plan_id - 1)))
		return true;
	return expression_tree_walker(node, has_volatile_subplan, root);
}

static bool
is_inheritance_child(PlannerInfo *root, int relid)
{
	return root->append_rel_array != NULL && relid < root->simple_rel_array_size &&
		   root->append_rel_array[relid] != NULL &&
		   OidIsValid(root->append_rel_array[relid]->parent_reloid);
}

/*
 * This is asked for each partition, so it skips those of the other table.  They are the
 * last in the range table, and have only their parent's expressions.
 */
static bool
query_is_volatile(PlannerInfo *root)
{
	Query query = *root->parse;
	ListCell *cell;

	query.rtable = NIL;
	foreach(cell, root->parse->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		if (is_inheritance_child(root, foreach_current_index(cell) + 1))
			break;
		if (entry->rtekind != RTE_RELATION || entry->tablesample != NULL ||
			entry->securityQuals != NIL)
			query.rtable = lappend(query.rtable, entry);
	}
	return refuse_volatile(root, (Node *) &query) != NULL;
}

Refusal
refuse_volatile(PlannerInfo *root, Node *expr)
{
	if (contain_volatile_functions(expr) ||
		(root->glob->subplans != NIL && has_volatile_subplan(expr, root)))
		return VOLATILE_REFUSAL;
	return NULL;
}

Refusal
refuse_volatile_input(PlannerInfo *root, RelOptInfo *rel)
{
	if (rel->subroot != NULL && query_is_volatile(rel->subroot))
		return VOLATILE_REFUSAL;
	return refuse_volatile(root, (Node *) rel->baserestrictinfo);
}

static bool
reads_anonymous_record(Node *node, void *context)
{
	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->vartype == RECORDOID && ((Var *) node)->varattno > 0;
	return expression_tree_walker(node, reads_anonymous_record, context);
}

/*
 * EXPLAIN finds the names of such a column's fields by following it down the
 * plan, and cannot follow it through a custom scan.
 */
Refusal
refuse_anonymous_records(List *exprs)
{
	if (reads_anonymous_record((Node *) exprs, NULL))
		return "it reads a column of type record";
	return NULL;
}

/*
 * A serializable transaction locks all of a table that it scans, but only the pages
 * that it finds through an index.  Wider locks would make more transactions fail.
 */
Refusal
refuse_leaving_index(void)
{
	if (IsolationIsSerializable() && !(XactReadOnly && XactDeferrable))
		return "a scan would take wider serializable locks than an index";
	return NULL;
}

static double
pages_of_tables(const PlannerInfo *root)
{
	double npages = 0;

	check_stack_depth();
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL)
			npages += rel->subroot ? pages_of_tables(rel->subroot) : rel->pages;
	}
	return npages;
}

bool
files_are_limited(void)
{
	return risks_time(temp_file_limit >= 0);
}

/* Rows may be written twice, when they are held back and when they are partitioned. */
Refusal
refuse_spilling(double npages)
{
	Assert(files_are_limited());
	if (1024.0 * temp_file_limit < 2 * npages * BLCKSZ)
		return "it might exceed temp_file_limit, where PostgreSQL writes no file";
	return NULL;
}

Refusal
refuse_holding_rows(List *columns, int width, bool saves_more)
{
	int ncopies = 0;
	ListCell *cell;

	if (files_are_limited())
		return FILE_LIMIT_REFUSAL;
	foreach(cell, columns)
		ncopies += get_typbyval(exprType(lfirst(cell))) ? 1 : 2;
	if (risks_time(ncopies > (saves_more ? MAX_COPIES : MAX_COPIES_FOR_SORT) ||
				   width > MAX_HELD_WIDTH))
		return "its rows are wide, and PostgreSQL moves whole tuples";
	return NULL;
}

Refusal
refuse_new_files(PlannerInfo *root)
{
	return files_are_limited() ? refuse_spilling(pages_of_tables(root)) : NULL;
}
