/*
 * paged_rows.h
 *	  Rows that are read by their numbers while more are added: in memory up to a limit.
 */
#ifndef ROWS_PAGED_ROWS_H
#define ROWS_PAGED_ROWS_H

#include "rows/row_store.h"

typedef struct PagedRows PagedRows;

/* It has its own context, under the current one, and adds to the owner's count. */
extern PagedRows *paged_rows_create(BufferPool *pool, RowType type, Size limit,
									int64 *spilled_bytes);
extern void paged_rows_free(PagedRows *rows);

/* Rows are numbered from 0 on, in the order of their adding. */
extern int64 paged_rows_count(const PagedRows *rows);
extern Size paged_rows_peak_memory(const PagedRows *rows);

/* The number after the last row that lies on one page with this one. */
extern int64 paged_rows_page_end(PagedRows *rows, int64 row);

/* A column of consecutive rows. */
extern Vector paged_rows_fetch(PagedRows *rows, int column, int64 first, int count,
							   VectorBuffer *out);

/* The same for rows by their numbers, which should rise.  -1 gives a NULL. */
extern Vector paged_rows_gather(PagedRows *rows, int column, const int64 *numbers,
								int count, VectorBuffer *out);

/* Each of the following ends the life of all values that were fetched. */

extern void paged_rows_add(PagedRows *rows, const Vector *columns, int count);

/*
 * Give up the memory of pages that were read back from the file, but for the last few.
 */
extern void paged_rows_trim(PagedRows *rows, int nkept);

/* No row before this one will be read again. */
extern void paged_rows_forget(PagedRows *rows, int64 first_needed);

#endif
