/*
 * request.c
 *	  What a stock join computes, and whether our hash join can compute it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/equality.h"
#include "expr/expr.h"
#include "plan/core/conjunct_order.h"
#include "plan/core/cost.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/join/join.h"
#include "plan/join/request.h"
#include "plan/join/semi.h"
#include "plan/partition/distribution.h"
#include "settings.h"

/* A semi join that builds its own rows goes through all pairs, not just to a match. */
#define MAX_PAIRS_PER_ROW 16

static void
describe_side(JoinRequest *request, int side, Path *path)
{
	bool is_merged = IsA(request->stock, MergePath);

	while (IsA(path, MaterialPath) || IsA(path, MemoizePath))
		path = first_subpath(path);
	request->is_sorted[side] =
		is_merged &&
		(IsA(path, SortPath) || merge_join_sorts((MergePath *) request->stock, side));
	request->sides[side] = IsA(path, SortPath) ? first_subpath(path) : path;
}

JoinRequest
describe_join(const Level *level, JoinPath *stock, Demand demand)
{
	JoinRequest request = {level, level->root, stock, demand};
	JoinType type = stock->jointype;
	SideRows *rows = request.side_rows;

	describe_side(&request, OUTER_SIDE, stock->outerjoinpath);
	describe_side(&request, INNER_SIDE, stock->innerjoinpath);
	if (type == JOIN_LEFT || type == JOIN_FULL || type == JOIN_ANTI)
		rows[OUTER_SIDE] = SIDE_UNMATCHED_ROWS;
	if (type == JOIN_RIGHT || type == JOIN_FULL || type == JOIN_RIGHT_ANTI)
		rows[INNER_SIDE] = SIDE_UNMATCHED_ROWS;
	if (type == JOIN_SEMI || type == JOIN_RIGHT_SEMI)
		rows[type == JOIN_SEMI ? OUTER_SIDE : INNER_SIDE] = SIDE_MATCHED_ROWS;
	request.returns_pairs = type == JOIN_INNER || type == JOIN_LEFT ||
							type == JOIN_RIGHT || type == JOIN_FULL;
	return request;
}

/* A null key matches nothing here, but may under an operator that is not strict. */
static bool
is_hash_clause(const JoinRequest *request, const RestrictInfo *info)
{
	Relids outer = request->sides[OUTER_SIDE]->parent->relids;
	Relids inner = request->sides[INNER_SIDE]->parent->relids;
	OpExpr *clause = (OpExpr *) info->clause;

	return info->can_join && OidIsValid(info->hashjoinoperator) &&
		   ((bms_is_subset(info->left_relids, outer) &&
			 bms_is_subset(info->right_relids, inner)) ||
			(bms_is_subset(info->left_relids, inner) &&
			 bms_is_subset(info->right_relids, outer))) &&
		   OidIsValid(get_commutator(clause->opno)) && op_strict(clause->opno) &&
		   comparison_can_be_hashed(clause);
}

void
add_join_conditions(JoinRequest *request, List *restrictions, List *computed)
{
	List *filter = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *info = lfirst(cell);

		if (is_hash_clause(request, info) &&
			(list_member_ptr(computed, info) ||
			 !expr_can_raise((Node *) castNode(OpExpr, info->clause)->args)))
			request->hash_clauses = lappend(request->hash_clauses, info);
		else
			filter = lappend(filter, info);
	}
	request->filter =
		list_concat(request->filter, ordered_clauses(request->root, filter));
}

/* A loop that goes through all pairs computes its first condition for all of them. */
static List *
computed_conditions(const JoinRequest *request, List *restrictions)
{
	JoinPath *stock = request->stock;
	ListCell *cell;

	if (IsA(stock, HashPath))
		return ((HashPath *) stock)->path_hashclauses;
	if (IsA(stock, MergePath))
		return ((MergePath *) stock)->path_mergeclauses;
	if (restrictions == NIL || stock->innerjoinpath->param_info != NULL)
		return NIL;
	foreach(cell, restrictions)
	{
		if (lfirst_node(RestrictInfo, cell)->clause ==
			linitial(ordered_clauses(request->root, restrictions)))
			return list_make1(lfirst(cell));
	}
	return NIL;
}

static Refusal
sort_restrictions(JoinRequest *request)
{
	JoinPath *stock = request->stock;
	List *own = NIL;
	List *pushed_down = NIL;
	ListCell *cell;

	foreach(cell, stock->joinrestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (info->pseudoconstant && !CUSTOM_JOINS_CAN_BE_GATED)
			return "it has a condition that reads no table";
		if (info->pseudoconstant)
			continue;
		if (IS_OUTER_JOIN(stock->jointype) &&
			RINFO_IS_PUSHED_DOWN(info, stock->path.parent->relids))
			pushed_down = lappend(pushed_down, info);
		else
			own = lappend(own, info);
	}
	add_join_conditions(request, own, computed_conditions(request, own));
	request->qual = ordered_clauses(request->root, pushed_down);
	return request->hash_clauses ? NULL : "it has no equality that can be hashed";
}

