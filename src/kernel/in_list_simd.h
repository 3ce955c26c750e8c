/*
 * in_list_simd.h
 *	  The vector kernels behind word_set_test.
 */
#ifndef KERNEL_IN_LIST_SIMD_H
#define KERNEL_IN_LIST_SIMD_H

#include "kernel/in_list.h"
#include "kernel/simd.h"

/*
 * Test as many leading cells as make whole strides, and return their number:
 * none, if simd_level has no kernel for the set's strategy.
 */
extern int word_set_test_strides(const WordSet *set, const Cell *cells, int count,
								 bool *found);

#endif
