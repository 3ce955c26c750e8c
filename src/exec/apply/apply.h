/*
 * apply.h
 *	  The state of AccelApply, shared by its files.
 *
 * An apply joins each outer row with the rows that a correlated subquery returns for
 * it.  The subquery is a sublink of any kind, whose value is then one more column, or
 * the inner side of a LATERAL join that returns only a few rows.
 *
 * Those rows depend on nothing but the subquery's arguments.  So each distinct set of
 * arguments gets an entry in a memo, and its result is worked out once, in one of two
 * ways.
 *
 * The first is PostgreSQL's: a call of the SubPlan or of the loop's inner side, made
 * when the first outer row with those arguments goes out.  That evaluates just what
 * stock would, and nothing beats it for a few entries and an index.
 *
 * The second runs an unnested plan once for all entries (plan/unnest).  It
 * joins the entries with the subquery's tables, and returns result rows with their
 * entry's number.  It sees only the arguments that outer rows really bring, so no group
 * is computed, and no error raised, that no row asks for.
 *
 * The apply starts with calls, and measures their rent.  After a trial it reads all
 * other outer rows ahead and holds them, which tells how many entries are left.  If
 * their calls would cost the price of the unnested plan, it runs that.  Either way it
 * then replays the held rows, in their order.
 *
 * A consumer that may stop early might never ask for those rows.  If the planner found
 * that nothing can raise an error for them we still hold some, but only once the whole
 * price has been paid in rent, and only as many as take that long to read.  Each
 * further block of rows may take as long as all before it.
 *
 * When the memo is full it starts afresh, in a new generation.  Entries are numbered
 * through all generations, so the unnested plan still runs once.  Its rows are then
 * sorted by their numbers, and loaded one generation at a time.
 *
 * Each file calls only those below it:
 *
 *	node.c		the node's methods, and its output
 *	unnested.c	running the unnested plan
 *	held.c		numbering outer rows, and holding them
 *	call.c		calling the subquery, and the rent of that
 *	results.c	the rows of each entry
 */
#ifndef EXEC_APPLY_APPLY_H
#define EXEC_APPLY_APPLY_H

#include "utils/tuplesort.h"

#include "exec/apply/results.h"
#include "exec/core/input.h"
#include "exec/core/position.h"
#include "exec/core/rent.h"
#include "rows/groups.h"

/* The number of an outer row that fails the guard. */
#define NO_ENTRY (-1)

/* A batch of outer rows on its way out. */
typedef struct OuterRows
{
	Batch *batch;	  /* NULL between batches */
	int first_passed; /* its first column that is passed on */
	Cell *numbers;	  /* of each row's entry, through all generations */
	int position;
	int nreturned; /* of the result rows of the row at that position */
} OuterRows;

typedef struct Calls
{
	VecExpr *subplan; /* or NULL */
	VecContext context;
	PlanState *loop;   /* or NULL */
	bool has_loop_row; /* that it is yet to get */
	Columns loop_arguments;
	RowType loop_type;
	DatumSpace *spaces;
	RentMeter meter;
	int64 nrows;		 /* outer rows that were served */
	double result_bytes; /* that the calls have returned by reference */
} Calls;

typedef struct HeldOuterRows
{
	bool is_replaying;
	bool is_last;	   /* no outer row follows them */
	double time_ahead; /* spent on reading all blocks so far, in nanoseconds */
	Spool rows;		   /* the columns that are passed on, and the entry's number */
	SpoolReader reader;
	Spool entries; /* that are wanted: the number, and the arguments */
	int64 nwanted; /* of those that have no result yet */
	List *generation_sizes;
	int generation; /* whose results are in memory */
} HeldOuterRows;

typedef struct Unnested
{
	Input input; /* has no child until the plan is started */
	Columns columns;
	Budget budget;
	bool has_run;
	Tuplesortstate *sorted; /* its rows, if there are several generations */
	int64 nsorted;
	TupleTableSlot *unsorted;
	TupleTableSlot *next_sorted;
} Unnested;

typedef struct ApplyNode
{
	AccelNode node;
	const ApplySpec *spec;
	Size memory_limit;

	/* The input's columns are the arguments, any guard, and those passed on. */
	Input input;
	int narguments;
	int first_passed;
	int npassed;
	int nouter;			/* columns of the scan tuple */
	int *passed_places; /* for each of those */
	Columns columns;

	Groups entries;		/* of the current generation */
	int64 first_number; /* of those */
	Results results;
	Bitmapset *outer_params; /* on which they depend too */

	OuterRows outer;
	Calls calls;
	HeldOuterRows held;
	Unnested unnested;

	Position position;
	Batch output;
	RowId *output_rows;	  /* of the outer batch */
	RowId *output_places; /* among the results, or NO_ROW */
} ApplyNode;

static inline Plan *
unnested_plan(ApplyNode *apply)
{
	return apply->spec->price > 0 ? llast(node_plan(&apply->node)->custom_plans) : NULL;
}

/* unnested.c */
extern void unnested_init(ApplyNode *apply);
extern void run_unnested(ApplyNode *apply);
extern void load_next_generation(ApplyNode *apply);
extern void unnested_reset(ApplyNode *apply);

/* held.c */
extern void held_init(ApplyNode *apply);
extern bool next_outer_batch(ApplyNode *apply);
extern void hold_outer_rows(ApplyNode *apply);
extern void forget_entries(ApplyNode *apply);
extern void held_reset(ApplyNode *apply);

/* call.c */
extern void calls_init(ApplyNode *apply);
extern void call_subquery(ApplyNode *apply, RowId row, RowId entry);
extern bool trial_is_over(const ApplyNode *apply);
extern bool unnesting_pays(const ApplyNode *apply);
extern double budget_for_unnesting(const ApplyNode *apply);

/* The AccelOuterRows of this apply within a child. */
extern List *borrowers_in(ApplyNode *apply, PlanState *child);

#endif
