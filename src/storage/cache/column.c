/*
 * column.c
 *	  Reading the file of one column of a chunk.
 *
 * Each part is read when it is first needed: the header, which has the ranges of all
 * frames, some frames, the dictionary.  So a frame that is ruled out by its range, or
 * whose rows all fail on other columns, may cost nothing at all.  We use pread, which
 * in a new parallel worker is faster than a mapping, and reports an I/O error without a
 * signal.
 *
 * A part that fails its checksum makes the column absent, and its file is removed so
 * that it can be filled again.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "kernel/gather.h"
#include "storage/cache/column.h"

/*
 * So much is read at full speed, and the windows of several columns fit the CPU's
 * cache.
 */
#define READ_AHEAD_SIZE (96 * 1024)

/* Copying so many bytes in vain takes as long as another system call. */
#define BYTES_PER_READ 6144
#define GAPS_AVERAGED 8

enum
{
	FOR_HEADER,
	FOR_FRAMES,
	FOR_DICTIONARY,
};

/* After an error nobody else would. */
static void
close_with_memory(void *column)
{
	close_file(&((CachedColumn *) column)->file);
}

CachedColumn *
column_create(const Chunk *chunk, int number)
{
	CachedColumn *column = palloc0(sizeof(CachedColumn));

	column->chunk = chunk;
	column->number = number;
	column->type = value_type(
		TupleDescAttr(RelationGetDescr(chunk->table->relation), number)->atttypid);
	column->file = NO_FILE;
	column->usual_gap = BYTES_PER_READ + BYTES_PER_READ / 4;
	column->on_free = (MemoryContextCallback){close_with_memory, column};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &column->on_free);
	return column;
}

static CachePath
path_of(const CachedColumn *column)
{
	return chunk_file(&column->chunk->table->directory, column->chunk->number,
					  column->number + 1);
}

static Size
header_size(const CachedColumn *column)
{
	return column_header_size(manifest_rows(&column->chunk->stored.manifest));
}

/* Loads of values may start before them, and those of packed numbers end after them. */
static char *
read_into(CachedColumn *column, int purpose, Size size, off_t offset)
{
	PartBuffer *buffer = &column->buffers[purpose];

	if (buffer->bytes == NULL || size > buffer->size)
	{
		if (buffer->bytes != NULL)
			pfree(buffer->bytes);
		buffer->size = size + size / 8;
		buffer->bytes = MemoryContextAlloc(GetMemoryChunkContext(column),
										   DECIMAL_LEAD + buffer->size + PACKING_SLACK);
	}
	return size == 0 ||
				   read_part(column->file, buffer->bytes + DECIMAL_LEAD, size, offset)
			   ? buffer->bytes + DECIMAL_LEAD
			   : NULL;
}

bool
column_open(CachedColumn *column)
{
	CachePath path;

	if (likely(column->state != COLUMN_UNOPENED))
		return column->state == COLUMN_OPEN;
	column->state = COLUMN_ABSENT;
	if (!column->chunk->exists)
		return false;

	/* A header that fails may well be that of a newer manifest, so the file stays. */
	path = path_of(column);
	column->file = open_file(&path);
	column->seed = column_seed(column->chunk->table, column->chunk->stored.manifest.id,
							   column->number);
	column->header =
		(ColumnHeader *) read_into(column, FOR_HEADER, header_size(column), 0);
	if (column->header != NULL &&
		part_is_intact(column->header, header_size(column), column->seed))
		column->state = COLUMN_OPEN;
	return column->state == COLUMN_OPEN;
}

void
column_close(CachedColumn *column)
{
	close_file(&column->file);
	column->state = COLUMN_UNOPENED;
	column->window_end = 0;
	column->frame = NULL;
	column->entries = NULL;
	column->dictionary_id = 0;
}

void
column_add_figures(CachedColumn *column, int64 *bytes, int64 *npages)
{
	CachePath path = path_of(column);

	if (column_open(column))
	{
		*bytes += file_charge(&path);
		for (int page = 0; page < column->chunk->npages; page++)
			*npages += column->chunk->stored.manifest.is_copied[page] &&
					   !column->header->lacks_page[page];
	}
	column_close(column);
}

/* Returns the bytes, or NULL after giving the column up. */
static const char *
if_intact(CachedColumn *column, const char *bytes, Piece piece)
{
	CachePath path;

	if (bytes != NULL && checksum_of(bytes, piece.size, column->seed) == piece.checksum)
		return bytes;
	path = path_of(column);
	remove_file(&path);
	column->state = COLUMN_ABSENT;
	return NULL;
}

static char *
read_data(CachedColumn *column, int purpose, uint32 offset, uint32 size)
{
	return read_into(column, purpose, size, (off_t) header_size(column) + offset);
}

static bool
read_dictionary(CachedColumn *column)
{
	uint32 nentries = column->header->nentries;
	Piece piece = column->header->dictionary;
	Cell *entries = (Cell *) if_intact(
		column, read_data(column, FOR_DICTIONARY, piece.offset, piece.size), piece);

	if (entries != NULL && column->type.form != FORM_WORD)
		rebase_cells(entries, (int) nentries, (const char *) (entries + nentries));
	column->entries = entries;
	return entries != NULL;
}

static bool
lacks_rows(const CachedColumn *column, RowSpan span)
{
	int first = chunk_page_of_row(column->chunk, span.first);
	int last = chunk_page_of_row(column->chunk, span.first + span.count - 1);

	return memchr(column->header->lacks_page + first, true, last - first + 1) != NULL;
}

