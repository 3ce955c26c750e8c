/*
 * spill_block.h
 *	  The form of spilled rows, on which their writer and reader agree.
 *
 * A block is a header, then for each column a flag, the cells in their stored
 * width and, if the flag is set, the null flags; then the values that the cells
 * point to, by offset.  In a chunk, unlike a file, the values are aligned.
 */
#ifndef PG_SPILL_BLOCK_H
#define PG_SPILL_BLOCK_H

#include "pg/spill.h"

/* A block ends, and a reader's batch, once its values take this much. */
#define VALUES_LIMIT ((Size) 256 * 1024)

typedef struct BlockHeader
{
	uint32 nrows;
	uint32 columns_size;
	Size values_size;
} BlockHeader;

static inline Size
most_columns_size(RowType type, int nrows)
{
	return MAXALIGN(type.ncolumns * (1 + nrows * (sizeof(Cell) + sizeof(bool))));
}

static inline Size
values_offset(const BlockHeader *header)
{
	return MAXALIGN(sizeof(BlockHeader) + header->columns_size);
}

static inline Size
size_in_chunk(const BlockHeader *header)
{
	return values_offset(header) + MAXALIGN(header->values_size);
}

#endif
