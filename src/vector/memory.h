/*
 * memory.h
 *	  Large arrays.
 */
#ifndef VECTOR_MEMORY_H
#define VECTOR_MEMORY_H

#include "utils/memutils.h"

/* Like repalloc_huge, but "array" may be NULL.  The new part is not cleared. */
extern void *array_resize(MemoryContext memory, void *array, Size size);

/* Zeros that start at a cache line; freed only with their context. */
extern void *array_of_zeros(MemoryContext memory, Size size);

/* Clear memory, taking interrupts on the way. */
extern void array_clear(void *array, Size size);

/* Have the kernel map shared memory that is about to be written. */
extern void array_populate(void *array, Size size);

/* Have malloc keep a few megabytes from one query to the next. */
extern void keep_working_memory(void);

/* For memory that lasts for one row, and that most rows do not use. */
static inline void
reset_if_used(MemoryContext memory)
{
	if (!memory->isReset || memory->firstchild != NULL)
		MemoryContextReset(memory);
}

/* A child of the current context. */
#define create_context(name)                                                           \
	AllocSetContextCreate(CurrentMemoryContext, name, ALLOCSET_START_SMALL_SIZES)

/* The same for many mid-sized arrays, which that would round up to powers of two. */
#define create_array_context(name)                                                     \
	AllocSetContextCreate(CurrentMemoryContext, name, ALLOCSET_SMALL_SIZES)

#endif
