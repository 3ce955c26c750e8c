/*
 * semi.c
 *	  The inner columns that a semi join must return.
 *
 * No query can name them, but the planner may: given a = b = c with b in the
 * subquery, it may join c to b above the semi join.  Stock returns those of the
 * first match.  Where we can, we return the outer key that they equalled, and keep no
 * match.  Otherwise the join must return one, as it must for a statement that changes
 * or locks rows: that reads the ctid of every table, to check a changed row again.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "expr/equality.h"
#include "expr/make_expr.h"
#include "plan/join/semi.h"
#include "vector/value.h"

/* The members that read the column.  Those for ORDER BY may be any expression. */
static int
count_equivalences(PlannerInfo *root, Expr *column)
{
	int flags =
		PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_RECURSE_PLACEHOLDERS;
	int count = 0;
	ListCell *class;
	ListCell *cell;

	foreach(class, root->eq_classes)
	{
		foreach(cell, ((EquivalenceClass *) lfirst(class))->ec_members)
		{
			Node *member = (Node *) ((EquivalenceMember *) lfirst(cell))->em_expr;

			count += list_member(pull_var_clause(member, flags), column);
		}
	}
	return count;
}

static bool
is_interchangeable(const JoinRequest *request, const RestrictInfo *info, Expr *column,
				   Expr *outer_key)
{
	OpExpr *clause = castNode(OpExpr, info->clause);
	KeyKind kind = key_kind(clause->opno, clause->inputcollid);
	Oid type = getBaseType(exprType((Node *) column));
	Oid outer_type = getBaseType(exprType((Node *) outer_key));

	if (kind == KEY_WORD)
		return true;
	if (type != outer_type && (value_type(type).form != FORM_TEXT ||
							   value_type(outer_type).form != FORM_TEXT))
		return false;
	if (kind == KEY_UUID || kind == KEY_TEXT)
		return true;

	/*
	 * 1.0 can stand for 1.00 only as long as nothing but this equality's class looks
	 * at it.  The classes do not list all that looks at a partition's column.
	 */
	return info->left_ec != NULL && !IS_OTHER_REL(request->stock->path.parent) &&
		   count_equivalences(request->root, column) == 1;
}

static bool
has_stand_in(const JoinRequest *request, Expr *column)
{
	bool is_key = false;
	ListCell *cell;

	foreach(cell, request->hash_clauses)
	{
		RestrictInfo *info = lfirst(cell);
		OpExpr *clause = castNode(OpExpr, info->clause);

		for (int i = 0; i < 2; i++)
		{
			if (!equal(without_relabeling(list_nth(clause->args, i)), column))
				continue;
			if (!is_interchangeable(request, info, column,
									list_nth(clause->args, 1 - i)))
				return false;
			is_key = true;
		}
	}
	return is_key;
}

bool
keys_can_stand_in(const JoinRequest *request)
{
	bool returns_outer = request->side_rows[OUTER_SIDE] == SIDE_MATCHED_ROWS;
	RelOptInfo *subquery =
		request->sides[returns_outer ? INNER_SIDE : OUTER_SIDE]->parent;
	ListCell *cell;

	foreach(cell, request->stock->path.pathtarget->exprs)
	{
		if (bms_overlap(pull_varnos(request->root, lfirst(cell)), subquery->relids) &&
			!has_stand_in(request, lfirst(cell)))
			return false;
	}
	return true;
}
