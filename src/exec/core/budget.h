/*
 * budget.h
 *	  A limit on the work of a plan that runs in place of stock's way.
 *
 * A price rests on the sizes of tables, but what a join makes of them nobody knows
 * beforehand.  So the nodes of an apply's unnested plan charge their work to a budget.
 * Once that is spent each ends at once, without evaluating another row, and the apply
 * throws away what it has got.  Like a rent, this goes by counts and not by a clock.
 */
#ifndef EXEC_CORE_BUDGET_H
#define EXEC_CORE_BUDGET_H

#include "executor/instrument.h"

/* In nanoseconds. */
#define CHARGE_FOR_ROW 4.0 /* that a node returns, or a pair that it tests */
#define CHARGE_FOR_SPILLED_ROW 80.0
#define CHARGE_FOR_TEMP_BLOCK 4000.0 /* no estimate tells how long values are */

typedef struct Budget
{
	double left;
	int64 temp_blocks_before;
} Budget;

static inline Budget
budget_of(double nanoseconds)
{
	return (Budget){nanoseconds, pgBufferUsage.temp_blks_written};
}

/* A NULL budget has no limit. */
static inline void
budget_charge(Budget *budget, double each, int64 count)
{
	if (budget != NULL)
		budget->left -= each * (double) count;
}

static inline bool
budget_is_spent(const Budget *budget)
{
	return budget != NULL &&
		   budget->left <
			   CHARGE_FOR_TEMP_BLOCK * (double) (pgBufferUsage.temp_blks_written -
												 budget->temp_blocks_before);
}

#endif
