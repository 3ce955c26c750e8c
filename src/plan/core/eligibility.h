/*
 * eligibility.h
 *	  Reasons, common to all nodes, to leave work to PostgreSQL.
 */
#ifndef PLAN_CORE_ELIGIBILITY_H
#define PLAN_CORE_ELIGIBILITY_H

#include "nodes/pathnodes.h"

/* Why something is left to PostgreSQL, in the user's words; NULL if it need not be. */
typedef const char *Refusal;

/* A refusal of a kind that join_accel_stats counts apart is made of that kind's words.
 */
#define COST_REFUSAL "PostgreSQL's plan is estimated to be cheaper"
#define MAY_STOP_BEFORE "the query may stop before "
#define PARTIAL_READ_REFUSAL "it may have to read only a small part of one side"
#define CALLS_VOLATILE "calls a volatile function"
#define IS_OFF " is off"

#define VOLATILE_REFUSAL "it " CALLS_VOLATILE
#define VOLATILE_INPUT_REFUSAL "it, or its input, " CALLS_VOLATILE " or locks rows"
#define JOIN_STOP_REFUSAL MAY_STOP_BEFORE "it has read both sides"
#define EAGER_REFUSAL "enable_eager_aggregate has begun the groups below a join"
#define FILE_LIMIT_REFUSAL "temp_file_limit is set, and its files may be larger"

/*
 * For a node that copies all rows, with these columns and so many bytes, and may spill
 * them.  "saves_more" says that it replaces more than a sort, or its parent does.
 */
extern Refusal refuse_holding_rows(List *columns, int width, bool saves_more);

extern Refusal refuse_query_level(PlannerInfo *root);

/* Takes an expression, or a list of expressions or RestrictInfos. */
extern Refusal refuse_volatile(PlannerInfo *root, Node *expr);

/* For a relation whose rows we would read more often, or less, than stock. */
extern Refusal refuse_volatile_input(PlannerInfo *root, RelOptInfo *rel);

/* For hashing rows that stock streams, should they not fit in memory. */
extern Refusal refuse_new_files(PlannerInfo *root);

/* The same in two steps, for a caller that counts the pages of the tables itself. */
extern bool files_are_limited(void);
extern Refusal refuse_spilling(double npages);

/* For reading a table whole where stock looks into it through an index. */
extern Refusal refuse_leaving_index(void);

/* For expressions that a join or an aggregate takes from its input. */
extern Refusal refuse_anonymous_records(List *exprs);

#endif
