/*
 * timestamps.h
 *	  Kernels for times that depend on a time zone, and for intervals.
 */
#ifndef EXPR_TIMESTAMPS_H
#define EXPR_TIMESTAMPS_H

#include "kernel/call.h"

/* The variant is a comparison. */
extern int compare_date_instant(const KernelCall *call);
extern int compare_instant_date(const KernelCall *call);
extern int compare_local_instant(const KernelCall *call);
extern int compare_instant_local(const KernelCall *call);
extern int compare_intervals(const KernelCall *call);

extern int date_to_instant(const KernelCall *call);
extern int instant_to_date(const KernelCall *call);

/* The variant of the next two: whose zone it is.  A named one is the first operand. */
typedef enum ZoneSource
{
	SESSION_ZONE,
	NAMED_ZONE,
} ZoneSource;

extern int instant_to_local(const KernelCall *call);
extern int local_to_instant(const KernelCall *call);

/* The variant of the next three, whose first operand only names it. */
typedef enum TimeUnit
{
	UNIT_YEAR,
	UNIT_QUARTER,
	UNIT_MONTH,
	UNIT_WEEK,
	UNIT_DAY,
	UNIT_HOUR,
	UNIT_MINUTE,
	UNIT_SECOND,
} TimeUnit;

extern int truncate_local(const KernelCall *call);
extern int truncate_instant(const KernelCall *call);
extern int truncate_in_zone(const KernelCall *call); /* (unit, instant, zone) */

extern int bin_timestamps(const KernelCall *call); /* (stride, value, origin) */

/* As in kernel/calendar.h. */
extern int instant_field_as_decimal(const KernelCall *call);
extern int instant_field_as_float(const KernelCall *call);

/* The seconds since 1970, or of an interval.  The variant is a set of these. */
#define EPOCH_AS_FLOAT 1
#define EPOCH_OF_DATE 2
#define EPOCH_OF_INTERVAL 4

extern int take_epoch(const KernelCall *call);

/* (value, interval).  The variant is a set of these. */
#define SHIFT_BACK 1
#define SHIFT_IN_ZONE 2
#define SHIFT_OF_DATE 4

extern int shift_timestamps(const KernelCall *call);
extern int subtract_timestamps(const KernelCall *call);

#endif
