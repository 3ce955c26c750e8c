/*
 * explain_option.c
 *	  EXPLAIN (ACCEL), where PostgreSQL lets extensions add options.
 *
 * A plan does not carry the reasons for what is not in it.  So the query is planned
 * once more, as join_accel.log_declined would, and the notices are printed after the
 * plan.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "tcop/tcopprot.h"

#include "admin/explain_option.h"
#include "compat.h"
#include "plan/core/declined.h"

#if EXPLAIN_HAS_EXTENSION_OPTIONS

static int extension_id;
static ExplainOneQuery_hook_type next_explain_query;
static explain_per_plan_hook_type next_explain_plan;

/* The option's state is a place for the reasons, or NULL if it is off. */
static void
set_option(ExplainState *es, DefElem *option, ParseState *pstate)
{
	SetExplainExtensionState(es, extension_id,
							 defGetBoolean(option) ? palloc0(sizeof(List *)) : NULL);
}

static void
explain_query(Query *query, int cursor_options, IntoClause *into, ExplainState *es,
			  const char *text, ParamListInfo params, QueryEnvironment *environment)
{
	List **reasons = GetExplainExtensionState(es, extension_id);

	if (reasons != NULL)
		*reasons =
			reasons_for_declining(copyObject(query), text, cursor_options, params);
	(next_explain_query ? next_explain_query : standard_ExplainOneQuery)(
		query, cursor_options, into, es, text, params, environment);
}

static void
explain_reasons(PlannedStmt *statement, IntoClause *into, ExplainState *es,
				const char *text, ParamListInfo params, QueryEnvironment *environment)
{
	List **reasons = GetExplainExtensionState(es, extension_id);
	ListCell *cell;

	if (next_explain_plan != NULL)
		next_explain_plan(statement, into, es, text, params, environment);
	if (reasons == NULL)
		return;
	if (es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyList("Declined", *reasons, es);
	foreach(cell, es->format == EXPLAIN_FORMAT_TEXT ? *reasons : NIL)
		ExplainPropertyText("Declined", lfirst(cell), es);
}

void
install_explain_option(void)
{
	extension_id = GetExplainExtensionId("join_accel");
	register_boolean_explain_option("accel", set_option);
	next_explain_query = ExplainOneQuery_hook;
	ExplainOneQuery_hook = explain_query;
	next_explain_plan = explain_per_plan_hook;
	explain_per_plan_hook = explain_reasons;
}

#else

void
install_explain_option(void)
{
}

#endif
