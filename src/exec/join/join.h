/*
 * join.h
 *	  The state of AccelHashJoin, shared by its files.
 *
 * The join runs in rounds.  A round stores the rows of the build side in a table, and
 * then probes that with one batch of the other side after another.  For each probe row
 * the lookup finds a run of build rows.  The join's output is only a list of pairs of
 * row numbers, whose columns are gathered when a node above fetches them.  Build rows
 * that the join returns on their own, such as the unmatched ones of a right join, come
 * last.
 *
 * There is one round if the build side fits in memory.  Else both sides are partitioned
 * to files, and there is a round for each partition, or for each chunk of a partition
 * that cannot be split.  A colocated join does all that once for each bucket group.
 *
 * Each file calls only those below it:
 *
 *	node.c				the phases of a round, and the node's methods
 *	explain.c			what EXPLAIN shows
 *	adaptive.c			starting as a nested loop over an index
 *	probe.c				from a probe batch to the rows that the join returns
 *	semi.c				the same when only a first match counts
 *	shared.c			one table for all parallel workers
 *	rounds.c			the rounds over spilled rows
 *	shared_spill.c		spilling for parallel workers together
 *	build.c				filling a table, and spilling when it overflows
 *	runtime_filters.c	filters for the scans of the probe side
 *	search.c			narrowing runs by inequalities, or by the arms of an OR
 *	pairs.c				the pairs, and their columns
 *	lifted.c			parts of the join filter that read one side
 */
#ifndef EXEC_JOIN_JOIN_H
#define EXEC_JOIN_JOIN_H

#include "exec/core/input.h"
#include "exec/core/pair_filter.h"
#include "rows/join_table.h"
#include "rows/spill_queue.h"
#include "tree/traits.h"

/* A child.  Its batches have the keys, and then the other columns needed. */
typedef struct JoinSide
{
	Input input;
	SideRows rows;
	Reading reading;
	Columns columns;
	SpillReader *reader;
} JoinSide;

/* Where a column of the scan tuple, or a lifted expression, comes from. */
typedef struct PairColumn
{
	int side;
	int column;
	int key;			   /* its number, if it is a key; else -1 */
	struct Lifted *lifted; /* if it is one */

	/* A probe column for the whole probe batch, if pairs repeat its rows. */
	Vector spread;
	VectorBuffer *buffer;
} PairColumn;

/* The batch that the join filters and returns. */
typedef struct Pairs
{
	PairList list;		 /* a side with no rows is all NULLs */
	bool some_unmatched; /* some build rows are NO_ROW */
	bool in_runs;		 /* they are just the runs from "first_run" on */
	RunCursor first_run;
	VectorBuffer *buffers[2];
} Pairs;

typedef enum MatchState
{
	UNMATCHED,
	MATCHED,
	MATCHED_EARLIER, /* by another chunk of the build side */
} MatchState;

/* How far the current probe batch has come. */
typedef struct Probe
{
	Batch *batch;		/* NULL between batches */
	RowId *found;		/* each row's key number */
	uint8 *states;		/* each row's MatchState */
	Run *runs;			/* in the order of their probe rows */
	int max_runs;		/* for one probe row */
	const RowId *order; /* if set, the runs are of positions in this list of rows */
	int nruns;
	bool fans_out; /* it makes more pairs than it has rows */
	RunCursor cursor;
	int ncareful; /* pairs to take one at a time */
	int next_row; /* to return, in a semi or anti join */
} Probe;

typedef enum JoinPhase
{
	JOIN_STARTING,
	JOIN_PROBING,
	JOIN_FINISHING, /* returning build rows on their own */
	JOIN_BETWEEN_ROUNDS,
} JoinPhase;

typedef struct HashJoinNode
{
	AccelNode node;
	const HashJoinSpec *spec;
	JoinSide sides[2];
	KeySet *keys;
	Size memory_limit;
	struct AdaptiveLoop *loop; /* or NULL */
	int ncolumns;
	PairColumn *columns;
	PairFilter *filter;				/* or NULL */
	struct RunSearch *search;		/* or NULL */
	Size search_row_size;			/* what its index takes for a build row */
	MemoryContext lifted_values[2]; /* remembered for each side's rows */

	RuntimeFilter *runtime_filters; /* for each key; NULL if the join can have none */
	bool filters_taken;				/* by some scan */
	uint64 *blooms;					/* one Bloom filter for each key, or NULL */
	Size bloom_words;				/* of them all */

	JoinPhase phase;
	int build; /* the side that is built; a spilled round may swap them */
	JoinTable *table;
	bool table_is_stand_in; /* it is empty, until a probe row has keys that can match */
	Probe probe;
	Pairs pairs;
	RowId nmatched;		  /* leading build rows that are known to have a match */
	RowId next_build_row; /* while finishing */

	bool spilled;
	SpillQueue rounds;	 /* has no current one while the children are read */
	bool more_chunks;	 /* of this round's build side */
	BufFile *match_file; /* the probe rows' states between chunks */
	int64 nprobed;		 /* in this chunk */

	bool awaits_shared_table; /* attached, before building one */
	bool in_shared_table;	  /* attached, while probing one */
} HashJoinNode;

