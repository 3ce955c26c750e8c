/*
 * bench.h
 *	  What the kernel benchmarks share: a clock and random numbers.
 */
#ifndef BENCH_KERNELS_BENCH_H
#define BENCH_KERNELS_BENCH_H

#include <time.h>

#include "kernel/hash.h"

#define lengthof(array) ((int) (sizeof(array) / sizeof((array)[0])))

#define BATCH_SIZE 1024

static inline uint64_t
random_word(void)
{
	static uint64_t state;

	state++;
	return hash_word(hash_word(state));
}

static inline double
nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec * 1e9 + (double) now.tv_nsec;
}

#endif
