/*
 * traits.h
 *	  What we know of each kind of plan node, stock's and our own.
 */
#ifndef TREE_TRAITS_H
#define TREE_TRAITS_H

#include "nodes/plannodes.h"

/* How far a node reads a child, once it has asked for a first row. */
typedef enum Reading
{
	READS_UNSURELY, /* as a rule as far as it is read itself, but that is no promise */
	READS_ALL,		/* to the end, before it returns a row */
	READS_AS_ASKED, /* to the end if it is read to the end itself */
	READS_PART,		/* it stops by itself */
} Reading;

/* Whether a node's consumer stops before the last row, in rising order. */
typedef enum EarlyStop
{
	STOP_NEVER,		/* the node is drained */
	STOP_BY_CLIENT, /* only if the client fetches just a part of its portal */
	STOP_POSSIBLE,	/* it is not expected, but nothing rules it out */
	STOP_LIKELY,
} EarlyStop;

/* Where an error may come from, beside the node's children. */
typedef enum Risk
{
	RISK_ANYWHERE,
	RISK_IN_EXPRESSIONS,
	RISK_IN_SEARCH, /* those, and the values that it looks up in an index */
} Risk;

typedef struct NodeTraits
{
	Reading reads; /* unless reading_of makes an exception */
	Risk risk;
	int flags;
} NodeTraits;

/* It hands its children's slots up unread, so tokens too. */
#define PASSES_BATCHES 0x1

/* A cursor's current row, and its direction, are a child's. */
#define PASSES_POSITION 0x2

/* It is a scan whose current row WHERE CURRENT OF can find. */
#define HAS_POSITION 0x4

/* A node above it may do its qual and target list. */
#define CAN_BE_SPLIT 0x8

/* What the reading of a stock node depends on; a Plan and a Path both tell it. */
typedef struct NodeFacts
{
	NodeTag tag;		  /* of the Plan */
	AggStrategy strategy; /* of an Agg; a SetOp is AGG_HASHED or AGG_SORTED */
	JoinType join_type;
	bool inner_unique;
	bool may_end_early; /* a WindowAgg with a run condition and one partition */
} NodeFacts;

extern NodeTraits plan_traits(const Plan *plan);

static inline bool
plan_has_trait(const Plan *plan, int flag)
{
	return (plan_traits(plan).flags & flag) != 0;
}

/* Children are numbered as in child_places: the outer one first. */
extern Reading reading_of(NodeFacts node, int child);
extern Reading plan_reading(const Plan *plan, int child);

/* The one rule by which the planner and the executor pass demand down a tree. */
static inline EarlyStop
early_stop_below(Reading reading, EarlyStop above)
{
	switch (reading)
	{
		case READS_ALL:
			return STOP_NEVER;
		case READS_AS_ASKED:
			return above;
		case READS_UNSURELY:
			return Max(above, STOP_POSSIBLE);
		default:
			return STOP_LIKELY;
	}
}

/* The same for a caller that needs to know only what is certain. */
static inline bool
is_drained_below(Reading reading, bool drained)
{
	return early_stop_below(reading, drained ? STOP_NEVER : STOP_POSSIBLE) ==
		   STOP_NEVER;
}

#endif
