/*
 * search.c
 *	  Finding the build rows that a probe row must be paired with.
 *
 * The lookup of its keys gives a probe row one run of build rows.  In a join without
 * keys that run is the whole table, which makes the join a block nested loop.
 *
 * If the join filter has inequalities or an OR of equalities, a second index can narrow
 * each run to the few parts that may pass (rows/range_index.c, rows/arm_index.c).
 * Those are runs of positions in that index, which are translated to rows as the pairs
 * are made.  The filter stays whole, so the search only has to keep every pair that
 * would pass.
 *
 * That lets it be optional.  The index is built only once the pairs that it could have
 * spared would have paid for it, so short runs and a few probe rows cost nothing.  And
 * an operand that PostgreSQL might not compute for some row is evaluated speculatively.
 * If it gives up, we do without that comparison, and the filter raises just where stock
 * does.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"

#include "exec/join/join.h"
#include "rows/arm_index.h"
#include "rows/range_index.h"
#include "vector/memory.h"

/* Filtering so many pairs takes as long as indexing a row, or searching for one. */
#define PAIRS_PER_INDEXED_ROW 16
#define PAIRS_PER_SEARCH 12

#define SPARE_BYTES_PER_PROBE 8

typedef struct Operand
{
	VecExpr *expr;
	bool is_certain;
	VectorBuffer *buffer;
} Operand;

typedef struct RunSearch
{
	VecContext context;
	int noperands;
	Operand *operands[2]; /* of each side, in the order of the comparisons */
	Vector *values;		  /* room for an arm's */
	Run *narrowed;

	int nbounds;
	Bound bounds[2];

	/* If the join has keys, an arm's first key is where the row's run starts. */
	int narms;
	KeySet **arm_keys;
	int first_own_key;

	/* For the current table. */
	MemoryContext memory;
	int64 npairs; /* without an index */
	bool is_decided;
	RangeIndex *range_index;
	ArmIndex *arm_index;
} RunSearch;

static void
add_comparison(HashJoinNode *join, OpExpr *comparison)
{
	RunSearch *search = join->search;
	int certain = list_nth_int(join->spec->search.certain, search->noperands);

	for (int side = 0; side < 2; side++)
		search->operands[side][search->noperands] =
			(Operand){vexpr_compile(list_nth(comparison->args, side), &search->context),
					  certain >> side & 1};
	search->noperands++;
}

static KeySet *
add_arm(HashJoinNode *join, List *equalities)
{
	Node *start = (Node *) makeNullConst(INT4OID, -1, InvalidOid);
	JoinCondition arm = {0};
	ListCell *cell;

	if (join->search->first_own_key > 0)
		arm = (JoinCondition){{list_make1(start), list_make1(start)},
							  list_make1_oid(Int4EqualOperator),
							  list_make1_oid(InvalidOid)};
	foreach(cell, equalities)
	{
		OpExpr *equality = lfirst(cell);

		add_comparison(join, equality);
		for (int side = 0; side < 2; side++)
			arm.keys[side] = lappend(arm.keys[side], list_nth(equality->args, side));
		arm.operators = lappend_oid(arm.operators, equality->opno);
		arm.collations = lappend_oid(arm.collations, equality->inputcollid);
	}
	return keys_create(arm.operators, arm.collations, arm.keys[PROBE_SIDE],
					   arm.keys[BUILD_SIDE], join->node.pool);
}

