/*
 * declined.h
 *	  Telling why work is left to PostgreSQL: in notices, in EXPLAIN and in counts.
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

/* The same with a sentence of figures, which is shown if the reason is the cost. */
extern void notice_declined_with(const char *what, Refusal refusal,
								 const char *figures);

/* Plans the query, and returns as strings what the notices would say. */
extern List *reasons_for_declining(Query *query, const char *text, int cursor_options,
								   ParamListInfo params);

/* The most telling refusal since the caller last cleared it; NULL if there was none. */
extern Refusal foremost_refusal;
extern void weigh_refusal(Refusal refusal);

/* Count a statement that is not cheap, and has no node of ours, by that refusal. */
extern void count_declined_statement(void);

#endif
