/*
 * rel_risk.h
 *	  Whether reading a relation to its end can fail where reading a part would not.
 */
#ifndef PLAN_CORE_REL_RISK_H
#define PLAN_CORE_REL_RISK_H

#include "nodes/pathnodes.h"

extern bool rel_can_raise(PlannerInfo *root, RelOptInfo *rel);

/* The same, but a SubPlan counts only if something in it can raise. */
extern bool rel_with_subplans_can_raise(PlannerInfo *root, RelOptInfo *rel);

/*
 * Whether the path finishes groups one at a time; if "riskily", with arguments that can
 * raise.
 */
extern bool streams_groups(Path *path, bool riskily);

#endif
