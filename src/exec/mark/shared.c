/*
 * shared.c
 *	  Reading a mark join's subquery once for all parallel workers.
 *
 * The join's child is then a divided copy of the subquery (plan/subquery/divide.c). The
 * participants that want the subquery at the same time each run a share of that, and
 * put its rows into an exchange with a single partition.  Once all have finished, each
 * reads all rows from there, as does any participant that comes later.  Their tables
 * stay private: which indexes one needs depends on the NULLs in its own outer rows.
 *
 * Only those that are still reading their share are waited for.  They return no row
 * meanwhile and wait for nothing else, so there is no deadlock.  The subquery has no
 * parameters, so its rows serve every rescan for as long as the segment lasts.
 */
#include "postgres.h"

#include "storage/barrier.h"
#include "utils/wait_event.h"

#include "exec/core/exchange.h"
#include "exec/mark/mark.h"

typedef struct SharedSubquery
{
	Barrier barrier; /* in its first phase until all rows are in the exchange */
	Exchange exchange;
} SharedSubquery;

Size
shared_subquery_size(AccelNode *node, ParallelContext *pcxt)
{
	return subquery_is_divided((MarkNode *) node) ? sizeof(SharedSubquery) : 0;
}

void
shared_subquery_start(AccelNode *node, ParallelContext *pcxt)
{
	SharedSubquery *shared = node->shared;

	if (!subquery_is_divided((MarkNode *) node))
		return;
	BarrierInit(&shared->barrier, 0);
	exchange_start(&shared->exchange, node, pcxt, 1);
}

static void
contribute_share(MarkNode *join, Exchange *exchange)
{
	MarkSide *side = subquery_side(join);
	SpillWriter *writer = exchange_create_writer(exchange, &join->node, 0, side->type,
												 join->memory_limit / 2);
	VectorBuffer *hashes = buffer_borrow(join->node.pool);
	int count;

	/* With a single partition, any hashes will do. */
	while ((count = load_columns(side, input_next(&join->divided.input))) > 0)
		spill_write(writer, side->columns.vectors, (uint64 *) hashes->cells,
					first_rows(count));
	buffer_return(join->node.pool, hashes);
	join->node.counters[COUNT_SPILLED] += writer->size;
	exchange_finish_writer(writer);
}

void
start_divided_subquery(MarkNode *join)
{
	DividedSubquery *divided = &join->divided;
	SharedSubquery *shared = join->node.shared;

	/* Without a segment the scans share nothing either, and return all rows. */
	input_rescan(&divided->input);
	if (shared == NULL)
		return;

	exchange_attach(&shared->exchange);
	if (BarrierAttach(&shared->barrier) == 0)
	{
		contribute_share(join, &shared->exchange);
		BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	}
	BarrierDetach(&shared->barrier);

	divided->rows = exchange_open(&shared->exchange, &join->node, 0, 0);
	if (divided->reader == NULL)
		divided->reader = spill_reader_create(divided->input.type, join->node.pool);
	spill_reader_start(divided->reader, &divided->rows);
}

Batch *
next_of_divided_subquery(MarkNode *join)
{
	DividedSubquery *divided = &join->divided;
	Batch *batch;

	if (join->node.shared == NULL)
		return input_next(&divided->input);
	batch = spill_reader_next(divided->reader);
	if (batch == NULL)
		spill_partition_close(&divided->rows);
	return batch;
}
