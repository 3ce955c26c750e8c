/*
 * cast.h
 *	  Conversions among integers, floats and decimals.
 *
 * The variant is the number of bits of an integer or float result.
 */
#ifndef KERNEL_CAST_H
#define KERNEL_CAST_H

#include "kernel/call.h"

extern int integer_to_integer(const KernelCall *call);
extern int integer_to_float(const KernelCall *call);
extern int integer_to_decimal(const KernelCall *call);

/* These round a half to even. */
extern int float4_to_integer(const KernelCall *call);
extern int float8_to_integer(const KernelCall *call);

extern int float4_to_float8(const KernelCall *call);
extern int float8_to_float4(const KernelCall *call);
extern int decimal_to_float(const KernelCall *call);

/* These round a half away from zero. */
extern int decimal_to_integer(const KernelCall *call);
extern int decimal_to_typmod(const KernelCall *call); /* (value, typmod) */

#endif
