/*
 * encoder.c
 *	  Making the file of one column of a chunk.
 *
 * The rows are encoded a frame at a time, as they come, and each frame ends as packed
 * numbers (kernel/packing.h).  Those are the cells themselves for by-value types and
 * for decimals, whose cells are scaled integers.  Other types go through the chunk's
 * dictionary, and the numbers are codes; so do wide cells that take few values.  Once
 * the dictionary shows that values hardly repeat it is closed, and later frames hold
 * their values themselves, behind the offsets of those.
 *
 * A value is copied as it lies in the tuple, also if it is compressed or a TOAST
 * pointer.  It is served only for a row that the snapshot sees, so the pointer is valid
 * then.
 */
#include "postgres.h"

#include "kernel/record.h"
#include "kernel/select.h"
#include "storage/cache/encoder.h"

#define MAX_ENTRIES 32768

/* Values must repeat by the time that so many rows have been seen. */
#define TRIAL_ROWS (2 * FRAME_ROWS)
#define MAX_DISTINCT_SHARE 0.8

/* Cells that pack as they are get codes only if those are less than half as wide. */
#define MAX_NARROW_ENTRIES 256
#define MIN_CODED_WIDTH 17

Encoder *
encoder_create(ValueType type, uint64 seed)
{
	Encoder *encoder = palloc0(sizeof(Encoder));

	encoder->type = type;
	encoder->seed = seed;
	encoder->are_codes = type.form == FORM_TEXT || type.form == FORM_POINTER;
	encoder->dictionary = distinct_rows_create(1, &encoder->type);
	initStringInfo(&encoder->values);
	initStringInfo(&encoder->header);
	initStringInfo(&encoder->data);
	enlargeStringInfo(&encoder->header, offsetof(ColumnHeader, frames));
	encoder->header.len = offsetof(ColumnHeader, frames);
	memset(encoder->header.data, 0, encoder->header.len);
	return encoder;
}

static inline ColumnHeader *
header_of(Encoder *encoder)
{
	return (ColumnHeader *) encoder->header.data;
}

/* Returns the room, after which more may be overwritten. */
static inline char *
append_room(StringInfo string, Size size)
{
	if (unlikely(string->len + size + PACKING_SLACK >= (Size) string->maxlen))
		enlargeStringInfo(string, (int) size + PACKING_SLACK);
	string->len += (int) size;
	return string->data + string->len - size;
}

static inline void
align_end(StringInfo string)
{
	memset(append_room(string, MAXALIGN(string->len) - string->len), 0,
		   MAXIMUM_ALIGNOF);
}

/* Returns a cell that points to the copy by its offset. */
static inline Cell
append_value(StringInfo values, ValueType type, Cell cell)
{
	DatumSpace space;
	const char *value = DatumGetPointer(datum_from_cell(type, cell, &space));
	Size size = value_size(type, cell_from_pointer(value));

	if (type.length != -1 || !VARATT_IS_1B(value))
		align_end(values);
	memcpy(append_room(values, size), value, size);
	return (Cell) (values->len - size) << 1;
}

/* "cells" may be "codes". */
static void
turn_into_codes(Encoder *encoder, const Cell *cells, const bool *nulls, int count,
				Cell *codes)
{
	RowId ids[FRAME_ROWS + KERNEL_PADDING];
	RowId numbers[FRAME_ROWS];
	Rows present = first_rows(count);

	if (nulls != NULL)
	{
		present = (Rows){ids, select_rows(nulls, false, present, ids)};
		memset(numbers, 0xFF, sizeof(RowId) * count);
	}
	distinct_rows_number(encoder->dictionary, &cells, present, numbers, NULL);
	for (int i = 0; i < count; i++)
		codes[i] = (RowId) (numbers[i] + 1);
	encoder->ncoded += present.count;
}

/*
 * Give each NULL a neighbour's cell, which widens no range and breaks no run.  Returns
 * false if all are null.
 */
static bool
cover_nulls(Cell *cells, const bool *nulls, int count)
{
	const bool *first = memchr(nulls, false, count);
	Cell cover = first ? cells[first - nulls] : NULL_CELL;

	for (int i = 0; i < count; i++)
		cover = cells[i] = nulls[i] ? cover : cells[i];
	return first != NULL;
}

static bool
have_one_scale(const Cell *cells, int count)
{
	Cell differences = 0;

	for (int i = 0; i < count; i++)
		differences |= cells[i] ^ cells[0];
	return (differences & DECIMAL_TAG_MASK) == 0;
}

static void
try_codes(Encoder *encoder, Frame *frame)
{
	Cell codes[FRAME_ROWS];

	turn_into_codes(encoder, encoder->cells, frame->has_nulls ? encoder->nulls : NULL,
					encoder->count, codes);
	encoder->dictionary_is_closed = encoder->dictionary->count >= MAX_NARROW_ENTRIES;
	if (encoder->dictionary_is_closed)
		return;
	memcpy(encoder->cells, codes, sizeof(Cell) * encoder->count);
	frame->kind = FRAME_CODES;
}

static void
describe_cells(Encoder *encoder, Frame *frame, bool any_value)
{
	frame->kind = FRAME_CELLS;
	frame->packing = choose_packing(encoder->cells, encoder->count, &frame->max);
	frame->min = any_value ? frame->packing.base : frame->max + 1;
	frame->has_range = encoder->type.form == FORM_WORD ||
					   (encoder->type.form == FORM_DECIMAL &&
						have_one_scale(encoder->cells, encoder->count));
	if (!encoder->dictionary_is_closed && frame->packing.width >= MIN_CODED_WIDTH &&
		frame->packing.nruns == 0)
		try_codes(encoder, frame);
}

