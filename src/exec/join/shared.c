/*
 * shared.c
 *	  One build side for all workers of a parallel join.
 *
 * Each participant first collects its share of the rows privately.  If each share
 * fits the memory limit, and their table the sum of the limits, they are copied
 * into one shared table, which all index and then probe.  If not, or if there
 * is no shared memory to be had, all spill; see shared_spill.c.
 *
 * A barrier orders the phases, and a participant may arrive in any of them.
 * Nobody waits from SHARED_PROBING on, so rows can be returned without a risk
 * of deadlock.
 */
#include "postgres.h"

#include "utils/wait_event.h"

#include "exec/join/shared.h"
#include "rows/shared_memory.h"

/* The rows that a participant numbers in one turn. */
#define ROWS_PER_TURN 4096

typedef enum SharedPhase
{
	SHARED_COLLECTING,
	SHARED_ALLOCATING,
	SHARED_COPYING,
	SHARED_PREPARING, /* the last in which it can turn out that all must spill */
	SHARED_NUMBERING, /* or spilling the rows that were collected */
	SHARED_ORDERING,  /* or spilling the probe side */
	SHARED_PROBING,
	SHARED_DONE,
} SharedPhase;

static bool *
null_flags(SharedJoin *shared)
{
	return (bool *) &shared->shares[shared->exchange.nshares];
}

Size
shared_join_size(AccelNode *node, ParallelContext *pcxt)
{
	if (!hash_join_spec(node->spec)->shares_build)
		return 0;
	return offsetof(SharedJoin, shares) + sizeof(Share) * (pcxt->nworkers + 1) +
		   ((HashJoinNode *) node)->sides[BUILD_SIDE].input.type.ncolumns;
}

static void
shared_choice_init(SharedChoice *choice)
{
	*choice = (SharedChoice){0};
	BarrierInit(&choice->barrier, 0);
	SpinLockInit(&choice->mutex);
	pg_atomic_init_u32(&choice->has_begun, false);
}

static void
clear_shared(HashJoinNode *join, SharedJoin *shared)
{
	shared_choice_init(&shared->choice);
	BarrierInit(&shared->barrier, 0);
	shared->spills = false;
	shared->rows = InvalidDsaPointer;
	shared->shape = (TableShape){0};
	pg_atomic_init_u32(&shared->next_row, 0);
	pg_atomic_init_u32(&shared->nkeys, 0);
	memset(shared->shares, 0, sizeof(Share) * shared->exchange.nshares);
	memset(null_flags(shared), false, join->sides[BUILD_SIDE].input.type.ncolumns);
}

void
shared_join_start(AccelNode *node, ParallelContext *pcxt)
{
	HashJoinNode *join = (HashJoinNode *) node;
	SharedJoin *shared = node->shared;

	if (!hash_join_spec(node->spec)->shares_build)
		return;
	shared->memory_limit = join->memory_limit;
	exchange_start(&shared->exchange, node, pcxt,
				   spill_partition_count(Max(expected_build_size(join),
											 4.0 * (double) join->memory_limit) *
											 (pcxt->nworkers + 1),
										 join->memory_limit));
	clear_shared(join, shared);
}

static void
free_shared(HashJoinNode *join, dsa_pointer pointer)
{
	if (DsaPointerIsValid(pointer))
		dsa_free(query_area(&join->node), pointer);
}

static void
free_table(HashJoinNode *join, SharedJoin *shared)
{
	free_shared(join, shared->rows);
	for (int part = 0; part < TABLE_PARTS; part++)
		free_shared(join, shared->shape.parts[part]);
	shared->rows = InvalidDsaPointer;
	shared->shape = (TableShape){0};
}

void
shared_join_restart(AccelNode *node)
{
	HashJoinNode *join = (HashJoinNode *) node;
	SharedJoin *shared = node->shared;

	if (!hash_join_spec(node->spec)->shares_build)
		return;
	node->methods->end(node);
	exchange_restart(&shared->exchange, node);
	free_table(join, shared);
	for (int i = 0; i < shared->exchange.nshares; i++)
		free_shared(join, shared->shares[i].blooms);
	clear_shared(join, shared);
}

/* The rows and values of the shares before "end". */
static Share
shares_before(const SharedJoin *shared, int end)
{
	Share sum = {0};

	for (int i = 0; i < end; i++)
	{
		sum.nrows += shared->shares[i].nrows;
		sum.values_size += shared->shares[i].values_size;
		sum.table_size += shared->shares[i].table_size;
	}
	return sum;
}

/* Returns the rows, or NULL if they overflowed and were spilled. */
static RowStore *
collect_share(HashJoinNode *join, SharedJoin *shared)
{
	bool complete;
	RowStore *store = collect_build_rows(join, store_size, &complete);

	if (!complete || store->nrows > HASH_INDEX_MAX_ROWS / shared->exchange.nshares)
	{
		shared->spills = true;
		spill_share(join, shared, store, complete);
		return NULL;
	}
	shared->shares[own_share()] =
		(Share){store->nrows, store->values_size, table_size(store)};
	for (int i = 0; i < store->ncolumns; i++)
	{
		if (store->columns[i].nulls != NULL)
			null_flags(shared)[i] = true;
	}
	return store;
}

static RowStore *
open_rows(HashJoinNode *join, SharedJoin *shared)
{
	Share all = shares_before(shared, shared->exchange.nshares);
	RowStore *store =
		shared_store_open(build_side(join)->input.type, all.nrows, null_flags(shared),
						  dsa_get_address(query_area(&join->node), shared->rows));

	store->values_size = all.values_size;
	return store;
}

