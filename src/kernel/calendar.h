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

#define DAYS_PER_400_YEARS 146097
#define DAYS_PER_4_YEARS 1461

/* Days from 1 March of the year -4800, which starts a cycle of 400 years, to day 0. */
#define CYCLE_START_YEAR (-4800)
#define DAYS_SINCE_CYCLE_START (17U * DAYS_PER_400_YEARS - 60)

/* Days from 1 March to 1 January, and from there to 1 March in a common year. */
#define MARCH_TO_JANUARY 306
#define JANUARY_TO_MARCH 59

/* Years are taken to start in March, so that a leap day is the last of its year. */
ALWAYS_INLINE int
field_of_date(Cell date, DateField field)
{
	uint64_t quarter_days = 4 * (uint64_t) (date + DAYS_SINCE_CYCLE_START) + 3;
	int century = (int) (quarter_days / DAYS_PER_400_YEARS);
	unsigned in_century = (unsigned) (quarter_days % DAYS_PER_400_YEARS) | 3;
	int year = CYCLE_START_YEAR + 100 * century + (int) (in_century / DAYS_PER_4_YEARS);
	int days = (int) (in_century % DAYS_PER_4_YEARS / 4);
	int months = (5 * days + 2) / 153;
	bool is_early = days >= MARCH_TO_JANUARY;
	int month = is_early ? months - 9 : months + 3;

	year += is_early;
	switch (field)
	{
		case FIELD_YEAR:
			return year > 0 ? year : year - 1; /* there was no year 0 */
		case FIELD_QUARTER:
			return (month + 2) / 3;
		case FIELD_MONTH:
			return month;
		case FIELD_DAY:
			return days - (153 * months + 2) / 5 + 1;
		case FIELD_DAY_OF_YEAR:
			if (is_early)
				return days - MARCH_TO_JANUARY + 1;
			return days + JANUARY_TO_MARCH + 1 +
				   (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
		case FIELD_DAY_OF_WEEK:
			return (int) ((date - FIRST_DAY + 1) % 7); /* the first day was a Monday */
		default:
			return (int) ((date - FIRST_DAY) % 7) + 1;
	}
}

extern int date_field_as_decimal(const KernelCall *call);
extern int timestamp_field_as_decimal(const KernelCall *call);
extern int timestamp_field_as_float(const KernelCall *call);

#endif
