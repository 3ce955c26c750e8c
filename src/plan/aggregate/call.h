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
	List *args;	   /* see AggKind */
	Aggref *label; /* what the plan above calls the result */

	/* If set, a phase below must group by the argument. */
	SortGroupClause *distinct;
} AggCall;

/* With a kernel, if there is one. */
extern AggCall describe_agg_call(Aggref *aggref);

/* Through the aggregate's own functions, which also see to a DISTINCT. */
extern AggCall describe_catalog_call(Aggref *aggref);

/* Whether its results can be combined from those of some parts of its rows. */
extern bool call_can_be_split(PlannerInfo *root, const AggCall *call);

/* Whether the order of its rows shows in the result, if only by rounding. */
extern bool call_depends_on_order(const AggCall *call);

/* Whether that may be by more than rounding, and the call asks for no order itself. */
extern bool call_shows_order(const AggCall *call);

/*
 * Split calls into those of a first phase, which it returns, and those that
 * combine the first phase's results, which replace *calls.  A DISTINCT call
 * expects the first phase to group by its value.  "mark" tells the labels of one
 * first phase from those of another.
 */
extern List *split_agg_calls(List **calls, AggSplit mark);

/* The first call that needs a phase for its DISTINCT, or NULL. */
extern const AggCall *distinct_call(List *calls);

#endif
