/*
 * declined.h
 *	  The notices of join_accel.log_declined.
 */
#ifndef PLAN_CORE_DECLINED_H
#define PLAN_CORE_DECLINED_H

#include "plan/rewrite.h"

/* Remember why a stock join or aggregate stays, or our join is not colocated. */
extern void note_refusal(const Level *level, Path *path, Refusal refusal);

/* Report those of the remembered refusals whose nodes are in the path. */
extern void report_refusals(List *refusals, Path *path);

/* "what" completes "join_accel declined ...".  No refusal: stock is cheaper. */
extern void notice_declined(const char *what, Refusal refusal);

#endif
