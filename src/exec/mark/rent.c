/*
 * rent.c
 *	  Putting off reading the subquery whole, until that is sure to pay.
 *
 * PostgreSQL looks into a correlated subquery through an index, and reads one that
 * it does not hash no further than each first match.  For a few outer rows nothing
 * beats that, and no estimate tells whether they will be few.  So the join starts
 * in PostgreSQL's way: it calls the correlated SubPlan, or streams the subquery
 * past its rows.  The pages visited meanwhile are its rent.  Once that equals the
 * price of reading the subquery whole, it buys.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/instrument.h"

#include "exec/mark/mark.h"
#include "pg/memory.h"
#include "pg/settings.h"

int64
pages_visited(void)
{
	return pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
		   pgBufferUsage.local_blks_hit + pgBufferUsage.local_blks_read;
}

void
rent_init(MarkNode *join)
{
	Rent *rent = &join->rent;

	if (join->node.spec.stock_call == NIL)
		return;
	rent->context = (VecContext){&join->node.css.ss.ps, join->node.pool,
								 create_context("join_accel call values")};
	rent->call = vexpr_compile(linitial(join->node.spec.stock_call), &rent->context);
}

/* A serializable transaction locks all of a table that it scans. */
static bool
would_widen_locks(const NodeSpec *spec)
{
	return spec->call_uses_index && IsolationIsSerializable() &&
		   !(XactReadOnly && XactDeferrable);
}

bool
keeps_renting(MarkNode *join)
{
	const NodeSpec *spec = &join->node.spec;

	return join->rent.is_for_good || would_widen_locks(spec) ||
		   (join->rent.paid < spec->rent_limit && !accel_settings.force);
}

/*
 * The mark of one row of the outer input.  The call reads it as a scan tuple, like
 * the expressions above.  An ALL sublink is the negation of its mark.
 */
Mark
call_subplan(MarkNode *join, Batch *batch, RowId row)
{
	Rent *rent = &join->rent;
	SubPlan *subplan = linitial(join->node.spec.stock_call);
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	int64 before = pages_visited();
	Mark mark = MARK_UNKNOWN;
	Vector result;

	join->source = batch;
	join->row_ids[0] = row;
	join->rows = (Rows){join->row_ids, 1};
	join->output.nrows = 1;
	result = vexpr_eval(rent->call, &join->output, first_rows(1), buffer);
	if (!vector_is_null(result, 0))
		mark = (result.cells[0] != 0) != (subplan->subLinkType == ALL_SUBLINK)
				   ? MARK_TRUE
				   : MARK_FALSE;

	buffer_return(join->node.pool, buffer);
	MemoryContextReset(rent->context.values);
	rent->ncalls++;
	rent->paid += Max(pages_visited() - before, 1);
	return mark;
}
