/*
 * caveats.h
 *	  Why a query may have more than one right answer.
 */
#ifndef ADMIN_CAVEATS_H
#define ADMIN_CAVEATS_H

#include "nodes/parsenodes.h"

/* For a rewritten query: one reason, in the user's words; or NULL. */
extern const char *find_caveat(Query *query);

#endif
