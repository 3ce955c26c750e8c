/*
 * statement.h
 *	  Planning a statement so that its IN, NOT IN and EXISTS subqueries become joins.
 */
#ifndef PLAN_SUBQUERY_STATEMENT_H
#define PLAN_SUBQUERY_STATEMENT_H

#include "optimizer/planner.h"

#include "compat.h"

/* What a planner hook is given, and the planner to hand it to. */
typedef struct PlanRequest
{
	planner_hook_type planner;
	Query *query;
	const char *text;
	int cursor_options;
	ParamListInfo params;
	ExplainState *explain_state;
} PlanRequest;

/* Plans the request's query, or a changed copy of it. */
static inline PlannedStmt *
call_next_planner(const PlanRequest *request, Query *query)
{
	return call_planner(request->planner, query, request->text, request->cursor_options,
						request->params, request->explain_state);
}

/* Sets "joined" to the ids of the subplans that nodes of ours read directly. */
extern PlannedStmt *plan_with_subquery_joins(const PlanRequest *request,
											 Bitmapset **joined);

/* For the final relation of each query level, once that has its nodes. */
extern void price_subquery(PlannerInfo *root, RelOptInfo *final_rel);

/* Whether the query level is a sublink's that will be hashed or joined. */
extern bool subquery_is_read_whole(PlannerInfo *root);

#endif