void
search_init(HashJoinNode *join)
{
	const JoinSearch *spec = &join->spec->search;
	int ncomparisons = list_length(spec->certain);
	RunSearch *search;
	ListCell *cell;

	join->probe.max_runs = 1;
	if (ncomparisons == 0)
		return;
	join->search = search = palloc0(sizeof(RunSearch));
	search->context = (VecContext){&join->node.css.ss.ps, join->node.pool,
								   create_context("join_accel search values")};
	search->memory = create_array_context("join_accel search");
	search->values = palloc(sizeof(Vector) * (ncomparisons + 2));
	search->arm_keys = palloc(sizeof(KeySet *) * list_length(spec->arms));
	search->first_own_key = join->keys->nkeys > 0;
	for (int side = 0; side < 2; side++)
		search->operands[side] = palloc(sizeof(Operand) * ncomparisons);

	foreach(cell, spec->arms)
		search->arm_keys[search->narms++] = add_arm(join, lfirst(cell));
	foreach(cell, spec->bounds)
	{
		bool null_passes = IsA(lfirst(cell), BooleanTest);
		OpExpr *comparison =
			null_passes ? (OpExpr *) lfirst_node(BooleanTest, cell)->arg : lfirst(cell);

		add_comparison(join, comparison);
		bound_init(&search->bounds[search->nbounds++], comparison, null_passes);
	}
	Assert(search->noperands == ncomparisons &&
		   (search->narms == 0 || search->nbounds == 0));

	join->probe.max_runs = Max(search->narms, RANGE_MAX_LAYERS);
	join->search_row_size = search->narms > 0 ? search->narms * ARM_BYTES_PER_ROW +
													ncomparisons * sizeof(Cell)
											  : RANGE_BYTES_PER_ROW;
}

/* For some rows of one side; false if that gave up. */
static bool
evaluate(HashJoinNode *join, int side, int number, Rows rows, Vector *values)
{
	VecContext *context = &join->search->context;
	Operand *operand = &join->search->operands[side][number];
	MemoryContext previous = MemoryContextSwitchTo(context->pool->memory);

	if (side == PROBE_SIDE)
		set_pairs(join, rows, first_rows(0));
	else
		set_pairs(join, first_rows(0), rows);
	context->speculative = !operand->is_certain || !join->node.stage.drained;
	context->gave_up = false;
	*values = vexpr_eval(operand->expr, &join->pairs.list.batch, first_rows(rows.count),
						 buffer_hold(context->pool, &operand->buffer));
	MemoryContextSwitchTo(previous);
	return !context->gave_up;
}

static void
release_values(RunSearch *search, int side)
{
	for (int i = 0; i < search->noperands; i++)
		buffer_let_go(search->context.pool, &search->operands[side][i].buffer);
	MemoryContextReset(search->context.values);
}

/* The own keys of an arm whose operands start at *first, which it advances. */
static bool
evaluate_arm(HashJoinNode *join, int side, int arm, Rows rows, int *first)
{
	RunSearch *search = join->search;

	for (int key = search->first_own_key; key < search->arm_keys[arm]->nkeys; key++)
	{
		if (!evaluate(join, side, (*first)++, rows, &search->values[key]))
			return false;
	}
	return true;
}

static bool
store_bounds(HashJoinNode *join, Rows rows)
{
	RunSearch *search = join->search;
	RangeIndex *index = search->range_index;

	for (int i = 0; i < index->nbounds; i++)
	{
		if (evaluate(join, BUILD_SIDE, i, rows, search->values))
			range_index_store(index, i, row_at(rows, 0), search->values[0], rows.count);
		else
			index->nbounds = i;
	}
	return index->nbounds > 0;
}

/* "run" is the number of a run that is not beyond the first of the rows. */
static bool
store_arms(HashJoinNode *join, Rows rows, Cell *starts, uint32 *run)
{
	RunSearch *search = join->search;
	const JoinTable *table = join->table;
	int operand = 0;

	for (int i = 0; i < rows.count; i++)
	{
		while (*run < table->shape.nruns && table->starts[*run + 1] <= row_at(rows, i))
			(*run)++;
		starts[i] = table->starts[*run];
	}
	for (int arm = 0; arm < search->narms; arm++)
	{
		search->values[0] = (Vector){starts};
		if (!evaluate_arm(join, BUILD_SIDE, arm, rows, &operand))
			return false;
		arm_index_store(search->arm_index, arm, search->values, rows.count);
	}
	return true;
}

static bool
store_operands(HashJoinNode *join)
{
	RunSearch *search = join->search;
	StoreScan scan = store_scan(join->table->index.store);
	VectorBuffer *buffer = buffer_borrow(join->node.pool);
	uint32 run = 0;
	bool stored = true;

	while (stored && store_scan_next(&scan, join->node.pool->batch_size))
	{
		Rows rows = consecutive_rows(scan.first, scan.batch.nrows, buffer->ids);

		stored = search->narms > 0 ? store_arms(join, rows, buffer->cells, &run)
								   : store_bounds(join, rows);
		release_values(search, BUILD_SIDE);

		/* Its values may be of any size. */
		stored &= MemoryContextMemAllocated(search->memory, true) <=
				  Max(join->memory_limit, MAX_BATCH_VALUES);
	}
	buffer_return(join->node.pool, buffer);
	return stored;
}

