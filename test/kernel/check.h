/*
 * check.h
 *	  The harness of the kernel tests.
 *
 * Each test_*.c is a program of its own, linked with the kernels.  It makes its
 * CHECKs and returns check_summary() from main.  Random numbers come from a
 * fixed seed, so a failure repeats.
 */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/cell.h"
#include "kernel/simd.h"

#define MAX_FAILURES_SHOWN 20

#define lengthof(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* Both return the condition.  CHECK_THAT describes a failure as printf would. */
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_THAT(condition, ...)                                                     \
	check_record((condition), __FILE__, __LINE__, __VA_ARGS__)

/* Run a statement with simd_level set to each level that this CPU supports. */
#define FOR_EACH_SIMD_LEVEL                                                            \
	for (simd_level = SIMD_SCALAR; simd_level_in_loop(); simd_level++)

static long checks_passed;
static long checks_failed;
static uint64_t random_state;

static inline __attribute__((format(printf, 4, 5))) bool
check_record(bool passed, const char *file, int line, const char *format, ...)
{
	va_list arguments;

	if (passed)
		checks_passed++;
	else if (checks_failed++ < MAX_FAILURES_SHOWN)
	{
		printf("%s:%d: failed (%s): ", file, line, simd_name(simd_level));
		va_start(arguments, format);
		vprintf(format, arguments);
		va_end(arguments);
		putchar('\n');
	}
	return passed;
}

static inline int
check_summary(void)
{
	printf("%ld passed, %ld failed\n", checks_passed, checks_failed);
	return checks_failed == 0 && checks_passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Skip unsupported levels; after the last, go back to scalar. */
static inline bool
simd_level_in_loop(void)
{
	for (; simd_level <= SIMD_AVX512; simd_level++)
	{
		if (simd_supported(simd_level))
			return true;
	}
	simd_level = SIMD_SCALAR;
	return false;
}

static inline void
random_seed(uint64_t seed)
{
	random_state = seed;
}

/* A Weyl sequence through two rounds of multiply and shift. */
static inline uint64_t
random_word(void)
{
	uint64_t word = random_state += UINT64_C(0x9E3779B97F4A7C15);

	for (int round = 0; round < 2; round++)
		word = (word ^ word >> 32) * UINT64_C(0xD6E8FEB86659FD93);
	return word ^ word >> 32;
}

/* From 0 to bound - 1. */
static inline uint64_t
random_below(uint64_t bound)
{
	return (uint64_t) ((unsigned __int128) random_word() * bound >> 64);
}

static inline bool
random_chance(int percent)
{
	return (int) random_below(100) < percent;
}

#endif