static inline JoinSide *
build_side(HashJoinNode *join)
{
	return &join->sides[join->build];
}

static inline JoinSide *
probe_side(HashJoinNode *join)
{
	return &join->sides[1 - join->build];
}

static inline bool
keeps_unmatched_probe_rows(HashJoinNode *join)
{
	return probe_side(join)->rows == SIDE_UNMATCHED_ROWS;
}

static inline Batch *
side_next(HashJoinNode *join, JoinSide *side)
{
	Batch *batch;

	if (join->rounds.current == NULL)
		return input_next(&side->input);
	batch = spill_reader_next(side->reader);
	budget_charge(join->node.budget, CHARGE_FOR_SPILLED_ROW, batch ? batch->nrows : 0);
	return batch;
}

/* explain.c */
extern void explain_join(AccelNode *node, List *deparse_context, ExplainState *es);

/* adaptive.c */
extern void loop_init(HashJoinNode *join);
extern TupleTableSlot *next_row_of_loop(AccelNode *node);
extern void loop_rescan(HashJoinNode *join);
extern void loop_end(HashJoinNode *join);

/* build.c */
extern void build_table(HashJoinNode *join);
extern void build_empty_table(HashJoinNode *join);
extern RowStore *collect_build_rows(HashJoinNode *join,
									Size (*size_of)(const RowStore *), bool *complete);
extern void spill_build_rows(HashJoinNode *join, RowStore *store, bool complete,
							 SpillWriter *writer);
extern void spill_probe_rows(HashJoinNode *join, SpillWriter *writer);
extern double expected_build_size(HashJoinNode *join);
extern void drop_table(HashJoinNode *join);
extern void count_table(HashJoinNode *join);

/* runtime_filters.c */
extern void offer_runtime_filters(HashJoinNode *join);
extern void publish_runtime_filters(HashJoinNode *join);
extern void start_blooms(HashJoinNode *join, uint32 nrows);
extern void add_to_blooms(HashJoinNode *join, Batch *batch);
extern void withdraw_runtime_filters(HashJoinNode *join);

/* rounds.c */
extern bool start_next_round(HashJoinNode *join);
extern void load_match_states(HashJoinNode *join);
extern void save_match_states(HashJoinNode *join);
extern void drop_rounds(HashJoinNode *join);

/* shared.c */
extern Size shared_join_size(AccelNode *node, ParallelContext *pcxt);
extern void shared_join_start(AccelNode *node, ParallelContext *pcxt);
extern void shared_join_restart(AccelNode *node);
extern void build_shared_table(HashJoinNode *join);
extern bool leave_shared_table(HashJoinNode *join);

/* shared_spill.c */
extern void claim_shared_round(HashJoinNode *join);

/* probe.c */
extern void probe_init(HashJoinNode *join);
extern void probe_start(HashJoinNode *join, Batch *batch);
extern bool probe_next(HashJoinNode *join);
extern bool next_build_rows(HashJoinNode *join);

/* semi.c */
extern void start_semi_join(HashJoinNode *join);
extern bool next_probe_rows(HashJoinNode *join);

/* search.c */
extern Size spare_for_index(HashJoinNode *join, const RowStore *store);
extern void search_init(HashJoinNode *join);
extern void find_runs(HashJoinNode *join);
extern void search_forget_table(HashJoinNode *join);

/* If the probe has an order: turn the pairs' positions into rows, and flag repeats. */
extern void translate_pairs(HashJoinNode *join, RowId *build, bool *is_repeat);

/* pairs.c */
extern RowId *pair_ids(HashJoinNode *join, int side);
extern bool set_pairs(HashJoinNode *join, Rows probe, Rows build);
extern void pairs_init(HashJoinNode *join);
extern void pairs_forget_probe_batch(HashJoinNode *join);
extern void pairs_release(HashJoinNode *join);

static inline HashJoinNode *
join_of_pairs(Batch *batch)
{
	return (HashJoinNode *) ((char *) batch - offsetof(HashJoinNode, pairs));
}

/* lifted.c */
extern void filter_init(HashJoinNode *join);
extern Vector fetch_lifted(HashJoinNode *join, PairColumn *column, Rows pairs,
						   VectorBuffer *out);
extern void filter_forget_side(HashJoinNode *join, int side);
extern void filter_rescan(HashJoinNode *join);

#endif
