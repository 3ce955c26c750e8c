/*
 * test_checksum.c
 *	  A file's checksum does not depend on the CPU that wrote it.
 */
#include "check.h"

#include "kernel/hash.h"

/* Several of the blocks in which XXH3 takes a long input. */
#define MAX_SIZE 4200
#define MAX_MISALIGNMENT 32

int
main(void)
{
	static char bytes[MAX_MISALIGNMENT + MAX_SIZE];

	for (int i = 0; i < lengthof(bytes); i++)
		bytes[i] = (char) random_word();
	for (size_t size = 1; size <= MAX_SIZE; size++)
	{
		char *start = bytes + random_below(MAX_MISALIGNMENT);
		uint64_t seed = random_chance(20) ? 0 : random_word();
		uint64_t scalar = checksum_of(start, size, seed);

		FOR_EACH_SIMD_LEVEL
		{
			CHECK_THAT(checksum_of(start, size, seed) == scalar, "%zu bytes", size);
			CHECK(checksum_of(start, size, seed + 1) != scalar);
			start[size - 1] ^= 1;
			CHECK(checksum_of(start, size, seed) != scalar);
			start[size - 1] ^= 1;
		}
	}
	return check_summary();
}
