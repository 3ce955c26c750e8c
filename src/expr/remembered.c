/*
 * remembered.c
 *	  Memory in which a step keeps results from one batch to the next.
 *
 * All steps of a query share one allowance, of work_mem.  A step that finds it used up
 * computes as if it had no memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "expr/step.h"

void
remembered_start(Remembered *remembered, VecContext *context)
{
	Assert(remembered->memory == NULL && remembered->charged == 0);
	remembered->memory =
		AllocSetContextCreate(context->pool->memory, "join_accel remembered", 0,
							  ALLOCSET_SMALL_INITSIZE, (Size) 64 * 1024);
	remembered->generation = context->generation;
}

void
remembered_forget(Remembered *remembered, VecContext *context)
{
	if (remembered->memory != NULL)
		MemoryContextSetParent(remembered->memory, context->values);
	context->pool->remembered_size -= remembered->charged;
	*remembered = (Remembered){0};
}

bool
remembered_has_room(Remembered *remembered, VecContext *context, Size more)
{
	Size size =
		remembered->memory ? MemoryContextMemAllocated(remembered->memory, true) : 0;

	context->pool->remembered_size += size - remembered->charged;
	remembered->charged = size;
	return context->pool->remembered_size + more <= (Size) work_mem * 1024;
}