static void
drop_index(RunSearch *search)
{
	MemoryContextReset(search->memory);
	search->range_index = NULL;
	search->arm_index = NULL;
}

static void
build_index(HashJoinNode *join)
{
	RunSearch *search = join->search;
	const JoinTable *table = join->table;
	uint32 nrows = table->index.store->nrows;
	MemoryContext previous = MemoryContextSwitchTo(search->memory);

	if (search->narms > 0)
		search->arm_index = arm_index_create(search->arm_keys, search->narms, nrows);
	else
		search->range_index =
			range_index_create(search->bounds, search->nbounds, nrows);

	if (!store_operands(join))
		drop_index(search);
	else if (search->narms > 0)
		arm_index_finish(search->arm_index);
	else
		range_index_sort(search->range_index, table->starts, table->shape.nruns);
	MemoryContextSwitchTo(previous);
	node_note_memory(&join->node, store_size(table->index.store) +
									  MemoryContextMemAllocated(search->memory, true));
}

static int64
count_pairs(const Probe *probe)
{
	int64 npairs = 0;

	for (int i = 0; i < probe->nruns; i++)
		npairs += probe->runs[i].length;
	return npairs;
}

/* A group's keys span the whole table's range, and few probes repay a sparse index. */
Size
spare_for_index(HashJoinNode *join, const RowStore *store)
{
	double spare = Max(0, (double) join->memory_limit - (double) table_size(store));

	if (join->node.spec->bucket_groups > 0)
		spare =
			Min(spare, SPARE_BYTES_PER_PROBE * probe_side(join)->input.expected_rows);
	return (Size) spare;
}

/* A shared table may be too large for each worker to index it. */
static Size
room_for_index(HashJoinNode *join)
{
	if (join->spec->search.is_optional)
		return spare_for_index(join, join->table->index.store);
	return Max(join->memory_limit, MAX_BATCH_VALUES);
}

/* Whether there is an index, which this builds when the time has come. */
static bool
has_index(HashJoinNode *join)
{
	RunSearch *search = join->search;
	Size nrows = join->table->index.store->nrows;

	if (!search->is_decided)
	{
		search->npairs += Max(0, count_pairs(&join->probe) -
									 (int64) PAIRS_PER_SEARCH * join->probe.nruns);
		search->is_decided = join->spec->search.is_eager ||
							 search->npairs >= (int64) (PAIRS_PER_INDEXED_ROW * nrows);

		if (search->is_decided && nrows * join->probe.max_runs < NO_ROW &&
			nrows * join->search_row_size <= room_for_index(join))
			build_index(join);
	}
	return search->range_index != NULL || search->arm_index != NULL;
}

/* The probe rows that have runs, each once. */
static Rows
rows_of_runs(const Run *runs, int nruns, RowId *ids)
{
	int count = 0;

	for (int i = 0; i < nruns; i++)
	{
		if (count == 0 || ids[count - 1] != runs[i].probe)
			ids[count++] = runs[i].probe;
	}
	return (Rows){ids, count};
}

/* These two return the number of runs in search->narrowed, or -1 if they gave up. */
static int
search_bounds(HashJoinNode *join, VectorBuffer *buffer)
{
	RunSearch *search = join->search;
	Probe *probe = &join->probe;
	uint32 nearest = join->spec->search.nearest;
	Run *runs = search->narrowed;
	Vector sought;
	int nruns;

	if (!evaluate(join, PROBE_SIDE, 0,
				  rows_of_runs(probe->runs, probe->nruns, buffer->ids), &sought))
		return -1;
	nruns =
		range_index_find(search->range_index, probe->runs, probe->nruns, sought, runs);
	for (int i = 0; nearest > 0 && i < nruns; i++)
		runs[i] = range_index_nearest(search->range_index, runs[i], nearest);

	/* As in stock, the second is computed only for rows that got past the first. */
	if (nruns > 0 && search->range_index->nbounds > 1 &&
		evaluate(join, PROBE_SIDE, 1, rows_of_runs(runs, nruns, buffer->ids), &sought))
		nruns = range_index_narrow(search->range_index, runs, nruns, sought);
	return nruns;
}

