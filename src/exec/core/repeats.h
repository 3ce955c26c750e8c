/*
 * repeats.h
 *	  Sparing an UPDATE or DELETE the rows that it has changed already.
 */
#ifndef EXEC_CORE_REPEATS_H
#define EXEC_CORE_REPEATS_H

#include "nodes/execnodes.h"

typedef struct RepeatFilter RepeatFilter;

/* NULL for a statement that does not pass over such rows. */
extern RepeatFilter *repeat_filter_create(ModifyTableState *change);

/* For each row of the statement's input, just before the statement would get it. */
extern bool repeat_would_be_ignored(RepeatFilter *filter, TupleTableSlot *row);

#endif
