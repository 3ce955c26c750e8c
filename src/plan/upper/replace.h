/*
 * replace.h
 *	  What the files that replace sorts, windows and set operations share.
 */
#ifndef PLAN_UPPER_REPLACE_H
#define PLAN_UPPER_REPLACE_H

#include "plan/core/eligibility.h"
#include "tree/spec.h"
#include "tree/traits.h"

#define NO_BOUND (-1)
#define UNKNOWN_BOUND 0

/* A stock node, and what the nodes above ask of it. */
typedef struct UpperSite
{
	PlannedStmt *statement;
	EarlyStop stop;
	int64 bound; /* the most rows that a Limit will read */
	bool needs_order;
	bool is_below_risky_window;
	bool takes_batches; /* its parent is ours, or is about to be */
	bool goes_back;		/* perhaps: a cursor, or a merge join to its mark */
} UpperSite;

/* Each of these puts a node of ours in the place, or else says why not. */
extern Refusal replace_sort(const UpperSite *site, Plan **place);
extern Refusal replace_unique(const UpperSite *site, Plan **place);
extern Refusal replace_union(const UpperSite *site, Plan **place);
extern Refusal replace_set_op(const UpperSite *site, Plan **place);
extern Refusal replace_window(const UpperSite *site, Plan **place);

/* The nodes between may yet be replaced, to let them through. */
extern bool has_batches_below(const UpperSite *site, Plan *plan);

#define NO_BATCHES_REFUSAL "its rows come one at a time, from a node of PostgreSQL's"

/*
 * A node that stands where "stock" stood, with its target list.  The scan tuple has the
 * input's columns, and then those with these labels.
 */
extern Plan *upper_node(const NodeSpec *spec, Plan *stock, Plan *input, List *labels);

/* Expressions over a stock node's input, as ones over that scan tuple. */
extern Node *over_scan_tuple(Node *exprs);

/* A Var of that scan tuple, for a column of the input as a plan numbers it. */
extern Expr *input_column(Plan *input, AttrNumber column);

/* Some of a node's input columns, as a plan numbers them. */
typedef struct ColumnList
{
	int count;
	const AttrNumber *numbers;
} ColumnList;

/* Have a sort of ours keep only the first rows of each group.  False if it cannot. */
extern bool limit_sorted_groups(Plan *sort, int count, QuotaUnit unit, ColumnList group,
								ColumnList order);

/* If the plan is a sort of ours, its input; else NULL. */
extern Plan *unsorted_input(Plan *plan);

#endif
