/*
 * files.c
 *	  Where the cache's files lie, and the account of the room that they take.
 *
 * The files are in a directory that PostgreSQL takes for a temporary one: it removes
 * that at start-up, and leaves it out of base backups.  Below it is a directory for the
 * epoch, and in that one for each table.  After a crash WAL positions may be issued
 * again, so nothing of an earlier epoch is ever read.
 *
 * Nothing here raises an error or calls fsync.  A file that cannot be written or read
 * is just not cached.  No lock guards the directories: a file is written under a
 * private name and then linked, and whoever succeeds in unlinking one takes it off the
 * account.
 */
#include "postgres.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "rows/shared_memory.h"
#include "settings.h"
#include "storage/cache/files.h"

#define TEMP_DIRECTORY "base/" PG_TEMP_FILES_DIR
#define CACHE_ROOT TEMP_DIRECTORY "/" PG_TEMP_FILE_PREFIX "_join_accel"

#define DRAFT_PREFIX "draft"

#define DISK_BLOCK_SIZE 4096

/* Start-up removes the files one by one, at about six thousand a second. */
#define MAX_FILES 65536
#define USUAL_FILE_SIZE (128 * 1024)

/*
 * WAL may share the disk.  A large one need only have room for that and so much more.
 */
#define FREE_SHARE_OF_DISK 10
#define AMPLE_FREE_MB 4096

typedef struct SharedAccount
{
	pg_atomic_uint64 epoch;
	pg_atomic_uint64 bytes;
	pg_atomic_uint64 nfiles;
	pg_atomic_uint64 last_chores[CHORES];
} SharedAccount;

static SharedAccount *account;

static void
remove_other_epochs(void)
{
	const CachePath root = {CACHE_ROOT};
	CachePath own = cache_directory();
	ListCell *cell;

	foreach(cell, list_directory(&root))
	{
		CachePath other = path_within(&root, lfirst(cell));

		if (strcmp(other.text, own.text) != 0)
			(void) rmtree(other.text, true);
	}
}

bool
cache_attach(void)
{
	static bool has_tried;
	uint64 unset = 0;
	uint64 epoch;

	if (has_tried)
		return account != NULL;
	has_tried = true;
	account = shared_zeros("join_accel cache", sizeof(SharedAccount));
	if (account == NULL || cache_epoch() != 0)
		return account != NULL;

	/* This takes milliseconds in a new process, so only the first does it. */
	if (!pg_strong_random(&epoch, sizeof(epoch)))
		account = NULL;
	else if (pg_atomic_compare_exchange_u64(&account->epoch, &unset, epoch | 1))
		remove_other_epochs();
	return account != NULL;
}

uint64
cache_epoch(void)
{
	return pg_atomic_read_u64(&account->epoch);
}

CachePath
cache_directory(void)
{
	CachePath path;

	snprintf(path.text, sizeof(path.text), CACHE_ROOT "/%016llx",
			 (unsigned long long) cache_epoch());
	return path;
}

CachePath
path_within(const CachePath *directory, const char *name)
{
	CachePath path;

	snprintf(path.text, sizeof(path.text), "%s/%s", directory->text, name);
	return path;
}

static CachePath
numbered_path(const CachePath *directory, uint32 major, uint32 minor)
{
	CachePath path;

	snprintf(path.text, sizeof(path.text), "%s/%u.%u", directory->text, major, minor);
	return path;
}

CachePath
table_directory(Oid database, Oid table)
{
	CachePath cache = cache_directory();

	return numbered_path(&cache, database, table);
}

CachePath
chunk_file(const CachePath *directory, uint32 chunk, int column)
{
	return numbered_path(directory, chunk, column);
}

List *
list_directory(const CachePath *directory)
{
	DIR *stream = AllocateDir(directory->text);
	List *names = NIL;
	const struct dirent *entry;

	while (stream != NULL &&
		   (entry = ReadDirExtended(stream, directory->text, DEBUG1)) != NULL)
	{
		if (entry->d_name[0] != '.')
			names = lappend(names, pstrdup(entry->d_name));
	}
	FreeDir(stream);
	return names;
}

File
open_file(const CachePath *path)
{
	File file = PathNameOpenFile(path->text, O_RDWR | PG_BINARY);

	return Max(NO_FILE, file);
}

void
close_file(File *file)
{
	if (*file != NO_FILE)
		FileClose(*file);
	*file = NO_FILE;
}

bool
read_part(File file, void *part, Size size, off_t offset)
{
	return file != NO_FILE && FileRead(file, part, (int) size, offset,
									   PG_WAIT_EXTENSION) == (ssize_t) size;
}

bool
write_part(File file, const void *part, Size size, off_t offset)
{
	return file != NO_FILE && FileWrite(file, unconstify(void *, part), (int) size,
										offset, PG_WAIT_EXTENSION) == (ssize_t) size;
}

