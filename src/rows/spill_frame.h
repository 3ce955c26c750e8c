/*
 * spill_frame.h
 *	  The form of spilled rows, on which their writer and reader agree.
 *
 * A frame holds some rows of one spill partition, and needs nothing outside itself
 * to be read.  It consists of:
 *
 *	a FrameHeader;
 *	a format byte for each column: its width, and whether it has NULLs or
 *		references;
 *	a record for each row, with its fields unaligned (kernel/record.h);
 *	an arena of the values that the cells point to.
 *
 * A cell that is a reference holds the distance from its record to its value, so a
 * frame can be read at any address.  Frames and values are aligned.
 *
 * Rows are stored as records rather than columns because a batch may leave each
 * spill partition only a row or two.  With a list of records, both writer and
 * reader still handle one column of a whole batch at a time, however many frames
 * the batch is spread over.
 */
#ifndef ROWS_SPILL_FRAME_H
#define ROWS_SPILL_FRAME_H

#include "rows/spill.h"

/* Rows are written, and read, together until their values take this much. */
#define VALUES_LIMIT ((Size) 256 * 1024)

typedef struct FrameHeader
{
	uint32 nrows;
	uint32 size; /* of the whole frame, in units of MAXIMUM_ALIGNOF */
} FrameHeader;

/* A column's format. */
#define FORMAT_WIDTH 0x0F
#define FORMAT_NULLABLE 0x10
#define FORMAT_REFERENCES 0x20

static inline Size
frame_size(FrameHeader header)
{
	return (Size) header.size * MAXIMUM_ALIGNOF;
}

static inline Size
records_offset(int ncolumns)
{
	return sizeof(FrameHeader) + ncolumns;
}

/* Returns the size of a record. */
static inline Size
lay_out_fields(const uint8 *formats, int ncolumns, Field *fields)
{
	uint32 size = 0;

	for (int i = 0; i < ncolumns; i++)
	{
		fields[i] = (Field){size, formats[i] & FORMAT_WIDTH,
							(formats[i] & FORMAT_NULLABLE) != 0};
		size += fields[i].width + fields[i].is_nullable;
	}
	return size;
}

extern void spill_seek(BufFile *file, int64 offset);

/* Reads all the bytes, or returns false if the file may end here and does. */
extern bool spill_read(BufFile *file, void *to, Size size, bool may_end);

/* Add a finished frame to a spill partition. */
extern void spill_put_frame(SpillWriter *writer, int partition, char *frame);

#endif
