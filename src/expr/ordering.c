/*
 * ordering.c
 *	  Which inequalities can be answered by searching sorted values.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/ordering.h"
#include "vector/value.h"

/* A sort compares values that the query never would, so that must go unnoticed. */
static bool
is_harmless(Oid function)
{
	return OidIsValid(function) &&
		   (function < FirstGenbkiObjectId || get_func_leakproof(function));
}

bool
ordering_of(const OpExpr *comparison, Ordering *ordering)
{
	Oid type;
	Oid family;
	Oid left;
	Oid right;
	int strategy;

	if (list_length(comparison->args) != 2)
		return false;

	/* Comparing containers fails if their parts have no order. */
	type = getBaseType(exprType(lsecond(comparison->args)));
	if (type_is_rowtype(type) || type_is_array(type) ||
		(type_is_collatable(type) && !OidIsValid(comparison->inputcollid)))
		return false;
	family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	if (!OidIsValid(family) || !op_in_opfamily(comparison->opno, family) ||
		!op_strict(comparison->opno))
		return false;

	get_op_opfamily_properties(comparison->opno, family, false, &strategy, &left,
							   &right);
	*ordering = (Ordering){
		.left_is_less = strategy < BTEqualStrategyNumber,
		.allows_equal = strategy == BTLessEqualStrategyNumber ||
						strategy == BTGreaterEqualStrategyNumber,
		.is_integer = family == INTEGER_BTREE_FAM_OID ||
					  (left == right && type_orders_as_integer(left)) ||
					  left == TIMESTAMPTZOID || right == TIMESTAMPTZOID,
		.local_types = {right == TIMESTAMPTZOID && left != right ? left : InvalidOid,
						left == TIMESTAMPTZOID && left != right ? right : InvalidOid},
		.compare_across = get_opfamily_proc(family, left, right, BTORDER_PROC),
		.compare_in_right = get_opfamily_proc(family, right, right, BTORDER_PROC)};
	return strategy != BTEqualStrategyNumber && is_harmless(ordering->compare_across) &&
		   is_harmless(ordering->compare_in_right);
}
