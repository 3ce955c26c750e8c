/*
 * spill_frame.h
 *	  The form of spilled rows, on which their writer and reader agree.
 *
 * A frame is a header, a format byte for each column, a record for each row, and
 * the values that the cells point to, by their distance from the record.  Frames
 * and values are aligned.
 *
 * A batch may leave each partition only a row or two.  Records let both sides still
 * work on a column of the whole batch at a time, however many columns there are.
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

/* Add a finished frame to a partition. */
extern void spill_put_frame(SpillWriter *writer, int partition, char *frame);

#endif
