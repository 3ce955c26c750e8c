/*
 * sets.h
 *	  An aggregate's input, once for each of its grouping sets.
 */
#ifndef EXEC_AGGREGATE_SETS_H
#define EXEC_AGGREGATE_SETS_H

#include "exec/core/input.h"
#include "rows/groups.h"

typedef struct SetExpansion
{
	Batch batch;
	List *sets; /* see AggregateSpec */
	int nkeys;
	int set;	   /* of the batch */
	Batch *source; /* set it to NULL to start anew */
} SetExpansion;

extern SetExpansion set_expansion_create(const AggregateSpec *spec);
extern Batch *set_expansion_next(SetExpansion *expansion, Input *input);

/* A set without keys has its group even if there is no row. */
extern void add_groups_of_empty_sets(SetExpansion *expansion, Groups *groups,
									 Size limit);

#endif
