/*
 * join.c
 *	  Paths for AccelHashJoin.
 *
 * The planner presents each pair of relations in both orders, and we build on
 * the inner one.  It presents semi and anti joins the other way round only in
 * recent versions, so we add that order ourselves.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "pg/expr/expr.h"
#include "pg/keys.h"
#include "pg/settings.h"
#include "plan/cost.h"
#include "plan/join.h"
#include "plan/partition/distribution.h"
#include "plan/partition/foreign.h"
#include "plan/predicate_locks.h"
#include "plan/rel_risk.h"
#include "plan/semi_join.h"

/* A semi join with a filter usually finds its match among the first pairs. */
#define PAIRS_TO_FIRST_MATCH 4

#define ROWS_TO_REPAY_STARTUP 2000

/* A null key matches nothing here, but may under an operator that is not strict. */
static bool
is_hash_clause(const JoinRequest *request, const RestrictInfo *info)
{
	Relids outer = request->outer->relids;
	Relids inner = request->inner->relids;

	return info->can_join && OidIsValid(info->hashjoinoperator) &&
		   ((bms_is_subset(info->left_relids, outer) &&
			 bms_is_subset(info->right_relids, inner)) ||
			(bms_is_subset(info->left_relids, inner) &&
			 bms_is_subset(info->right_relids, outer))) &&
		   OidIsValid(get_commutator(info->hashjoinoperator)) &&
		   op_strict(info->hashjoinoperator);
}

static Refusal
sort_restrictions(JoinRequest *request)
{
	ListCell *cell;

	foreach(cell, request->restrictions)
	{
		RestrictInfo *info = lfirst(cell);

		if (info->pseudoconstant && !HOOK_SEES_GATED_JOINS)
			return "it has a condition that reads no table";
		if (info->pseudoconstant)
			continue;
		if (IS_OUTER_JOIN(request->type) &&
			RINFO_IS_PUSHED_DOWN(info, request->rel->relids))
			request->qual = lappend(request->qual, info);
		else if (is_hash_clause(request, info))
			request->hash_clauses = lappend(request->hash_clauses, info);
		else
			request->filter = lappend(request->filter, info);
	}
	return request->hash_clauses ? NULL : "it has no equality that can be hashed";
}

/* Building reads a whole side, of which stock might stream only the first rows. */
static bool
building_can_raise(const JoinRequest *request, RelOptInfo *side)
{
	ListCell *cell;

	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);

		if (expr_can_raise(bms_is_subset(info->left_relids, side->relids)
							   ? get_leftop(info->clause)
							   : get_rightop(info->clause)))
			return true;
	}
	return rel_can_raise(request->root, side);
}

Refusal
refuse_join(JoinRequest *request)
{
	PlannerInfo *root = request->root;
	Refusal refusal;

	if (!accel_settings.enable_hash_join)
		return "join_accel.enable_hash_join is off";
	if (!enable_hashjoin)
		return "enable_hashjoin is off";
	if ((refusal = refuse_query_level(root)) != NULL)
		return refusal;
	if (!bms_is_empty(request->outer->lateral_relids) ||
		!bms_is_empty(request->inner->lateral_relids) ||
		!bms_is_empty(request->rel->lateral_relids))
		return "one side has a lateral reference";
	if (join_widens_locks(request->outer, request->inner) ||
		join_widens_locks(request->inner, request->outer))
		return "a scan would take wider serializable locks than an index";
	if ((refusal = refuse_foreign_join(root, request->rel)) != NULL ||
		(refusal = sort_restrictions(request)) != NULL ||
		(refusal = refuse_volatile(root, (Node *) request->restrictions)) != NULL ||
		(refusal = refuse_volatile_input(root, request->outer)) != NULL ||
		(refusal = refuse_volatile_input(root, request->inner)) != NULL)
		return refusal;
	if ((refusal = refuse_anonymous_records(request->outer->reltarget->exprs)) !=
			NULL ||
		(refusal = refuse_anonymous_records(request->inner->reltarget->exprs)) != NULL)
		return refusal;
	if (expects_early_stop(root) && building_can_raise(request, request->inner))
		return "the query may stop before a row of the inner side that raises an error";
	if (request->type == JOIN_SEMI && !keys_can_stand_in(request))
		return "a later join may read a column of its subquery";
	if (!target_can_be_planned(request))
		return "its output has a form that only stock joins can compute";
	return NULL;
}

