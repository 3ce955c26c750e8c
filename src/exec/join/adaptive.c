/*
 * adaptive.c
 *	  A join that starts as stock's nested loop, and may go on as a hash join.
 *
 * The join's third child is the loop that PostgreSQL chose, which looks the rows of
 * the inner table up in an index.  It gets its outer rows from us, through an
 * AccelOuterRows node, and we pass its rows on as they come.  What an outer row
 * yields does not depend on the others, so we can end the loop after any of them,
 * and leave the rest to the hash join.  Nothing is done twice.
 *
 * At first the outer rows go straight through, and we add up what their lookups
 * cost (rent.h).  Most joins end in this trial.  After it we know the rent of one
 * row, and count the rest by reading ahead and holding them.  If their rent reaches
 * the price of scanning the inner table, the hash join takes them and all that
 * follow.  If they end first, they go through the loop after all.
 *
 * The workers of a parallel join with a shared table must agree.  They add up
 * their counts, and wait for each other before they act on the sum.  Each attaches
 * to the building of the table beforehand, so that it cannot be built without that
 * worker's rows.  A worker that comes too late for that loops over what rows it has.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/tlist.h"
#include "utils/wait_event.h"

#include "exec/core/outer_rows.h"
#include "exec/core/rent.h"
#include "exec/join/shared.h"
#include "rows/spool.h"

/* Fewer say too little about the others. */
#define TRIAL_LOOKUPS 32

/* Holding rows that are looked up after all must add little to their lookups. */
#define MIN_RENT_IN_ROW_PRICES 3

/* If the rows end just after that, the price has added little to the rent. */
#define PRICES_PAID_FIRST 8

typedef enum LoopPhase
{
	LOOP_ON_TRIAL,
	LOOP_OVER_HELD_ROWS, /* they are all that were left */
	LOOP_TO_THE_END,
	LOOP_LEFT, /* for the hash join */
} LoopPhase;

typedef struct AdaptiveLoop
{
	Batch rest; /* of "columns", from "position" on */
	PlanState *stock;
	Input *outer;
	LoopPhase phase;
	double price;
	double expected_rent;
	double row_price;
	RentMeter meter;

	/* The batch whose rows the loop is going through. */
	RowType type;
	Columns columns;
	DatumSpace *spaces;
	int nrows;
	int position;

	Spool held;
	SpoolReader reader;
	int64 nheld; /* and not yet read again */
} AdaptiveLoop;

/*
 * Whether so many more lookups would cost the price.  The first keys may well be those
 * with the most rows, so until half of it is paid we expect no more than the planner.
 */
static bool
rent_reaches_price(const AdaptiveLoop *loop, double rent, int64 nlookups, int64 nrows)
{
	double each = nlookups > 0 ? rent / (double) nlookups : 0;

	if (rent < loop->price / 2)
		each = Min(each, loop->expected_rent);
	return (each - loop->row_price) * (double) nrows >= loop->price;
}

static SharedChoice *
shared_choice(HashJoinNode *join)
{
	return join->spec->shares_build && join->node.shared != NULL
			   ? &((SharedJoin *) join->node.shared)->choice
			   : NULL;
}

static bool
load_batch(AdaptiveLoop *loop, Batch *batch)
{
	loop->position = 0;
	loop->nrows = batch ? batch->nrows : 0;
	if (batch != NULL)
		columns_fetch(&loop->columns, batch, loop->type.ncolumns,
					  first_rows(batch->nrows));
	return batch != NULL;
}

/* Hold what is left of the batch.  Returns whether enough rows are known to buy. */
static bool
hold_batch(AdaptiveLoop *loop, SharedChoice *choice)
{
	int count = loop->nrows - loop->position;
	bool buys;

	spool_add_range(&loop->held, loop->columns.vectors, loop->position, loop->nrows);
	loop->position = loop->nrows;
	loop->nheld += count;
	if (choice == NULL)
		return rent_reaches_price(loop, loop->meter.rent, loop->meter.nlookups,
								  loop->nheld);
	SpinLockAcquire(&choice->mutex);
	choice->nheld += count;
	choice->buys |=
		rent_reaches_price(loop, choice->rent, choice->nlookups, choice->nheld);
	buys = choice->buys;
	SpinLockRelease(&choice->mutex);
	return buys;
}

static bool
count_outer_rows(HashJoinNode *join, SharedChoice *choice)
{
	AdaptiveLoop *loop = join->loop;
	bool buys;

	while (!(buys = hold_batch(loop, choice)) &&
		   load_batch(loop, input_next_unevaluated(loop->outer)))
		CHECK_FOR_INTERRUPTS();
	node_note_memory(&join->node, spool_memory(&loop->held));
	return buys;
}

