/*
 * call.h
 *	  Aggregate calls as AccelAggregate computes them, in one phase or several.
 */
#ifndef PLAN_AGGREGATE_CALL_H
#define PLAN_AGGREGATE_CALL_H

#include "plan/core/eligibility.h"
#include "rows/accumulator.h"

typedef struct AggCall
{
	AggKind kind;
	Expr *value;   /* NULL for count(*); null for a row that FILTER rejects */
	Expr *count;   /* for an average of partial sums */
	Aggref *label; /* what the plan above calls the result */
	SortGroupClause *distinct;
} AggCall;

extern Refusal describe_agg_call(Aggref *aggref, AggCall *call);

/*
 * Split calls into those of a first phase, which it returns, and those that
 * combine the first phase's results, which replace *calls.  A DISTINCT call
 * expects the first phase to group by its value.  "mark" tells the labels of one
 * first phase from those of another.
 */
extern List *split_agg_calls(List **calls, AggSplit mark);

/* The first call with DISTINCT, or NULL. */
extern const AggCall *distinct_call(List *calls);

#endif
