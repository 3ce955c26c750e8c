/*
 * strings.h
 *	  Functions of strings that need only look at bytes.
 */
#ifndef KERNEL_STRINGS_H
#define KERNEL_STRINGS_H

#include "kernel/call.h"
#include "kernel/text.h"

/* The variant of change_case, which leaves all but ASCII strings undone. */
typedef enum LetterCase
{
	CASE_LOWER,
	CASE_UPPER,
} LetterCase;

extern int change_case(const KernelCall *call);

/* Write an ASCII string in one case; false, after writing anything, for another. */
extern bool copy_in_case(Text text, LetterCase letter_case, char *to);

/* The variant of the next two: a set of ends. */
#define TRIM_LEFT 1
#define TRIM_RIGHT 2

extern int trim_blanks(const KernelCall *call);
extern int trim_characters(const KernelCall *call); /* (string, characters) */

extern int concatenate(const KernelCall *call);
extern int take_field(const KernelCall *call); /* (string, delimiter, number) */
extern int test_prefix(const KernelCall *call);

#endif
