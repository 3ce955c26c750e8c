/*
 * files.h
 *	  Where the cache's files lie, and the account of the room that they take.
 */
#ifndef STORAGE_CACHE_FILES_H
#define STORAGE_CACHE_FILES_H

#include "datatype/timestamp.h"
#include "storage/fd.h"

/* In place of a column's number. */
#define MANIFEST_FILE 0

#define NO_FILE (-1)

typedef struct CachePath
{
	char text[128];
} CachePath;

/* False if the cache cannot be used, for want of shared memory.  Call this first. */
extern bool cache_attach(void);

/* A random number that is drawn anew whenever the server starts or has crashed. */
extern uint64 cache_epoch(void);

extern CachePath cache_directory(void);
extern CachePath table_directory(Oid database, Oid table);
extern CachePath chunk_file(const CachePath *directory, uint32 chunk, int column);
extern CachePath path_within(const CachePath *directory, const char *name);

/* The names in a directory; none if it cannot be read. */
extern List *list_directory(const CachePath *directory);

/* NO_FILE if it cannot be opened. */
extern File open_file(const CachePath *path);
extern void close_file(File *file);

/* These return false unless all bytes were transferred. */
extern bool read_part(File file, void *part, Size size, off_t offset);
extern bool write_part(File file, const void *part, Size size, off_t offset);

/* Create a file that appears whole or not at all.  False if there is no room for it. */
extern bool save_file(const CachePath *directory, const CachePath *path,
					  const void *head, Size head_size, const void *rest,
					  Size rest_size);

/* Whether this is the name of a file that is still being saved. */
extern bool is_draft(const char *name);

/* It may grow.  One that is not there is not made. */
extern void overwrite_file(const CachePath *path, const void *bytes, Size size);

/* What a file is charged; 0 if it is not there. */
extern int64 file_charge(const CachePath *path);

extern void remove_file(const CachePath *path);
extern void remove_directory(const CachePath *directory);

typedef struct Charges
{
	int64 bytes;
	int64 nfiles;
} Charges;

/* What is on the account, and a way to correct that. */
extern Charges cache_charges(void);
extern void add_charges(int64 bytes, int64 nfiles);

/* What may be added before the setting is reached; negative if it is exceeded. */
extern int64 cache_bytes_left(void);

extern bool disk_has_room(void);

typedef enum Chore
{
	CHORE_SWEEP,
	CHORE_EVICT,
	CHORES
} Chore;

/* True for one caller in each period. */
extern bool claim_chore(Chore chore, int period_ms);

#endif
