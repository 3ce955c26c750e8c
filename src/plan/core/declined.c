/*
 * declined.c
 *	  The notices of join_accel.log_declined.
 *
 * More paths are rewritten than are used, so a refusal is only noted at first.
 * It is reported if its node turns out to be in the best path of its level.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "plan/core/declined.h"
#include "plan/core/path.h"
#include "plan/core/path_tree.h"

typedef struct NotedRefusal
{
	PlannerInfo *root;
	Path *path;
	Refusal refusal;
} NotedRefusal;

void
notice_declined(const char *what, Refusal refusal)
{
	ereport(NOTICE, (errmsg("join_accel declined %s: %s", what,
							refusal ? refusal : COST_REFUSAL)));
}

void
note_refusal(const Level *level, Path *path, Refusal refusal)
{
	NotedRefusal *noted;

	if (level->refusals == NULL || refusal == NULL)
		return;
	noted = palloc(sizeof(NotedRefusal));
	*noted = (NotedRefusal){level->root, path, refusal};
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
	const char *what = "the aggregation";

	if (list_length(sides) > 1)
		what = psprintf(IsA(noted->path, CustomPath) ? "to colocate %s with %s"
													 : "the join of %s with %s",
						relation_names(noted->root, linitial(sides)),
						relation_names(noted->root, lsecond(sides)));
	notice_declined(what, noted->refusal);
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
