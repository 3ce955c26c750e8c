/*
 * paged_rows.c
 *	  Rows that are read by their numbers while more are added: in memory up to a limit.
 *
 * A window reads the rows of a partition at several places at once, each of which only
 * moves forward.  So the rows lie on pages of about a batch, each a row store, which
 * are freed from the front.  Once memory is full, each further page goes to a file, in
 * the form of a shared store, which can be read back in one piece at any address.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "rows/paged_rows.h"
#include "rows/spill_frame.h"
#include "vector/memory.h"

/* So that small batches do not make small pages. */
#define MIN_PAGE_ROWS 512

typedef struct RowPage
{
	int64 first;
	int64 end;
	RowStore *store; /* NULL while it is only in the file */
	int64 offset;	 /* there, or -1 */
	Size size;		 /* in the file, else in memory */
} RowPage;

struct PagedRows
{
	BufferPool *pool;
	RowType type;
	Size limit;
	int64 *spilled_bytes;
	MemoryContext memory;

	List *pages;
	int nforgotten; /* at the start of that list */
	int last_found;
	int64 count;
	Size size; /* of the full pages that are only in memory */
	Size peak_size;

	BufFile *file;
	int64 file_size;
	int nwritten;	 /* pages that are still needed */
	List *read_back; /* of those, the ones in memory, oldest first */
};

PagedRows *
paged_rows_create(BufferPool *pool, RowType type, Size limit, int64 *spilled_bytes)
{
	MemoryContext memory = create_context("join_accel paged rows");
	PagedRows *rows = MemoryContextAlloc(memory, sizeof(PagedRows));

	*rows = (PagedRows){pool, type, limit, spilled_bytes, memory};
	return rows;
}

void
paged_rows_free(PagedRows *rows)
{
	if (rows->file != NULL)
		BufFileClose(rows->file);
	MemoryContextDelete(rows->memory);
}

int64
paged_rows_count(const PagedRows *rows)
{
	return rows->count;
}

Size
paged_rows_peak_memory(const PagedRows *rows)
{
	return rows->peak_size;
}

static void
drop_store(RowPage *page)
{
	store_free(page->store);
	page->store = NULL;
}

/* In the file, a page starts with a flag for each column that has NULLs. */
static Size
flags_size(const PagedRows *rows)
{
	return MAXALIGN(rows->type.ncolumns);
}

