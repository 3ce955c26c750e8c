/*
 * row_identity.h
 *	  The columns by which a statement finds the rows of a partitioned target again.
 */
#ifndef PLAN_CORE_ROW_IDENTITY_H
#define PLAN_CORE_ROW_IDENTITY_H

#include "plan/core/eligibility.h"

/* For a final path of the level.  It changes the Vars in place. */
extern void name_row_identity(PlannerInfo *root, Path *path);

/* For the inputs of a join, if that could not name them all. */
extern Refusal refuse_unnamed_row_identity(List *exprs);

#endif
