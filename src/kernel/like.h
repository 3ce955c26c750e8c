/*
 * like.h
 *	  LIKE, for UTF-8 and for single-byte encodings.
 */
#ifndef KERNEL_LIKE_H
#define KERNEL_LIKE_H

#include "kernel/call.h"

/* The variant. */
typedef enum LikeSense
{
	LIKE_MATCHES,
	LIKE_DIFFERS,
} LikeSense;

/* (string, pattern).  Does nothing unless the pattern is a scalar without "_". */
extern int match_like(const KernelCall *call);

#endif
