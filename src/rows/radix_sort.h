/*
 * radix_sort.h
 *	  Sorting words by their upper bits.
 */
#ifndef ROWS_RADIX_SORT_H
#define ROWS_RADIX_SORT_H

/*
 * Words whose bits from "low_bits" up are equal must come in rising order, and stay so.
 * "scratch" has room for as many.
 */
extern void radix_sort(uint64 *words, uint64 *scratch, Size count, int low_bits);

#endif
