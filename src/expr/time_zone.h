/*
 * time_zone.h
 *	  Between dates and instants, in the session's time zone.
 */
#ifndef EXPR_TIME_ZONE_H
#define EXPR_TIME_ZONE_H

#include "kernel/call.h"

/*
 * What a date or a timestamp is taken for when it is compared with a timestamptz.  One
 * beyond that type's range lies between its last value and infinity.
 */
extern int64 as_instant(Oid type, Datum value);

/* Kernels.  The variant of the first two is a comparison. */
extern int compare_date_instant(const KernelCall *call);
extern int compare_instant_date(const KernelCall *call);
extern int date_to_instant(const KernelCall *call);
extern int instant_to_date(const KernelCall *call);

#endif