/* NULL if the column cannot serve the span. */
static const Frame *
frame_of(CachedColumn *column, RowSpan span)
{
	Assert(span.count > 0 && span.first % FRAME_ROWS + span.count <= FRAME_ROWS);
	if (!column_open(column) ||
		(column->header->lacks_any_page && lacks_rows(column, span)))
		return NULL;
	return &column->header->frames[span.first / FRAME_ROWS];
}

/* While most frames are used, the next ones are read along with this. */
static bool
move_to_frame(CachedColumn *column, const Frame *frame)
{
	uint32 nrows = manifest_rows(&column->chunk->stored.manifest);
	Piece last = column->header->frames[(nrows - 1) / FRAME_ROWS].piece;
	Piece piece = frame->piece;
	uint32 passed =
		column->frame ? column->frame->piece.offset + column->frame->piece.size : 0;
	uint32 gap = Min(piece.offset - passed, 4 * BYTES_PER_READ);

	column->usual_gap += gap / GAPS_AVERAGED - column->usual_gap / GAPS_AVERAGED;
	if (column->window_end == 0 || piece.offset < column->window_start ||
		piece.offset + piece.size > column->window_end)
	{
		uint32 size = column->usual_gap < BYTES_PER_READ
						  ? Min(READ_AHEAD_SIZE, last.offset + last.size - piece.offset)
						  : 0;

		size = Max(size, piece.size);
		column->window = read_data(column, FOR_FRAMES, piece.offset, size);
		column->window_start = piece.offset;
		column->window_end = piece.offset + size;
	}
	column->frame = frame;
	return if_intact(column,
					 column->window
						 ? column->window + (piece.offset - column->window_start)
						 : NULL,
					 piece) != NULL;
}

/* Where the parts of a frame lie in memory. */
typedef struct FrameData
{
	const char *nulls;
	const char *numbers;
	const char *values;
} FrameData;

static bool
load_frame(CachedColumn *column, const Frame *frame, FrameData *data)
{
	uint32 first_row = (frame - column->header->frames) * FRAME_ROWS;
	int nrows = (int) Min(manifest_rows(&column->chunk->stored.manifest) - first_row,
						  FRAME_ROWS);

	if (frame != column->frame && !move_to_frame(column, frame))
		return false;
	data->nulls = column->window + (frame->piece.offset - column->window_start);
	data->numbers = data->nulls + (frame->has_nulls ? packed_flags_size(nrows) : 0);
	data->values =
		(const char *) MAXALIGN(data->numbers + packed_size(frame->packing, nrows));
	return true;
}

bool
column_is_intact(CachedColumn *column)
{
	uint32 nrows = manifest_rows(&column->chunk->stored.manifest);
	FrameData data;

	for (uint32 row = 0; column_open(column) && row < nrows; row += FRAME_ROWS)
		load_frame(column, &column->header->frames[row / FRAME_ROWS], &data);
	return column_open(column) &&
		   (column->header->nentries == 0 || read_dictionary(column));
}

/* Short strings and numerics are inline in a vector, wherever they came from. */
static void
load_values(ValueType type, const char *values, Cell *cells, int count)
{
	for (int i = 0; i < count; i++)
	{
		const char *value = values + (cells[i] >> 1);

		cells[i] = type.form == FORM_TEXT ? text_cell_in_tuple(value)
										  : cell_from_pointer(value);
	}
	if (type.form == FORM_DECIMAL)
		decimal_decode(cells, count);
}

bool
column_fetch(CachedColumn *column, RowSpan span, Rows rows, VectorBuffer *out,
			 Vector *vector)
{
	const Frame *frame = frame_of(column, span);
	int first = (int) (span.first % FRAME_ROWS);
	Cell *cells = out->cells;
	FrameData data;

	if (frame == NULL || !load_frame(column, frame, &data) ||
		(frame->kind == FRAME_CODES && column->entries == NULL &&
		 !read_dictionary(column)))
		return false;

	unpack_bits(frame->packing, data.numbers, first, rows, cells);
	if (frame->kind == FRAME_CODES)
	{
		const Cell *entries = column->entries;

		for (int i = 0; i < rows.count; i++)
			cells[i] = entries[cells[i]];
	}
	else if (frame->kind == FRAME_OFFSETS)
		load_values(column->type, data.values, cells, rows.count);
	*vector = (Vector){cells, frame->has_nulls &&
									  unpack_flags(data.nulls, first, rows, out->nulls)
								  ? out->nulls
								  : NULL};
	return true;
}

/* Whoever is told of the dictionary can rely on getting the codes too. */
Codes
column_fetch_codes(CachedColumn *column, RowSpan span, Rows rows, VectorBuffer *out)
{
	const Frame *frame = frame_of(column, span);
	FrameData data;

	if (frame == NULL || frame->kind != FRAME_CODES ||
		!load_frame(column, frame, &data) ||
		(column->entries == NULL && !read_dictionary(column)))
		return (Codes){0};
	if (column->dictionary_id == 0)
		column->dictionary_id = new_dictionary_id();
	if (rows.count > 0)
		unpack_bits(frame->packing, data.numbers, (int) (span.first % FRAME_ROWS), rows,
					out->cells);
	return (Codes){column->dictionary_id, column->header->nentries,
				   rows.count > 0 ? out->cells : NULL};
}

bool
column_find_range(CachedColumn *column, RowSpan span, CellRange *range)
{
	const Frame *frame = frame_of(column, span);

	if (frame == NULL || !frame->has_range)
		return false;
	*range = (CellRange){frame->min, frame->max, frame->has_nulls};
	return true;
}
