/*
 * mark.h
 *	  The state of the null-aware anti join and the mark join, shared by their files.
 *
 * Both find the three-valued result of IN for each outer row, which is its mark: true
 * if a row of the subquery equals it, else unknown if one might but for NULLs, else
 * false.  The anti join returns the rows whose mark is false, and the mark join all
 * rows with their marks as a further column.  Both stand in a finished plan where a
 * SubPlan was evaluated, so they must keep the order of the outer rows.
 *
 * The join starts without having read the subquery, and gets marks in one of four ways.
 * SubqueryState says which.
 *
 * 1. It calls PostgreSQL's correlated SubPlan for each row, until the calls have cost
 *	  as much as reading the subquery once.
 * 2. It stores the subquery in a table, and looks each batch of outer rows up as it
 *	  comes.  This is the usual way.
 * 3. It holds outer rows back, stores their keys in a table, and streams the subquery
 *	  past them.  That suits few outer rows, and can stop once all have a match.
 * 4. If the subquery does not fit in memory, it holds outer rows back too, and matches
 *	  the keys of both sides partition by partition.
 *
 * Held rows wait in a spool, with two bits each for their marks, and are replayed in
 * their order once those are known.  Each file calls only those below it:
 *
 *	node.c		the node's methods
 *	marking.c	choosing among the four ways, and returning the marked rows
 *	held.c		holding outer rows back
 *	rounds.c	marking them when the subquery does not fit
 *	subquery.c	reading the subquery
 *	shared.c	sharing that among parallel workers
 *	rent.c		putting that off until it pays
 *	outer.c		reading the outer rows and their keys
 *	match.c		from lookups to marks, and the join filter
 *	patterns.c	the table
 *	keys.c		patterns of NULLs
 */
#ifndef EXEC_MARK_MARK_H
#define EXEC_MARK_MARK_H

#include "exec/core/input.h"
#include "exec/core/pair_filter.h"
#include "exec/core/position.h"
#include "exec/mark/patterns.h"

/*
 * The outer rows, or the subquery's, as they are matched: the keys, then the
 * columns that the join filter reads, and for an outer row its number among the held
 * ones.
 */
typedef struct MarkSide
{
	Input input;
	RowType type;
	Columns columns;
	Spool spool;
	Pattern nullable; /* in the rows seen, or in the spool */
	SpoolReader reader;
} MarkSide;

typedef enum SubqueryState
{
	SUBQUERY_UNREACHED, /* no row has needed it yet */
	SUBQUERY_EMPTY,
	SUBQUERY_STREAMED, /* it is run past the held rows, as far as they need it */
	SUBQUERY_WANTED,   /* it is to be read whole for the next row */
	SUBQUERY_INDEXED,
	SUBQUERY_SPOOLED,
} SubqueryState;

#define MARKS_PER_BYTE 4

typedef struct HeldRows
{
	Spool rows; /* the columns that are passed on */
	SpoolReader reader;
	PatternTable *table; /* the keys, if the subquery is streamed */
	uint8 *marks;		 /* two bits for each row */
	Size marks_size;
	int64 nopen; /* rows whose mark is wanted and not yet true */
	int64 nreplayed;
} HeldRows;

/* Pairs of a row that is sought and a stored row, as the join filter sees them. */
typedef struct MarkFilter
{
	PairList pairs;
	PairFilter *conditions; /* NULL if the join has no filter */
	int ncolumns[2]; /* read from each side; the outer side's are numbered first */
	const Vector *outer;
	const RowStore *store;
	Run *runs;
} MarkFilter;

/* Consecutive rows of a batch. */
typedef struct Slice
{
	Batch *batch;
	int first;
	int count;
} Slice;

/* Whether the calls for the outer rows that are left would cost the price. */
typedef enum Outlook
{
	OUTLOOK_UNKNOWN,
	OUTLOOK_FEW_CALLS,
	OUTLOOK_MANY_CALLS,
} Outlook;

typedef struct Rent
{
	int64 paid;		  /* in pages visited */
	bool is_for_good; /* the table spilled, and outer rows come too few at a time */
	int64 ncalls;
	int64 nmarked_before_run;
	VecExpr *call;
	VecContext context;

	Outlook outlook;
	Spool counted; /* the outer rows that were read ahead to tell */
	SpoolReader reader;
	Columns columns;
} Rent;

/* The subquery, as parallel workers read it together. */
typedef struct DividedSubquery
{
	Input input;		 /* this participant's share */
	SpillPartition rows; /* of all, while they are read */
	SpillReader *reader;
} DividedSubquery;

