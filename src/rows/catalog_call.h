/*
 * catalog_call.h
 *	  Aggregates without a kernel, for every group.
 */
#ifndef ROWS_CATALOG_CALL_H
#define ROWS_CATALOG_CALL_H

#include "nodes/execnodes.h"

#include "vector/batch.h"

/* One transition state, and the aggregates that share it. */
typedef struct CatalogCall CatalogCall;

/* What a group takes beside its state. */
#define CATALOG_CALL_GROUP_SIZE (2 * sizeof(int64))

typedef struct CatalogCallRequest
{
	PlanState *parent;
	BufferPool *pool;
	Aggref *aggref;
	bool combines;
	bool has_groups;
	List *arguments;	/* then the filter, if the aggregate has one */
	const int *columns; /* of the input, for each of those */
	int64 *spilled_bytes;
} CatalogCallRequest;

/* Whether the call would keep its rows, and not a state for each group. */
extern bool aggregate_collects_rows(const Aggref *aggref, bool has_groups);

extern CatalogCall *catalog_call_create(const CatalogCallRequest *request);

/* Returns where catalog_call_compute leaves the aggregate's results. */
extern const Vector *catalog_call_add_result(CatalogCall *call, Aggref *aggref,
											 List *direct_args);

/* For the rows, if it collects them. */
extern void catalog_call_limit_memory(CatalogCall *call, Size limit);
extern Size catalog_call_states_size(const CatalogCall *call);
extern Size catalog_call_rows_size(const CatalogCall *call);

/* As for an Accumulator. */
extern void catalog_call_reserve(CatalogCall *call, MemoryContext memory,
								 uint32 capacity);
extern void catalog_call_start_groups(CatalogCall *call, RowId first, uint32 count);

/* "groups" has the group of each of the rows, or is NULL if there is a single one. */
extern void catalog_call_add(CatalogCall *call, Batch *batch, Rows rows,
							 const RowId *groups);

/* How many of these groups have results that are small enough to be held together. */
extern int catalog_call_groups_at_once(const CatalogCall *call, RowId first, int count);

/*
 * In the current context.  Each group is computed once, and in the order of their
 * numbers.
 */
extern void catalog_call_compute(CatalogCall *call, RowId first, int count);

/* Forget all groups. */
extern void catalog_call_clear(CatalogCall *call);

#endif
