/*
 * equality.h
 *	  Which equality operators can be hashed, and by which kernel.
 */
#ifndef EXPR_EQUALITY_H
#define EXPR_EQUALITY_H

#include "nodes/primnodes.h"

#include "kernel/key.h"

extern KeyKind key_kind(Oid equality, Oid collation);

/*
 * Whether hashing a key never raises an error and agrees with its operator.
 * PostgreSQL's own tests promise neither.  "type" is that of an argument; if the
 * two have different types, ask for each.  Strictness is another question.
 */
extern bool key_can_be_hashed(Oid equality, Oid type, Oid collation);

/* The same for both arguments of a binary operator. */
extern bool comparison_can_be_hashed(const OpExpr *comparison);

#endif
