/*
 * shared_memory.h
 *	  Dynamic shared memory, for those who can do without.
 */
#ifndef ROWS_SHARED_MEMORY_H
#define ROWS_SHARED_MEMORY_H

#include "utils/dsa.h"

/* InvalidDsaPointer if the system is short of it.  The memory is not cleared. */
extern dsa_pointer shared_try_allocate(dsa_area *area, Size size);

#endif