typedef struct MarkNode
{
	AccelNode node;
	const MarkJoinSpec *spec;
	MarkSide sides[2]; /* PROBE_SIDE is the outer one */
	MarkKeys keys;
	MarkFilter filter;
	Size memory_limit;
	bool keys_can_raise; /* the outer ones */
	bool reads_ahead;	 /* of the consumer, without that being noticed */

	/*
	 * The outer input's batches start with the columns that are passed on.
	 * "keying" makes matched rows of them, followed by those same columns and by
	 * the flag that tells whether the row reaches the subquery, if not all do.
	 */
	Stage keying;
	int *passed_places; /* for each outer column of the scan tuple */
	int npassed;
	int guard_column; /* of the input, or -1 */
	Slice unkeyed;	  /* what is left of the current batches */
	Slice keyed;

	SubqueryState state;
	DividedSubquery divided;
	Rent rent;
	int64 nmarked; /* outer rows that were held */
	int64 nsafe;   /* leading rows of the subquery that were read without error */
	PatternTable *table;
	HeldRows held;
	Position position;
	RowId first_output; /* of the source, if the position is tracked */

	Batch output;
	Batch *source;
	int first_passed; /* the source's column */
	Rows rows;		  /* of the source */
	Mark *marks;	  /* of the slice */
	RowId *row_ids;
} MarkNode;

static inline MarkSide *
outer_side(MarkNode *join)
{
	return &join->sides[PROBE_SIDE];
}

static inline MarkSide *
subquery_side(MarkNode *join)
{
	return &join->sides[BUILD_SIDE];
}

static inline bool
subquery_is_divided(const MarkNode *join)
{
	return join->divided.input.child != NULL;
}

/* Fetch a batch into side->columns, and return its number of rows; 0 for NULL. */
static inline int
load_columns(MarkSide *side, Batch *batch)
{
	if (batch == NULL)
		return 0;
	columns_fetch(&side->columns, batch, side->type.ncolumns, first_rows(batch->nrows));
	return batch->nrows;
}

static inline Slice
take_rows(Slice *rest, int count)
{
	Slice taken = {rest->batch, rest->first, count};

	Assert(count <= rest->count);
	rest->first += count;
	rest->count -= count;
	return taken;
}

/* marking.c */
extern Batch *next_mark_batch(AccelNode *node);

/* outer.c */
extern bool has_unkeyed_rows(MarkNode *join);
extern Vector fetch_slice(MarkNode *join, Slice slice, int column, VectorBuffer *out);
extern bool next_keyed_rows(MarkNode *join, Slice *slice);
extern const Vector *fetch_keyed_rows(MarkNode *join, Slice slice, int ncolumns);
extern void start_marks(MarkNode *join, Slice slice);
extern bool may_hold_rows(MarkNode *join);
extern int64 rows_wanted(MarkNode *join);

/* subquery.c */
extern void subquery_init(MarkNode *join, List *exprs);
extern void subquery_end(MarkNode *join);
extern void reach_subquery(MarkNode *join);
extern void read_subquery(MarkNode *join);
extern void spool_subquery(MarkNode *join);
extern void stream_subquery(MarkNode *join);
extern void forget_subquery(MarkNode *join);

/* shared.c */
extern Size shared_subquery_size(AccelNode *node, ParallelContext *pcxt);
extern void shared_subquery_start(AccelNode *node, ParallelContext *pcxt);

/* All rows of the subquery, which must then be read to their end. */
extern void start_divided_subquery(MarkNode *join);
extern Batch *next_of_divided_subquery(MarkNode *join);

/* rent.c */
extern void rent_init(MarkNode *join);
extern bool keeps_renting(MarkNode *join, int nrows_at_hand);
extern bool calls_beat_passes(MarkNode *join);
extern void count_outer_rows_left(MarkNode *join);
extern Mark call_subplan(MarkNode *join, Batch *batch, RowId row);

/* held.c */
extern void mark_held_rows(MarkNode *join, Slice first);
extern bool replay_held_rows(MarkNode *join, Slice *slice);
extern void clear_held_rows(MarkNode *join);

static inline Mark
held_mark(const HeldRows *held, Cell row)
{
	return held->marks[row / MARKS_PER_BYTE] >> (row % MARKS_PER_BYTE * 2) & 3;
}

static inline void
raise_held_mark(HeldRows *held, Cell row, Mark mark)
{
	Mark old = held_mark(held, row);

	if (mark <= old)
		return;
	held->marks[row / MARKS_PER_BYTE] += (mark - old) << (row % MARKS_PER_BYTE * 2);
	held->nopen -= mark == MARK_TRUE;
}

/* rounds.c */
extern void match_spools(MarkNode *join);

/* match.c */
extern void note_memory(MarkNode *join, const PatternTable *table);
extern void mark_filter_init(MarkNode *join, List *conjuncts);

/* Raise join->marks for outer rows, given a table of the subquery's. */
extern void match_outer_rows(MarkNode *join, PatternTable *table, const Vector *columns,
							 int count);

/* Raise the marks of a table of held rows, given some of the subquery's. */
extern void match_subquery_rows(MarkNode *join, PatternTable *table,
								const Vector *columns, int count);

#endif
