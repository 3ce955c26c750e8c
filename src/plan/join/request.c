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
#include "expr/functions.h"
#include "plan/core/conjunct_order.h"
#include "plan/core/cost.h"
#include "plan/core/path_tree.h"
#include "plan/core/rel_risk.h"
#include "plan/core/row_identity.h"
#include "plan/core/workers.h"
#include "plan/force.h"
#include "plan/join/join.h"
#include "plan/join/request.h"
#include "plan/join/semi.h"
#include "plan/partition/distribution.h"
#include "settings.h"

/* A semi join that builds its own rows goes through all pairs, not just to a match. */
#define MAX_PAIRS_PER_ROW 16

typedef struct Orientation
{
	const JoinRequest *request;
	int built;
} Orientation;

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

static int
side_of_path(Node *expr, const void *context)
{
	const Orientation *orientation = context;
	const JoinRequest *request = orientation->request;
	Relids relids = pull_varnos(request->root, expr);

	for (int side = 0; side < 2 && !bms_is_empty(relids); side++)
	{
		if (bms_is_subset(relids, request->sides[side]->parent->relids))
			return side == orientation->built ? BUILD_SIDE : PROBE_SIDE;
	}
	return NEITHER_SIDE;
}

static JoinSides
sides_of(const JoinRequest *request, int built)
{
	Orientation *orientation = palloc(sizeof(Orientation));

	*orientation = (Orientation){request, built};
	return (JoinSides){side_of_path, orientation};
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

/* The operands that are evaluated whenever the clause is. */
static List *
leading_operands(Node *clause)
{
	CallSite call;

	while (IsA(clause, BoolExpr))
		clause = linitial(((BoolExpr *) clause)->args);
	return !IsA(clause, ScalarArrayOpExpr) && call_site_of(clause, &call) ? call.args
																		  : NIL;
}

/* A loop that stops at a first match may not come to every inner row. */
static void
note_computed(JoinRequest *request, Node *clause)
{
	bool reads_all_inner = request->stock->innerjoinpath->param_info != NULL ||
						   !stops_at_first_match(request->stock);
	JoinSides sides = sides_of(request, INNER_SIDE);
	ListCell *cell;

	foreach(cell, leading_operands(clause))
	{
		if (reads_all_inner || sides.side_of(lfirst(cell), sides.context) == PROBE_SIDE)
			request->computed = lappend(request->computed, lfirst(cell));
	}
}

void
add_join_conditions(JoinRequest *request, List *restrictions, List *computed)
{
	JoinSides sides = sides_of(request, INNER_SIDE);
	List *filter = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *info = lfirst(cell);
		OpExpr *null_safe = as_null_safe_equality((Node *) info->clause, sides);
		bool is_computed = list_member_ptr(computed, info);

		if (is_hash_clause(request, info) &&
			(is_computed ||
			 !expr_can_raise((Node *) castNode(OpExpr, info->clause)->args)))
			request->hash_clauses = lappend(request->hash_clauses, info);
		else if (null_safe != NULL && OidIsValid(get_commutator(null_safe->opno)) &&
				 ((is_computed && is_notclause(info->clause)) ||
				  !expr_can_raise((Node *) null_safe->args)))
			request->null_safe = lappend(request->null_safe, info->clause);
		else
		{
			filter = lappend(filter, info);
			if (is_computed)
				note_computed(request, (Node *) info->clause);
		}
	}
	request->filter =
		list_concat(request->filter, ordered_clauses(request->root, filter));
}

static void
add_search(JoinSearch *search, const JoinRequest *request, int built)
{
	SearchRules rules = {request->computed, NEITHER_SIDE};

	if (request->filter == NIL)
		return;
	if (request->side_rows[INNER_SIDE] != SIDE_NO_ROWS && !request->returns_pairs)
		rules.matched_once = built == INNER_SIDE ? BUILD_SIDE : PROBE_SIDE;
	else if (stops_at_first_match(request->stock))
		rules.matched_once = built == OUTER_SIDE ? BUILD_SIDE : PROBE_SIDE;
	search->is_optional = !IsA(request->stock, NestPath) && request->returns_pairs;
	choose_search(search, request->filter, sides_of(request, built), rules);
}

JoinSearch
search_for(const JoinRequest *request, int built)
{
	JoinSearch search = {0};

	add_search(&search, request, built);
	return search;
}

