/*
 * block.h
 *	  A correlated subquery in a form from which an unnested plan can be made.
 *
 * Call the distinct arguments of a subquery its domain.  Running the subquery for each
 * of them is a dependent join of the domain with the subquery.  That join can be pushed
 * down through the subquery's operators until it meets the tables, where the correlated
 * conditions make it an ordinary join; an aggregate on the way groups by the domain as
 * well (Neumann and Kemper, "Unnesting Arbitrary Queries", 2015).  We do that to
 * PostgreSQL's finished plan, so views, policies and inlined functions need no thought,
 * and nothing is planned twice.
 *
 *	unnest.c	the top of the plan: its limit, its order, and the sublink's test
 *	arguments.c	the domain's columns
 *	flatten.c	reading the rest of the plan into Blocks
 *	leaf.c		reading a scan, and making one that reads its table whole
 *	build.c		making joins and aggregates of the Blocks
 *
 * Expressions here are flat: their Vars name a leaf's columns directly, or the
 * domain's, and no output of a node in between.
 */
#ifndef PLAN_UNNEST_BLOCK_H
#define PLAN_UNNEST_BLOCK_H

#include "plan/unnest/unnest.h"

/* The varno of the domain, whose columns are an entry's number and its arguments. */
#define DOMAIN_VAR (-100)

/* A table, or another input that reads no argument but in its conditions. */
typedef struct Leaf
{
	int varno;	 /* below DOMAIN_VAR if it is a plan whose output has no varno */
	Plan *plan;	 /* stock's */
	List *scans; /* of TableScan, if it is a table or the partitions of one */

	List *conjuncts;	   /* in stock's order; not those that a TableScan has */
	List *searched;		   /* those of them that an index applies */
	List *always_searched; /* in every partition */
	bool uses_index;
	bool has_partial_index;
	bool is_dependent; /* its conditions read a parameter, so each call runs it */
} Leaf;

typedef struct TableScan
{
	Scan *scan;
	Oid index;		 /* a B-tree that stock searches, or InvalidOid */
	List *conjuncts; /* that it can apply by itself, with its own Vars */
} TableScan;

/* Rows for each entry of the domain: an inner join of leaves, or else an aggregate. */
typedef struct QueryBlock
{
	List *leaves;
	List *conjuncts; /* of the leaves and their joins, or HAVING; in stock's order */
	bool stops_early;
	bool is_gated; /* it does not run at all for some arguments */

	struct QueryBlock *grouped;
	bool has_group_by; /* else every entry has a row */
	List *keys;		   /* none if they are all the same within a call */
	List *operators;
	List *calls; /* of AggCall */
} QueryBlock;

typedef struct Unnesting
{
	const UnnestRequest *request;
	PlannedStmt *statement;
	Refusal refusal; /* the first; all that is made after it is thrown away */

	List *arguments;   /* over the outer row */
	List *domain;	   /* its Vars */
	Bitmapset *params; /* the call's, and those of the loops that were flattened */
	List *loop_params; /* of NestLoopParam, with flat values */
	List *leaves;	   /* of all blocks */

	/* In nanoseconds. */
	double price;
	double spill_price;
	double entry_price;
	double least_rent;
	double expected_rent;
	Bitmapset *plan_params; /* that the new nodes may depend on */
} Unnesting;

static inline void
refuse_unnesting(Unnesting *unnesting, Refusal refusal)
{
	if (unnesting->refusal == NULL)
		unnesting->refusal = refusal;
}

#define SHAPE_REFUSAL "its plan has a node that cannot be unnested"
#define RISK_REFUSAL "it could fail on rows that PostgreSQL does not reach"

/* arguments.c */

/* The domain's Var for an expression that is an argument; else NULL. */
extern Node *over_domain(Unnesting *unnesting, Node *expr);

/* The sublink's test, for a subquery with these outputs. */
extern Node *test_over_domain(Unnesting *unnesting, List *outputs);

/* The conditions that a scan applies through an index, with the Vars of its qual. */
extern List *index_conditions(Plan *scan);

/* flatten.c */

/* An expression of a node, whose Vars read these lists of flat outputs. */
extern Node *flat_expr(Unnesting *unnesting, Node *expr, List *outer, List *inner,
					   List *index);

/* Adds the plan to the block, and returns its outputs. */
extern List *flatten(Unnesting *unnesting, QueryBlock *block, Plan *plan);

/* leaf.c */
extern List *add_leaf(Unnesting *unnesting, QueryBlock *block, Plan *plan);

/* The leaf's rows that pass some conjuncts, whatever the arguments. */
extern Plan *whole_leaf(Unnesting *unnesting, const Leaf *leaf, List *conjuncts,
						List *columns);

/* An expression as EXPLAIN can print it. */
extern Node *displayed(Node *expr, Unnesting *unnesting);

/* The average size of its values, as far as statistics or its type tell. */
extern int width_of(Unnesting *unnesting, Node *expr);

/* Sets the estimates, the parameters and the number of a new node. */
extern Plan *finish_node(Unnesting *unnesting, Plan *plan, double nrows);

/* The varnos that an expression reads, as an integer list. */
extern List *varnos_of(Node *expr);

/* build.c */

typedef struct WantedRows
{
	List *outputs;
	bool only_existence; /* one row for an entry is as good as many */
	bool in_table_order; /* a LIMIT takes the first that it finds */

	/* If set, so many rows with the greatest or least of this will do. */
	Expr *nearest_by;
	Oid nearest_order;
	Oid nearest_collation;
	int nearest;
} WantedRows;

/* For a value that is computed for so many rows, of which so many are kept. */
extern void add_price_of_keeping(Unnesting *unnesting, Expr *value, double nkept,
								 double nrows);

extern Plan *plan_block(Unnesting *unnesting, const QueryBlock *block,
						WantedRows wanted);

#endif
