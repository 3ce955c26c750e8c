/*
 * pair_filter.h
 *	  A join filter over pairs of rows, and the search for a first pair that passes it.
 */
#ifndef EXEC_CORE_PAIR_FILTER_H
#define EXEC_CORE_PAIR_FILTER_H

#include "exec/core/node.h"
#include "kernel/runs.h"

/* A batch whose i-th row is made of the i-th row of each list. */
typedef struct PairList
{
	Batch batch; /* the join supplies its fetch method */
	Rows probe;
	Rows build;
} PairList;

typedef struct PairFilter
{
	VecContext context;
	AccelNode *join;
	int nconjuncts;
	VecExpr **conjuncts;
	int *nreached; /* each conjunct, of the pairs at hand */
	bool can_raise;
	int slice_size; /* how many pairs to filter at once */
	int64 npairs;	/* filtered so far; the join may clear it */
} PairFilter;

/* In two steps, between which the join may add lazy columns to the context. */
extern PairFilter *pair_filter_create(AccelNode *join);
extern void pair_filter_compile(PairFilter *filter, List *conjuncts);

/* Narrow *rows to the pairs that pass, listed in "kept"; false if that gave up. */
extern bool filter_pairs(PairFilter *filter, Batch *pairs, Rows *rows, bool speculative,
						 RowId *kept);

/* A probe row still looks for a match while its state is below "matched". */
typedef struct MatchSearch
{
	PairFilter *filter;
	PairList *pairs; /* what the filter reads; the search fills it */
	uint8 *states;
	uint8 matched;
	const RowId *order; /* if set, the runs are of positions in this list of rows */
	RowId *matches;		/* if set, gets a matching build row for each probe row */
} MatchSearch;

/*
 * Look for a match in each run.  Unless the results of all are "wanted", stop where an
 * error could arise.  Returns the number of runs left undecided, which come first.
 */
extern int find_first_matches(const MatchSearch *search, Run *runs, int nruns,
							  bool wanted);

#endif