static LoopPhase
choose_together(HashJoinNode *join, SharedChoice *choice)
{
	AdaptiveLoop *loop = join->loop;

	if (BarrierAttach(&choice->barrier) > 0)
	{
		BarrierDetach(&choice->barrier);
		return choice->buys && reserve_share_of_table(join) ? LOOP_LEFT
															: LOOP_TO_THE_END;
	}

	/* Nobody builds before the choice is made, so this is in time. */
	reserve_share_of_table(join);
	SpinLockAcquire(&choice->mutex);
	choice->rent += loop->meter.rent;
	choice->nlookups += loop->meter.nlookups;
	SpinLockRelease(&choice->mutex);
	pg_atomic_write_u32(&choice->has_begun, true);
	count_outer_rows(join, choice);
	BarrierArriveAndWait(&choice->barrier, PG_WAIT_EXTENSION);
	BarrierDetach(&choice->barrier);
	if (choice->buys)
		return LOOP_LEFT;
	give_up_share_of_table(join);
	return LOOP_OVER_HELD_ROWS;
}

/*
 * A serializable scan would lock the table, and so make more transactions fail.  Within
 * EvalPlanQual a table gives its one row only to the first of its scans.
 */
static bool
may_leave_loop(HashJoinNode *join)
{
	return join->node.stage.drained && !IsolationIsSerializable() &&
		   join->node.css.ss.ps.state->es_epq_active == NULL;
}

static bool
trial_is_over(HashJoinNode *join)
{
	const RentMeter *meter = &join->loop->meter;
	SharedChoice *choice = shared_choice(join);

	if (!may_leave_loop(join))
		return false;
	if (choice != NULL && pg_atomic_read_u32(&choice->has_begun))
		return true;

	/* Wide rows may take longer to hold than to look up. */
	return meter->rent >= MIN_RENT_IN_ROW_PRICES * join->loop->row_price *
							  (double) meter->nlookups &&
		   meter->rent >= 1000.0 * join->spec->trial_rent &&
		   (meter->nlookups >= TRIAL_LOOKUPS || meter->rent >= join->loop->price / 2);
}

/*
 * Batches that probe need not be held, so then it is enough that the price has been
 * paid.
 */
static bool
buys_without_counting(HashJoinNode *join)
{
	const AdaptiveLoop *loop = join->loop;

	return join->spec->outer_side == PROBE_SIDE && loop->outer->producers != NIL &&
		   shared_choice(join) == NULL && may_leave_loop(join) &&
		   loop->meter.rent >=
			   Max(PRICES_PAID_FIRST * loop->price, 1000.0 * join->spec->trial_rent);
}

static void
end_trial(HashJoinNode *join)
{
	AdaptiveLoop *loop = join->loop;
	SharedChoice *choice = shared_choice(join);

	if (choice != NULL)
		loop->phase = choose_together(join, choice);
	else
		loop->phase = count_outer_rows(join, NULL) ? LOOP_LEFT : LOOP_OVER_HELD_ROWS;
	spool_rewind(&loop->reader, &loop->held);
}

/* Later rows may find more than the first did, so the rent is looked at for each. */
static bool
held_rows_reach_price(HashJoinNode *join)
{
	AdaptiveLoop *loop = join->loop;

	return shared_choice(join) == NULL &&
		   rent_reaches_price(loop, loop->meter.rent, loop->meter.nlookups,
							  loop->nheld + loop->nrows - loop->position);
}

static TupleTableSlot *
next_outer_row(HashJoinNode *join, TupleTableSlot *slot)
{
	AdaptiveLoop *loop = join->loop;

	if (loop->phase == LOOP_ON_TRIAL && trial_is_over(join))
		end_trial(join);
	else if (loop->phase == LOOP_ON_TRIAL && buys_without_counting(join))
		loop->phase = LOOP_LEFT;
	if (loop->phase == LOOP_OVER_HELD_ROWS && held_rows_reach_price(join))
		loop->phase = LOOP_LEFT;
	if (loop->phase == LOOP_LEFT)
		return NULL;
	if (loop->position == loop->nrows && loop->phase == LOOP_OVER_HELD_ROWS)
	{
		load_batch(loop, spool_next(&loop->reader));
		loop->nheld -= loop->nrows;
	}
	else if (loop->position == loop->nrows)
	{
		TupleTableSlot *row = input_next_row(loop->outer);

		if (row != NULL)
			return row;
		load_batch(loop, input_next_unevaluated(loop->outer));
	}
	if (loop->position == loop->nrows)
		return NULL;
	ExecClearTuple(slot);
	for (int i = 0; i < loop->type.ncolumns; i++)
		store_cell(slot, i, loop->type.types[i], loop->columns.vectors[i],
				   loop->position, &loop->spaces[i]);
	loop->position++;
	return ExecStoreVirtualTuple(slot);
}

