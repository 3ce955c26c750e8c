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
 *
 * That would double the time if the outer rows ended just then.  So if all of them
 * are wanted, it first reads ahead, and buys only if their calls would cost the price
 * once more.
 */
#include "postgres.h"

#include "optimizer/tlist.h"

#include "exec/core/rent.h"
#include "exec/mark/mark.h"
#include "vector/memory.h"

void
rent_init(MarkNode *join)
{
	Rent *rent = &join->rent;
	Input *outer = &outer_side(join)->input;
	RowType type;

	if (join->spec->stock_call == NIL)
		return;
	type = row_type_of(get_tlist_exprs(outer->child->plan->targetlist, true));
	input_gather_columns(outer, type);
	rent->columns = columns_create(join->node.pool, type.ncolumns);
	rent->counted = node_create_spool(&join->node, type, join->memory_limit / 2);
	rent->context = (VecContext){&join->node.css.ss.ps, join->node.pool,
								 create_context("join_accel call values")};
	rent->call = vexpr_compile(linitial(join->spec->stock_call), &rent->context);
}

static bool
has_paid_price(const MarkNode *join)
{
	const MarkJoinSpec *spec = join->spec;

	return !join->rent.is_for_good &&
		   !(spec->call_uses_index && scan_would_widen_locks()) &&
		   join->rent.paid >= spec->rent_limit;
}

static bool
can_count_ahead(const MarkNode *join)
{
	return join->rent.ncalls > 0 && join->node.stage.drained &&
		   join->rent.outlook == OUTLOOK_UNKNOWN;
}

static bool
calls_reach_price(const MarkNode *join, int64 ncalls)
{
	return (double) join->rent.paid / (double) join->rent.ncalls * (double) ncalls >=
		   join->spec->rent_limit;
}

bool
keeps_renting(MarkNode *join, int nrows_at_hand)
{
	return !has_paid_price(join) || join->rent.outlook == OUTLOOK_FEW_CALLS ||
		   (can_count_ahead(join) && !calls_reach_price(join, nrows_at_hand));
}

/* At a rescan.  Each run takes a pass over a spilled subquery, for however few rows. */
bool
calls_beat_passes(MarkNode *join)
{
	int64 nrows = join->nmarked - join->rent.nmarked_before_run;

	join->rent.nmarked_before_run = join->nmarked;
	return join->state == SUBQUERY_SPOOLED && join->rent.ncalls > 0 && nrows > 0 &&
		   !calls_reach_price(join, nrows);
}

/* If the price is paid and no outer row is at hand.  The rows are then read again. */
void
count_outer_rows_left(MarkNode *join)
{
	Rent *rent = &join->rent;
	Input *outer = &outer_side(join)->input;

	if (!can_count_ahead(join) || !has_paid_price(join) ||
		!stage_needs_source(&outer->stage))
		return;
	stage_feed(&outer->stage, NULL);
	while (rent->outlook == OUTLOOK_UNKNOWN)
	{
		Batch *batch = input_next_unevaluated(outer);

		CHECK_FOR_INTERRUPTS();
		if (batch == NULL)
		{
			rent->outlook = OUTLOOK_FEW_CALLS;
			break;
		}
		columns_fetch(&rent->columns, batch, rent->columns.count,
					  first_rows(batch->nrows));
		spool_add_range(&rent->counted, rent->columns.vectors, 0, batch->nrows);
		if (calls_reach_price(join, rent->counted.nrows) ||
			spool_size(&rent->counted) > (double) join->memory_limit / 4)
			rent->outlook = OUTLOOK_MANY_CALLS;
	}
	columns_release(&rent->columns);
	spool_rewind(&rent->reader, &rent->counted);
	input_read_first(outer, NULL, &rent->reader);
}

/*
 * The mark of one row of the outer input.  The call reads it as a scan tuple, like
 * the expressions above.  An ALL sublink is the negation of its mark.
 */
Mark
call_subplan(MarkNode *join, Batch *batch, RowId row)
{
	Rent *rent = &join->rent;
	SubPlan *subplan = linitial(join->spec->stock_call);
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
