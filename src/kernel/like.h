/*
 * like.h
 *	  LIKE and ILIKE, for UTF-8 and for single-byte encodings.
 */
#ifndef KERNEL_LIKE_H
#define KERNEL_LIKE_H

#include "kernel/call.h"
#include "kernel/text.h"

/* The variant is a set of these. */
typedef enum LikeFlag
{
	LIKE_MATCHES = 0,
	LIKE_DIFFERS = 1,
	LIKE_FOLDS_CASE = 2, /* it then leaves all but ASCII strings undone */
	LIKE_IN_UTF8 = 4,
} LikeFlag;

#define MAX_PATTERN_BYTES 256

/* (string, pattern).  Does nothing unless the pattern is a scalar. */
extern int match_like(const KernelCall *call);

/* Where a needle first occurs in a text, or NULL. */
extern const char *find_substring(Text text, Text needle);

#endif
