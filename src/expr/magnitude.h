/*
 * magnitude.h
 *	  Whether a numeric expression is sure not to overflow.
 */
#ifndef EXPR_MAGNITUDE_H
#define EXPR_MAGNITUDE_H

#include "nodes/nodes.h"

/*
 * For an expression of any type: true only if it is a numeric whose last operation
 * cannot fail.  Its operands may.
 */
extern bool numeric_is_bounded(Node *expr);

#endif
