/*
 * semi.h
 *	  The inner columns that a semi join must return.
 */
#ifndef PLAN_JOIN_SEMI_H
#define PLAN_JOIN_SEMI_H

#include "plan/join/request.h"

/* Whether outer keys can be returned for all that is wanted of the inner side. */
extern bool keys_can_stand_in(const JoinRequest *request);

#endif
