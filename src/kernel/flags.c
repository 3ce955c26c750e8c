/*
 * flags.c
 *	  Boolean algebra on arrays of flags.
 *
 * The loops work on bytes, which compilers vectorize more readily than bools.
 */
#include "kernel/flags.h"

void
negate_flags(bool *flags, int count)
{
	for (int i = 0; i < count; i++)
		((uint8_t *) flags)[i] ^= 1;
}

void
merge_flags(const bool *flags, int count, bool *into)
{
	for (int i = 0; i < count; i++)
		((uint8_t *) into)[i] |= ((const uint8_t *) flags)[i];
}

void
intersect_flags(const bool *flags, int count, bool *into)
{
	for (int i = 0; i < count; i++)
		((uint8_t *) into)[i] &= ((const uint8_t *) flags)[i];
}

void
subtract_flags(const bool *flags, int count, bool *from)
{
	for (int i = 0; i < count; i++)
		((uint8_t *) from)[i] &= ~((const uint8_t *) flags)[i];
}
