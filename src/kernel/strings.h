/*
 * strings.h
 *	  Functions of strings that need only look at bytes.
 */
#ifndef KERNEL_STRINGS_H
#define KERNEL_STRINGS_H

#include "kernel/call.h"
#include "kernel/letter_case.h"

/* The variant is a LetterCase. */
extern int change_case(const KernelCall *call);

/* The variant of the next two: a set of ends. */
#define TRIM_LEFT 1
#define TRIM_RIGHT 2

extern int trim_blanks(const KernelCall *call);
extern int trim_characters(const KernelCall *call); /* (string, characters) */

extern int concatenate(const KernelCall *call);
extern int take_field(const KernelCall *call); /* (string, delimiter, number) */
extern int test_prefix(const KernelCall *call);

#endif