static void
allocate_rows(HashJoinNode *join, SharedJoin *shared)
{
	Share all = shares_before(shared, shared->exchange.nshares);
	Size size = shared_store_size(build_side(join)->input.type, all.nrows,
								  all.values_size, null_flags(shared));

	if (all.table_size / shared->exchange.nshares <= join->memory_limit)
		shared->rows = shared_try_allocate(query_area(&join->node), size + 1);
	shared->spills = !DsaPointerIsValid(shared->rows);
}

static void
copy_share(HashJoinNode *join, SharedJoin *shared, const RowStore *own)
{
	Share before = shares_before(shared, own_share());
	RowStore *store = open_rows(join, shared);

	shared_store_fill(store, own, before.nrows, before.values_size);
	store_free(store);
}

/* Brings join->table up to what the others have done. */
static JoinTable *
open_table(HashJoinNode *join, SharedJoin *shared)
{
	if (join->table == NULL)
		join->table = table_create(open_rows(join, shared), join->keys, BUILD_SIDE,
								   query_area(&join->node));
	table_adopt_index(join->table, &shared->shape);
	return join->table;
}

static void
prepare_index(HashJoinNode *join, SharedJoin *shared)
{
	JoinTable *table = open_table(join, shared);

	shared->spills = !table_prepare_index(table, build_side(join)->rows != SIDE_NO_ROWS,
										  spare_for_index(join, table->index.store));
	shared->shape = table->shape;
	if (shared->spills)
	{
		drop_table(join);
		free_table(join, shared);
	}
}

/* Ranks depend on all keys, and are quickly found, so one participant finds them. */
static void
number_rows(HashJoinNode *join, SharedJoin *shared, bool elected)
{
	JoinTable *table = open_table(join, shared);
	uint32 nrows = table->index.store->nrows;
	uint32 turn = table->shape.is_direct ? nrows : ROWS_PER_TURN;
	uint32 nkeys = 0;
	RowId first;

	if (table->shape.is_direct && !elected)
		return;
	while ((first = pg_atomic_fetch_add_u32(&shared->next_row, (int32) turn)) < nrows)
		nkeys += table_number_rows(table, first, Min(first + turn, nrows));
	pg_atomic_add_fetch_u32(&shared->nkeys, (int32) nkeys);
}

static void
order_rows(HashJoinNode *join, SharedJoin *shared)
{
	JoinTable *table = open_table(join, shared);

	table_order_rows(table, pg_atomic_read_u32(&shared->nkeys));
	shared->shape = table->shape;
	count_table(join);
}

/* "own" are the rows that this participant collected, if it has any. */
static void
take_part_in_building(HashJoinNode *join, SharedJoin *shared, SharedPhase phase,
					  RowStore *own, bool elected)
{
	if (phase == SHARED_ALLOCATING && elected)
		allocate_rows(join, shared);
	else if (phase == SHARED_COPYING && own != NULL)
		copy_share(join, shared, own);
	else if (phase == SHARED_PREPARING && elected)
		prepare_index(join, shared);
	else if (phase == SHARED_NUMBERING)
	{
		if (own != NULL)
			store_free(own);
		number_rows(join, shared, elected);
	}
	else if (phase == SHARED_ORDERING && elected)
		order_rows(join, shared);
}

static void
take_part_in_spilling(HashJoinNode *join, SharedJoin *shared, SharedPhase phase,
					  RowStore *own)
{
	if (phase == SHARED_NUMBERING && own != NULL)
		spill_share(join, shared, own, true);
	else if (phase == SHARED_ORDERING)
		spill_probe_share(join, shared);
}

/*
 * Whoever attaches while the others probe may turn out the last to leave, and so
 * must stay.  Nobody waits for it then.
 */
bool
reserve_share_of_table(HashJoinNode *join)
{
	int phase = BarrierAttach(&((SharedJoin *) join->node.shared)->barrier);

	join->awaits_shared_table = true;
	if (phase > SHARED_COLLECTING && phase < SHARED_PROBING)
		give_up_share_of_table(join);
	return phase == SHARED_COLLECTING;
}

void
give_up_share_of_table(HashJoinNode *join)
{
	join->awaits_shared_table = false;
	BarrierDetach(&((SharedJoin *) join->node.shared)->barrier);
}

/* Leaves no table if the rows were spilled, or the others have finished. */
void
build_shared_table(HashJoinNode *join)
{
	SharedJoin *shared = join->node.shared;
	Barrier *barrier = &shared->barrier;
	RowStore *own = NULL;
	bool elected = false;
	int phase;

	join->memory_limit = shared->memory_limit;
	exchange_attach(&shared->exchange);

	phase = join->awaits_shared_table ? BarrierPhase(barrier) : BarrierAttach(barrier);
	join->awaits_shared_table = false;
	for (; phase < SHARED_PROBING; phase++)
	{
		if (phase == SHARED_COLLECTING)
			own = collect_share(join, shared);
		else if (shared->spills)
			take_part_in_spilling(join, shared, phase, own);
		else
			take_part_in_building(join, shared, phase, own, elected);
		elected = BarrierArriveAndWait(barrier, PG_WAIT_EXTENSION);
	}

	join->spilled = shared->spills;
	if (join->spilled || phase > SHARED_PROBING)
	{
		BarrierDetach(barrier);
		return;
	}
	open_table(join, shared);
	join->in_shared_table = true;
	publish_runtime_filters(join);
}

/* True for the last to leave, who then sees every match. */
bool
leave_shared_table(HashJoinNode *join)
{
	join->in_shared_table = false;
	return BarrierArriveAndDetach(&((SharedJoin *) join->node.shared)->barrier);
}
