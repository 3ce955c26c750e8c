/*
 * join.h
 *	  The state of AccelHashJoin, shared by its files.
 *
 * The join runs in rounds.  A round builds a table from one side and probes it
 * with the other.  There is one round if the build side fits in memory, and
 * else one for each spilled partition, or for each chunk of one.  A colocated
 * join does all that once for each group of buckets.
 *
 *	node.c		the phases of a round, and the node's methods
 *	adaptive.c	starting as a nested loop over an index
 *	rounds.c	the rounds over spilled rows
 *	build.c		filling a table, and spilling when it overflows
 *	shared*.c	the same for parallel workers together
 *	table.c		indexing a table
 *	runtime_filters.c	runtime filters for the scans of the probe side
 *	probe.c		from a probe batch to the rows that the join returns
 *	semi.c		the same when only a first match counts
 *	pairs.c		the columns of those rows
 *	filter.c	the join filter
 */
#ifndef EXEC_JOIN_JOIN_H
#define EXEC_JOIN_JOIN_H

#include "exec/core/input.h"
#include "kernel/runs.h"
#include "rows/join_table.h"
#include "rows/spill.h"

/* A child.  Its batches have the keys, and then the other columns needed. */
typedef struct JoinSide
{
	Input input;
	SideRows rows;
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
	Batch batch;
	Rows probe; /* a side with no rows is all NULLs */
	Rows build;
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
	Batch *batch;  /* NULL between batches */
	RowId *found;  /* each row's key number */
	uint8 *states; /* each row's MatchState */
	Run *runs;
	int nruns;
	bool fans_out; /* it makes more pairs than it has rows */
	RunCursor cursor;
	int ncareful; /* pairs to take one at a time */
	int next_row; /* to return, in a semi or anti join */
} Probe;

/* Spilled rows of both sides that can only match each other. */
typedef struct SpilledRound
{
	SpillPartition sides[2];
	int depth;
	bool can_split;
} SpilledRound;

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
	JoinSide sides[2];
	KeySet *keys;
	Size memory_limit;
	struct AdaptiveLoop *loop; /* or NULL */
	int ncolumns;
	PairColumn *columns;
	struct JoinFilter *filter; /* or NULL */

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
	RowId next_build_row; /* while finishing */

	bool spilled;
	SpilledRound *round; /* NULL while reading the children */
	List *waiting_rounds;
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
	return join->round ? spill_reader_next(side->reader) : input_next(&side->input);
}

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
extern Size spare_for_index(HashJoinNode *join, const RowStore *store);
extern void count_table(HashJoinNode *join);

/* runtime_filters.c */
extern void offer_runtime_filters(HashJoinNode *join);
extern void publish_runtime_filters(HashJoinNode *join);
extern void start_blooms(HashJoinNode *join, uint32 nrows);
extern void add_to_blooms(HashJoinNode *join, Batch *batch);
extern void withdraw_runtime_filters(HashJoinNode *join);

/* rounds.c */
extern void add_round(HashJoinNode *join, SpilledRound round);
extern bool start_next_round(HashJoinNode *join);
extern void load_match_states(HashJoinNode *join);
extern void save_match_states(HashJoinNode *join);
extern void drop_table(HashJoinNode *join);
extern void drop_rounds(HashJoinNode *join);

/* shared.c */
extern Size shared_join_size(AccelNode *node, ParallelContext *pcxt);
extern void shared_join_start(AccelNode *node, ParallelContext *pcxt);
extern void shared_join_restart(AccelNode *node);
extern void build_shared_table(HashJoinNode *join);
extern bool leave_shared_table(HashJoinNode *join);

/* shared_spill.c */
extern bool claim_shared_round(HashJoinNode *join);

/* probe.c */
extern void probe_init(HashJoinNode *join);
extern void probe_start(HashJoinNode *join, Batch *batch);
extern bool probe_next(HashJoinNode *join);
extern bool next_build_rows(HashJoinNode *join);
extern void find_runs(HashJoinNode *join);
extern void expand_runs(HashJoinNode *join, const Run *runs, int nruns, uint32 quota,
						RunCursor *cursor, int room);

/* semi.c */
extern void start_semi_join(HashJoinNode *join);
extern bool next_probe_rows(HashJoinNode *join);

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

/* filter.c */
extern void filter_init(HashJoinNode *join);
extern bool filter_can_raise(const HashJoinNode *join);
extern int filter_slice(const HashJoinNode *join);
extern bool filter_pairs(HashJoinNode *join, Rows *rows, bool speculative, RowId *kept);
extern Vector fetch_lifted(HashJoinNode *join, PairColumn *column, Rows pairs,
						   VectorBuffer *out);
extern void filter_forget_side(HashJoinNode *join, int side);
extern void filter_rescan(HashJoinNode *join);

#endif
