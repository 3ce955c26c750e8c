/*
 * explain.h
 *	  What EXPLAIN shows of our nodes.
 */
#ifndef EXEC_CORE_EXPLAIN_H
#define EXEC_CORE_EXPLAIN_H

#include "exec/core/node.h"

extern void explain_node(CustomScanState *state, List *ancestors, ExplainState *es);

/* For the methods of each kind. */
extern char *explain_deparse(Node *expr, List *deparse_context, ExplainState *es);
extern void explain_conjuncts(const char *label, List *conjuncts, List *deparse_context,
							  ExplainState *es);
extern void explain_keys(const char *label, List *keys, List *deparse_context,
						 ExplainState *es);
extern char *explain_sort_key(Node *key, Oid ordering, Oid collation, bool nulls_first,
							  List *deparse_context, ExplainState *es);
extern void explain_join_condition(const JoinCondition *on, List *deparse_context,
								   ExplainState *es);

/* Say that the node is adaptive, and which of its two methods it took. */
extern void explain_adaptive(AccelNode *node, const char *stock_method,
							 const char *batch_method, ExplainState *es);
extern void explain_bucket_groups(AccelNode *node, ExplainState *es);

/* A count of rows, for each loop as in stock; text leaves out a zero. */
extern void explain_row_count(AccelNode *node, const char *label, NodeCounter counter,
							  ExplainState *es);

/* The explain method of a node that scans a subquery or a CTE. */
extern void explain_alias(AccelNode *node, List *deparse_context, ExplainState *es);

#endif
