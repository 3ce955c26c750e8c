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

/* The variant of add_days: its operands in order. */
typedef enum DateSum
{
	DATE_PLUS_DAYS,
	DAYS_PLUS_DATE,
	DATE_MINUS_DAYS,
} DateSum;

extern int add_days(const KernelCall *call);
extern int subtract_dates(const KernelCall *call);
extern int date_to_timestamp(const KernelCall *call);
extern int timestamp_to_date(const KernelCall *call);

/* The variant of the kernels below, whose first operand only names it. */
typedef enum DateField
{
	FIELD_YEAR,
	FIELD_QUARTER,
	FIELD_MONTH,
	FIELD_DAY,
	FIELD_DAY_OF_YEAR,
	FIELD_DAY_OF_WEEK,
	FIELD_ISO_DAY_OF_WEEK,
	FIELD_HOUR, /* from here on, not of a date */
	FIELD_MINUTE,
} DateField;

extern int date_field_as_decimal(const KernelCall *call);
extern int timestamp_field_as_decimal(const KernelCall *call);
extern int timestamp_field_as_float(const KernelCall *call);

#endif
