/*
 * coded_groups.h
 *	  Finding the groups of rows by the codes of their keys, without hashing those.
 */
#ifndef ROWS_CODED_GROUPS_H
#define ROWS_CODED_GROUPS_H

#include "rows/row_store.h"

typedef struct CodedGroups CodedGroups;

/* Whether any of the batch's first columns has codes. */
extern bool keys_have_codes(Batch *batch, int nkeys);

/* In a context of its own, under the current one.  The keys are the first columns. */
extern CodedGroups *coded_groups_create(BufferPool *pool, RowType type, int nkeys);
extern void coded_groups_free(CodedGroups *coded);

/*
 * Give each row a place, which only rows with the same keys share, and return an array
 * that has a group's number plus one, or 0, for each place.  The caller fills it in.
 * Returns NULL if the keys take too many values for that, or more memory than "limit".
 */
extern RowId *coded_groups_place(CodedGroups *coded, Batch *batch, Size limit,
								 Cell *places);

#endif
