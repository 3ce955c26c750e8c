/*
 * format.h
 *	  The files of the column cache.
 *
 * A table's pages are cached in chunks.  A chunk has a manifest, which says of each
 * page what it was like when it was copied, and a file for each cached column.  The
 * rows of the copied pages are numbered through the chunk, and encoded in frames of
 * equal length.
 *
 * Every part of a file has a checksum, whose seed is derived from everything that must
 * be the same for the part to be valid: the format's version, the table's storage, the
 * chunk, the manifest's id, the column's type.  So a part that is damaged, cut short,
 * outdated or meant for something else fails one and the same test.
 */
#ifndef STORAGE_CACHE_FORMAT_H
#define STORAGE_CACHE_FORMAT_H

#include "access/transam.h"
#include "storage/bufpage.h"

#include "kernel/hash.h"
#include "kernel/packing.h"

#define CACHE_FORMAT_VERSION 1

/* Chunks fill a page of the visibility map exactly, so that none spans two. */
#define CHUNKS_PER_MAP_PAGE 32
#define PAGES_PER_MAP_BYTE 4
#define CHUNK_PAGES                                                                    \
	((int) (BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * PAGES_PER_MAP_BYTE /            \
	 CHUNKS_PER_MAP_PAGE)

#define FRAME_ROWS MAX_PACKED_CELLS

/* It never changes.  A page that was not copied has no rows. */
typedef struct Manifest
{
	uint64 checksum;
	uint64 id;

	/*
	 * Every snapshot whose xmin has reached this sees the copied rows, and no others.
	 */
	FullTransactionId horizon;

	/* Of the table's row in pg_class, if some page has never been logged; else 0. */
	TransactionId catalog_xmin;

	XLogRecPtr lsns[CHUNK_PAGES];
	uint32 first_rows[CHUNK_PAGES + 1];
	bool is_copied[CHUNK_PAGES];
} Manifest;

/* The pages that were all-visible and as in the manifest, under one LSN of the map. */
typedef struct Stamp
{
	uint64 checksum;
	XLogRecPtr map_lsn;
	bool is_verified[CHUNK_PAGES];
} Stamp;

/* Advice on when to rebuild the chunk.  No row depends on it. */
typedef struct Upkeep
{
	uint8 ngood_scans;
	uint8 nstale_scans;
	uint8 wasted_rebuilds; /* in a row */
} Upkeep;

#define SCANS_THAT_REPAY_A_FILL 2
#define MAX_WASTED_REBUILDS 7

/* The last two parts are overwritten in place. */
typedef struct ManifestFile
{
	Manifest manifest;
	Stamp stamp;
	Upkeep upkeep;
} ManifestFile;

/* A part of a column's file that has a checksum of its own. */
typedef struct Piece
{
	uint64 checksum;
	uint32 offset; /* from the end of the header */
	uint32 size;
} Piece;

/* What a frame's packed numbers are. */
typedef enum FrameKind
{
	FRAME_CELLS,   /* by-value or inline cells */
	FRAME_CODES,   /* places in the chunk's dictionary */
	FRAME_OFFSETS, /* of the values, which follow them */
} FrameKind;

#define NULL_CODE 0

/* Its data is a flag for each row if some are null, the numbers, and any values. */
typedef struct Frame
{
	Packing packing;
	Cell min; /* of the values that are not null, if "has_range" */
	Cell max;
	Piece piece;
	uint8 kind;
	bool has_nulls;
	bool has_range;
} Frame;

typedef struct ColumnHeader
{
	uint64 checksum;

	/* The entries' cells, and then the values that those point to by their offsets. */
	Piece dictionary;
	uint32 nentries;

	/* A column that was added later has only NULLs for pages that had changed. */
	bool lacks_any_page;
	bool lacks_page[CHUNK_PAGES];

	Frame frames[FLEXIBLE_ARRAY_MEMBER];
} ColumnHeader;

static inline uint32
manifest_rows(const Manifest *manifest)
{
	return manifest->first_rows[CHUNK_PAGES];
}

static inline Size
column_header_size(uint32 nrows)
{
	return offsetof(ColumnHeader, frames) +
		   sizeof(Frame) * ((nrows + FRAME_ROWS - 1) / FRAME_ROWS);
}

/* For a part that starts with its checksum: what that must be. */
static inline uint64
part_checksum(const void *part, Size size, uint64 seed)
{
	return checksum_of((const uint64 *) part + 1, size - sizeof(uint64), seed);
}

static inline bool
part_is_intact(const void *part, Size size, uint64 seed)
{
	return *(const uint64 *) part == part_checksum(part, size, seed);
}

#endif