/* Pairs with equal keys, as a share of all pairs. */
static Selectivity
key_selectivity(const JoinRequest *request)
{
	SpecialJoinInfo inner_join = {.type = T_SpecialJoinInfo,
								  .min_lefthand = request->outer->relids,
								  .min_righthand = request->inner->relids,
								  .syn_lefthand = request->outer->relids,
								  .syn_righthand = request->inner->relids,
								  .jointype = JOIN_INNER};

	return clauselist_selectivity(request->root, request->hash_clauses, 0, JOIN_INNER,
								  &inner_join);
}

static void
describe_keys(const JoinRequest *request, JoinWork *work)
{
	ListCell *cell;

	work->nkeys = list_length(request->hash_clauses);
	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);
		OpExpr *clause = castNode(OpExpr, info->clause);
		int left =
			bms_is_subset(info->left_relids, work->probe->parent->relids) ? 0 : 1;

		work->integer_key =
			work->nkeys == 1 && key_kind(clause->opno, clause->inputcollid) == KEY_WORD;
		for (int i = 0; i < 2; i++)
		{
			if (!IsA(list_nth(clause->args, i), Var))
				work->key_cost[i ^ left] +=
					expr_batch_cost(request->root, list_nth(clause->args, i)).per_tuple;
		}
	}
}

static AccelPath *
join_path(const JoinRequest *request, const NodeSpec *spec, Path *probe, Path *build,
		  const Colocation *colocation)
{
	double divisor = parallel_divisor(probe->parallel_workers);
	double nrows = clamp_row_est(request->rel->rows / divisor);
	JoinWork work = {.probe = probe,
					 .build = build,
					 .npairs = nrows,
					 .filter = cost_of_conjuncts(request->root, request->filter),
					 .nsharing = parallel_divisor(build->parallel_workers)};
	QualCost qual = cost_of_conjuncts(request->root, request->qual);
	Distribution distribution = DISTRIBUTION_NONE;
	HashJoinPath *path;
	WorkCost cost;

	if (colocation != NULL)
		distribution = DISTRIBUTION_COLOCATED;
	else if (can_broadcast(request->root, probe, build))
		distribution = DISTRIBUTION_BROADCAST;

	describe_keys(request, &work);
	if (request->filter != NIL || request->qual != NIL)
		work.npairs =
			probe->rows * build->rows * work.nsharing * key_selectivity(request);
	/* Stock charges a unique join's filter for these pairs; we run it no more often. */
	if (request->unique_match_share > 0)
		work.filter.per_tuple *=
			Min(1, probe->rows * request->unique_match_share / Max(work.npairs, 1));
	if (!spec->returns_pairs && spec->side_rows[PROBE_SIDE] != SIDE_NO_ROWS)
		work.npairs = Min(work.npairs, PAIRS_TO_FIRST_MATCH * probe->rows);
	cost = colocation ? cost_of_colocated_join(&work, colocation) : cost_of_join(&work);
	cost.startup *= forced_handicap(request, distribution);
	cost.run *= forced_handicap(request, distribution);

	path = (HashJoinPath *) make_path(
		request->root,
		&(PathRequest){.size = sizeof(HashJoinPath),
					   .plan = plan_join,
					   .rel = request->rel,
					   .target = request->rel->reltarget,
					   .children = list_make2(probe, build),
					   .workers = probe->parallel_workers,
					   .rows = nrows,
					   .startup = cost.startup + qual.startup,
					   .run = cost.run + qual.per_tuple * work.npairs,
					   .blocks = cost.blocks ||
								 (!spec->returns_pairs &&
								  spec->side_rows[PROBE_SIDE] == SIDE_NO_ROWS)});
	path->accel.spec = *spec;
	path->accel.spec.distribution = distribution;
	path->accel.spec.shares_build = build->parallel_workers > 0;
	path->hash_clauses = request->hash_clauses;
	path->filter = request->filter;
	path->qual = request->qual;
	keep_gating_clauses(&path->accel.custom, request->restrictions);
	if (colocation != NULL)
		colocate_path(request, &path->accel, colocation);
	return &path->accel;
}

