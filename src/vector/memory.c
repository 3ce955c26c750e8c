/*
 * memory.c
 *	  Large arrays.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "vector/memory.h"

#define HUGE_PAGE_SIZE ((Size) 2 * 1024 * 1024)
#define SMALL_PAGE_SIZE ((Size) 4096)

/*
 * Random access to a table of many megabytes is limited by TLB misses, and filling
 * it by page faults; huge pages relieve both.  The advice covers the whole mapping,
 * so that realloc can still move it without a copy.  If the kernel refuses, we are
 * only slower.
 */
static void
prefer_huge_pages(void *array, Size size)
{
#ifdef MADV_HUGEPAGE
	Size lead = (uintptr_t) array % SMALL_PAGE_SIZE;

	if (size >= 2 * HUGE_PAGE_SIZE)
		(void) madvise((char *) array - lead, size + lead, MADV_HUGEPAGE);
#endif
}

void *
array_resize(MemoryContext memory, void *array, Size size)
{
	array = array ? repalloc_huge(array, size) : MemoryContextAllocHuge(memory, size);
	prefer_huge_pages(array, size);
	return array;
}

void *
array_of_zeros(MemoryContext memory, Size size)
{
	void *array = array_resize(memory, NULL, size + PG_CACHE_LINE_SIZE);

	array = (void *) CACHELINEALIGN(array);
	array_clear(array, size);
	return array;
}

/* One call for many pages spares a fault on each.  Old kernels refuse it. */
void
array_populate(void *array, Size size)
{
#ifdef MADV_POPULATE_WRITE
	char *end = (char *) array + size;

	for (char *at = (char *) TYPEALIGN(SMALL_PAGE_SIZE, array); at < end;
		 at += HUGE_PAGE_SIZE)
	{
		CHECK_FOR_INTERRUPTS();
		(void) madvise(at, Min((Size) (end - at), HUGE_PAGE_SIZE), MADV_POPULATE_WRITE);
	}
#endif
}

/*
 * glibc returns free memory to the kernel once there is more than a threshold,
 * which starts at 128kB and rises to twice the largest allocation that it has
 * unmapped.  A short query of ours needs more than 128kB, and would spend a fifth
 * of its time on faulting the pages in again at each run.  Freeing one large
 * allocation raises the threshold.
 */
void
keep_working_memory(void)
{
	static bool is_kept;

	if (!is_kept)
		pfree(palloc(HUGE_PAGE_SIZE));
	is_kept = true;
}

void
array_clear(void *array, Size size)
{
	for (Size done = 0; done < size; done += HUGE_PAGE_SIZE)
	{
		CHECK_FOR_INTERRUPTS();
		memset((char *) array + done, 0, Min(size - done, HUGE_PAGE_SIZE));
	}
}