static void
write_page(PagedRows *rows, RowPage *page)
{
	const RowStore *store = page->store;
	bool *has_nulls = palloc0(flags_size(rows));
	char *image;
	RowStore *copy;

	for (int i = 0; i < store->ncolumns; i++)
		has_nulls[i] = store->columns[i].nulls != NULL;
	page->size =
		shared_store_size(rows->type, store->nrows, store->values_size, has_nulls);
	image = palloc_extended(page->size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	copy = shared_store_open(rows->type, store->nrows, has_nulls, image);
	shared_store_fill(copy, store, 0, 0);

	if (rows->file == NULL)
		rows->file = BufFileCreateTemp(false);
	page->offset = rows->nwritten++ > 0 ? rows->file_size : 0;
	spill_seek(rows->file, page->offset);
	BufFileWrite(rows->file, has_nulls, flags_size(rows));
	BufFileWrite(rows->file, image, page->size);
	rows->file_size = page->offset + (int64) (flags_size(rows) + page->size);
	*rows->spilled_bytes += rows->file_size - page->offset;

	store_free(copy);
	pfree(image);
	pfree(has_nulls);
	drop_store(page);
}

static void
read_page(PagedRows *rows, RowPage *page)
{
	MemoryContext previous = MemoryContextSwitchTo(rows->memory);
	MemoryContext memory = create_array_context("join_accel page");
	Size size = flags_size(rows) + page->size;
	char *image = MemoryContextAllocHuge(memory, size);

	spill_seek(rows->file, page->offset);
	(void) spill_read(rows->file, image, size, false);
	page->store = shared_store_open(rows->type, (uint32) (page->end - page->first),
									(bool *) image, image + flags_size(rows));
	MemoryContextSetParent(memory, page->store->memory);
	rows->read_back = lappend(rows->read_back, page);
	MemoryContextSwitchTo(previous);
}

static bool
is_full(const RowPage *page)
{
	return page->end - page->first >= MIN_PAGE_ROWS ||
		   page->store->values_size >= VALUES_LIMIT;
}

static RowPage *
last_page(const PagedRows *rows)
{
	return list_length(rows->pages) > rows->nforgotten ? llast(rows->pages) : NULL;
}

void
paged_rows_add(PagedRows *rows, const Vector *columns, int count)
{
	MemoryContext previous = MemoryContextSwitchTo(rows->memory);
	RowPage *page = last_page(rows);

	if (page != NULL && is_full(page))
	{
		page->size = MemoryContextMemAllocated(page->store->memory, false);
		if (rows->size + page->size > rows->limit && rows->size > 0)
			write_page(rows, page);
		else
			rows->size += page->size;
		page = NULL;
	}
	if (page == NULL)
	{
		page = palloc(sizeof(RowPage));
		*page =
			(RowPage){rows->count, rows->count, store_create(rows->type, count), -1};
		rows->pages = lappend(rows->pages, page);
	}
	store_append(page->store, columns, first_rows(count));
	page->end = rows->count += count;
	rows->peak_size = Max(rows->peak_size, rows->size + store_size(page->store));
	MemoryContextSwitchTo(previous);
}

void
paged_rows_trim(PagedRows *rows, int nkept)
{
	while (list_length(rows->read_back) > nkept)
	{
		drop_store(linitial(rows->read_back));
		rows->read_back = list_delete_first(rows->read_back);
	}
}

void
paged_rows_forget(PagedRows *rows, int64 first_needed)
{
	for (; rows->nforgotten < list_length(rows->pages); rows->nforgotten++)
	{
		RowPage *page = list_nth(rows->pages, rows->nforgotten);

		if (page->end > first_needed)
			break;
		if (page->offset < 0)
			rows->size -= page->size;
		else
			rows->nwritten--;
		if (page->store != NULL)
			drop_store(page);
		rows->read_back = list_delete_ptr(rows->read_back, page);
		pfree(page);
	}
	if (2 * rows->nforgotten >= list_length(rows->pages))
	{
		rows->pages = list_delete_first_n(rows->pages, rows->nforgotten);
		rows->nforgotten = 0;
	}
	rows->last_found = rows->nforgotten;
}

static RowPage *
page_of(PagedRows *rows, int64 row)
{
	RowPage *page = list_nth(rows->pages, rows->last_found);
	int low = rows->nforgotten;
	int high = list_length(rows->pages);

	while (row < page->first || row >= page->end)
	{
		if (row < page->first)
			high = rows->last_found;
		else
			low = rows->last_found + 1;
		Assert(low < high);
		rows->last_found = low + (high - low) / 2;
		page = list_nth(rows->pages, rows->last_found);
	}
	return page;
}

int64
paged_rows_page_end(PagedRows *rows, int64 row)
{
	return page_of(rows, row)->end;
}

static Vector
fetch_on_page(PagedRows *rows, RowPage *page, int column, int64 first, Rows wanted,
			  VectorBuffer *out)
{
	if (page->store == NULL)
		read_page(rows, page);
	return store_fetch(page->store, column, (RowId) (first - page->first), wanted, out);
}

Vector
paged_rows_gather(PagedRows *rows, int column, const int64 *numbers, int count,
				  VectorBuffer *out)
{
	VectorBuffer *buffer = buffer_borrow(rows->pool);
	bool any_null = false;

	for (int start = 0, end = 0; start < count; start = end)
	{
		RowPage *page;
		Vector part;

		if (numbers[start] < 0)
		{
			any_null = out->nulls[end++] = true;
			continue;
		}
		page = page_of(rows, numbers[start]);
		for (; end < count && numbers[end] < page->end &&
			   (numbers[end] >= page->first || numbers[end] < 0);
			 end++)
			buffer->ids[end - start] = (RowId) Max(0, numbers[end] - page->first);
		part = fetch_on_page(rows, page, column, page->first,
							 (Rows){buffer->ids, end - start}, buffer);
		memcpy(out->cells + start, part.cells, sizeof(Cell) * (end - start));
		for (int i = start; i < end; i++)
			any_null |= out->nulls[i] =
				numbers[i] < 0 || vector_is_null(part, i - start);
	}
	buffer_return(rows->pool, buffer);
	return (Vector){out->cells, any_null ? out->nulls : NULL};
}

Vector
paged_rows_fetch(PagedRows *rows, int column, int64 first, int count, VectorBuffer *out)
{
	RowPage *page = page_of(rows, first);
	VectorBuffer *numbers;
	Vector vector;

	if (first + count <= page->end)
		return fetch_on_page(rows, page, column, first, first_rows(count), out);
	numbers = buffer_borrow(rows->pool);
	for (int i = 0; i < count; i++)
		numbers->cells[i] = first + i;
	vector = paged_rows_gather(rows, column, numbers->cells, count, out);
	buffer_return(rows->pool, numbers);
	return vector;
}