/*
 * Over the same inputs our join is the faster one, but stock's is charged so
 * little for its work that the costs do not always say so.
 */
static List *
without_stock_hash_joins(List *paths, const JoinRequest *request)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		JoinPath *path = lfirst(cell);

		if (IsA(path, HashPath) && path->path.param_info == NULL &&
			(path->outerjoinpath->parent == request->outer ||
			 path->outerjoinpath->parent == request->inner))
			paths = foreach_delete_current(paths, cell);
	}
	return paths;
}

static void
offer_join(const JoinRequest *request, const NodeSpec *spec, Path *probe, Path *build)
{
	RelOptInfo *rel = request->rel;
	List **rivals =
		probe->parallel_workers > 0 ? &rel->partial_pathlist : &rel->pathlist;

	if (!expects_early_stop(request->root) &&
		probe->rows + build->rows >= ROWS_TO_REPAY_STARTUP)
		*rivals = without_stock_hash_joins(*rivals, request);
	offer_path(join_path(request, spec, probe, build, NULL));
}

/* The paths that one side offers; those that it lacks are NULL. */
typedef struct SidePaths
{
	Path *whole;
	Path *whole_for_worker;
	Path *partial;
	bool made_unique;
} SidePaths;

static SidePaths
side_paths(const JoinRequest *request, RelOptInfo *rel, SpecialJoinInfo *made_unique)
{
	SidePaths paths = {cheapest_input(rel->pathlist, false)};

	if (made_unique != NULL)
	{
		paths.made_unique = true;
		paths.whole = (Path *) create_unique_path(
			request->root, rel, rel->cheapest_total_path, made_unique);
		if (paths.whole != NULL && paths.whole->parallel_safe)
			paths.whole_for_worker = paths.whole;
	}
	else if (request->rel->consider_parallel)
	{
		paths.whole_for_worker = cheapest_input(rel->pathlist, true);
		paths.partial = cheapest_input(rel->partial_pathlist, true);
	}
	return paths;
}

/* Returns whether they leave any other path of ours for these sides pointless. */
static bool
offer_colocated_joins(const JoinRequest *request, const NodeSpec *spec, SidePaths probe,
					  SidePaths build)
{
	Colocation colocation;
	BucketedPath *sides = colocation.sides;
	bool parallel;

	if (probe.made_unique || build.made_unique ||
		refuse_colocation(request, probe.whole->parent, build.whole->parent, false,
						  &colocation) != NULL)
		return false;
	offer_path(join_path(request, spec, sides[PROBE_SIDE].path, sides[BUILD_SIDE].path,
						 &colocation));

	/* A worker's groups cost what its share of the pages would. */
	parallel = probe.partial != NULL &&
			   refuse_colocation(request, probe.whole->parent, build.whole->parent,
								 true, &colocation) == NULL;
	if (parallel)
		offer_path(join_path(request, spec, probe.partial,
							 build.partial ? build.partial : sides[BUILD_SIDE].path,
							 &colocation));

	supersede_partitionwise_join(request->rel);
	return probe.partial == NULL ||
		   (parallel &&
			colocation.spread >= parallel_divisor(probe.partial->parallel_workers));
}

