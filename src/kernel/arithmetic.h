/*
 * arithmetic.h
 *	  Checked arithmetic on integers, floats and decimals.
 */
#ifndef KERNEL_ARITHMETIC_H
#define KERNEL_ARITHMETIC_H

#include "kernel/call.h"

/* The variant. */
typedef enum Arithmetic
{
	ARITH_ADD,
	ARITH_SUBTRACT,
	ARITH_MULTIPLY,
	ARITH_DIVIDE, /* not for decimals */
	ARITH_MODULO, /* only for integers */
	ARITH_NEGATE, /* not for floats */
} Arithmetic;

/* Named for the type of the result; an operand may be narrower. */
extern int compute_int2(const KernelCall *call);
extern int compute_int4(const KernelCall *call);
extern int compute_int8(const KernelCall *call);

extern int compute_float4(const KernelCall *call);
extern int compute_float8(const KernelCall *call);

/* Named for the types of the operands; the result is a float8. */
extern int compute_float48(const KernelCall *call);
extern int compute_float84(const KernelCall *call);

/* The variant of the first is the number of bits, that of the last a Rounding. */
extern int absolute_integers(const KernelCall *call);
extern int absolute_floats(const KernelCall *call);
extern int round_floats(const KernelCall *call);

/* A sum has the greater display scale of its operands, a product their total. */
extern int compute_decimals(const KernelCall *call);

#endif
