/*
 * long_decimal.h
 *	  Arithmetic on decimals of up to 37 digits, one value at a time.
 */
#ifndef KERNEL_LONG_DECIMAL_H
#define KERNEL_LONG_DECIMAL_H

#include "kernel/call.h"

/*
 * For the rows that a kernel of inline decimals has left undone; the variants are its.
 */
extern int finish_long_arithmetic(const KernelCall *call, int nundone);
extern int finish_long_comparisons(const KernelCall *call, int nundone);

/* The variant is 0, or the number of decimal places that a rounding will read. */
extern int divide_decimals(const KernelCall *call);

extern int absolute_decimals(const KernelCall *call);

/* The variant of the next two. */
typedef enum Rounding
{
	ROUND_DOWN,
	ROUND_UP,
	ROUND_TO_ZERO,
	ROUND_TO_NEAREST, /* a half away from zero; of a float, to even */
} Rounding;

extern int round_decimals(const KernelCall *call);
extern int round_decimals_to_scale(const KernelCall *call); /* (value, scale) */

#endif
