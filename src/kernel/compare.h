/*
 * compare.h
 *	  Comparison kernels.
 */
#ifndef KERNEL_COMPARE_H
#define KERNEL_COMPARE_H

#include "kernel/call.h"

/* The variant: the set of outcomes for which the comparison is true. */
typedef enum Comparison
{
	CMP_LT = 1,
	CMP_EQ = 2,
	CMP_GT = 4,
	CMP_LE = CMP_LT | CMP_EQ,
	CMP_NE = CMP_LT | CMP_GT,
	CMP_GE = CMP_GT | CMP_EQ,
} Comparison;

/* "order" is negative, zero or positive, as from memcmp. */
static inline bool
comparison_holds(Comparison comparison, int order)
{
	return comparison >> ((order >= 0) + (order > 0)) & 1;
}

/* The same question, asked with the operands exchanged. */
static inline KernelCall
commuted(const KernelCall *call)
{
	KernelCall result = *call;
	int comparison = call->variant;

	result.args[0] = call->args[1];
	result.args[1] = call->args[0];
	result.variant = (comparison & CMP_EQ) | (comparison & CMP_LT ? CMP_GT : 0) |
					 (comparison & CMP_GT ? CMP_LT : 0);
	return result;
}

static inline KernelCall
with_scalar_last(const KernelCall *call)
{
	return call->args[0].is_scalar ? commuted(call) : *call;
}

/* Any mix of integer widths; also bool, date, time and timestamps. */
extern int compare_integers(const KernelCall *call);
extern int compare_unsigned(const KernelCall *call);
extern int compare_enums(const KernelCall *call);

/* NaN equals NaN and is greater than all else. */
extern int compare_float4(const KernelCall *call);
extern int compare_float8(const KernelCall *call);
extern int compare_float48(const KernelCall *call);
extern int compare_float84(const KernelCall *call);

extern int compare_date_timestamp(const KernelCall *call);
extern int compare_timestamp_date(const KernelCall *call);
extern int compare_decimals(const KernelCall *call);
extern int compare_uuids(const KernelCall *call);

/* Byte by byte; the second ignores trailing blanks. */
extern int compare_texts(const KernelCall *call);
extern int compare_padded_texts(const KernelCall *call);

#endif
