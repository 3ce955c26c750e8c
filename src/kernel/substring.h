/*
 * substring.h
 *	  Lengths and parts of strings, counted in characters.
 */
#ifndef KERNEL_SUBSTRING_H
#define KERNEL_SUBSTRING_H

#include "kernel/call.h"

/* The variant. */
typedef enum Encoding
{
	ENCODING_BYTES,
	ENCODING_UTF8,
} Encoding;

extern int count_characters(const KernelCall *call);
extern int count_unpadded_characters(const KernelCall *call);

extern int take_middle(const KernelCall *call); /* (string, start, length) */
extern int take_rest(const KernelCall *call);	/* (string, start) */
extern int take_left(const KernelCall *call);	/* (string, length) */
extern int strip_padding(const KernelCall *call);
extern int find_position(const KernelCall *call); /* (string, substring) */

#endif