/* A broadcast join that a parent can take through its groups, also in a worker. */
static void
offer_bucketed_broadcast(const JoinRequest *request, const NodeSpec *spec,
						 SidePaths probe, SidePaths build)
{
	bool for_worker = probe.partial != NULL && build.whole_for_worker != NULL;
	Path *table = for_worker ? build.whole_for_worker : build.whole;
	BucketedPath input;
	AccelPath *path;

	if (probe.made_unique || !can_broadcast(request->root, probe.whole, table))
		return;
	input = bucketed_input(request->root, probe.whole->parent, for_worker);
	if (input.bucketing == NULL)
		return;
	path = join_path(request, spec, input.path, table, NULL);
	path->bucketing = broadcast_bucketing(request, path, input.bucketing);
	offer_path(path);
}

static void
offer_joins(const JoinRequest *request, SidePaths probe, SideRows probe_rows,
			SidePaths build, SideRows build_rows)
{
	NodeSpec spec = {.kind = NODE_HASH_JOIN,
					 .returns_pairs =
						 request->type != JOIN_SEMI && request->type != JOIN_ANTI,
					 .side_rows = {probe_rows, build_rows}};

	if (probe.whole == NULL || build.whole == NULL)
		return;

	/* Of paths that cost the same, the first stays. */
	if (has_partitioned_table(request->root, probe.whole->parent))
	{
		if (offer_colocated_joins(request, &spec, probe, build))
			return;
		offer_bucketed_broadcast(request, &spec, probe, build);
	}
	offer_join(request, &spec, probe.whole, build.whole);
	if (probe.partial == NULL)
		return;

	/* A worker with a table of its own would not see the others' matches. */
	if (build.whole_for_worker != NULL && build_rows == SIDE_NO_ROWS)
		offer_join(request, &spec, probe.partial, build.whole_for_worker);
	if (build.partial != NULL && enable_parallel_hash)
		offer_join(request, &spec, probe.partial, build.partial);
}

void
add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	JoinRequest request = {root, rel, outer, inner, type, extra->restrictlist};
	SideRows outer_rows = SIDE_NO_ROWS;
	SideRows inner_rows = SIDE_NO_ROWS;
	SidePaths outer_paths;
	SidePaths inner_paths;

	if (type == JOIN_UNIQUE_OUTER || type == JOIN_UNIQUE_INNER)
		request.type = JOIN_INNER;
	else if (type > JOIN_ANTI)
		return;
	if (is_beyond_reach(rel) || refuse_join(&request) != NULL)
		return;

	if (extra->inner_unique && type != JOIN_SEMI && type != JOIN_ANTI)
		request.unique_match_share = extra->semifactors.outer_match_frac;
	if (type == JOIN_LEFT || type == JOIN_FULL || type == JOIN_ANTI)
		outer_rows = SIDE_UNMATCHED_ROWS;
	else if (type == JOIN_SEMI)
		outer_rows = SIDE_MATCHED_ROWS;
	if (type == JOIN_RIGHT || type == JOIN_FULL)
		inner_rows = SIDE_UNMATCHED_ROWS;

	outer_paths =
		side_paths(&request, outer, type == JOIN_UNIQUE_OUTER ? extra->sjinfo : NULL);
	inner_paths =
		side_paths(&request, inner, type == JOIN_UNIQUE_INNER ? extra->sjinfo : NULL);
	offer_joins(&request, outer_paths, outer_rows, inner_paths, inner_rows);

	/*
	 * Stock may have to stream the outer side, whatever it expects of the consumer.
	 * And only a probe row's pairs can be stopped at the first match.
	 */
	if ((type == JOIN_SEMI || type == JOIN_ANTI) &&
		!(streams_rows(root) && building_can_raise(&request, outer)) &&
		!expr_can_raise((Node *) extract_actual_clauses(request.filter, false)))
		offer_joins(&request, inner_paths, SIDE_NO_ROWS, outer_paths, outer_rows);
}