static int
search_arms(HashJoinNode *join, VectorBuffer *buffer)
{
	RunSearch *search = join->search;
	Probe *probe = &join->probe;
	Rows rows = rows_of_runs(probe->runs, probe->nruns, buffer->ids);
	int operand = 0;

	for (int i = 0; i < probe->nruns; i++)
		buffer->cells[i] = probe->runs[i].first;
	for (int arm = 0; arm < search->narms; arm++)
	{
		search->values[0] = (Vector){buffer->cells};
		if (!evaluate_arm(join, PROBE_SIDE, arm, rows, &operand))
			return -1;
		arm_index_find(search->arm_index, arm, search->values, rows);
	}
	return arm_index_runs(search->arm_index, rows, search->narrowed);
}

/* Take the narrowed runs; a row that has none gets NO_ROW's if "keep_missing". */
static void
adopt_runs(Probe *probe, const Run *runs, int nruns, bool keep_missing)
{
	int next = 0;

	probe->nruns = 0;
	for (RowId row = 0; row < (RowId) probe->batch->nrows; row++)
	{
		if (keep_missing && (next == nruns || runs[next].probe != row))
			probe->runs[probe->nruns++] = (Run){row, NO_ROW, 1};
		while (next < nruns && runs[next].probe == row)
			probe->runs[probe->nruns++] = runs[next++];
	}
}

static bool
narrow_runs(HashJoinNode *join, bool keep_missing)
{
	RunSearch *search = join->search;
	Probe *probe = &join->probe;
	MemoryContext previous;
	VectorBuffer *buffer;
	int nruns;

	probe->nruns = runs_from_keys(probe->found, probe->batch->nrows,
								  join->table->starts, false, probe->runs);
	if (probe->nruns == 0 || !has_index(join))
		return false;
	if (search->narrowed == NULL)
		search->narrowed =
			palloc(sizeof(Run) * probe->max_runs * join->node.pool->batch_size);

	buffer = buffer_borrow(join->node.pool);
	previous = MemoryContextSwitchTo(search->context.values);
	nruns = search->narms > 0 ? search_arms(join, buffer) : search_bounds(join, buffer);
	MemoryContextSwitchTo(previous);
	release_values(search, PROBE_SIDE);
	buffer_return(join->node.pool, buffer);
	if (nruns < 0)
		return false;

	adopt_runs(probe, search->narrowed, nruns, keep_missing);
	probe->order =
		search->narms > 0 ? search->arm_index->order : search->range_index->order;
	join->node.counters[COUNT_SEARCHED] += probe->batch->nrows;
	return true;
}

void
find_runs(HashJoinNode *join)
{
	Probe *probe = &join->probe;
	const RowId *starts = join->table->starts;
	bool keep_missing = join->spec->returns_pairs && keeps_unmatched_probe_rows(join);

	Assert(probe->order == NULL && !probe->fans_out);
	if (join->search == NULL || join->build != BUILD_SIDE || starts == NULL ||
		!narrow_runs(join, keep_missing))
		probe->nruns = runs_from_keys(probe->found, probe->batch->nrows, starts,
									  keep_missing, probe->runs);
	probe->fans_out = starts != NULL && count_pairs(probe) > probe->batch->nrows;
}

void
translate_pairs(HashJoinNode *join, RowId *build, bool *is_repeat)
{
	const PairList *pairs = &join->pairs.list;

	memset(is_repeat, false, pairs->batch.nrows);
	if (join->search->narms > 0)
		arm_index_flag_repeats(join->search->arm_index, pairs->probe.ids, build,
							   pairs->batch.nrows, is_repeat);
	for (int i = 0; i < pairs->batch.nrows; i++)
		build[i] = build[i] == NO_ROW ? NO_ROW : join->probe.order[build[i]];
}

void
search_forget_table(HashJoinNode *join)
{
	RunSearch *search = join->search;

	if (search == NULL)
		return;
	drop_index(search);
	search->npairs = 0;
	search->is_decided = false;
	search->context.generation++;
}
