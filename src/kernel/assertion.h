/*
 * assertion.h
 *	  Assert for the kernels, which cannot include postgres.h.
 *
 * A kernel checks its arguments on entry and nothing inside its loops, so that
 * the tests run the same loops as a release build.
 */
#ifndef KERNEL_ASSERTION_H
#define KERNEL_ASSERTION_H

#ifdef USE_ASSERT_CHECKING

/* Some builds of PostgreSQL pass -DNDEBUG on to their extensions. */
#undef NDEBUG
#include <assert.h>

#define KERNEL_ASSERT(condition) assert(condition)
#else
#define KERNEL_ASSERT(condition) ((void) 0)
#endif

#endif
