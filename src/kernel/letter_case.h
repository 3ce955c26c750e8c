/*
 * letter_case.h
 *	  Changing the case of ASCII letters, eight at a time.
 */
#ifndef KERNEL_LETTER_CASE_H
#define KERNEL_LETTER_CASE_H

#include "kernel/text.h"

typedef enum LetterCase
{
	CASE_LOWER,
	CASE_UPPER,
} LetterCase;

#define EACH_BYTE UINT64_C(0x0101010101010101)
#define HIGH_BITS (0x80 * EACH_BYTE)

/* For eight ASCII bytes.  An addition sets a byte's high bit if it reaches a bound. */
static inline uint64_t
word_in_case(uint64_t word, LetterCase letter_case)
{
	int first = letter_case == CASE_LOWER ? 'A' : 'a';
	uint64_t from_first = word + (0x80 - first) * EACH_BYTE;
	uint64_t past_last = word + (0x80 - first - 26) * EACH_BYTE;

	return word ^ (from_first & ~past_last & HIGH_BITS) >> 2;
}

/* Write an ASCII string in one case; false, after writing anything, for another. */
static inline bool
copy_in_case(Text text, LetterCase letter_case, char *to)
{
	uint64_t seen = 0;
	uint64_t word;

	if (text.length < sizeof(word))
	{
		seen = (uint64_t) text_inline(text) >> 8;
		word = word_in_case(seen, letter_case);
		memcpy(to, &word, text.length);
	}

	/* The last word overlaps the one before. */
	for (uint32_t next = 0; text.length >= sizeof(word) && next < text.length;
		 next += sizeof(word))
	{
		size_t at =
			next + sizeof(word) <= text.length ? next : text.length - sizeof(word);

		seen |= word = (uint64_t) cell_load(text.bytes + at, sizeof(word));
		word = word_in_case(word, letter_case);
		memcpy(to + at, &word, sizeof(word));
	}
	return (seen & HIGH_BITS) == 0;
}

#endif
