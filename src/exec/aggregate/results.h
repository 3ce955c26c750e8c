/*
 * results.h
 *	  The columns of an aggregate's scan tuple, and what computes them.
 */
#ifndef EXEC_AGGREGATE_RESULTS_H
#define EXEC_AGGREGATE_RESULTS_H

#include "exec/core/node.h"
#include "rows/groups.h"

typedef struct GroupResults
{
	Batch batch;
	Groups *groups;
	RowId first_group; /* of the batch */
	struct ResultColumn *columns;
	Columns buffers;
	MemoryContext values;
} GroupResults;

/* Sets up the groups too, and returns the expressions that they need of the input. */
extern List *group_results_init(GroupResults *results, AccelNode *node, Groups *groups);

/* Begin with the first of the groups. */
static inline void
group_results_rewind(GroupResults *results)
{
	results->first_group = results->batch.nrows = 0;
}

/* The next of the groups in memory, or NULL. */
extern Batch *group_results_next(GroupResults *results);

#endif
