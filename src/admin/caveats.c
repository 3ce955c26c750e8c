/*
 * caveats.c
 *	  Why a query may have more than one right answer.
 *
 * SQL leaves the order of rows open, and some constructs turn that order into values.
 * Whether their keys have ties is up to the data, so any of them is a caveat.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "admin/caveats.h"

/* Whether rows that tie in the aggregate's order pass it equal arguments. */
static bool
is_ordered_by_arguments(const Aggref *aggregate)
{
	ListCell *cell;

	foreach(cell, aggregate->args)
	{
		const TargetEntry *argument = lfirst(cell);

		if (argument->ressortgroupref == 0 && !IsA(argument->expr, Const))
			return false;
	}
	return aggregate->aggorder != NIL || aggregate->aggdistinct != NIL;
}

/* The same for the rows of ARRAY(SELECT ...). */
static bool
is_ordered_by_output(const Query *query)
{
	TargetEntry *output = linitial(query->targetList);

	return targetIsInSortList(output, InvalidOid, query->sortClause);
}

static const char *
caveat_of_aggregate(Oid function, Oid type, bool is_ordered)
{
	TYPCATEGORY category;
	bool is_preferred;
	const char *name = get_func_name(function);

	get_type_category_preferred(type, &category, &is_preferred);
	if (is_ordered || strcmp(name, "min") == 0 || strcmp(name, "max") == 0)
		return NULL;
	if (type == FLOAT4OID || type == FLOAT8OID)
		return "the rounding of an aggregate of floats depends on the order of its rows";
	if (function >= FirstGenbkiObjectId || category == TYPCATEGORY_ARRAY ||
		category == TYPCATEGORY_STRING || category == TYPCATEGORY_USER ||
		strcmp(name, "any_value") == 0)
		return "an aggregate without ORDER BY its arguments may depend on their order";
	return NULL;
}

static const char *
caveat_of_query(const Query *query)
{
	ListCell *cell;

	if (query->limitCount != NULL || query->limitOffset != NULL)
		return query->sortClause ? "LIMIT or OFFSET may choose among rows that tie"
								 : "LIMIT or OFFSET without ORDER BY may take any rows";
	if (query->hasDistinctOn)
		return "DISTINCT ON may choose among rows that tie";
	foreach(cell, query->windowClause)
	{
		if (lfirst_node(WindowClause, cell)->frameOptions & FRAMEOPTION_ROWS)
			return "a frame of ROWS depends on the order of rows that tie";
	}
	return NULL;
}

static const char *
caveat_of(Node *node)
{
	const Aggref *aggregate = (Aggref *) node;
	const SubLink *sublink = (SubLink *) node;
	const WindowFunc *window = (WindowFunc *) node;

	switch (nodeTag(node))
	{
		case T_Aggref:
			return caveat_of_aggregate(aggregate->aggfnoid, aggregate->aggtype,
									   is_ordered_by_arguments(aggregate));
		case T_Query:
			return caveat_of_query((Query *) node);
		case T_SubLink:
			return sublink->subLinkType != ARRAY_SUBLINK ||
						   is_ordered_by_output(castNode(Query, sublink->subselect))
					   ? NULL
					   : "an ARRAY without ORDER BY its elements may have them in any order";
		case T_TableSampleClause:
			return ((TableSampleClause *) node)->repeatable ? NULL
															: "it samples a table";
		case T_WindowFunc:
			if (window->winagg)
				return caveat_of_aggregate(window->winfnoid, window->wintype, false);
			return window->winfnoid == F_RANK_ || window->winfnoid == F_DENSE_RANK_ ||
						   window->winfnoid == F_PERCENT_RANK_ ||
						   window->winfnoid == F_CUME_DIST_
					   ? NULL
					   : "a window function depends on the order of rows that tie";
		default:
			return NULL;
	}
}

/* Volatile ones have a caveat of their own, and immutable ones read no table. */
static bool
may_run_queries(Oid function, void *unused)
{
	return function >= FirstNormalObjectId &&
		   func_volatile(function) == PROVOLATILE_STABLE;
}

static bool
search_caveat(Node *node, const char **caveat)
{
	if (node == NULL)
		return false;
	if ((*caveat = caveat_of(node)) == NULL &&
		check_functions_in_node(node, may_run_queries, NULL))
		*caveat =
			"it calls a function whose own queries may have no single right answer";
	if (*caveat != NULL)
		return true;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, search_caveat, caveat, 0);
	return expression_tree_walker(node, search_caveat, caveat);
}

const char *
find_caveat(Query *query)
{
	const char *caveat = NULL;

	if (contain_volatile_functions((Node *) query))
		return "it calls a volatile function";
	search_caveat((Node *) query, &caveat);
	return caveat;
}
