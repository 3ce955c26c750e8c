/*
 * transition.h
 *	  Running an aggregate through its functions in the catalog.
 */
#ifndef ROWS_TRANSITION_H
#define ROWS_TRANSITION_H

#include "nodes/execnodes.h"

/* The transition value of one group. */
typedef struct TransitionState
{
	Datum value;
	bool is_null;
	bool is_unset; /* a strict function takes the first input for it */
} TransitionState;

typedef struct Transition
{
	FunctionCallInfo call; /* the caller sets the arguments from 1 on */
	int ninputs;
	bool is_strict;

	AggState *context; /* what the functions find in their call */
	FunctionCallInfo deserialize;
	int16 state_length;
	bool state_by_value;
	NullableDatum initial;
} Transition;

/* One of the aggregates that share a state. */
typedef struct Finisher
{
	FunctionCallInfo call; /* NULL if the state is the result */
	int ndirect_args;	   /* which the caller sets, from 1 on */
	struct AggStatePerAggData *aggregate;
} Finisher;

/* Whether its state has a small size, however many rows it takes in. */
extern bool has_small_state(const Aggref *aggref);

/* Whether it can hand its state from one phase to the next, and the type of that. */
extern bool has_combine_function(const Aggref *aggref);
extern Oid partial_state_type(const Aggref *aggref);

/* If it "combines", its one input is the state of an earlier phase. */
extern Transition *transition_create(Aggref *aggref, bool combines, EState *estate);

/* The result is such a state if the aggregate is marked as partial. */
extern Finisher transition_add_finisher(Transition *transition, Aggref *aggref);

/* The memory of the states. */
extern MemoryContext transition_memory(const Transition *transition);

/* End all states. */
extern void transition_reset(Transition *transition);

extern void transition_start(Transition *transition, TransitionState *state);

/* Call these in the memory that lasts for one row. */
extern MemoryContext transition_row_memory(const Transition *transition);
extern void transition_advance(Transition *transition, TransitionState *state);
extern NullableDatum transition_finish(Transition *transition, const Finisher *finisher,
									   const TransitionState *state);

#endif
