/*
 * jsonb.h
 *	  Looking into jsonb values where they lie.  The first three may return NULL.
 */
#ifndef KERNEL_JSONB_H
#define KERNEL_JSONB_H

#include "kernel/call.h"

/* The variant of those: the type of the result. */
typedef enum JsonResult
{
	AS_JSONB,
	AS_TEXT,
} JsonResult;

extern int jsonb_take_field(const KernelCall *call);
extern int jsonb_take_element(const KernelCall *call);
extern int jsonb_follow_path(const KernelCall *call);

extern int jsonb_test_key(const KernelCall *call);
extern int jsonb_test_containment(const KernelCall *call);

#endif
