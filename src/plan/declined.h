/*
 * declined.h
 *	  The notices of join_accel.log_declined.
 */
#ifndef PLAN_DECLINED_H
#define PLAN_DECLINED_H

#include "plan/eligibility.h"

/* Report the stock joins and aggregates in a query level's best path. */
extern void report_declined(PlannerInfo *root, RelOptInfo *final_rel);

/* "what" completes "join_accel declined ...".  No refusal: stock is cheaper. */
extern void notice_declined(const char *what, Refusal refusal);

/* The names of some relations, for such a notice. */
extern char *relation_names(PlannerInfo *root, Relids relids);

#endif
