/*
 * shared_memory.h
 *	  Shared memory, for those who can do without.
 */
#ifndef ROWS_SHARED_MEMORY_H
#define ROWS_SHARED_MEMORY_H

#include "utils/dsa.h"

/* InvalidDsaPointer if the system is short of it.  The memory is not cleared. */
extern dsa_pointer shared_try_allocate(dsa_area *area, Size size);

/*
 * A few bytes that all backends share under this name, and that are zeros after a start
 * or a crash.  NULL if the server has none to spare.
 */
extern void *shared_zeros(const char *name, Size size);

#endif
