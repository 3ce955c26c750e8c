/*
 * plan_tree.h
 *	  What a finished plan holds: SubPlans, side effects, node ids and columns.
 */
#ifndef PLAN_SUBQUERY_PLAN_TREE_H
#define PLAN_SUBQUERY_PLAN_TREE_H

#include "nodes/plannodes.h"

/* The SubPlans in all plans of the statement. */
extern List *statement_subplans(PlannedStmt *statement);

extern List *aggregates_of(Plan *plan);
extern bool calls_aggregates(Plan *plan); /* or GROUPING */

/* The first two do not look into SubPlans. */
extern List *subplans_outside_aggregates(Node *expr);
extern List *subplans_in_aggregates(List *aggregates);
extern List *all_subplans(Node *expr);

/* Whether running it more often, less often or sooner could be noticed. */
extern Bitmapset *subplans_with_effects(PlannedStmt *statement);
extern bool expr_has_effects(const Bitmapset *effectful, Node *expr);
extern bool inputs_have_effects(const Bitmapset *effectful, Plan *plan);

/* A copy of the plan would share them with the original. */
extern bool runs_subplans(Plan *plan);

extern int last_plan_node_id(PlannedStmt *statement);

/* A column of which EXPLAIN prints just a name.  It is never executed. */
extern Expr *column_label(char *name, Node *like);

/* What EXPLAIN can print for an output column, or for an expression of the node. */
extern Expr *column_name(Plan *plan, AttrNumber column);
extern Expr *expression_name(Plan *plan, Expr *expr, char *otherwise);

/* The most rows that a run of the plan can return, or -1 if there is no telling. */
extern int64 most_rows_of(Plan *plan);

extern List *output_of(Plan *plan);

static inline Plan *
subplan_plan(PlannedStmt *statement, int plan_id)
{
	return list_nth(statement->subplans, plan_id - 1);
}

#endif
