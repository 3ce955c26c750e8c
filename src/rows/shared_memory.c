/*
 * shared_memory.c
 *	  Shared memory, for those who can do without.
 *
 * Linux keeps POSIX shared memory in a file system, which in a container has just
 * 64MB.  Once that is full, dsa_allocate raises an error whatever its flags, and so
 * does every Gather that starts in another session.  So we look before we take.
 */
#include "postgres.h"

#include <sys/statvfs.h>

#include "miscadmin.h"
#include "storage/dsm_impl.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "rows/shared_memory.h"

#define SHARED_MEMORY_DIRECTORY "/dev/shm"

/* Half of the file system is left to others, but no more than this. */
#define MAX_LEFT_TO_OTHERS ((uint64) 256 * 1024 * 1024)

/* An area that must grow does so by at least this much. */
#define MIN_SEGMENT_SIZE ((Size) 1024 * 1024)

/* What we may still take.  Where there is no such file system, nothing is known. */
static uint64
available_size(void)
{
	struct statvfs system;
	uint64 total;
	uint64 used;
	uint64 allowed;

	if (dynamic_shared_memory_type != DSM_IMPL_POSIX ||
		statvfs(SHARED_MEMORY_DIRECTORY, &system) != 0 || system.f_blocks == 0)
		return PG_UINT64_MAX;
	total = (uint64) system.f_blocks * system.f_frsize;
	used = total - (uint64) system.f_bavail * system.f_frsize;

	/* An area may double on the smallest request, so use only half of our share. */
	allowed = (total - Min(total / 2, MAX_LEFT_TO_OTHERS)) / 2;
	return allowed - Min(used, allowed);
}

dsa_pointer
shared_try_allocate(dsa_area *area, Size size)
{
	int flags = DSA_ALLOC_HUGE | DSA_ALLOC_NO_OOM;
	uint64 needed = Max(size, MIN_SEGMENT_SIZE);
	dsa_pointer pointer = InvalidDsaPointer;

	if (needed <= available_size() / MaxBackends)
		return dsa_allocate_extended(area, size, flags);

	/* There is not enough for every backend that may be looking, so take turns. */
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	if (needed <= available_size())
		pointer = dsa_allocate_extended(area, size, flags);
	LWLockRelease(AddinShmemInitLock);
	return pointer;
}

/*
 * The main segment has a little room beyond what was asked for at start-up, and is
 * never reused.  ShmemInitStruct holds nothing when it fails, so its error may be
 * caught.
 */
void *
shared_zeros(const char *name, Size size)
{
	MemoryContext caller = CurrentMemoryContext;
	uint32 holdoff = InterruptHoldoffCount;
	void *volatile memory = NULL;
	bool found;

	PG_TRY();
	{
		memory = ShmemInitStruct(name, size, &found);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		FlushErrorState();
		InterruptHoldoffCount = holdoff;
	}
	PG_END_TRY();
	return memory;
}