static void
describe_offsets(Encoder *encoder, Frame *frame)
{
	frame->kind = FRAME_OFFSETS;
	for (int i = 0; i < encoder->count; i++)
	{
		if (!encoder->nulls[i] && cell_is_inline(encoder->cells[i]))
			encoder->cells[i] =
				append_value(&encoder->values, encoder->type, encoder->cells[i]);
	}
	if (frame->has_nulls)
		cover_nulls(encoder->cells, encoder->nulls, encoder->count);
}

static Piece
seal_piece(Encoder *encoder, uint32 offset)
{
	uint32 size = encoder->data.len - offset;

	return (Piece){checksum_of(encoder->data.data + offset, size, encoder->seed),
				   offset, size};
}

static void
end_frame(Encoder *encoder)
{
	Frame *frame =
		memset(append_room(&encoder->header, sizeof(Frame)), 0, sizeof(Frame));
	StringInfo data = &encoder->data;
	uint32 offset = data->len;
	int count = encoder->count;
	Cell greatest;

	frame->has_nulls = encoder->has_nulls;
	if (encoder->are_codes)
		frame->kind = FRAME_CODES;
	else if (encoder->has_references)
		describe_offsets(encoder, frame);
	else
		describe_cells(encoder, frame,
					   !frame->has_nulls ||
						   cover_nulls(encoder->cells, encoder->nulls, count));
	if (frame->kind != FRAME_CELLS)
		frame->packing = choose_packing(encoder->cells, count, &greatest);

	if (frame->has_nulls)
		pack_flags(encoder->nulls, count, append_room(data, packed_flags_size(count)));
	pack_bits(frame->packing, encoder->cells, count,
			  append_room(data, packed_size(frame->packing, count)));
	align_end(data);
	memcpy(append_room(data, encoder->values.len), encoder->values.data,
		   encoder->values.len);
	align_end(data);

	frame->piece = seal_piece(encoder, offset);
	encoder->nframes++;
	if (encoder->are_codes &&
		(encoder->dictionary->count >= MAX_ENTRIES ||
		 (encoder->ncoded >= TRIAL_ROWS &&
		  encoder->dictionary->count > MAX_DISTINCT_SHARE * (double) encoder->ncoded)))
	{
		encoder->dictionary_is_closed = true;
		encoder->are_codes = false;
	}
	encoder->count = 0;
	encoder->has_nulls = encoder->has_references = false;
	resetStringInfo(&encoder->values);
}

/* The rows fit into the frame. */
static void
gather_rows(Encoder *encoder, const Cell *cells, const bool *nulls, int count)
{
	Cell *kept = encoder->cells + encoder->count;

	if (nulls != NULL && memchr(nulls, true, count) == NULL)
		nulls = NULL;
	encoder->has_nulls |= nulls != NULL;
	if (nulls != NULL)
		memcpy(encoder->nulls + encoder->count, nulls, count);
	else
		memset(encoder->nulls + encoder->count, false, count);
	encoder->count += count;

	if (encoder->are_codes)
	{
		turn_into_codes(encoder, cells, nulls, count, kept);
		return;
	}
	memcpy(kept, cells, sizeof(Cell) * count);
	if (encoder->type.form == FORM_WORD || settle_nulls(kept, nulls, count))
		return;
	encoder->has_references = true;
	for (int i = 0; i < count; i++)
	{
		if (!cell_is_inline(kept[i]))
			kept[i] = append_value(&encoder->values, encoder->type, kept[i]);
	}
}

void
encoder_add(Encoder *encoder, Vector vector, int count)
{
	for (int done = 0; done < count;)
	{
		int part = Min(count - done, FRAME_ROWS - encoder->count);

		gather_rows(encoder, vector.cells + done,
					vector.nulls ? vector.nulls + done : NULL, part);
		done += part;
		if (encoder->count == FRAME_ROWS)
			end_frame(encoder);
	}
}

/* The first entry stands for NULL. */
static void
append_dictionary(Encoder *encoder)
{
	uint32 nentries = encoder->dictionary->count + 1;
	uint32 offset = encoder->data.len;
	Cell *cells = (Cell *) append_room(&encoder->data, sizeof(Cell) * nentries);

	StaticAssertStmt(NULL_CODE == 0, "an entry's code is its number plus one");
	cells[NULL_CODE] = NULL_CELL;
	for (uint32 i = 1; i < nentries; i++)
	{
		cells[i] = encoder->dictionary->cells[i - 1];
		if (cell_is_reference(encoder->type, cells[i]))
			cells[i] = append_value(&encoder->values, encoder->type, cells[i]);
	}
	appendBinaryStringInfo(&encoder->data, encoder->values.data, encoder->values.len);
	header_of(encoder)->dictionary = seal_piece(encoder, offset);
	header_of(encoder)->nentries = nentries;
}

void
encoder_finish(Encoder *encoder, const bool *lacks_page)
{
	ColumnHeader *header;
	bool any_codes = false;

	if (encoder->count > 0)
		end_frame(encoder);

	header = header_of(encoder);
	for (int i = 0; i < encoder->nframes; i++)
		any_codes |= header->frames[i].kind == FRAME_CODES;
	if (any_codes)
		append_dictionary(encoder);
	memcpy(header->lacks_page, lacks_page, sizeof(header->lacks_page));
	header->lacks_any_page = memchr(lacks_page, true, CHUNK_PAGES) != NULL;
	header->checksum = part_checksum(header, encoder->header.len, encoder->seed);
}
