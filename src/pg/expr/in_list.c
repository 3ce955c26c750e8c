/*
 * in_list.c
 *	  IN lists.  PostgreSQL's evaluator runs them, so none has a strategy to show.
 */
#include "postgres.h"

#include "pg/expr/step.h"

List *
expr_in_strategies(Node *expr)
{
	return NIL;
}
