/*
 * unnest.h
 *	  A plan that runs a correlated subquery once for all of its arguments.
 */
#ifndef PLAN_UNNEST_UNNEST_H
#define PLAN_UNNEST_UNNEST_H

#include "plan/core/eligibility.h"
#include "tree/spec.h"

/* A subquery's finished plan, and how it is called. */
typedef struct CorrelatedCall
{
	PlannedStmt *statement;
	Plan *plan;
	const SubPlan *sublink; /* NULL for the inner side of a LATERAL join */
	List *param_ids;
	List *values; /* of those, over the outer row */
	double expected_calls;
} CorrelatedCall;

/*
 * Expressions over the outer row on which the result depends.  They raise an error only
 * where a call would.
 */
extern List *arguments_of(const CorrelatedCall *call);

/* What the unnested plan needs to know of the apply that runs it. */
typedef struct UnnestRequest
{
	const CorrelatedCall *call;
	List *labels; /* what EXPLAIN calls the arguments */
	int apply_id;
	int *last_node_id;
} UnnestRequest;

/* Returns the plan and fills in its part of the spec; or NULL, and the reason. */
extern Plan *unnest(const UnnestRequest *request, ApplySpec *spec, Refusal *refusal);

#endif
