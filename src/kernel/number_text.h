/*
 * number_text.h
 *	  Numbers in their plainest spelling: digits, a minus sign and a point.
 */
#ifndef KERNEL_NUMBER_TEXT_H
#define KERNEL_NUMBER_TEXT_H

#include "kernel/call.h"
#include "kernel/text.h"

#define DECIMAL_TEXT_SIZE 24

/* An inline decimal as PostgreSQL prints it, somewhere in the room. */
extern Text format_decimal(Cell cell, char room[DECIMAL_TEXT_SIZE]);

/* Casts from text.  The variant of the first is the number of bits. */
extern int parse_integers(const KernelCall *call);
extern int parse_decimals(const KernelCall *call);
extern int parse_floats(const KernelCall *call);

#endif