static int64
charge_for(int64 size)
{
	return (int64) TYPEALIGN64(DISK_BLOCK_SIZE, size);
}

int64
file_charge(const CachePath *path)
{
	struct stat status;

	return stat(path->text, &status) == 0 ? charge_for(status.st_size) : 0;
}

Charges
cache_charges(void)
{
	return (Charges){(int64) pg_atomic_read_u64(&account->bytes),
					 (int64) pg_atomic_read_u64(&account->nfiles)};
}

void
add_charges(int64 bytes, int64 nfiles)
{
	pg_atomic_fetch_add_u64(&account->bytes, bytes);
	pg_atomic_fetch_add_u64(&account->nfiles, nfiles);
}

int64
cache_bytes_left(void)
{
	Charges used = cache_charges();
	int64 limit = (int64) accel_settings.cache_size * 1024;

	return Min(limit - used.bytes, (MAX_FILES - used.nfiles) * (int64) USUAL_FILE_SIZE);
}

bool
disk_has_room(void)
{
	uint64 ample = ((uint64) max_wal_size_mb + AMPLE_FREE_MB) * 1024 * 1024;
	struct statvfs disk;

	return (statvfs(TEMP_DIRECTORY, &disk) == 0 || statvfs("base", &disk) == 0) &&
		   (disk.f_bavail >= disk.f_blocks / FREE_SHARE_OF_DISK ||
			(uint64) disk.f_bavail * disk.f_frsize >= ample);
}

/* Not a File, for which a write error that shows only on closing is a PANIC. */
static int
create_file(const CachePath *directory, const CachePath *path)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY;
	int descriptor = BasicOpenFile(path->text, flags);

	if (descriptor >= 0 || errno != ENOENT)
		return descriptor;
	(void) MakePGDirectory(TEMP_DIRECTORY);
	(void) MakePGDirectory(CACHE_ROOT);
	(void) MakePGDirectory(cache_directory().text);
	(void) MakePGDirectory(directory->text);
	return BasicOpenFile(path->text, flags);
}

static bool
append_bytes(int descriptor, const void *bytes, Size size)
{
	return size == 0 || write(descriptor, bytes, size) == (ssize_t) size;
}

bool
save_file(const CachePath *directory, const CachePath *path, const void *head,
		  Size head_size, const void *rest, Size rest_size)
{
	int64 charge = charge_for((int64) (head_size + rest_size));
	bool had_room = cache_bytes_left() >= charge;
	bool is_saved = false;
	char name[32];
	CachePath draft;

	snprintf(name, sizeof(name), DRAFT_PREFIX "%d", MyProcPid);
	draft = path_within(directory, name);

	/* Others may have taken the room since we looked. */
	add_charges(charge, 1);
	if (had_room && cache_bytes_left() >= 0)
	{
		int descriptor = create_file(directory, &draft);
		bool is_written = descriptor >= 0 &&
						  append_bytes(descriptor, head, head_size) &&
						  append_bytes(descriptor, rest, rest_size);

		is_saved = descriptor >= 0 && close(descriptor) == 0 && is_written &&
				   link(draft.text, path->text) == 0;
		(void) unlink(draft.text);
	}
	if (!is_saved)
		add_charges(-charge, -1);
	return is_saved;
}

bool
is_draft(const char *name)
{
	return strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0;
}

void
overwrite_file(const CachePath *path, const void *bytes, Size size)
{
	File file = open_file(path);
	off_t old_size = file != NO_FILE ? FileSize(file) : -1;

	if (old_size >= 0 && write_part(file, bytes, size, 0))
		add_charges(Max(0, charge_for((int64) size) - charge_for(old_size)), 0);
	close_file(&file);
}

void
remove_file(const CachePath *path)
{
	int64 charge = file_charge(path);

	if (unlink(path->text) == 0)
		add_charges(-charge, -1);
}

void
remove_directory(const CachePath *directory)
{
	List *names = list_directory(directory);
	ListCell *cell;

	foreach(cell, names)
	{
		CachePath path = path_within(directory, lfirst(cell));

		/* A draft is on its writer's account. */
		if (!is_draft(lfirst(cell)))
			remove_file(&path);
	}
	list_free_deep(names);
	(void) rmdir(directory->text);
}

bool
claim_chore(Chore chore, int period_ms)
{
	uint64 last = pg_atomic_read_u64(&account->last_chores[chore]);
	TimestampTz now = GetCurrentTimestamp();

	return llabs(now - (TimestampTz) last) >= period_ms * INT64CONST(1000) &&
		   pg_atomic_compare_exchange_u64(&account->last_chores[chore], &last, now);
}