static Refusal
refuse_sides(const JoinRequest *request)
{
	Refusal refusal = NULL;

	for (int side = 0; side < 2 && refusal == NULL; side++)
	{
		const Path *path = request->sides[side];

		refusal = refuse_volatile_input(request->root, path->parent);
		if (refusal == NULL)
			refusal = refuse_anonymous_records(path->pathtarget->exprs);
	}
	return refusal;
}

/*
 * Stock stops at the first match if the inner side has a unique index, though keys
 * that differ there may be equal in the join's collation.
 */
static bool
may_match_more_than_stock(const JoinRequest *request)
{
	ListCell *cell;

	foreach(cell, request->stock->inner_unique ? request->hash_clauses : NIL)
	{
		Oid collation =
			exprInputCollation((Node *) lfirst_node(RestrictInfo, cell)->clause);

		if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
			return true;
	}
	return false;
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
	if (!bms_is_empty(request->sides[OUTER_SIDE]->parent->lateral_relids) ||
		!bms_is_empty(request->sides[INNER_SIDE]->parent->lateral_relids) ||
		!bms_is_empty(request->stock->path.parent->lateral_relids))
		return "one side has a lateral reference";
	if (request->stock->path.param_info != NULL)
		return "it is computed anew for each row of an outer join";
	if ((refusal = sort_restrictions(request)) != NULL ||
		(refusal = refuse_volatile(root, (Node *) list_make3(request->hash_clauses,
															 request->filter,
															 request->qual))) != NULL ||
		(refusal = refuse_sides(request)) != NULL)
		return refusal;
	if ((request->side_rows[OUTER_SIDE] == SIDE_MATCHED_ROWS ||
		 request->side_rows[INNER_SIDE] == SIDE_MATCHED_ROWS) &&
		!keys_can_stand_in(request))
		return "a later join may read a column of its subquery";
	if (request->returns_pairs && may_match_more_than_stock(request))
		return "its inner side may be unique only in another collation";
	if (!target_can_be_planned(request))
		return "its output has a form that only stock joins can compute";
	return NULL;
}

List *
keys_of_side(const JoinRequest *request, int side)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);

		keys = lappend(
			keys, bms_is_subset(info->left_relids, request->sides[side]->parent->relids)
					  ? get_leftop(info->clause)
					  : get_rightop(info->clause));
	}
	return keys;
}

bool
side_can_raise(const JoinRequest *request, int side)
{
	return expr_can_raise((Node *) keys_of_side(request, side)) ||
		   rel_can_raise(request->root, request->sides[side]->parent) ||
		   streams_groups(request->sides[side], true);
}

static double
pairs_with_equal_keys(const JoinRequest *request)
{
	RelOptInfo *outer = request->sides[OUTER_SIDE]->parent;
	RelOptInfo *inner = request->sides[INNER_SIDE]->parent;
	SpecialJoinInfo inner_join = {.type = T_SpecialJoinInfo,
								  .min_lefthand = outer->relids,
								  .min_righthand = inner->relids,
								  .syn_lefthand = outer->relids,
								  .syn_righthand = inner->relids,
								  .jointype = JOIN_INNER};

	return outer->rows * inner->rows *
		   clauselist_selectivity(request->root, request->hash_clauses, 0, JOIN_INNER,
								  &inner_join);
}

/* Only the pairs of a probe row can be stopped at the first match. */
bool
filter_allows_building(const JoinRequest *request, int side)
{
	if (request->returns_pairs || request->side_rows[side] == SIDE_NO_ROWS ||
		request->filter == NIL ||
		(side == INNER_SIDE && request->stock->jointype == JOIN_RIGHT_ANTI))
		return true;
	if (expr_can_raise((Node *) request->filter))
		return false;
	return pays_off((side == INNER_SIDE && IsA(request->stock, HashPath)) ||
					pairs_with_equal_keys(request) <=
						MAX_PAIRS_PER_ROW * (request->sides[OUTER_SIDE]->parent->rows +
											 request->sides[INNER_SIDE]->parent->rows));
}

double
size_as_table(const Path *side)
{
	return join_table_size(
		side, side->param_info ? side->parent->rows
							   : side->rows * parallel_divisor(side->parallel_workers));
}

HashJoinPath *
hash_join_path(const JoinRequest *request, Path *const *inputs, int built)
{
	Path *probe = inputs[1 - built];
	Path *build = inputs[built];
	HashJoinPath *path = make_path(sizeof(HashJoinPath), plan_join,
								   &request->stock->path, list_make2(probe, build));
	HashJoinSpec *spec = make_spec(NODE_HASH_JOIN);

	spec->returns_pairs = request->returns_pairs;
	spec->side_rows[PROBE_SIDE] = request->side_rows[1 - built];
	spec->side_rows[BUILD_SIDE] = request->side_rows[built];
	spec->shares_build = probe->parallel_workers > 0 && build->parallel_workers > 0;
	if (can_broadcast(request->root, probe, build))
		spec->distribution = DISTRIBUTION_BROADCAST;
	path->accel.spec = &spec->node;
	path->hash_clauses = request->hash_clauses;
	path->filter = request->filter;
	path->qual = request->qual;
	keep_gating_clauses(&path->accel.custom, request->stock->joinrestrictinfo);
	return path;
}
