/*
 * declined.c
 *	  Telling why work is left to PostgreSQL: in notices, in EXPLAIN and in counts.
 *
 * More paths are rewritten than are used, so a refusal is only noted at first.
 * It is reported if its node turns out to be in the best path of its level.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"

#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"
#include "settings.h"
#include "tree/stats.h"

typedef struct NotedRefusal
{
	PlannerInfo *root;
	Path *path;
	Refusal refusal;
	char *figures;
} NotedRefusal;

Refusal foremost_refusal;

/* If set, takes the notices. */
static List **collected_reasons;
static MemoryContext collecting_memory;
static const ErrorContextCallback *collecting_context;

static bool
is_about_cost(Refusal refusal)
{
	return refusal == NULL || strcmp(refusal, COST_REFUSAL) == 0;
}

void
notice_declined_with(const char *what, Refusal refusal, const char *figures)
{
	MemoryContext previous;

	if (is_about_cost(refusal))
		refusal = COST_REFUSAL;
	else
		figures = NULL;
	if (collected_reasons == NULL)
	{
		ereport(NOTICE, errmsg("join_accel declined %s: %s", what, refusal),
				figures ? errdetail_internal("%s", figures) : 0);
		return;
	}

	/* A function that the planner runs plans its statements in a context of its own. */
	if (error_context_stack != collecting_context)
		return;
	previous = MemoryContextSwitchTo(collecting_memory);
	*collected_reasons = lappend(*collected_reasons,
								 psprintf("%s: %s%s%s", what, refusal,
										  figures ? ". " : "", figures ? figures : ""));
	MemoryContextSwitchTo(previous);
}

void
notice_declined(const char *what, Refusal refusal)
{
	notice_declined_with(what, refusal, NULL);
}

List *
reasons_for_declining(Query *query, const char *text, int cursor_options,
					  ParamListInfo params)
{
	List **outer_reasons = collected_reasons;
	MemoryContext outer_memory = collecting_memory;
	const ErrorContextCallback *outer_context = collecting_context;
	bool was_logged = accel_settings.log_declined;
	List *reasons = NIL;

	if (!accel_settings.enabled)
		return list_make1("the statement: join_accel.enabled is off");
	collected_reasons = &reasons;
	collecting_memory = CurrentMemoryContext;
	collecting_context = error_context_stack;
	accel_settings.log_declined = true;
	PG_TRY();
	{
		(void) call_planner(planner, query, text, cursor_options, params, NULL);
	}
	PG_FINALLY();
	{
		collected_reasons = outer_reasons;
		collecting_memory = outer_memory;
		collecting_context = outer_context;
		accel_settings.log_declined = was_logged;
	}
	PG_END_TRY();
	return reasons;
}

void
weigh_refusal(Refusal refusal)
{
	if (refusal != NULL && is_about_cost(foremost_refusal))
		foremost_refusal = refusal;
}

void
count_declined_statement(void)
{
	static const struct
	{
		const char *words;
		Stat stat;
	} kinds[] = {{COST_REFUSAL, STAT_DECLINED_CHEAP},
				 {MAY_STOP_BEFORE, STAT_DECLINED_EARLY_STOP},
				 {PARTIAL_READ_REFUSAL, STAT_DECLINED_EARLY_STOP},
				 {CALLS_VOLATILE, STAT_DECLINED_VOLATILE},
				 {IS_OFF, STAT_DECLINED_SWITCHED_OFF}};
	Stat stat = STAT_DECLINED_OTHER;

	/* EXPLAIN has planned, and counted, the statement before it asks for reasons. */
	if (collected_reasons != NULL)
		return;
	for (Size i = 0; foremost_refusal != NULL && i < lengthof(kinds); i++)
	{
		if (strstr(foremost_refusal, kinds[i].words) != NULL)
			stat = kinds[i].stat;
	}
	stats_add(stat, 1);
	stats_flush();
}

static char *
figures_of(const Level *level, const Path *path)
{
	if (!level->is_cheap)
		return psprintf("This step costs %.0f for %.0f rows, which leaves a batch too "
						"little to save each time that it runs.",
						path->total_cost, path->rows);
	return psprintf("The query costs %.0f, of which %.0f rests on no guess, and "
					"join_accel.min_cost is %.0f.",
					level->cost, level->evident_cost, accel_settings.min_cost);
}

void
note_refusal(const Level *level, Path *path, Refusal refusal)
{
	NotedRefusal *noted;

	weigh_refusal(refusal);
	if (level->refusals == NULL || refusal == NULL)
		return;
	noted = palloc(sizeof(NotedRefusal));
	*noted = (NotedRefusal){level->root, path, refusal, figures_of(level, path)};
	*level->refusals = lappend(*level->refusals, noted);
}

static char *
relation_names(PlannerInfo *root, const Path *path)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = -1; (i = bms_next_member(path->parent->relids, i)) >= 0;)
	{
		if (root->simple_rel_array[i] != NULL)
			appendStringInfo(
				&names, "%s%s", names.len > 0 ? ", " : "",
				quote_identifier(root->simple_rte_array[i]->eref->aliasname));
	}
	return names.data;
}

static void
report_refusal(const NotedRefusal *noted)
{
	List *sides = subpaths_of(noted->path);
	const char *what =
		list_member_ptr(noted->root->upper_rels[UPPERREL_DISTINCT], noted->path->parent)
			? "the DISTINCT"
			: "the aggregation";

	if (noted->path->pathtype == T_SeqScan)
		what = psprintf("the scan of %s", relation_names(noted->root, noted->path));
	else if (list_length(sides) > 1)
		what = psprintf(IsA(noted->path, CustomPath) ? "to colocate %s with %s"
													 : "the join of %s with %s",
						relation_names(noted->root, linitial(sides)),
						relation_names(noted->root, lsecond(sides)));
	notice_declined_with(what, noted->refusal, noted->figures);
}

void
report_refusals(List *refusals, Path *path)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, refusals)
	{
		if (((NotedRefusal *) lfirst(cell))->path == path)
			report_refusal(lfirst(cell));
	}
	foreach(cell, subpaths_of(path))
		report_refusals(refusals, lfirst(cell));
}