bool
are_bounds(const JoinRequest *request, List *conjuncts)
{
	ListCell *cell;

	foreach(cell, conjuncts)
	{
		if (as_inequality(lfirst(cell), sides_of(request, INNER_SIDE)) == NULL)
			return false;
	}
	return true;
}

static void
add_keys(JoinCondition *on, const JoinRequest *request, int built)
{
	JoinSides sides = sides_of(request, built);
	Relids probe = request->sides[1 - built]->parent->relids;
	ListCell *cell;

	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);
		OpExpr equality = *castNode(OpExpr, info->clause);

		if (!bms_is_subset(info->left_relids, probe))
		{
			equality.opno = get_commutator(equality.opno);
			equality.args = list_make2(lsecond(equality.args), linitial(equality.args));
		}
		add_join_key(on, &equality, false);
	}
	foreach(cell, request->null_safe)
		add_join_key(on, as_null_safe_equality(lfirst(cell), sides), true);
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

/* Why the join has no key, though it may have an equality. */
static Refusal
reason_for_no_key(const JoinRequest *request)
{
	ListCell *cell;

	foreach(cell, request->stock->joinrestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (!info->can_join || !OidIsValid(info->hashjoinoperator))
			continue;
		if (!comparison_can_be_hashed((OpExpr *) info->clause))
			return "the hash of its key's type does not agree with its equality";
		return "its equality may raise an error, or cannot serve as a key for these two sides";
	}
	return "it has no equality that can be hashed";
}

/* A merge join has an equality, which is faster than testing every pair. */
static Refusal
refuse_keyless(const JoinRequest *request)
{
	if (!IsA(request->stock, NestPath) ||
		request->sides[INNER_SIDE]->parallel_workers > 0)
		return reason_for_no_key(request);
	if (request->stock->inner_unique && request->returns_pairs &&
		!returns_one_row(request->sides[INNER_SIDE]) &&
		expr_can_raise((Node *) request->filter))
		return "its filter could fail on pairs that PostgreSQL does not reach";
	if (!accel_settings.enable_nested_loop &&
		search_for(request, INNER_SIDE).certain == NIL)
		return "it must test every pair, and join_accel.enable_nested_loop" IS_OFF;
	return NULL;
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
	return has_keys(request) ? NULL : refuse_keyless(request);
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
		if (refusal == NULL)
			refusal = refuse_unnamed_row_identity(path->pathtarget->exprs);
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
		return "join_accel.enable_hash_join" IS_OFF;
	if (!enable_hashjoin)
		return "enable_hashjoin" IS_OFF;
	if ((refusal = refuse_query_level(root)) != NULL)
		return refusal;
	if (!bms_is_empty(request->sides[OUTER_SIDE]->parent->lateral_relids) ||
		!bms_is_empty(request->sides[INNER_SIDE]->parent->lateral_relids) ||
		!bms_is_empty(request->stock->path.parent->lateral_relids))
		return "one side has a lateral reference";
	if (IS_GROUPED_REL(request->stock->path.parent))
		return EAGER_REFUSAL;
	if (request->stock->path.param_info != NULL)
		return "it is computed anew for each row of an outer join";
	if ((refusal = sort_restrictions(request)) != NULL ||
		(refusal = refuse_volatile(
			 root, (Node *) list_make4(request->hash_clauses, request->null_safe,
									   request->filter, request->qual))) != NULL ||
		(refusal = refuse_sides(request)) != NULL)
		return refusal;
	request->returns_match = (request->side_rows[OUTER_SIDE] == SIDE_MATCHED_ROWS ||
							  request->side_rows[INNER_SIDE] == SIDE_MATCHED_ROWS) &&
							 !keys_can_stand_in(request);
	if (request->returns_match && request->stock->path.parallel_workers > 0)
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
	JoinCondition on = {0};

	add_keys(&on, request, side);
	return on.keys[BUILD_SIDE];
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
	spec->returns_match = request->returns_match;
	spec->side_rows[PROBE_SIDE] = request->side_rows[1 - built];
	spec->side_rows[BUILD_SIDE] = request->side_rows[built];
	spec->shares_build = probe->parallel_workers > 0 && build->parallel_workers > 0;
	if (can_broadcast(request->root, probe, build))
		spec->distribution = DISTRIBUTION_BROADCAST;
	add_keys(&spec->on, request, built);
	spec->on.filter = request->filter;
	add_search(&spec->search, request, built);
	path->accel.spec = &spec->node;
	path->qual = request->qual;
	keep_gating_clauses(&path->accel.custom, request->stock->joinrestrictinfo);
	return path;
}
