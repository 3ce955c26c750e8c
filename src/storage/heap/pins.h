/*
 * pins.h
 *	  How many buffers a scan may keep pinned.
 */
#ifndef JOIN_ACCEL_STORAGE_HEAP_PINS_H
#define JOIN_ACCEL_STORAGE_HEAP_PINS_H

#include "utils/rel.h"

typedef struct PinAccount PinAccount;

/* For one scan in a query of "nrelations".  It closes with the current context. */
extern PinAccount *pin_account_open(Relation relation, int nrelations);

/* How many pins the scan may hold now; at least one. */
extern int pins_allowed(const PinAccount *account);

/* Record how many pins the scan holds in all. */
extern void pins_held(PinAccount *account, int count);

#endif