/* The pages that the outer side reads meanwhile are no part of the rent. */
static TupleTableSlot *
give_outer_row(void *lender, TupleTableSlot *slot)
{
	HashJoinNode *join = lender;
	AdaptiveLoop *loop = join->loop;
	TupleTableSlot *row;

	meter_stop(&loop->meter);
	meter_end_lookup(&loop->meter);
	row = next_outer_row(join, slot);
	if (row != NULL)
	{
		loop->meter.rent += RENT_OF_SEARCH;
		loop->meter.nlookups++;
	}
	meter_start(&loop->meter);
	return row;
}

static Vector
fetch_rest(Batch *batch, int column, Rows rows, VectorBuffer *out)
{
	AdaptiveLoop *loop = (AdaptiveLoop *) batch;
	Vector whole = loop->columns.vectors[column];

	return vector_gather((Vector){whole.cells + loop->position,
								  whole.nulls ? whole.nulls + loop->position : NULL},
						 rows, out);
}

/* The hash join starts with the rows that we have taken and not looked up. */
static void
give_back_rows(AdaptiveLoop *loop)
{
	loop->rest = (Batch){loop->nrows - loop->position, fetch_rest};
	input_read_first(loop->outer, loop->rest.nrows > 0 ? &loop->rest : NULL,
					 loop->held.nrows > 0 ? &loop->reader : NULL);
}

TupleTableSlot *
next_row_of_loop(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;
	AdaptiveLoop *loop = join->loop;
	SharedChoice *choice = shared_choice(join);
	TupleTableSlot *row = NULL;

	/* A table that an earlier run has paid for serves this one too. */
	if (join->table != NULL)
		loop->phase = LOOP_LEFT;
	else
	{
		meter_start(&loop->meter);
		row = ExecProcNode(loop->stock);
		meter_stop(&loop->meter);
		loop->meter.rent += RENT_OF_ROW;
	}
	if (!TupIsNull(row))
		return node_project_stock_row(node, row);

	/* A worker without rows of its own can still help to probe. */
	if (loop->phase == LOOP_ON_TRIAL && choice != NULL &&
		pg_atomic_read_u32(&choice->has_begun))
		end_trial(join);
	node->exhausted = loop->phase != LOOP_LEFT && !(loop->phase == LOOP_TO_THE_END &&
													choice != NULL && choice->buys);
	node->counters[node->exhausted ? COUNT_STOCK_RUNS : COUNT_BATCH_RUNS]++;
	if (node->exhausted)
		loop_end(join);
	else
		give_back_rows(loop);
	return NULL;
}

void
loop_init(HashJoinNode *join)
{
	AccelNode *node = &join->node;
	AdaptiveLoop *loop = join->loop = palloc0(sizeof(AdaptiveLoop));
	PlanState *outer_rows = loop->stock = node_child(node, 2);

	/* A gating condition may stand above the loop, and above its outer side. */
	for (; as_accel_node(outer_rows) == NULL; outer_rows = outerPlanState(outer_rows))
	{
		if (IsA(outer_rows, NestLoopState))
			meter_init(&loop->meter, innerPlanState(outer_rows));
	}
	Assert(as_accel_node(outer_rows)->spec->kind == NODE_OUTER_ROWS);
	((OuterRowsNode *) outer_rows)->next_row = give_outer_row;
	((OuterRowsNode *) outer_rows)->lender = join;

	loop->outer = &join->sides[join->spec->outer_side].input;
	loop->price = 1000.0 * node->spec->batch_price;
	loop->expected_rent = join->spec->expected_rent;
	loop->row_price = join->spec->row_price;
	loop->type = row_type_of(get_tlist_exprs(outer_rows->plan->targetlist, true));
	loop->columns = columns_create(node->pool, loop->type.ncolumns);
	loop->spaces = palloc(sizeof(DatumSpace) * loop->type.ncolumns);
	loop->held = node_create_spool(node, loop->type, join->memory_limit / 4);
	input_gather_columns(loop->outer, loop->type);
}

void
loop_end(HashJoinNode *join)
{
	AdaptiveLoop *loop = join->loop;

	columns_release(&loop->columns);
	spool_clear(&loop->held);
	loop->phase = LOOP_ON_TRIAL;
	loop->meter.rent = 0;
	loop->meter.nlookups = loop->nheld = loop->nrows = loop->position = 0;
}

void
loop_rescan(HashJoinNode *join)
{
	loop_end(join);
	if (join->loop->stock->chgParam == NULL)
		ExecReScan(join->loop->stock);
}
