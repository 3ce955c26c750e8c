/*
 * declined.c
 *	  The notices of join_accel.log_declined.
 *
 * The planner considers far more joins than it uses, so we wait until a query
 * level is planned, and ask again about those in its best path.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "utils/builtins.h"

#include "plan/aggregate.h"
#include "plan/declined.h"
#include "plan/join.h"
#include "plan/partition/distribution.h"
#include "plan/partition/foreign.h"

void
notice_declined(const char *what, Refusal refusal)
{
	ereport(NOTICE, (errmsg("join_accel declined %s: %s", what,
							refusal ? refusal : COST_REFUSAL)));
}

char *
relation_names(PlannerInfo *root, Relids relids)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = bms_next_member(relids, -1); i >= 0; i = bms_next_member(relids, i))
	{
		if (root->simple_rel_array[i] != NULL)
			appendStringInfo(
				&names, "%s%s", names.len > 0 ? ", " : "",
				quote_identifier(root->simple_rte_array[i]->eref->aliasname));
	}
	return names.data;
}

static void
report_colocation(const JoinRequest *request)
{
	PlannerInfo *root = request->root;
	Colocation colocation;
	Refusal refusal;

	if (!has_partitioned_table(root, request->outer) ||
		!has_partitioned_table(root, request->inner))
		return;
	refusal =
		refuse_colocation(request, request->outer, request->inner, false, &colocation);
	if (refusal != NULL)
		notice_declined(psprintf("to colocate %s with %s",
								 relation_names(root, request->outer->relids),
								 relation_names(root, request->inner->relids)),
						refusal);
}

static void
report_accelerated(PlannerInfo *root, AccelPath *path)
{
	List *sides = path->custom.custom_paths;

	if (path->spec.kind == NODE_HASH_JOIN &&
		path->spec.distribution != DISTRIBUTION_COLOCATED)
		report_colocation(
			&(JoinRequest){.root = root,
						   .outer = ((Path *) linitial(sides))->parent,
						   .inner = ((Path *) lsecond(sides))->parent,
						   .hash_clauses = ((HashJoinPath *) path)->hash_clauses});
}

static void
report_join(PlannerInfo *root, JoinPath *path)
{
	JoinRequest request = {root,
						   path->path.parent,
						   path->outerjoinpath->parent,
						   path->innerjoinpath->parent,
						   path->jointype,
						   path->joinrestrictinfo};

	/* A nested loop has moved some of the clauses into its inner side. */
	if (path->innerjoinpath->param_info != NULL)
		request.restrictions = list_concat_copy(
			request.restrictions, path->innerjoinpath->param_info->ppi_clauses);
	notice_declined(psprintf("the join of %s with %s",
							 relation_names(root, request.outer->relids),
							 relation_names(root, request.inner->relids)),
					refuse_join(&request));
	if (request.hash_clauses != NIL)
		report_colocation(&request);
}

static List *
children_of(Path *path)
{
	switch (nodeTag(path))
	{
		case T_NestPath:
		case T_MergePath:
		case T_HashPath:
			return list_make2(((JoinPath *) path)->outerjoinpath,
							  ((JoinPath *) path)->innerjoinpath);
		case T_AppendPath:
			return ((AppendPath *) path)->subpaths;
		case T_MergeAppendPath:
			return ((MergeAppendPath *) path)->subpaths;
		case T_CustomPath:
			return ((CustomPath *) path)->custom_paths;

		/* These all start with a Path and their one subpath. */
		case T_AggPath:
		case T_GatherMergePath:
		case T_GatherPath:
		case T_GroupingSetsPath:
		case T_GroupPath:
		case T_IncrementalSortPath:
		case T_LimitPath:
		case T_LockRowsPath:
		case T_MaterialPath:
		case T_MemoizePath:
		case T_ModifyTablePath:
		case T_ProjectionPath:
		case T_ProjectSetPath:
		case T_SortPath:
		case T_UniquePath:
		case T_UpperUniquePath:
		case T_WindowAggPath:
			return list_make1(((ProjectionPath *) path)->subpath);
		default:
			return NIL;
	}
}

static void
report_aggregate(PlannerInfo *root, Path *path)
{
	Refusal refusal = refuse_aggregate(root, path->pathtarget);

	while (IS_UPPER_REL(path->parent) && children_of(path) != NIL)
		path = linitial(children_of(path));
	notice_declined("the aggregation",
					refusal ? refusal : refuse_foreign_aggregate(root, path->parent));
}

static void
report_path(PlannerInfo *root, Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath))
		report_join(root, (JoinPath *) path);
	else if (IsA(path, CustomPath) && as_accel_path(path) != NULL)
		report_accelerated(root, (AccelPath *) path);
	else if ((IsA(path, AggPath) || IsA(path, GroupingSetsPath)) &&
			 list_member_ptr(root->upper_rels[UPPERREL_GROUP_AGG], path->parent) &&
			 path->parent->reloptkind == RELOPT_UPPER_REL)
		report_aggregate(root, path);

	foreach(cell, children_of(path))
		report_path(root, lfirst(cell));
}

void
report_declined(PlannerInfo *root, RelOptInfo *final_rel)
{
	Path *best = NULL;
	ListCell *cell;

	foreach(cell, final_rel->pathlist)
	{
		if (best == NULL ||
			compare_fractional_path_costs(lfirst(cell), best, root->tuple_fraction) < 0)
			best = lfirst(cell);
	}
	if (best != NULL)
		report_path(root, best);
}
