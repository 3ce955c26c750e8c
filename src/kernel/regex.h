/*
 * regex.h
 *	  A filter ahead of PostgreSQL's regular expressions.
 */
#ifndef KERNEL_REGEX_H
#define KERNEL_REGEX_H

#include "kernel/call.h"

/*
 * (string, expression), with the variants of match_like.  It decides the strings that
 * lack a literal which every match contains.
 */
extern int filter_regex(const KernelCall *call);

#endif
