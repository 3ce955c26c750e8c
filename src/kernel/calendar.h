/*
 * calendar.h
 *	  Dates and timestamps: days and microseconds since 2000-01-01.
 *
 * The least and greatest integer of each type stand for the infinities.
 */
#ifndef KERNEL_CALENDAR_H
#define KERNEL_CALENDAR_H

#include "kernel/call.h"

#define MICROSECONDS_PER_DAY INT64_C(86400000000)

/* 4714-11-24 BC, and the days after the last timestamp and after the last date. */
#define FIRST_DAY (-2451545)
#define TIMESTAMP_END_DAY 106751983
#define DATE_END_DAY 2145031949

static inline int64_t
floor_divide(int64_t dividend, int64_t positive_divisor)
{
	return dividend / positive_divisor - (dividend % positive_divisor < 0);
}

#endif
