/*
 * encoder.h
 *	  Making the file of one column of a chunk.
 */
#ifndef STORAGE_CACHE_ENCODER_H
#define STORAGE_CACHE_ENCODER_H

#include "lib/stringinfo.h"

#include "storage/cache/format.h"
#include "vector/distinct.h"

typedef struct Encoder
{
	ValueType type;
	uint64 seed;

	/* The rows of the frame that is being gathered. */
	int count;
	bool has_nulls;
	bool has_references;
	bool are_codes; /* and not cells */
	Cell cells[FRAME_ROWS + KERNEL_PADDING];
	bool nulls[FRAME_ROWS + KERNEL_PADDING];
	StringInfoData values; /* to which the cells point, by their offsets */

	DistinctRows *dictionary;
	int64 ncoded; /* rows that went through it */
	bool dictionary_is_closed;

	/* The file.  The header grows by a frame at a time. */
	StringInfoData header;
	StringInfoData data;
	int nframes;
} Encoder;

/* All that it needs is in the current context. */
extern Encoder *encoder_create(ValueType type, uint64 seed);

extern void encoder_add(Encoder *encoder, Vector vector, int count);

/* "lacks_page" is as in ColumnHeader. */
extern void encoder_finish(Encoder *encoder, const bool *lacks_page);

#endif
